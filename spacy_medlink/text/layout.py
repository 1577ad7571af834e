"""The one reading of a note's layout, which sections, the ruler, the tagger, the linker and status share."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property
from weakref import WeakValueDictionary

import numpy

from . import markup
from .short_forms import inner_stops
from .wrapping import wrapped_ends

Place = tuple[int, int]

_FIELD_GAP = re.compile(r"[ \t]{2,}")
_AROUND_LINE_ENDS = re.compile(rf"(?<![ \t])[ \t]*[\n{markup.HARD_BREAK}]\s*")
_EDGES = re.compile(r"\A\s+|[ \t]\Z")
_LINE_FEED = re.compile("\n")
_HARD_BREAK = re.compile(markup.HARD_BREAK)
#: The place after a full stop that lacks its space: "fever.has", "1.No".
_MISSING_SPACE = re.compile(r"(?<=[A-Za-z]{2}\.)(?=[A-Za-z]{2})|(?<=[\da-z)]\.)(?=[A-Z][a-z])")
#: The starts of the second words of names such as "E. coli".
_SPECIES = (
    "coli|diff|pylori|aureus|influenz|pneumo|aerugin|albicans|faec|pyogenes|epiderm|tubercul|avium|mirabilis"
    "|meningit|gonorr|trachom|vaginalis|jejuni|falcip|vivax|jirovec|fumigat|burgdorf|agalact|viridans|acnes"
)
#: Not after an initial ("E. coli"), the last letter of "p.r.n." or a common short form.
_SENTENCE_END = re.compile(
    r"(?=[.!\n\t])(?:"
    r"(?<!\b[A-Za-z])(?<!\b(?:vs|VS|[Dd]r|DR|[Mm]r|Ms|St))(?<!\b(?:[Mm]rs|Fig|[Nn]eg|[Pp]os))(?<!\bapprox)"
    r"(?:(?<!\b[Pp]t)|(?=\. [A-Z]))[.!][\"')\]]?(?= )"
    r"|(?<=\.[A-Za-z])(?<!\be\.g)(?<!\bi\.e)\.(?= [A-Z][a-z])"
    r"|(?<=\b(?:[Nn]eg|[Pp]os))\.(?= (?!for\b))"
    rf"|(?<=[\s\d/-][A-Za-z])(?<!\. [A-Z])\.(?= (?!(?i:{_SPECIES})))"
    r"|[\n\t])"
)


class Layout:
    """A note as a reader sees it, and the way back to the text as given.

    In `text` there is no HTML, and punctuation is ASCII. A line feed is a line end that was meant, two are
    a new paragraph, and a tab parts two fields or cells. Wrapped lines are joined, and spaces are single.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self.text = source
        #: For each character of `text`, the start and the end of what it stands for in `source`.
        self._starts = numpy.arange(len(source), dtype="int32")
        self._ends = self._starts + 1
        #: The places in `source` of struck-out text, which `text` leaves out.
        self.struck: list[Place] = []
        if "<" in source:
            self._drop_struck_text()
            self._replace(markup.CHECK_BOX, markup.plain_check_box)
            self._replace(markup.INVISIBLE, lambda _: "")
            self._replace(markup.CELL, markup.plain_cell)
            self._replace(markup.LINE_TAG, lambda _: "\n")
            self._replace(markup.BLOCKS, markup.plain_blocks)
        self._replace(markup.ENTITY, markup.plain_entity)
        self._replace(markup.RADIO_BUTTONS, markup.plain_radio_buttons)
        self._replace(markup.TYPOGRAPHIC, markup.plain_character)
        self._replace(_FIELD_GAP, _gap)
        self._replace(_AROUND_LINE_ENDS, _line_ends)
        self._replace(_EDGES, lambda _: "")
        self._join_wrapped_lines()
        self._replace(_MISSING_SPACE, lambda _: " ")

    def _drop_struck_text(self) -> None:
        """Where nothing else would be left, the tags mark sentences, as some corpora's <s> does."""
        if markup.STRUCK.sub("", self.source).strip():
            self.struck = [found.span() for found in markup.STRUCK.finditer(self.source)]
            self._replace(markup.STRUCK, markup.plain_struck)

    def _join_wrapped_lines(self) -> None:
        wrapped = wrapped_ends(self.text.replace(markup.HARD_BREAK, "\n"))

        def joined(line_feed: re.Match[str]) -> str:
            if line_feed.start() not in wrapped:
                return "\n"
            before = line_feed.string[max(0, line_feed.start() - 2) : line_feed.start()]
            return "" if before.endswith("-") and before[0].isalnum() else " "

        self._replace(_LINE_FEED, joined)
        self._replace(_HARD_BREAK, lambda _: "\n")

    def _replace(self, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str]) -> None:
        """Rewrite `text`. Each new character stands for the whole of what it replaces."""
        pieces = []
        firsts: list[int] = []
        lasts: list[int] = []
        done = 0
        for found in pattern.finditer(self.text):
            new = replacement(found)
            if new != found[0]:
                start, end = found.span()
                pieces += [self.text[done:start], new]
                firsts += [*range(done, start), *[start] * len(new)]
                lasts += [*range(done, start), *[end - 1] * len(new)]
                done = end
        if pieces:
            rest = range(done, len(self.text))
            self._starts = self._starts[[*firsts, *rest]]
            self._ends = self._ends[[*lasts, *rest]]
            self.text = "".join(pieces) + self.text[done:]

    def to_source(self, start: int, end: int) -> Place:
        """Where a stretch of `text` stands in the note as given."""
        if start >= len(self.text):
            return len(self.source), len(self.source)
        first = int(self._starts[start])
        return first, int(self._ends[end - 1]) if end > start else first

    def from_source(self, start: int, end: int) -> Place:
        """Where a stretch of the note as given stands in `text`."""
        first = bisect_right(self._ends.data, start)
        return first, max(first, bisect_left(self._starts.data, end))

    @cached_property
    def sentence_starts(self) -> list[int]:
        """The offsets in `text` at which sentences, lines and fields start, and one past its end."""
        ends = {end.end() for end in _SENTENCE_END.finditer(self.text)} - inner_stops(self.text)
        return [0, *sorted(ends), len(self.text) + 1]

    def sentence(self, start: int, end: int) -> Place:
        """The sentence, line or field of `text` that holds this stretch of it."""
        starts = self.sentence_starts
        first = starts[bisect_right(starts, start) - 1]
        following = starts[bisect_left(starts, max(end, start + 1))]
        return first, min(following, len(self.text))


def _gap(spaces: re.Match[str]) -> str:
    """Typists put two spaces after a sentence. More, or a tab, part the fields of a form."""
    if "\t" in spaces[0]:
        return "\t" * spaces[0].count("\t")
    return " " if len(spaces[0]) == 2 else "\t"


def _line_ends(spaces: re.Match[str]) -> str:
    hard_breaks = spaces[0].count(markup.HARD_BREAK)
    if hard_breaks:
        return "\n\n" if hard_breaks > 1 else markup.HARD_BREAK
    return "\n" * min(spaces[0].count("\n"), 2)


_IN_USE: WeakValueDictionary[str, Layout] = WeakValueDictionary()


def read_layout(text: str) -> Layout:
    """The note's layout. It is read once for as long as anyone holds it."""
    layout = _IN_USE.get(text)
    if layout is None:
        layout = _IN_USE[text] = Layout(text)
    return layout
