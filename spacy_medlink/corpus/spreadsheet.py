"""Notes and annotations as tables, as in the SNOMED CT challenge, and that challenge's submission file."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..archives import File, plain_name
from ..errors import bad_file
from ..files import head, read_text, staged
from ..tables import Table, checked_id, find_table
from .document import Document, Mention
from .plain_text import stem
from .standoff import Annotation, attach

_NOTE_ID = "noteid doc(ument)?id reportid file(name)? id"
_NOTES = {"note_id": _NOTE_ID, "text": "notetext text note report"}
_ANNOTATIONS = {
    "note_id": _NOTE_ID,
    "start": "start(char|offset)? begin",
    "end": "end(char|offset)?",
    "concept_id": "conceptids? cui sctid (snomed|snomedct|hpo)(id|code) code",
    "label": "label entitytype type",
    "quoted": "span mention(text)? spantext text",
    "note_text": "notetext",
}


def _annotations(file: File, head: list[str] | None = None) -> Table | None:
    return find_table(file, _ANNOTATIONS, ("note_id", "start", "end"), head)


def _notes(file: File) -> Table | None:
    return find_table(file, _NOTES, tuple(_NOTES), head(file)[:10], without=_ANNOTATIONS["start"])


def recognise(file: File, head: list[str]) -> bool:
    return _annotations(file, head[:10]) is not None


def has_notes(file: File) -> bool:
    return _notes(file) is not None


def read_notes(file: File) -> Iterator[Document]:
    table = _notes(file)
    for line, (note_id, text) in table.rows() if table else ():
        if not note_id.strip():
            raise bad_file(file, "a note needs an id", line)
        yield Document(checked_id(note_id.strip(), file, line), text)


def read(files: list[File], beside: list[File]) -> Iterator[Document]:
    """The annotated notes. Their text is in a table of notes, in NOTE_ID.txt, or in a column `note_text`."""
    annotations, texts = defaultdict(list), {}
    for table in filter(None, map(_annotations, files)):
        for line, (*cells, text) in table.rows():
            note_id, start, end, ids, label, quoted = (cell.strip() for cell in cells)
            if not (note_id and all(re.fullmatch(r"\d{1,9}([.,]0+)?", offset) for offset in (start, end))):
                raise bad_file(
                    table.file, "a row needs a note's id, and whole numbers as start and end", line
                )
            place = (int(re.split("[.,]", start)[0]), int(re.split("[.,]", end)[0]))
            concept_ids = [checked_id(i.strip(), table.file, line) for i in re.split("[|;]", ids)]
            annotation = Annotation(Mention.of([place], label, concept_ids), quoted, table.file, line)
            annotations[checked_id(note_id, table.file, line)].append(annotation)
            if text:
                texts[note_id] = text
    for file in beside if len(texts) < len(annotations) else ():
        if names := {stem(file), plain_name(file)} & annotations.keys() if ".txt" in file.name else None:
            texts |= dict.fromkeys(names, read_text(file))
            continue
        for note in (note for note in read_notes(file) if note.id in annotations):
            if texts.setdefault(note.id, note.text) != note.text:
                raise bad_file(file, f"the note {note.id} is there twice, with different texts")
    for note_id, found in annotations.items():
        if note_id not in texts:
            advice = "put a table with the columns note_id and text, or NOTE_ID.txt, in the same folder"
            raise bad_file(found[0].file, f"the note {note_id} is not there; {advice}", found[0].line)
        yield attach(Document(note_id, texts[note_id]), found)


def as_cell(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_submission(records: Iterable[dict[str, Any]], path: Path) -> None:
    """One concept for each linked span; of overlapping spans, the first and longest."""
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["note_id", "start", "end", "concept_id"])
        for record in records:
            reach = 0
            for entity in sorted(record["entities"], key=lambda entity: (entity["start"], -entity["end"])):
                if entity["concept_id"] and entity["start"] >= reach:
                    reach = entity["end"]
                    writer.writerow(
                        [as_cell(record["id"]), entity["start"], reach, as_cell(entity["concept_id"])]
                    )
