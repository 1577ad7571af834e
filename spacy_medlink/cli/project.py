"""`medlink init`."""

import shutil
from argparse import Namespace
from pathlib import Path

from ..errors import bad_file
from ..staging import staged

_PARTS = ("project.yml", "configs", "data")
_PACKAGE = Path(__file__).parent.parent


def init(arguments: Namespace) -> None:
    # setup.py copies them into the package. An editable install has them where they are.
    source = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent
    found = (path for part in _PARTS for path in (source / part, *sorted((source / part).rglob("*"))))
    targets = {path: arguments.folder / path.relative_to(source) for path in found if path.is_file()}
    if arguments.folder.is_file():
        raise bad_file(arguments.folder, "is a file; name a folder")
    for path, target in targets.items():
        if target.exists() and not (target.is_file() and target.read_bytes() == path.read_bytes()):
            raise bad_file(target, "is there already, and differs; move it, or name a new folder")
    for path, target in targets.items():
        if not target.exists():
            with staged(target) as draft:
                shutil.copyfile(path, draft)
    print(f"Wrote project.yml, configs and data to {arguments.folder}. There, run: spacy project run all")
