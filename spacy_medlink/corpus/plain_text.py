"""Plain text: the file is one document, named after it."""

from collections.abc import Iterator
from pathlib import Path

from ..files import read_text
from .document import Document


def read(path: Path) -> Iterator[Document]:
    yield Document(Path(path.name.removesuffix(".gz")).stem, read_text(path))
