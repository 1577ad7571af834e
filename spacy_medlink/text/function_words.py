"""Words that name nothing, and where capitals do not make a short form of them."""

import re

from spacy.lang.en.stop_words import STOP_WORDS

#: spaCy's list has one part of the body.
FUNCTION_WORDS = frozenset(STOP_WORDS) - {"back"}


def is_shouted(text: str, start: int, end: int) -> bool:
    """Whether the words around this place are in capitals, so that its own capitals mean nothing."""
    before = text[max(0, start - 30) : start].rpartition("\n")[2]
    around = before + text[end : end + 30].partition("\n")[0]
    return around.isupper() and re.search(r"[A-Z]{5}", around) is not None


def is_function_word(text: str, start: int, end: int) -> bool:
    """True of "all", and of "ALL" only among other words in capitals."""
    word = text[start:end]
    if word.lower() not in FUNCTION_WORDS:
        return False
    return len(word) == 1 or not word.isupper() or is_shouted(text, start, end)
