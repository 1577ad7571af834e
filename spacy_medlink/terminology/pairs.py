"""Users' two-column lists: abbreviations, spelling corrections and extra synonyms."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import bad_file
from ..files import read_lines

_SEPARATORS = "\t|;,"
_HEADING = re.compile(
    r"(abbreviation|short.?form|(concept.?)?id|wrong|misspelling) "
    r"(expansion|long.?form|synonym|name|right|correction)",
    re.IGNORECASE,
)


def read_pairs(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number and two cells. The separator is the first line's; a heading is optional."""
    separator = ""
    for number, line in read_lines(path):
        if line.startswith("#") or not line.strip(_SEPARATORS + ' "'):
            continue
        unquoted = re.sub(r'"[^"]*"', "", line)
        first = not separator
        separator = separator or next((s for s in _SEPARATORS if s in unquoted), "\t")
        try:
            cells = [
                cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise bad_file(path, str(error), number) from None
        cells = [cell for cell in cells if cell]
        if len(cells) != 2:
            cause = f"expected 2 columns (separated by a tab, comma, semicolon or |), found {len(cells)}"
            raise bad_file(path, cause, number)
        if not (first and _HEADING.fullmatch(" ".join(cells))):
            yield number, cells[0], cells[1]
