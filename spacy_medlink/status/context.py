"""What stands around each mention of a note."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..text.layout import Layout, Place
from ..text.sections import Section, section_at
from .cues import NO_CATEGORIES, CueFinder, Unit
from .sentences import sentences_of
from .sides import with_sides
from .words import Word, words_of

#: How many units to either side of a mention are read. The limits keep the time linear.
MAX_BEFORE = 160
MAX_AFTER = 40
MAX_CELLS = 7
#: The unit between the lead of a list and one of its items.
ITEM = Unit("\u2022", NO_CATEGORIES, 0, 0)
#: The unit between a mention and a later cell of its row.
DASH = Unit("-", NO_CATEGORIES, 0, 0)

_CELL_CUES = frozenset(["past_after", "stopped_after", "possible_after", "absent_after", "other_before"])
_KIND_OF_LABEL = {
    "finding": re.compile(
        "finding|disease|disorder|problem|symptom|condition|phenotyp|diagnos[ie]s|reaction"
    ),
    "drug": re.compile("drug|medication|medicine|chemical|substance|product"),
    "test": re.compile("test|^lab|measurement|diagnostic|observable"),
    "procedure": re.compile("procedure|treatment|therapy|surgery"),
}
_BODY_LABELS = ("body", "body structure", "body_structure", "anatomy")


class Context(NamedTuple):
    """A mention and its surroundings. All offsets are into the layout's text."""

    #: "finding", "drug", "test", "procedure", or "" if its label does not say.
    kind: str
    place: Place
    inside: list[Unit]
    #: Its sentence up to it, after the lead of its list, and without closed brackets.
    before: list[Unit]
    after: list[Unit]
    #: The category of its section, or "".
    section: str
    header: list[Unit]
    #: The sentence before its own.
    previous: list[Unit]


@lru_cache(maxsize=256)
def kind_of(label: str) -> str:
    """What a label of any scheme stands for: one of the five types, or ""."""
    label = label.lower()
    if label in _BODY_LABELS:
        return "body"
    return next((kind for kind, pattern in _KIND_OF_LABEL.items() if pattern.search(label)), "")


class Note:
    """A note's sentences as units. `mentions` are the places whose words are no cues for other mentions."""

    def __init__(
        self, layout: Layout, sections: Sequence[Section], finder: CueFinder, mentions: Iterable[Place]
    ) -> None:
        self.text = layout.text
        self._finder = finder
        self._sections = [_in_layout(layout, section) for section in sections]
        self._sentences = sentences_of(layout, [(section.start, section.end) for section in self._sections])
        self._sentence_starts = [sentence.start for sentence in self._sentences]
        self._words = words_of(self.text)
        self._word_starts = [word.start for word in self._words]
        self._units: dict[int, list[Unit]] = {}
        #: 1 for each character of a mention but its last, so that "allergy" stays a cue in "drug allergy".
        self._is_named = bytearray(len(self.text) + 1)
        for start, end in mentions:
            length = max(0, end - start - 1)
            self._is_named[start : start + length] = b"\1" * length

    def _words_at(self, start: int, end: int) -> list[Word]:
        return self._words[bisect_left(self._word_starts, start) : bisect_left(self._word_starts, end)]

    def _sentence_units(self, number: int) -> list[Unit]:
        if number not in self._units:
            sentence = self._sentences[number]
            units = self._finder(self._words_at(sentence.body, sentence.end))
            self._units[number] = with_sides([self._masked(unit) for unit in units], self.text)
        return self._units[number]

    def _masked(self, unit: Unit) -> Unit:
        """ "Migraine without aura" must not deny what follows it."""
        if unit.categories and self._is_named[unit.start] and self._is_named[unit.end - 1]:
            return unit._replace(categories=NO_CATEGORIES)
        return unit

    def _number_at(self, offset: int) -> int:
        return max(0, bisect_right(self._sentence_starts, offset) - 1)

    def _other_cells(self, number: int, step: int) -> Iterator[Unit]:
        """The cells to one side in a table's row that hold one unit only, such as "Mother" or "Resolved"."""
        for other in range(number + step, number + step * MAX_CELLS, step):
            if not 0 <= other < len(self._sentences):
                break
            left, right = sorted((other, other - step))
            gap = self.text[self._sentences[left].end - 1 : self._sentences[right].start]
            if "\n" in gap or not {"\t", "|"} & set(gap):
                break
            units = list(islice((unit for unit in self._sentence_units(other) if unit.text != "|"), 2))
            if len(units) == 1:
                yield units[0]

    def _before(self, start: int) -> list[Unit]:
        number = self._number_at(start)
        units = self._sentence_units(number)
        count = bisect_right(units, start, key=lambda unit: unit.end)
        before = units[max(0, count - MAX_BEFORE) : count]
        if count < len(units) and units[count].start < start:
            before += self._finder([w for w in self._words_at(units[count].start, start) if w.end <= start])
        lead = self._sentences[number].lead
        if lead is not None:
            before = [*self._sentence_units(lead)[-MAX_AFTER:], ITEM, *before]
        relatives = [cell for cell in self._other_cells(number, -1) if "other_before" in cell.categories]
        return _without_closed_brackets([*relatives[:1], ITEM, *before] if relatives else before)

    def _after(self, end: int) -> list[Unit]:
        number = self._number_at(end - 1)
        units = self._sentence_units(number)
        count = bisect_left(units, end, key=lambda unit: unit.start)
        after = units[count : count + MAX_AFTER]
        if count and units[count - 1].end > end:
            after = self._finder(self._words_at(end, units[count - 1].end)) + after
        cells = [cell for cell in self._other_cells(number, 1) if cell.categories & _CELL_CUES]
        if cells and all(unit.text == "|" for unit in after):
            return [DASH, cells[0]]
        return _without_asides(after)

    def context(self, place: Place, kind: str) -> Context:
        """The surroundings of a place in the text."""
        start, end = place
        if not self._sentences:
            return Context(kind, place, [], [], [], "", [], [])
        section = section_at(self._sections, start)
        header = self._finder(self._words_at(section.start, section.body)) if section else []
        number = self._number_at(start)
        return Context(
            kind,
            place,
            inside=self._finder(self._words_at(start, end)[:MAX_AFTER]),
            before=self._before(start),
            after=self._after(end),
            section=section.category if section else "",
            header=header,
            previous=self._sentence_units(number - 1)[:MAX_AFTER] if number else [],
        )


def _in_layout(layout: Layout, section: Section) -> Section:
    start, body = layout.from_source(section.start, section.body)
    _, end = layout.from_source(section.start, section.end)
    return Section(section.category, start, body, end)


def _without_closed_brackets(units: list[Unit]) -> list[Unit]:
    kept: list[Unit] = []
    openings: list[int] = []
    for unit in units:
        if unit.text == ")" and openings:
            del kept[openings.pop() :]
            continue
        if unit.text == "(":
            openings.append(len(kept))
        kept.append(unit)
    return kept


def _without_asides(units: list[Unit]) -> list[Unit]:
    """Brackets are left out, unless they follow the mention at once and open with a cue: "(resolved)"."""
    if len(units) > 1 and units[0].text == "(" and units[1].categories:
        return units[:2] + _without_closed_brackets(units[2:])
    return _without_closed_brackets(units)
