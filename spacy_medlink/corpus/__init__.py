"""Documents and their annotations. One module a format, recognised from a file's content."""

from collections.abc import Iterable, Iterator, Sequence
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
_NOT_ANNOTATED = f"not an annotated corpus; expected {_EXPECTED}"


def _by_format(path: Path) -> dict[Any, list[File]]:
    """The files of each format's module. Those with no annotations are under None."""
    found: dict[Any, list[File]] = {module: [] for module in (*_SELF_CONTAINED, *_STANDOFF, None)}
    for file in files_in(path):
        start = head(file)
        found[next((module for module in found if module and module.recognise(file, start)), None)].append(
            file
        )
    return found


def _annotated(
    path: Path, found: dict[Any, list[File]], texts: Sequence[File] = ()
) -> list[Iterator[Document]]:
    """`texts` are further files in which annotations may find their notes."""
    readers = [module.read(file) for module in _SELF_CONTAINED for file in found[module]]
    for module in (module for module in _STANDOFF if found[module]):
        beside = files_beside(path) if found[module] == [path] else [*chain(*found.values())]
        readers.append(module.read(found[module], [*beside, *texts]))
    return readers


def read_documents(path: Path, annotated: bool = False) -> Iterator[Document]:
    """The documents of a file, a folder or a zip. If they must be `annotated`, bare notes are refused."""
    found = _by_format(path)
    tables = [] if annotated else [f for f in found[None] + found[spreadsheet] if spreadsheet.has_notes(f)]
    # All notes of a table, and not only those that someone has annotated.
    readers = _annotated(path, found | {spreadsheet: []} if tables else found)
    readers += map(spreadsheet.read_notes, tables)
    if not readers and not annotated:
        readers = [
            plain_text.read(f) for f in found[None] if f == path or plain_name(f).lower().endswith(".txt")
        ]
    if not readers:
        raise bad_file(
            path, _NOT_ANNOTATED if annotated else f"has no documents; expected .txt files, {_EXPECTED}"
        )
    return chain.from_iterable(readers)


def read_annotated(paths: Iterable[Path]) -> list[Document]:
    """The documents of corpora to train or evaluate on. One path may hold the notes of another."""
    found = {path: _by_format(path) for path in paths}
    needs_notes = any(files[module] for files in found.values() for module in _STANDOFF)
    bare = [path for path, files in found.items() if needs_notes and not _annotated(path, files)]
    texts = [file for path in bare for file in found[path][None]]
    documents: list[Document] = []
    for path in (path for path in found if path not in bare):
        if not (readers := _annotated(path, found[path], texts)):
            raise bad_file(path, _NOT_ANNOTATED)
        own = list(chain.from_iterable(readers))
        if not any(document.mentions for document in own):
            raise bad_file(path, "has no annotated mentions")
        documents += own
    return documents
