"""Writing spans to a Doc."""

from collections.abc import Iterable

from spacy.tokens import Doc, Span
from spacy.util import filter_spans


def add_entities(doc: Doc, spans: Iterable[Span]) -> None:
    """Add spans to `doc.ents`, longest first, where no earlier component has put an entity."""
    free = [span for span in spans if not any(token.ent_type for token in span)]
    doc.set_ents([*doc.ents, *filter_spans(free)], default="outside")
