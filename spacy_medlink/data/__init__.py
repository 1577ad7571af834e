"""The data files that ship with the package. All of them were written by a language model."""

from collections.abc import Iterator
from pathlib import Path

DATA = Path(__file__).parent


def table_rows(path: Path) -> Iterator[list[str]]:
    """The tab-separated rows of a data file, without its comments."""
    for line in path.read_text("utf-8").splitlines():
        if line.strip() and not line.startswith("#"):
            yield [cell.strip() for cell in line.split("\t")]


def project_files() -> Path:
    """The folder with project.yml, configs and data."""
    # setup.py copies them into the package. An editable install has them where they are.
    package = DATA.parent
    return package / "project" if (package / "project").is_dir() else package.parent
