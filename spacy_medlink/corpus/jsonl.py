"""JSON Lines: `{"id", "text", "entities": [{"start", "end", "label", "concept_id(s)"}]}` a line."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..archives import File
from ..errors import bad_file
from ..files import read_lines, staged
from .document import DEFAULT_LABEL, Document, Mention


def recognise(file: File, head: list[str]) -> bool:
    return ".jsonl" in file.name or re.match(r'\s*(\[\s*)?\{\s*"', "".join(head[:3])) is not None


def read(path: File) -> Iterator[Document]:
    for number, line in read_lines(path):
        try:
            document = _document(json.loads(line), default_id=str(number))
        except json.JSONDecodeError as error:
            cause = f"not valid JSON ({error.msg}, column {error.colno}); each line must be one object"
            raise bad_file(path, cause, number) from None
        except (ValueError, RecursionError) as error:
            raise bad_file(path, str(error), number) from None
        yield document


def write(documents: Iterable[Document], path: Path) -> None:
    records = ({"id": d.id, "text": d.text, "entities": list(map(asdict, d.mentions))} for d in documents)
    write_records(records, path)


def write_records(records: Iterable[dict[str, Any]], path: Path) -> None:
    with staged(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for record in records:
            file.write(json.dumps(record) + "\n")


def _document(record: Any, default_id: str) -> Document:
    if not isinstance(record, dict) or not isinstance(record.get("text"), str):
        raise ValueError('expected an object with a "text" string')
    if re.search("[\ud800-\udfff]", record["text"]):
        raise ValueError('"text" has half of a surrogate pair, which is not valid Unicode')
    document_id = default_id if record.get("id") is None else _identifier(record["id"])
    document = Document(document_id, record["text"])
    entities = record.get("entities") or []
    if not isinstance(entities, list):
        raise ValueError('"entities" must be a list')
    for entity in entities:
        mention = _mention(entity)
        if problem := document.offset_problem(mention, str(entity.get("text") or "")):
            raise ValueError(problem)
        document.mentions.append(mention)
    return document


def _mention(entity: Any) -> Mention:
    if not isinstance(entity, dict) or not all(_is_whole(entity.get(key)) for key in ("start", "end")):
        raise ValueError('an entity needs whole numbers as "start" and "end"')
    ids = entity.get("concept_ids") or [entity.get("concept_id")]
    if not isinstance(ids, list):
        raise ValueError('"concept_ids" must be a list')
    concept_ids = tuple(_identifier(i) for i in ids if i not in (None, ""))
    label = str(entity.get("label") or DEFAULT_LABEL)
    pieces = entity.get("fragments") or [[entity["start"], entity["end"]]]
    if not (
        isinstance(pieces, list)
        and all(isinstance(p, list) and [*map(_is_whole, p)] == [True] * 2 for p in pieces)
    ):
        raise ValueError('"fragments" must be a list of [start, end] pairs')
    return Mention.of([(int(start), int(end)) for start, end in pieces], label, concept_ids)


def _is_whole(value: Any) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def _identifier(value: Any) -> str:
    if type(value) not in (str, int):
        raise ValueError("an id must be a string or a whole number")
    return str(value).strip()
