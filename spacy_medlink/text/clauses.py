"""The stretches of a note that a negation can reach over."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from .layout import FUNCTION_WORDS, item_breaks
from .sections import Section

#: Not after an initial ("E. coli") or a common short form.
_END = re.compile(
    r"(?<!\b[A-Z])(?<!\b[ei]\.[ge])(?<!\b(?:vs|Dr|Mr|Ms|Pt|pt))(?<!\bMrs)[.!?](?=[\s\"')\]]|[A-Z][a-z])"
    r"|[;|]|\n[^\S\n]*\n"
)
_BULLET = re.compile(r"\s*(?:[-*\u2022\u2013]|\d{1,2}[.)])\s")
_LAST_WORD = re.compile(r"(?:,|\w+)(?=\s*$)")


class Clause(NamedTuple):
    start: int
    end: int
    #: The words that open the list that it is an item of, as in "Denies:".
    lead: str = ""


def _runs_on(text: str, line_end: int) -> bool:
    """Whether a short line, or one before a capital, has only been wrapped."""
    last = _LAST_WORD.search(text[max(0, line_end - 24) : line_end].rpartition("\n")[2])
    is_open = last is not None and (last[0] == "," or last[0] in FUNCTION_WORDS - {"no", "none", "well"})
    return is_open and not _BULLET.match(text, line_end, line_end + 12)


def _leads(text: str) -> dict[int, str]:
    """For the offset at which each item of a list starts: the end of the line that opens the list."""
    leads, lead = {}, ""
    for line in re.finditer(r"(?m)^.*$", text):
        if bullet := _BULLET.match(line[0]):
            leads[line.start()] = leads[line.start() + bullet.end() - 1] = lead
        else:
            lead = _END.split(line[0][-80:])[-1].strip() if line[0].rstrip().endswith(":") else ""
    return leads


def clauses(text: str, sections: Sequence[Section]) -> list[Clause]:
    """The whole text, cut at the ends of sentences, at list items and at headers."""
    cuts = {0, len(text), *(end.end() for end in _END.finditer(text))}
    cuts |= {end + 1 for end in item_breaks(text) if not _runs_on(text, end)}
    cuts |= {offset for section in sections for offset in (section.start, section.end)}
    leads = _leads(text)
    return [Clause(start, end, leads.get(start, "")) for start, end in pairwise(sorted(cuts))]
