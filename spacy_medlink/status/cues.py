"""The cues: phrases that bear on a status, and the words that end their reach."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from ..data import DATA, table_rows
from ..errors import MedlinkError
from .words import Word, forms_of

#: The categories that users can add phrases to. The head of `status_cues.tsv` explains all.
USER_CATEGORIES = (
    *(
        f"{status}_{side}"
        for status in ("absent", "possible", "hypothetical", "past", "other", "allergy")
        for side in ("before", "after")
    ),
    "stop",
    "ignore",
)
#: The further category of each phrase that a user gave.
USERS = "users"
NO_CATEGORIES: frozenset[str] = frozenset()

_PART = re.compile(r"\{[^}]+}|\[[^\]]+\]|\S+")

Phrases = dict[tuple[str, ...], frozenset[str]]


class Unit(NamedTuple):
    """A cue, or a word that is part of none."""

    text: str
    categories: frozenset[str]
    start: int
    end: int


def _spellings(pattern: str, lists: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    """The phrases of a pattern, in which {a|b c} is a choice, [a|b c] an optional one and $x a list."""
    choices = []
    for part in _PART.findall(re.sub(r"\$\w+", lambda name: lists[name[0]], pattern)):
        is_optional = part.startswith("[")
        options = part[1:-1].split("|") if is_optional or part.startswith("{") else [part]
        choices.append([forms_of(option) for option in options] + [()] * is_optional)
    for chosen in product(*choices):
        yield sum(chosen, ())


@cache
def _shipped_phrases() -> Phrases:
    phrases: Phrases = {}
    lists = {}
    for name, patterns in table_rows(DATA / "status_cues.tsv"):
        if name.startswith("$"):
            lists[name] = patterns
            continue
        categories = frozenset(name.split())
        for pattern in patterns.split("; "):
            for phrase in _spellings(pattern, lists):
                phrases[phrase] = phrases[phrase] | categories if phrase in phrases else categories
    return phrases


def _openings(phrases: Phrases) -> set[tuple[str, ...]]:
    return {phrase[:length] for phrase in phrases for length in range(1, len(phrase))}


@cache
def _shipped_openings() -> set[tuple[str, ...]]:
    return _openings(_shipped_phrases())


def _users_phrases(cues: Mapping[str, Iterable[str]]) -> Phrases:
    phrases: Phrases = {}
    for category, texts in cues.items():
        if category not in USER_CATEGORIES or isinstance(texts, str):
            raise MedlinkError(f"cues takes lists of phrases under {', '.join(USER_CATEGORIES)}")
        for phrase in map(forms_of, texts):
            if not phrase:
                raise MedlinkError(f"cues has a phrase with no words under {category}")
            phrases[phrase] = phrases.get(phrase, NO_CATEGORIES) | {category, USERS}
    return phrases


class CueFinder:
    """Finds the shipped cues, and a user's own, which replace shipped ones of the same words."""

    def __init__(self, cues: Mapping[str, Iterable[str]] | None = None) -> None:
        self._cues = cues
        own = _users_phrases(cues or {})
        self._phrases = _shipped_phrases() | own if own else _shipped_phrases()
        self._openings = _shipped_openings() | _openings(own) if own else _shipped_openings()

    def __reduce__(self) -> tuple[type["CueFinder"], tuple[object]]:
        """A pickle holds only the user's cues."""
        return CueFinder, (self._cues,)

    def __call__(self, words: Sequence[Word]) -> list[Unit]:
        """The words, with the longest cue at each place joined into one unit."""
        forms = tuple(word.form for word in words)
        units = []
        start = 0
        while start < len(forms):
            end = probe = start + 1
            while probe < len(forms) and forms[start:probe] in self._openings:
                probe += 1
                if forms[start:probe] in self._phrases:
                    end = probe
            phrase = forms[start:end]
            categories = self._phrases.get(phrase, NO_CATEGORIES)
            units.append(Unit(" ".join(phrase), categories, words[start].start, words[end - 1].end))
            start = end
        return units
