"""A terminology's names as terms to look for in text."""

from collections.abc import Iterator

from spacy.lang.en.stop_words import STOP_WORDS

from ..text.dictionary import Term
from ..text.normal import is_short_form
from .concept import Terminology


def name_terms(terminology: Terminology) -> Iterator[Term]:
    """Each name under its concept's type, except single letters and function words ("a", "all")."""
    for concept in terminology:
        for name in concept.names:
            if len(name) > 1 and (is_short_form(name) or name.lower() not in STOP_WORDS):
                yield Term(name, concept.type)
