"""Correcting misspelled words towards a terminology's vocabulary."""

import re
from collections import defaultdict
from collections.abc import Mapping

from rapidfuzz import process
from rapidfuzz.distance import OSA

from .normal import fold

#: In shorter words one edit too often makes another real word.
MIN_LENGTH = 7
_LETTERS_ONLY = re.compile(r"(?<![^\W_])[^\W\d_]+(?![^\W_])")


class Speller:
    """Replaces a word that the vocabulary lacks by its most frequent word one edit away.

    Short words, words with digits and first letters are never changed. The user's `corrections`
    come first and apply to any word.
    """

    def __init__(self, vocabulary: Mapping[str, int], corrections: Mapping[str, str]) -> None:
        self.vocabulary = vocabulary
        self.corrections = {fold(wrong): right for wrong, right in corrections.items()}
        self._by_shape: dict[tuple[str, int], list[str]] = defaultdict(list)
        for word in vocabulary:
            if len(word) >= MIN_LENGTH - 1 and word.isalpha():
                self._by_shape[word[0], len(word)].append(word)

    def __call__(self, text: str) -> str:
        return _LETTERS_ONLY.sub(lambda match: self._correct(fold(match[0])) or match[0], text)

    def _correct(self, word: str) -> str | None:
        if word in self.corrections:
            return self.corrections[word]
        if len(word) < MIN_LENGTH or word in self.vocabulary:
            return None
        similar = [w for extra in (-1, 0, 1) for w in self._by_shape.get((word[0], len(word) + extra), ())]
        near = process.extract(word, similar, scorer=OSA.distance, score_cutoff=1, limit=None)
        return min((w for w, _, _ in near), key=lambda w: (-self.vocabulary[w], w), default=None)
