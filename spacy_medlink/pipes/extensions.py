"""The `span._.concept_*` attributes."""

from copy import copy
from functools import partial
from typing import Any

from spacy.tokens import Span

#: `span.kb_id_` of a mention that no concept fits, as in spaCy's own entity linker.
NIL = "NIL"
PREFIX = "concept"
#: An attribute's name is a linker's prefix, "_" and one of these.
SCALARS, LISTS = ("id", "name", "score", "review", "broader"), ("ids", "candidates", "xrefs")
#: scispacy's attribute.
KB_ENTS = "kb_ents"
#: In `doc.user_data`: the spans are given, and must not be moved or removed.
FIXED_SPANS: Any = "medlink_fixed_spans"


def key(name: str, span: Span) -> Any:
    """The key of spaCy's own extension data, which follows a span through `DocBin` and `Doc.from_docs`."""
    return ("._.", name, span.start_char, span.end_char)


def get_value(prefix: str, field: str, span: Span) -> Any:
    data = span.doc.user_data
    own = data.get(key(f"{prefix}_others", span), {}).get(span.kb_id_)
    value = own.get(field) if own else data.get(key(f"{prefix}_{field}", span))
    # Copies, since equal mentions share their values, and serialising a Doc turns its lists into tuples.
    return [copy(item) for item in value or ()] if field in LISTS else value


def _set_value(prefix: str, field: str, span: Span, value: Any) -> None:
    data = span.doc.user_data
    if own := data.get(key(f"{prefix}_others", span), {}).get(span.kb_id_):
        own[field] = value
    else:
        data[key(f"{prefix}_{field}", span)] = value


def set_values(prefix: str, span: Span, values: dict[str, Any]) -> None:
    """spaCy keys extensions by offsets, so what another span there was linked to is kept under its kb_id."""
    data: dict[Any, Any] = span.doc.user_data
    start, end = span.start_char, span.end_char
    if prefix == PREFIX and ("._.", f"{prefix}_id", start, end) in data:
        earlier = {field: data.get(("._.", f"{prefix}_{field}", start, end)) for field in (*SCALARS, *LISTS)}
        others = data.get(key(f"{prefix}_others", span), {}) | {earlier["id"] or NIL: earlier}
        present = values["id"] or NIL
        data[key(f"{prefix}_others", span)] = {k: v for k, v in others.items() if k != present}
        data.pop(key(f"{prefix}_review", span), None)
    for field, value in values.items():
        data["._.", f"{prefix}_{field}", start, end] = value


def fragments_key(start: int, end: int) -> Any:
    """Where `doc.user_data` has the pieces of a discontinuous mention."""
    return ("medlink_fragments", start, end)


def register_extensions(prefix: str) -> None:
    for field in (*SCALARS, *LISTS):
        if not Span.has_extension(name := f"{prefix}_{field}"):
            # Partials, because `nlp.pipe` pickles the extensions for its workers.
            getter, setter = partial(get_value, prefix, field), partial(_set_value, prefix, field)
            Span.set_extension(name, getter=getter, setter=setter)
