"""The words and boxes with which a form says yes or no."""

import re
from typing import NamedTuple

from ..text.layout import Place
from .words import EMPTY_BOX, TICKED_BOX

NO = (
    r"no|n|none(?: of (?:these|those|them|the above))?|nil|never|neither|denie[ds]|absent|false|nope|nad"
    r"|nk[dm]?a|not (?:present|seen|noted|reported|really|at all|done|performed|tested|given|that i know of)"
    r"|i don'?t think so"
)
YES = r"yes|y|present|pos(?:itive)?|true|yeah|yep|\+ve|\+{1,3}|\(\+\)"
#: A negative result denies a finding, and says that a test was done.
_NEGATIVE = r"neg(?:ative)?|not detected|-ve|\(-\)|-|0"
ANSWER = rf"(?:(?P<no>{NO})|(?P<negative>{_NEGATIVE})|(?P<yes>{YES}))"
UNKNOWN = (
    r"unknown|unk|unsure|uncertain|unclear|maybe|n/a|(?:i )?(?:don'?t|do not) know|unable to assess"
    r"|not (?:known|sure|assessed|asked|answered|examined|evaluated|recorded|stated|applicable)"
)
#: Beside a yes or a no, empty brackets and a blank are boxes too.
BOX = rf"{TICKED_BOX}|{EMPTY_BOX}|\(\)|_{{2,8}}"

_CHOICE = re.compile(rf"(?i)(?P<box>{BOX})|(?<![a-z]){ANSWER}(?![a-z])")
_TICKED = re.compile(TICKED_BOX)
_THIRD_CHOICE = re.compile(rf"(?i)(?:{TICKED_BOX}) ?(?:{UNKNOWN})|(?:{UNKNOWN}) ?(?:{TICKED_BOX})")
_RESULTS = ("n", "nad", "absent")


class Answer(NamedTuple):
    """A yes or a no to a mention, and where it stands in the layout's text."""

    is_yes: bool
    place: Place
    #: False for "unknown", "N/A" or a blank, which is no yes and no denial.
    is_known: bool = True
    #: Whether it is a word such as "afebrile" or "pain-free", with any denial of that counted in.
    is_wording: bool = False


def answer_in(found: re.Match[str], kind: str) -> Answer | None:
    """The answer in a match with the groups of `ANSWER`, or None if it is only the result of a test."""
    groups = found.groupdict()
    group = next(name for name in ("no", "negative", "yes") if groups.get(name))
    is_result = group == "negative" or found[group].lower() in _RESULTS
    if is_result and kind in ("test", "procedure", "drug"):
        return None
    return Answer(group == "yes", found.span(group))


def chosen(text: str, choices: Place) -> Answer:
    """The ticked one of "[ ] Yes [x] No". If neither is ticked, nothing is affirmed."""
    parts = list(_CHOICE.finditer(text, *choices))
    boxes = [part for part in parts if part["box"]]
    options = [part for part in parts if not part["box"]]
    for box, option in zip(boxes, options, strict=False):
        if _TICKED.fullmatch(box[0]):
            place = (min(box.start(), option.start()), max(box.end(), option.end()))
            return Answer(option["yes"] is not None, place)
    third = _THIRD_CHOICE.match(text, choices[1])
    if third:
        return Answer(False, third.span(), is_known=False)
    return Answer(False, (parts[0].start(), parts[-1].end()))
