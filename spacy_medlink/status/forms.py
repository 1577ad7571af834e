"""Answers that the layout gives: fields, questions, check boxes, tables and signs."""

import re
from typing import NamedTuple

from ..text.layout import Place
from .context import Context
from .sides import MARKS
from .words import MINUS, TICKED, UNTICKED

#: How far from a mention its line is read, in characters.
MAX_LINE = 300
#: How far above a row the head of its table is looked for.
MAX_TABLE = 4000

_NO = (
    r"no|n|none|nil|never|denie[ds]|denial|absent|false|nope|nad|not (?:present|seen|noted|reported|really|at all)"
    r"|nkd?a|nkma"
)
_NEGATIVE = r"neg(?:ative)?|-ve|\(-\)|-|0"
_YES = r"yes|y|present|pos(?:itive)?|true|yeah|yep|\+ve|\+{1,3}|\(\+\)"
_ANSWER = rf"(?:(?P<no>{_NO})|(?P<negative>{_NEGATIVE})|(?P<yes>{_YES}))"
_PADDING = (
    r"(?: (?:known|noted|reported|seen|identified|apparent|currently|today|recorded|of note|at \w+( \w+)?))?"
)
_NEXT_FIELD = r" [\w/-]+(?: [\w/-]+){0,2}[:?]"
_ANSWER_END = rf"(?= ?(?:[,;)\n\t|(]|\.(?!\d)|- |$)|{_NEXT_FIELD})"
_REST_OF_NAME = r"(?P<rest>[^:?=\n\t|.;]{0,50}?)"
_FIELD = re.compile(
    rf"(?i){_REST_OF_NAME}(?:\** ?[:=]\**\s?| ?[\t|][\t| ]*| -+ |\.{{3,}} ?){_ANSWER}{_PADDING}{_ANSWER_END}"
)
_BARE_ANSWER = re.compile(
    rf"(?i)(?: ?- ?| )(?:(?P<no>no|nil|none)|(?P<yes>yes))(?= ?(?:[,;\n\t|]|\.(?! ?\d)|$))"
)
_BARE_MINUS = re.compile(r" ?(?P<negative>-)(?=[,;]| ?(?:\n|$))")
_SPEAKER = r"(?:(?:a|ans|answer|patient|pt|response|parent|mother)[:.] ?|\[\w{1,12}\] ?|- )?"
_QUESTION = re.compile(
    rf"(?i)[^?\n\t|.]{{0,120}}\?[\s:|]{{0,4}}{_SPEAKER}{_ANSWER}{_PADDING}(?:{_ANSWER_END}|(?= (?:i|he|she|but)\b))"
)
_BOX = r"\[ ?[x*\u2713\u2714\u2717_]? ?\]|\( ?x? ?\)"
_CHOICES = re.compile(
    rf"(?i)[^:?\n\t|\[]{{0,80}}?[:?]?[\s|]{{0,3}}(?P<choices>(?:(?:{_BOX}) ?(?:{_NO}|{_YES})\b[ \t|/,]*){{2}}"
    rf"|(?:(?:{_NO}|{_YES}) ?(?:{_BOX})[ \t|/,]*){{2}}|(?:{_BOX}) ?(?:no|yes)(?= ?(?:[\n\t|]|$)))"
)
_CHOICE = re.compile(rf"(?i)(?P<box>{_BOX})|\b{_ANSWER}\b")
_BOXES_BEFORE = re.compile(rf"(?i)(?:(?:{_BOX}) ?(?:yes|no|y|n)\b[ \t|]*){{2}}$")
_REPEATED = re.compile(r"(?i) ?: ?(?:\w+ ){0,3}?(?P<no>no|denies|nil)\b(?P<rest>[^.,;\n\t]{0,40})")
_NOT_A_NAME = re.compile(
    r"(?i),|\b(?:controll|improv|reliev|wors|resolv|better|treat|chang|radiat|respon|help)"
)
_WHOLE_ANSWER = re.compile(rf"(?i){_ANSWER}")
_TICK = re.compile(r"(?i)x|\[x\]|[\u2713\u2714*]")
_FREE = re.compile(r"(?i)(?:-| )free\b(?! (?:of|from|air|fluid|t[34]|gas|survival)\b)")
_UNDONE = re.compile(r"(?i)\b(?:not|never|no longer|n't)(?: (?:yet|been|completely|entirely))* $")


class Answer(NamedTuple):
    """A yes or a no to the mention, and where it stands."""

    is_yes: bool
    place: Place


def _answer(found: re.Match[str], kind: str, shift: int = 0) -> Answer | None:
    """A negative result is no answer for a test, which was done."""
    groups = found.groupdict()
    group = next(name for name in ("no", "negative", "yes") if groups.get(name))
    if kind in ("test", "procedure") and (
        group == "negative" or found[group].lower() in ("n", "nad", "absent")
    ):
        return None
    return Answer(group == "yes", (found.start(group) + shift, found.end(group) + shift))


def _chosen(choices: str, shift: int) -> Answer:
    """The ticked one of "[ ] Yes [x] No". If neither is ticked, nothing is affirmed."""
    parts = list(_CHOICE.finditer(choices))
    boxes = [part for part in parts if part["box"]]
    options = [part for part in parts if not part["box"]]
    for box, option in zip(boxes, options, strict=False):
        if box[0].strip("[]() _"):
            place = (min(box.start(), option.start()) + shift, max(box.end(), option.end()) + shift)
            return Answer(option["yes"] is not None, place)
    return Answer(False, (shift, shift + len(choices.rstrip())))


def _line_at(text: str, offset: int) -> Place:
    start = text.rfind("\n", max(0, offset - MAX_LINE), offset) + 1 or max(0, offset - MAX_LINE)
    end = text.find("\n", offset, offset + MAX_LINE)
    return start, end if end >= 0 else min(len(text), offset + MAX_LINE)


def _cells(text: str, line: Place) -> list[Place]:
    """The places of a row's cells, without the spaces around them."""
    start, end = line
    separator = "|" if "|" in text[start:end] else "\t"
    cells = []
    for cell in text[start:end].split(separator):
        first = start + len(cell) - len(cell.lstrip())
        cells.append((first, first + len(cell.strip())))
        start += len(cell) + 1
    return cells


def _head_of_table(text: str, row: Place) -> list[Place]:
    """The cells of the first line of the table that has this row."""
    head = row
    while head[0] > max(0, row[0] - MAX_TABLE):
        above = _line_at(text, head[0] - 1)
        if not {"\t", "|"} & set(text[slice(*above)]):
            break
        head = above
    return _cells(text, head) if head != row else []


def _in_table(text: str, context: Context) -> Answer | None:
    """The answer in the head of a ticked column or of the mention's own, or in the cell below the mention."""
    row = _line_at(text, context.place[0])
    cells = _cells(text, row)
    if len(cells) < 2:
        return None
    column = sum(start <= context.place[0] for start, _ in cells) - 1
    ticked = [number for number, cell in enumerate(cells) if _TICK.fullmatch(text, *cell)]
    head = _head_of_table(text, row)
    if head:
        asked = ticked[0] if len(ticked) == 1 else column
        is_choice = sum(bool(_WHOLE_ANSWER.fullmatch(text, *cell)) for cell in head) > 1
        is_head = is_choice and (bool(ticked) or not any(_WHOLE_ANSWER.fullmatch(text, *c) for c in cells))
        found = _WHOLE_ANSWER.fullmatch(text, *head[asked]) if is_head and asked < len(head) else None
    else:
        below = [_WHOLE_ANSWER.fullmatch(text, *cell) for cell in _cells(text, _line_at(text, row[1] + 1))]
        found = below[column] if len(below) == len(cells) and all(below[1:]) and len(below) > column else None
        found = found if below[0] or len(below) > 2 else None
    return _answer(found, context.kind) if found else None


def _by_mark(context: Context) -> Answer | None:
    """A box or a sign right beside the mention, that faces it."""
    neighbours = [(unit, "_before") for unit in context.before[-1:]]
    neighbours += [
        (unit, "_after") for unit in context.after[:2] if context.after[0].text in (unit.text, ":")
    ]
    for unit, side in neighbours:
        if unit.text in (*MARKS, "+") and any(category.endswith(side) for category in unit.categories):
            if unit.text == MINUS and context.kind == "test":
                return None
            is_plain_tick = unit.text == TICKED and len(context.before) > 1
            return (
                None if is_plain_tick else Answer(unit.text not in (MINUS, UNTICKED), (unit.start, unit.end))
            )
    return None


def _by_dash(text: str, start: int) -> Answer | None:
    """A dash that opens a line is a minus, and no bullet, if a line beside it opens with a plus."""
    line_start, line_end = _line_at(text, start)
    if text[line_start:start] not in ("-", "- "):
        return None
    near = text[max(0, line_start - MAX_LINE // 2) : line_end + MAX_LINE // 2]
    block = next((part for part in near.split("\n\n") if text[line_start:line_end] in part), "")
    has_plus = re.search(r"(?m)(?:^|, ?)\+ ?[A-Za-z]", block) is not None
    return Answer(False, (line_start, line_start + 1)) if has_plus else None


def _in_field(text: str, context: Context) -> Answer | None:
    start, end = context.place
    field = _FIELD.match(text, end)
    if field and not _NOT_A_NAME.search(field["rest"]):
        is_value = field["negative"] in ("0", "-") and bool(field["rest"].strip())
        if not is_value:
            return _answer(field, context.kind)
    found = _BARE_ANSWER.match(text, end) or _QUESTION.match(text, end)
    if found:
        return _answer(found, context.kind)
    minus = _BARE_MINUS.match(text, end)
    if minus and "+" in text[max(0, start - 80) : end + 80]:
        return _answer(minus, context.kind)
    repeated = _REPEATED.match(text, end)
    if repeated and text[start:end].lower()[:5] in repeated["rest"].lower():
        return Answer(False, repeated.span("no"))
    return None


def is_undone(text: str, start: int) -> bool:
    """Whether an absence at this offset is itself denied, as in "not pain-free"."""
    return _UNDONE.search(text[max(0, start - 30) : start].replace("n't", " not")) is not None


def answer_to(text: str, context: Context) -> Answer | None:
    """What the layout around a mention says of it, if anything. `text` is the layout's."""
    start, end = context.place
    free = _FREE.match(text, end)
    if free:
        return Answer(is_undone(text, start), (end + 1, free.end()))
    boxes = _BOXES_BEFORE.search(text, max(0, start - 30), start)
    if boxes and not text[_line_at(text, start)[0] : boxes.start()].strip():
        return _chosen(boxes[0], boxes.start())
    choices = _CHOICES.match(text, end)
    if choices:
        return _chosen(choices["choices"], choices.start("choices"))
    return _in_table(text, context) or _in_field(text, context) or _by_mark(context) or _by_dash(text, start)
