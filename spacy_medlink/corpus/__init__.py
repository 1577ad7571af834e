"""Documents and their annotations. One module a format, recognised from a file's content."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from ..archives import File, files_beside, files_in, plain_name
from ..errors import bad_file
from ..files import head
from . import bioc, brat, docbin, jsonl, plain_text, pubtator, share, spreadsheet, tac
from .document import Document, Mention

__all__ = ["Document", "Mention", "read_annotated", "read_documents"]

_SELF_CONTAINED = (tac, bioc, jsonl, pubtator, docbin)
#: These find their texts in other files.
_STANDOFF = (brat, share, spreadsheet)
_EXPECTED = (
    "PubTator, JSON Lines, BioC, brat, ShARe/CLEF, TAC 2017 XML, a DocBin, "
    "or a table with the columns note_id, start, end and concept_id"
)


def read_documents(path: Path, annotated: bool = False) -> Iterator[Document]:
    """The documents of a file, a folder or a zip. If they must be `annotated`, bare notes are refused."""
    files = files_in(path)
    found: dict[Any, list[File]] = {module: [] for module in (*_SELF_CONTAINED, *_STANDOFF, None)}
    tables = set()
    for file in files:
        start = head(file)
        found[next((module for module in found if module and module.recognise(file, start)), None)].append(
            file
        )
        if not annotated and spreadsheet.has_notes(file, start):
            tables.add(file)
    readers: list[Callable[[], Iterator[Document]]] = [
        partial(module.read, file) for module in _SELF_CONTAINED for file in found[module]
    ]
    if tables:
        # All notes, and not only those that someone has annotated.
        readers += [partial(spreadsheet.read_notes, file) for file in files if file in tables]
        found[spreadsheet] = []
    for module in (module for module in _STANDOFF if found[module]):
        readers.append(partial(module.read, found[module], files_beside(path) if files == [path] else files))
    if not readers and not annotated:
        texts = [file for file in files if file == path or plain_name(file).lower().endswith(".txt")]
        readers = [partial(plain_text.read, file) for file in texts]
    if not readers:
        kind = "not an annotated corpus" if annotated else "has no documents"
        raise bad_file(path, f"{kind}; expected {'' if annotated else '.txt files, '}{_EXPECTED}")
    return chain.from_iterable(reader() for reader in readers)


def read_annotated(paths: Iterable[Path]) -> list[Document]:
    """The documents of corpora to train or evaluate on."""
    documents: list[Document] = []
    for path in paths:
        found = list(read_documents(path, annotated=True))
        if not any(document.mentions for document in found):
            raise bad_file(path, "has no annotated mentions")
        documents += found
    return documents
