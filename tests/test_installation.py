import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, TERMS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout(tmp_path, tiny_model, source):
    """The dependencies are this environment's. .ci/run does the same with a whole installation."""
    (clone := tmp_path / "clone").mkdir()
    for name in ("spacy_medlink", "configs", "data"):
        shutil.copytree(ROOT / name, clone / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(os.path.isfile, ROOT.glob("[!.]*")):
        shutil.copy(path, clone)
    if source == "wheel":
        # By way of the source distribution.
        subprocess.run([sys.executable, "-m", "build", clone], check=True)
        (package,) = clone.glob("dist/*.whl")
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit -m test"):
            subprocess.run(["git", *command.split()], cwd=clone, check=True)
        package = f"git+{clone.as_uri()}"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "-t", tmp_path / "site", package], check=True
    )
    shutil.rmtree(clone)

    def run(*command):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, input="No fits.", text=True)

    assert str(tmp_path) in run(sys.executable, "-c", "import spacy_medlink; print(spacy_medlink.__file__)")
    run(medlink := tmp_path / "site" / "bin" / "medlink", "init", "project")
    for name in ("project.yml", "configs/presets/ji_bert.cfg", "data/templates.txt"):
        assert (tmp_path / "project" / name).read_bytes() == (ROOT / name).read_bytes()
    run(medlink, "build", TERMS, "-o", "linker", "--set", f"encoder.model={tiny_model}")
    assert '<mark class="negated">fits' in run(
        medlink, "annotate", "linker", "-", "--format", "html", "-o", "-"
    )
