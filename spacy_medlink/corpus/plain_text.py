"""Plain text: the file is one document, named after it."""

from collections.abc import Iterator
from pathlib import Path

from ..archives import File, plain_name
from ..files import read_text
from .document import Document


def stem(file: File) -> str:
    return Path(plain_name(file)).stem


def read(file: File) -> Iterator[Document]:
    yield Document(stem(file), read_text(file))
