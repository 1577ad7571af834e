"""A terminology's names as terms to look for in text."""

from collections.abc import Iterator

from ..text.terms import Term
from .concept import Terminology


def name_terms(terminology: Terminology) -> Iterator[Term]:
    """Each name that is more than a letter, under its concept's type."""
    for concept in terminology:
        for name in concept.names:
            if len(name) > 1:
                yield Term(name, concept.type, concept.id, variants=True)
