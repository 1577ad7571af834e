"""Growing a dictionary's matches over coordinations: "palmar and plantar pits", "small hands and feet"."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .function_words import FUNCTION_WORDS

_JOINERS = ((",", "and"), (",", "or"), ("and", "/", "or"), ("and",), ("or",), (",",), ("/",))
MAX_PARTS = 5


class Run(NamedTuple):
    """The words from `first` to `last`, which name these concepts."""

    first: int
    last: int
    concept_ids: tuple[str, ...]


def _conjuncts(words: Sequence[str], edge: int, step: int) -> Iterator[int]:
    """The places of the single words that are coordinated with the one at `edge`, going left or right."""
    for _ in range(MAX_PARTS - 1):
        beyond = [words[n] for n in range(edge + step, edge + 5 * step, step) if 0 <= n < len(words)]
        joiner = next((j for j in _JOINERS if tuple(beyond[: len(j)]) == j[::step]), None)
        if joiner is None or len(beyond) == len(joiner):
            return
        edge += step * (len(joiner) + 1)
        yield edge


def coordinated(
    words: Sequence[str], run: Run, taken: set[int], concept_of: Callable[[list[str]], str]
) -> Run | None:
    """The run with the neighbours that name a concept in place of its first word, or of its last.

    `taken` are the places of words that belong to a match already.
    """
    own, grown = list(words[run.first : run.last + 1]), run
    for place in _conjuncts(words, run.first, -1):
        # In "wide, low set ears" a word stands for two.
        readings = ([words[place], *own[n:]] for n in (1, 2) if n < len(own))
        if place in taken or not (concept := next(filter(None, map(concept_of, readings)), "")):
            break
        grown = Run(place, grown.last, (concept, *grown.concept_ids))
    for place in _conjuncts(words, run.last, 1) if len(own) > 1 else ():
        # In "small hands and feet deformity" the last word belongs to what follows.
        after = words[place + 1] if place + 1 < len(words) else "."
        goes_on = after.isalnum() and after not in FUNCTION_WORDS
        if place in taken or goes_on or not (concept := concept_of([*own[:-1], words[place]])):
            break
        grown = Run(grown.first, place, (*grown.concept_ids, concept))
    return None if grown == run else grown._replace(concept_ids=tuple(dict.fromkeys(grown.concept_ids)))
