"""The words that say where, which way, how long and why, and so tell a concept from its siblings."""

from functools import cache
from typing import NamedTuple

from ..data import DATA, table_rows
from .morphology import singular

#: Prefixes that turn a word into its opposite.
_OPPOSITE_PREFIXES = [
    ("hyper", "hypo"),
    ("macro", "micro"),
    ("tachy", "brady"),
    ("poly", "oligo"),
    ("pre", "post"),
    ("intra", "extra"),
    ("supra", "infra"),
    ("ad", "ab"),
    ("non", ""),
    ("un", ""),
]


class Qualifiers(NamedTuple):
    """All words are in the singular and in American spelling."""

    #: For each word for a part of the body, all the words for that part, the noun first.
    sites: dict[str, tuple[str, ...]]
    #: For each word that has opposites, the words on its own side and those on the other.
    directions: dict[str, tuple[frozenset[str], frozenset[str]]]
    course: frozenset[str]
    cause: frozenset[str]
    #: Sides and degrees, which a mention can lose and mean the same concept.
    degree: frozenset[str]
    #: Findings that are always somewhere, so that a note often gives their site only once.
    local: frozenset[str]

    def narrows(self, word: str) -> bool:
        """Whether the word gives a site, a direction, a course or a cause."""
        return word in self.sites or word in self.directions or word in self.course or word in self.cause

    def are_opposites(self, word: str, other: str) -> bool:
        """True of "upper" and "lower", and of "hypotonia" and "hypertonic"."""
        if word in self.directions and other in self.directions[word][1]:
            return True
        return any(
            first.startswith(one)
            and second.startswith(another)
            and len(first) >= len(one) + 4
            and first[len(one) : len(one) + 4] == second[len(another) : len(another) + 4]
            for one, another in _OPPOSITE_PREFIXES
            for first, second in ((word, other), (other, word))
        )


def _word_set(listed: str) -> frozenset[str]:
    return frozenset(map(singular, listed.split()))


@cache
def qualifiers() -> Qualifiers:
    """The lists in `data/sites.tsv` and `data/qualifiers.tsv`."""
    sites = {singular(word): tuple(row) for row in table_rows(DATA / "sites.tsv") for word in row}
    directions: dict[str, tuple[frozenset[str], frozenset[str]]] = {}
    classes = {}
    for kind, listed in table_rows(DATA / "qualifiers.tsv"):
        if kind == "opposite":
            one, other = map(_word_set, listed.split(" | "))
            directions |= dict.fromkeys(one, (one, other)) | dict.fromkeys(other, (other, one))
        else:
            classes[kind] = _word_set(listed)
    return Qualifiers(sites, directions, **classes)
