"""Which words of a mention and of a concept's names answer to each other, and which are left over."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Indel, Prefix

from ..text.function_words import FUNCTION_WORDS
from ..text.morphology import root, singular
from ..text.normal import words
from ..text.qualifiers import qualifiers
from .knowledge import KnowledgeBase

#: A word has a partner if they are at least this alike.
PARTNER = 0.6
#: How alike "urethra" and "urethritis" are, or "hemorrhoid" and "hemorrhage".
_OTHER_ENDING = 0.3
#: How many of a concept's names are aligned, and how many words of any text.
MAX_NAMES, MAX_WORDS = 12, 16
#: Words that terminologies add to a name, and that say nothing more.
_FILLERS = frozenset(
    [
        "abnormal",
        "abnormality",
        "morphology",
        "disease",
        "disorder",
        "syndrome",
        "condition",
        "circulating",
        "concentration",
        "level",
        "measurement",
        "test",
        "agent",
        "drug",
        "therapy",
        "procedure",
        "finding",
        "structure",
        "nos",
        "symptom",
        "problem",
        "issue",
    ]
)
_GLUE = frozenset(
    [
        "of",
        "the",
        "in",
        "on",
        "to",
        "at",
        "a",
        "an",
        "with",
        "and",
        "or",
        "for",
        "by",
        "his",
        "her",
        "is",
        "are",
        "was",
        "were",
        "s",
    ]
)
_AFTER_THE_HEAD = FUNCTION_WORDS & {"of", "in", "on", "with", "at", "from", "over", "to", "due", "after"}
#: Endings that make a disease or an operation of a part of the body.
_ENDINGS = ("itis", "oma", "osis", "ectomy", "otomy", "ostomy", "scopy", "plasty", "pathy", "algia", "graphy")


class Alignment(NamedTuple):
    """A mention beside one name. Shares are of the words' weight, which is higher for rarer words."""

    name_left_over: float
    name_words_left_over: float
    name_rarest_left_over: float
    name_qualifier_left_over: float
    name_head_found: float
    mention_left_over: float
    mention_words_left_over: float
    mention_qualifier_left_over: float
    mention_head_found: float
    opposite: float


class Comparison(NamedTuple):
    """A mention beside all of a concept's names."""

    features: list[float]
    #: Whether the mention says that a thing is normal, and the name does not.
    is_normal: bool
    #: Whether the concept has a site, direction, course or cause that the mention lacks.
    adds_to_it: bool


class _Text(NamedTuple):
    words: tuple[str, ...]
    weights: tuple[float, ...]
    head: int


@lru_cache(maxsize=2**17)
def likeness(word: str, other: str) -> float:
    """1 for the same word, less for its other forms and its synonyms, -1 for its opposite, else 0."""
    known = qualifiers()
    if word == other:
        return 1.0
    if known.are_opposites(word, other):
        return -1.0
    if word in known.sites and known.sites[word] is known.sites.get(other):
        return 0.95
    if word in known.directions and other in known.directions[word][0]:
        return 0.85
    if [e for e in _ENDINGS if word.endswith(e)] != [e for e in _ENDINGS if other.endswith(e)]:
        return _OTHER_ENDING if Prefix.similarity(word, other) >= 5 else 0.0
    if root(word) == root(other):
        return 0.9
    shared = Prefix.similarity(word, other)
    if shared >= 5 and (shared >= max(len(word), len(other)) - 2 or Indel.distance(word, other) <= 2):
        return 0.7
    return _OTHER_ENDING if shared >= 7 else 0.0


class Aligner:
    """Aligns mentions with the names of one knowledge base."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        self._read = lru_cache(maxsize=2**15)(self._text)
        self._weight = lru_cache(maxsize=2**15)(self._weight_of)
        self._highest = float(kb.bm25.totals([("",)])[0])

    def _weight_of(self, word: str) -> float:
        rarity = float(self.kb.bm25.totals([self.kb.bag(word)])[0]) / self._highest
        # The floor is for small terminologies, in which rarity means little.
        return 0.1 if word in _FILLERS else min(max(rarity, 0.3), 1.0)

    def _text(self, text: str) -> _Text:
        found = [singular(word) for word in words(text)][:MAX_WORDS]
        content = [word for word in found if word not in _GLUE] or found or [""]
        before = next((found[:n] for n, word in enumerate(found) if n and word in _AFTER_THE_HEAD), found)
        heads = [word for word in before if word in content and word.isalpha() and word not in _FILLERS]
        head = content.index(heads[-1]) if heads else len(content) - 1
        return _Text(tuple(content), tuple(self._weight(word or "_") for word in content), head)

    def align(self, mention: str, name: str) -> Alignment:
        """How a mention and one name differ."""
        own, theirs = self._read(mention), self._read(name)
        table = [[likeness(word, other) for other in theirs.words] for word in own.words]
        in_name = tuple(map(max, table))
        in_mention = tuple(map(max, zip(*table, strict=True)))
        is_opposite = min(map(min, table)) < 0 and any(
            value < 0 and in_name[row] < PARTNER and in_mention[column] < PARTNER
            for row, values in enumerate(table)
            for column, value in enumerate(values)
        )
        name_share, name_count, name_rarest, name_qualifier = _left_over(theirs, in_mention)
        share, count, _, qualifier = _left_over(own, in_name)
        return Alignment(
            name_share,
            name_count,
            name_rarest,
            name_qualifier,
            max(in_mention[theirs.head], 0),
            share,
            count,
            qualifier,
            max(in_name[own.head], 0),
            is_opposite,
        )

    def compare(self, mention: str, nearest: str, names: Sequence[str]) -> Comparison:
        """A mention beside a concept's nearest entry, its preferred name, and the name that it holds best."""
        aligned = [self.align(mention, name) for name in names[:MAX_NAMES]]
        with_nearest = self.align(mention, nearest)
        held = min([*aligned, with_nearest], key=lambda one: (one.name_left_over, one.mention_left_over))
        features = [
            *with_nearest,
            *aligned[0],
            *held,
            sum(one.name_qualifier_left_over for one in aligned) / len(aligned),
            sum(one.name_left_over for one in aligned) / len(aligned),
            max(one.mention_head_found for one in aligned),
            min(len(self._read(mention).words), 5) / 5,
        ]
        is_normal = not qualifiers().normal.isdisjoint(
            set(self._read(mention).words) - set(self._read(nearest).words)
        )
        adds_to_it = all(one.name_qualifier_left_over or one.opposite for one in (with_nearest, held))
        return Comparison(features, is_normal, adds_to_it)


@lru_cache(maxsize=2**14)
def _left_over(text: _Text, partners: tuple[float, ...]) -> tuple[float, float, float, float]:
    """Of the words with no partner: their share and number, the rarest's weight, and whether one narrows."""
    weighted = list(zip(text.words, text.weights, partners, strict=True))
    lone = [
        (word, weight) for word, weight, partner in weighted if partner < PARTNER and word not in _FILLERS
    ]
    share = sum(weight * (1 - max(partner, 0)) for _, weight, partner in weighted) / sum(text.weights)
    rarest = max((weight for _, weight in lone), default=0.0)
    narrows = any(qualifiers().narrows(word) for word, _ in lone) or _OTHER_ENDING in partners
    return share, min(len(lone), 3) / 3, rarest, narrows
