"""Correcting misspelled words towards a terminology's vocabulary."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..arrays import Arrays, HashTable, Strings, stable_hash
from .normal import fold

#: In shorter words one edit too often makes another real word.
MIN_LENGTH = 7
_LETTERS_ONLY = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")


def pack_vocabulary(counts: Mapping[str, int]) -> Arrays:
    """The words, and for each first letter and length those that have it."""
    by_shape = defaultdict(list)
    for word in counts:
        if len(word) >= MIN_LENGTH - 1 and word.isalpha():
            by_shape[f"{word[0]}{len(word)}"].append(word)
    return {
        **HashTable.pack("words", map(stable_hash, counts), list(counts.values())),
        **HashTable.pack("shapes", map(stable_hash, by_shape)),
        **Strings.pack("shapes", map(" ".join, by_shape.values())),
    }


class Speller:
    """Replaces a word that the vocabulary lacks by its most frequent word one edit away.

    Short words, words with digits and first letters are never changed. The user's `corrections`
    come first and apply to any word.
    """

    def __init__(self, vocabulary: Arrays, corrections: Mapping[str, str]) -> None:
        self.corrections = {fold(wrong): right for wrong, right in corrections.items()}
        self._counts, self._shapes = HashTable(vocabulary, "words"), HashTable(vocabulary, "shapes")
        self._by_shape = Strings(vocabulary, "shapes")
        self._corrected = lru_cache(maxsize=2**15)(self._correct)

    def __call__(self, text: str) -> str:
        return _LETTERS_ONLY.sub(lambda match: self._corrected(fold(match[0])) or match[0], text)

    def _count(self, word: str) -> int:
        return self._counts.first(stable_hash(word)) or 0

    def _correct(self, word: str) -> str | None:
        if word in self.corrections:
            return self.corrections[word]
        if len(word) < MIN_LENGTH or self._count(word):
            return None
        shapes = (self._shapes.first(stable_hash(f"{word[0]}{len(word) + extra}")) for extra in (-1, 0, 1))
        similar = [other for n in shapes if n is not None for other in self._by_shape[n].split()]
        near = process.extract(word, similar, scorer=OSA.distance, score_cutoff=1, limit=None)
        return min((w for w, _, _ in near), key=lambda w: (-self._count(w), w), default=None)
