"""Users' two-column lists: abbreviations, spelling corrections and extra synonyms."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import bad_file
from ..files import read_lines

_SEPARATORS = "\t|;,"
_HEADINGS = (
    re.compile(r"abbreviation|short.?form|(concept.?)?id|wrong|misspelling", re.IGNORECASE),
    re.compile(r"expansion|long.?form|synonym|name|right|correction", re.IGNORECASE),
)


def read_pairs(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number and two cells. The first line sets the separator, and may name the columns."""
    separator = ""
    columns: list[int] = []
    for number, line in read_lines(path):
        if line.startswith(("#", "sep=")) or not line.strip(_SEPARATORS + ' "'):
            continue
        first, unquoted = not separator, re.sub(r'"[^"]*"', "", line)
        separator = separator or next((s for s in _SEPARATORS if s in unquoted), "\t")
        try:
            row = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise bad_file(path, str(error), number) from None
        if first and (columns := _named_columns(row)):
            continue
        cells = list(filter(None, [row[n] for n in columns if n < len(row)] if columns else row))
        if len(cells) != 2:
            cause = f"expected 2 columns (separated by a tab, comma, semicolon or |), found {len(cells)}"
            raise bad_file(path, cause, number)
        yield number, cells[0], cells[1]


def _named_columns(row: list[str]) -> list[int]:
    found = [[n for n, cell in enumerate(row) if heading.fullmatch(cell)] for heading in _HEADINGS]
    return [places[0] for places in found] if all(found) else []
