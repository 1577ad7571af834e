"""What a mention's own words say: "afebrile", or a cue that a tagger took into the span."""

import re
from collections import defaultdict
from functools import cache

from ..data import DATA, table_rows
from ..text.layout import Place
from .cues import CueFinder, Unit
from .words import forms_of, words_of

#: How many characters to either side decide between the senses of a word such as "NT".
SENSE_WINDOW = 60
#: Cues are looked for only in mentions of at most this many characters.
MAX_MENTION = 200

_IS_A_LACK = re.compile(
    r"(?i)\b(?:no|not|non\w*|without|absen\w+|lack\w*|loss|inability|unable|negative|poor|decreased|reduced"
    r"|an(?:uria|osmia|orexia|hedonia|hidrosis|ergia)|a(?:phasia|reflexia|menorrh\w+|pnea|genesis|plasia))\b"
)
#: Cues that name a lack as often as they deny: "absent reflexes", "lack of energy", "not eating".
_WORDS_OF_A_LACK = re.compile(r"absen|lack|not\b|non$|never|fail|unable|free$|neg\w*$|zero|nor$|past$|old$")
_LEADING = frozenset(["absent_before", "possible_before", "past_before", "other_before", "history_before"])
_TRAILING = frozenset(["absent_after", "possible_after", "past_after"])


def _joined(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


@cache
def _absences() -> dict[str, list[tuple[bool, frozenset[str]]]]:
    """For each word, its senses: whether it states an absence, and the words that go with that sense."""
    senses = defaultdict(list)
    for forms, _, kind, *hints in table_rows(DATA / "lexicon" / "absences.tsv"):
        for form in dict.fromkeys(map(_joined, forms.split("; "))):
            senses[form].append((kind == "finding", frozenset(" ".join(hints).split())))
    return dict(senses)


def states_absence(text: str, place: Place, kind: str, concept: str) -> bool:
    """Whether the mention is a word such as "afebrile" or "NKDA", and its concept is what that denies."""
    start, end = place
    if text[end : end + 1].isalpha():
        return False
    while start and text[start - 1].isalpha() and place[0] - start < len("non"):
        start -= 1
    senses = _absences().get(_joined(text[start:end]))
    if not senses or _joined(concept).rstrip("s") in _absences() or concept.lower().startswith("no "):
        return False
    if kind and len(senses) > 1:
        return kind == "finding"
    around = set(forms_of(text[max(0, start - SENSE_WINDOW) : end + SENSE_WINDOW]))
    is_absence, _ = max(senses, key=lambda sense: len(sense[1] & around))
    return is_absence


def _is_outside_concept(cue: Unit, rest: str, names: str) -> bool:
    """Whether the cue at a mention's edge speaks of the concept, and is no part of it as in "no speech"."""
    if _WORDS_OF_A_LACK.match(cue.text) and not (cue.text.startswith("neg") and names):
        return False
    if f" {cue.text} " in f" {' '.join(forms_of(names))} ":
        return False
    is_denial = any(category.startswith("absent") for category in cue.categories)
    return not is_denial or bool(_IS_A_LACK.search(rest)) or not _IS_A_LACK.search(names)


def core_of(text: str, place: Place, names: str, finder: CueFinder) -> Place:
    """The mention without cues at its edges, as in "no fever". `names` are its concept's, if it has one."""
    start, end = place
    mention = text[start:end]
    if len(mention) > MAX_MENTION or mention.isalpha():
        return place
    units = finder(words_of(mention))
    if len(units) < 2:
        return place
    first = units[0]
    is_leading = first.categories & _LEADING or "negative_before" in first.categories
    if is_leading and _is_outside_concept(first, mention[first.end :], names):
        return start + units[1].start, end
    last = units[-1]
    if last.text == "free" or (last.categories & _TRAILING and _is_outside_concept(last, "", names)):
        return start, start + units[-2].end
    return place
