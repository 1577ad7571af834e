"""The `span._.concept_*` attributes."""

from copy import copy
from functools import partial
from typing import Any

from spacy.tokens import Span

#: `span.kb_id_` of a mention that no concept fits, as in spaCy's own entity linker.
NIL = "NIL"
SCALARS = ("concept_id", "concept_name", "concept_score")
LISTS = ("concept_ids", "concept_candidates", "concept_xrefs")


def _key(name: str, span: Span) -> Any:
    """The key of spaCy's own extension data, which follows a span through `DocBin` and `Doc.from_docs`."""
    return ("._.", name, span.start_char, span.end_char)


def _get(name: str, span: Span) -> Any:
    value = span.doc.user_data.get(_key(name, span))
    # Copies, since equal mentions share their values, and serialising a Doc turns its lists into tuples.
    return [copy(item) for item in value or ()] if name in LISTS else value


def _set(name: str, span: Span, value: Any) -> None:
    span.doc.user_data[_key(name, span)] = value


def set_values(span: Span, values: dict[str, Any]) -> None:
    """Faster than through `span._`."""
    data: dict[Any, Any] = span.doc.user_data
    start, end = span.start_char, span.end_char
    for name, value in values.items():
        data["._.", name, start, end] = value


def fragments_key(start: int, end: int) -> Any:
    """Where `doc.user_data` has the pieces of a discontinuous mention."""
    return ("medlink_fragments", start, end)


def register_extensions() -> None:
    for name in (*SCALARS, *LISTS):
        if not Span.has_extension(name):
            # Partials, because `nlp.pipe` pickles the extensions for its workers.
            Span.set_extension(name, getter=partial(_get, name), setter=partial(_set, name))
