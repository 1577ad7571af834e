"""What the look of a note says: which line breaks end an item, and where capitals mean nothing."""

import re

from spacy.lang.en.stop_words import STOP_WORDS

#: After a line break: an empty line, a bullet or an item's number.
NEW_ITEM = r"[^\S\n]*(?:\n|(?:[-*#>\u2022\u2013]|\d{1,2}[.)])(?:[^\S\n]|(?=[^\W\d])))"
_NEW_ITEM = re.compile(NEW_ITEM)
_CAPITALISED = re.compile(r"[^\S\n]*[A-Z][a-z]")
#: spaCy's list has one part of the body.
FUNCTION_WORDS = frozenset(STOP_WORDS) - {"back"}


def item_breaks(text: str) -> set[int]:
    """The offsets of the line breaks that were meant, and not made by wrapping a paragraph."""
    return {
        line.end() - 1
        for line in re.finditer(r"(?m)^.*\n", text)
        if len(line[0].split(maxsplit=3)) <= 3
        or _NEW_ITEM.match(text, line.end())
        or _CAPITALISED.match(text, line.end())
    }


def is_function_word(text: str, start: int, end: int) -> bool:
    """True of "all", and of "ALL" only among other words in capitals."""
    word = text[start:end]
    if word.lower() not in FUNCTION_WORDS:
        return False
    around = text[max(0, start - 30) : start].rpartition("\n")[2] + text[end : end + 30].partition("\n")[0]
    is_shouted = around.isupper() and re.search(r"[A-Z]{5}", around) is not None
    return len(word) == 1 or not word.isupper() or is_shouted
