"""Documents and their annotations. One module a format, recognised from a file's content."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import bad_file
from ..files import head
from . import jsonl, plain_text, pubtator
from .document import Document, Mention

__all__ = ["Document", "Mention", "read_annotated", "read_documents"]


def read_documents(path: Path, annotated: bool = False) -> Iterator[Document]:
    """The documents of a file. If they must be `annotated`, plain text is refused."""
    start = head(path)
    if ".jsonl" in path.suffixes or jsonl.recognise(start):
        return jsonl.read(path)
    if ".pubtator" in path.suffixes or pubtator.recognise(start):
        return pubtator.read(path)
    if annotated:
        raise bad_file(path, "not an annotated corpus; expected PubTator or JSON Lines")
    return plain_text.read(path)


def read_annotated(paths: Iterable[Path]) -> list[Document]:
    """The documents of corpora to train or evaluate on."""
    documents: list[Document] = []
    for path in paths:
        found = list(read_documents(path, annotated=True))
        if not any(document.mentions for document in found):
            raise bad_file(path, "has no annotated mentions")
        documents += found
    return documents
