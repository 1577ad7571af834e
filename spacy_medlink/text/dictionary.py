"""Finding a dictionary's terms in text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .normal import fold, is_short_form

# Spaces, line breaks, hyphens and underscores all merely separate words.
_TOKEN = re.compile(r"[^\W_]+|[^\w\s\-\u2010-\u2015]|\n[^\S\n]*\n")


class Term(NamedTuple):
    text: str
    label: str


class Match(NamedTuple):
    start: int
    end: int
    term: Term


def term_key(text: str) -> tuple[str, ...]:
    """Terms with the same key match the same text. Only short forms keep their case."""
    tokens = _TOKEN.findall(text)
    return ("", *tokens) if is_short_form(text) else tuple(map(fold, tokens))


class Dictionary:
    """Matches whole words. Of terms with the same key, the first is kept."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._terms: dict[tuple[str, ...], Term] = {}
        for term in terms:
            if any(map(str.isalpha, term.text)):
                self._terms.setdefault(term_key(term.text), term)
        self._prefixes = {key[:n] for key in self._terms for n in range(1, len(key) + 1)}

    def __iter__(self) -> Iterator[Term]:
        return iter(self._terms.values())

    def __len__(self) -> int:
        return len(self._terms)

    def find(self, text: str) -> Iterator[Match]:
        """Every occurrence of every term, nested and overlapping ones too."""
        tokens = list(_TOKEN.finditer(text))
        cased = [token[0] for token in tokens]
        forms: list[tuple[tuple[str, ...], list[str]]] = [(("",), cased), ((), list(map(fold, cased)))]
        for opening, words in forms:
            for first in range(len(words)):
                key = opening
                for last in range(first, len(words)):
                    key += (words[last],)
                    if key not in self._prefixes:
                        break
                    if key in self._terms:
                        yield Match(tokens[first].start(), tokens[last].end(), self._terms[key])
