"""The words and boxes with which a form says yes or no."""

import re
from typing import NamedTuple

from ..text.layout import Place

NO = (
    r"no|n|none(?: of (?:these|those|them|the above))?|nil|never|neither|denie[ds]|absent|false|nope|nad"
    r"|nk[dm]?a|not (?:present|seen|noted|reported|really|at all|done|performed|tested|given|that i know of)"
    r"|i don'?t think so"
)
YES = r"yes|y|present|pos(?:itive)?|true|yeah|yep|\+ve|\+{1,3}|\(\+\)"
#: A negative result denies a finding, and says that a test was done.
_NEGATIVE = r"neg(?:ative)?|not detected|-ve|\(-\)|-|0"
ANSWER = rf"(?:(?P<no>{NO})|(?P<negative>{_NEGATIVE})|(?P<yes>{YES}))"
BOX = r"\[ ?[x*\u2022\u2713\u2714\u2717_]? ?\]|\( ?[x\u2022]? ?\)|_{1,3}x_{1,3}|_{2,8}"

_CHOICE = re.compile(rf"(?i)(?P<box>{BOX})|(?<![a-z]){ANSWER}(?![a-z])")
_RESULTS = ("n", "nad", "absent")


class Answer(NamedTuple):
    """A yes or a no to a mention, and where it stands in the layout's text."""

    is_yes: bool
    place: Place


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
        if box[0].strip("[]() _"):
            place = (min(box.start(), option.start()), max(box.end(), option.end()))
            return Answer(option["yes"] is not None, place)
    return Answer(False, (parts[0].start(), parts[-1].end()))
