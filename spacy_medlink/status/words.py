"""The words of a text, in the one form in which notes and cues are compared."""

import re
from typing import NamedTuple

from ..text.short_forms import inner_stops

NUMBER = "0"
YEAR = "0000"
TICKED = "[x]"
UNTICKED = "[]"
PLUS = "(+)"
MINUS = "(-)"
#: The question mark of "?pneumonia", which ends no question.
QUERY = "(?)"
#: The patterns of check boxes.
TICKED_BOX = (
    r"\[ ?[xX*\u2022\u2713\u2714\u2717\u2718\u221a] ?\]|\( ?[xX\u2022\u2713\u2714] ?\)|_{1,3}[xX]_{1,3}"
)
EMPTY_BOX = r"\[[ _\t]{0,3}\]|\([ _]\)"

_WORD = re.compile(
    rf"(?P<ticked>{TICKED_BOX}|[\u2713\u2714\u2705])"
    rf"|(?P<unticked>{EMPTY_BOX})"
    r"|(?P<plus>[(\[] ?\+{1,3} ?[)\]]|\+ ?[vV][eE]\b)"
    r"|(?P<minus>[(\[] ?- ?[)\]]|-[vV][eE]\b|[\u2205\u2717\u2718\u274c]|(?<!\w)[\u00f8\u00d8](?!\w)"
    r"|(?<![^\s,;:])[\u00b0\u00ba\u00f8\u00d8](?=[^\W\d]{3}))"
    r"|(?P<query>\(\?\)|(?<![\w)?])\?+|\?(?=[a-z]))"
    r"|(?P<year>\b(?:19|20)\d\d\b(?! ?m[gl]))"
    r"|(?P<number>\d+(?:[.,:/]\d+)*)"
    r"|(?P<letters>[^\W\d_]\.(?:[^\W\d_]\b\.?)+)"
    r"|(?P<word>[^\W\d_][^\W_]*(?:'[tT]\b)?)(?:'[sS]?(?!\w))?(?:-(?=[^\W_])(?![vV][eE]\b))?"
    r"|[^\s*_\"'#]"
)
_FORM_OF_GROUP = {
    "ticked": TICKED,
    "unticked": UNTICKED,
    "plus": PLUS,
    "minus": MINUS,
    "query": QUERY,
    "year": YEAR,
    "number": NUMBER,
}
_AUXILIARIES = "do does did is are was were has have had could should would"
_COUNTS = "one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty several few"
_REWRITTEN = {
    **{f"{verb}nt": (verb, "not") for verb in _AUXILIARIES.split()},
    **dict.fromkeys(_COUNTS.split(), (NUMBER,)),
    "cant": ("can", "not"),
    "cannot": ("can", "not"),
    "wont": ("will", "not"),
    "&": ("and",),
    "[": ("(",),
    "]": (")",),
}


class Word(NamedTuple):
    """A word, number or mark, and where it stands."""

    form: str
    start: int
    end: int


def words_of(text: str) -> list[Word]:
    """The text's words in lower case, without hyphens and apostrophes. "Doesn't" is "does" and "not"."""
    words = []
    stops = inner_stops(text)
    for found in _WORD.finditer(text):
        group = found.lastgroup
        start, end = found.span(group or 0)
        if end in stops and found[0] == ".":
            continue
        if group in _FORM_OF_GROUP:
            form = _FORM_OF_GROUP[group]
        elif group == "letters":
            form = found[group].lower().replace(".", "")
        else:
            form = text[start:end].lower().replace("'", "")
        for part in _REWRITTEN.get(form) or (form,):
            words.append(Word(part, start, end))
    return words


def forms_of(text: str) -> tuple[str, ...]:
    """The text's words without their places."""
    return tuple(word.form for word in words_of(text))
