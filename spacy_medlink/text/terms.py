"""A dictionary's terms, and the tokens by which they are compared with text."""

import re
from typing import NamedTuple

from .normal import fold, is_short_form
from .sections import Section

# For a layout's text. Spaces and hyphens merely separate words. "___" stands for words that were removed.
_PREFIX = "(?i:pre|sub|supra|infra|intra|peri|retro|micro|macro|hyper|hypo|neuro|poly)-"
TOKEN = re.compile(rf"(?:{_PREFIX})?[^\W_]+|[\n\t]|__+|[^\w\s\-\u2010-\u2015]")
Key = tuple[str, ...]


class Term(NamedTuple):
    text: str
    label: str
    #: The concept that it means, if that is certain. Those of a composite are joined by "|".
    concept_id: str = ""
    #: The only category of section in which it counts; "" is the text outside any.
    section: str | None = None
    #: Whether it also matches in other inflections, spellings and word orders.
    variants: bool = False

    def applies_in(self, section: Section | None) -> bool:
        return self.section in (None, section.category if section else "")


class Match(NamedTuple):
    start: int
    end: int
    term: Term
    #: Whether the text has other words than the term, which the terminology often swaps for its own.
    is_paraphrase: bool = False


def folded(token: str) -> str:
    return fold(token).replace("-", "").strip() or token


def term_key(text: str) -> Key:
    """Terms with the same key match the same text. Only short forms keep their case."""
    tokens = TOKEN.findall(" ".join(text.split()))
    return tuple("^" + token for token in tokens) if is_short_form(text) else tuple(map(folded, tokens))
