"""The metadata is in setup.cfg. This puts the workflow's files into the package, for `medlink init`."""

from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithProject(build_py):
    def run(self):
        super().run()
        target = Path(self.build_lib, "spacy_medlink", "project")
        for folder in ("configs", "data"):
            self.copy_tree(folder, str(target / folder))
        self.copy_file("project.yml", str(target))


setup(cmdclass={"build_py": BuildWithProject})
