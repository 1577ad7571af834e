"""Linked mentions as plain data, which is what every output is written from."""

from collections.abc import Iterable
from typing import Any, TypedDict

from .document import Document

#: What medspacy's ConText may say of a mention, beside negation and family history.
MODIFIERS = ("historical", "hypothetical", "uncertain")


class Code(TypedDict):
    id: str
    name: str
    #: As in `terminology.systems`; "" if it is not known.
    system: str
    xrefs: list[str]


class Entity(TypedDict):
    start: int
    end: int
    label: str
    #: The component that linked it; None if none was meant for its label.
    linker: str | None
    #: None of them is NIL, and several make a composite mention.
    concepts: list[Code]
    score: float | None
    #: As on the span; from a journal, only their concept_id, concept_name and score.
    candidates: list[dict[str, Any]]
    negated: bool
    #: Whether it is about a relative; None if no component can tell.
    family: bool | None
    modifiers: list[str]
    section: str | None


Linked = tuple[Document, list[Entity]]
#: The documents of an output, in order.
Results = Iterable[Linked]


def concept_ids(entity: Entity) -> list[str]:
    return [concept["id"] for concept in entity["concepts"]]


def flags(entity: Entity) -> list[str]:
    """All that qualifies the mention, in words."""
    return [*["negated"] * entity["negated"], *["family"] * bool(entity["family"]), *entity["modifiers"]]


def is_affirmed(entity: Entity) -> bool:
    """Whether the note says that the patient has or had it."""
    return set(flags(entity)) <= {"historical"}


def as_record(document: Document, entity: Entity) -> dict[str, Any]:
    """The fields of JSON Lines, and the columns of tables."""
    concepts = entity["concepts"]
    return {
        "start": entity["start"],
        "end": entity["end"],
        "text": document.text[entity["start"] : entity["end"]],
        "label": entity["label"],
        "concept_id": concepts[0]["id"] if concepts else None,
        "concept_ids": concept_ids(entity),
        "concept_name": concepts[0]["name"] if concepts else None,
        "score": entity["score"],
        "negated": entity["negated"],
        "family": entity["family"],
        "modifiers": entity["modifiers"],
        "section": entity["section"],
        "xrefs": list(dict.fromkeys(xref for concept in concepts for xref in concept["xrefs"])),
        "linker": entity["linker"],
    }
