"""The normal forms under which mentions and names are compared."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import Stemmer

from .morphology import singular

_CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
# A lone "x" is the chromosome or the ray far more often than ten.
_ROMAN = "i ii iii iv v vi vii viii ix - xi xii xiii xiv xv xvi xvii xviii xix xx"
_NUMBERS = {
    word: str(value)
    for words in (_CARDINALS, _ORDINALS, _ROMAN)
    for value, word in enumerate(words.split(), 1)
} | {"zero": "0", "single": "1"}
_ROMAN_WITH_LETTER = re.compile(r"(i{1,3}|iv|vii|viii|ix)([a-d])")
_WORD = re.compile(r"\d+(?:st|nd|rd|th)\b|\d+|[^\W\d_]+|\+")
_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "\u2019": "'"}
    | {chr(code): f" {unicodedata.name(chr(code)).split()[-1].lower()} " for code in range(0x3B1, 0x3CA)}
)
# It holds the interpreter's lock while it works, so threads can share it.
_STEMMER = Stemmer.Stemmer("porter", 0)
#: Porter would take these off, and join prostatitis to the prostate, or a depressant to depression.
_OWN_MEANING = ("itis", "ism", "ant")
_FUNCTION_WORDS = frozenset({"of", "the", "in", "to", "for", "by", "on", "an", "and", "or"})


def fold(text: str) -> str:
    """Lower case without accents, Greek letters spelled out."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFKD", text).casefold()
    return "".join(c for c in decomposed if not unicodedata.combining(c)).translate(_LETTERS)


def words(text: str) -> list[str]:
    """Folded runs of letters or of digits. Punctuation and possessives go, "+" stays."""
    return _WORD.findall(re.sub(r"'s\b", "", fold(text)))


@lru_cache(maxsize=2**16)
def name_key(name: str) -> tuple[str, ...]:
    """Names with the same key differ only in case, number, spelling and the order of their words."""
    return tuple(sorted(singular(word) for word in words(name) if word not in ("of", "the")))


def is_short_form(text: str) -> bool:
    """Whether case tells this text from an ordinary word, as in "ALL" and "all"."""
    return len(text) <= 6 and " " not in text and sum(map(str.isupper, text)) >= min(2, len(text) - 1 or 1)


def _as_digits(word: str) -> list[str]:
    if word[0].isdigit():
        return [word.rstrip("stndrh")]
    if match := _ROMAN_WITH_LETTER.fullmatch(word):
        return [_NUMBERS[match[1]], match[2]]
    return [_NUMBERS.get(word, word)]


@lru_cache(maxsize=2**17)
def _normal_forms(word: str, numbers: bool, stemming: bool, morphology: bool) -> list[str]:
    parts = _as_digits(word) if numbers else [word]
    # Short words are mostly abbreviations.
    return [_stem(part, morphology) if stemming and len(part) > 3 else part for part in parts]


def _stem(word: str, morphology: bool) -> str:
    if not morphology:
        return _STEMMER.stemWord(word)
    word = singular(word)
    return word if word.endswith(_OWN_MEANING) else _STEMMER.stemWord(word)


@dataclass(frozen=True)
class Normaliser:
    numbers: bool = True
    stemming: bool = True
    morphology: bool = True

    def terms(self, text: str) -> tuple[str, ...]:
        """The words that carry meaning, stemmed, with numbers as digits."""
        found = words(text)
        return tuple(self._normal([word for word in found if word not in _FUNCTION_WORDS] or found))

    def _normal(self, found: Iterable[str]) -> Iterator[str]:
        return chain.from_iterable(
            _normal_forms(word, self.numbers, self.stemming, self.morphology) for word in found
        )

    def bag(self, text: str) -> tuple[str, ...]:
        return tuple(sorted(self.terms(text)))

    def vocabulary(self, text: str) -> set[str]:
        """The distinct terms of a long text."""
        return set(self._normal(set(words(text))))


def numbers_in(terms: tuple[str, ...]) -> frozenset[str]:
    return frozenset(term for term in terms if term.isdigit())
