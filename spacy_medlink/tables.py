"""Tables as people save them: CSV with any separator, or xlsx; under a title; with columns in any order."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any

from .archives import File, is_workbook
from .errors import MedlinkError, bad_file
from .files import head, open_text, reading

SEPARATORS = "\t,;|"
#: How many rows may stand above the header.
HEADER_DEPTH = 100
_ROUNDED_ID = re.compile(r"\d(?:[.,]\d+)?[eE]\+\d+")
Row = tuple[int, list[str]]
#: Each column's name, and patterns for its heading (lower-case letters and digits), the best first.
Columns = Mapping[str, str]

# A note is a single cell, and the module's own limit is 131,072 characters.
csv.field_size_limit(max(csv.field_size_limit(), 2**30))


def checked_id(cell: str, file: File, line: int) -> str:
    if "+" in cell and _ROUNDED_ID.fullmatch(cell):
        advice = "export the table again with the column formatted as text"
        raise bad_file(file, f"a spreadsheet has rounded an id to {cell}; {advice}", line)
    return cell


def _as_text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and abs(value) >= 1e15:
        # A spreadsheet keeps 15 digits of a number.
        return f"{value:.2E}"
    if type(value) in (int, float) and value == int(value):
        digits = cell.number_format or ""
        return str(int(value)).zfill(len(digits) if set(digits) == {"0"} else 0)
    return "" if value is None else str(value).replace("_x000D_", "\r")


def sheet_rows(file: File) -> Iterator[Iterator[Row]]:
    """The rows of each sheet of a workbook."""
    import openpyxl  # Slow to import, and spaCy imports every plugin.

    def rows(sheet: Any) -> Iterator[Row]:
        # Some programs declare a smaller range than they fill.
        sheet.reset_dimensions()
        try:
            yield from enumerate(([_as_text(cell) for cell in row] for row in sheet.iter_rows()), 1)
        except Exception as error:
            raise bad_file(file, f"a damaged workbook ({type(error).__name__})") from None

    with file.open("rb") as stream:
        try:
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        except Exception as error:
            raise bad_file(file, f"a damaged workbook ({type(error).__name__})") from None
        yield from map(rows, workbook.worksheets)


def text_rows(file: File, separator: str, quoted: bool = True, header: str | None = None) -> Iterator[Row]:
    """Each row with the line on which it starts; with `header`, only those below that line."""
    with open_text(file, newline="") as stream:
        above = 0
        for above, line in enumerate(stream if header else (), 1):  # noqa: B007
            if re.sub(r"[^!-~]", "", line) == re.sub(r"[^!-~]", "", header or ""):
                break
        if not quoted:
            yield from ((n, line.rstrip("\r\n").split(separator)) for n, line in enumerate(stream, above + 1))
            return
        reader = csv.reader(stream, delimiter=separator, strict=True, skipinitialspace=True)
        start = above + 1
        try:
            for cells in reader:
                yield start, cells
                start = above + reader.line_num + 1
        except csv.Error:
            cause = 'a quoted cell is not closed, or has a quote inside that is not doubled ("")'
            raise bad_file(file, cause, start) from None


def has_valid_quotes(rows: Iterator[Row]) -> bool:
    try:
        return all(rows)
    except MedlinkError:
        return False


def _places(
    cells: Sequence[str], columns: Columns, required: Sequence[str], without: str = ""
) -> dict[str, int] | None:
    """Where each column is, if the required ones are there and none matches `without`."""
    headings = [re.sub(r"[\W_]", "", cell[:80]).lower() for cell in cells]
    places: dict[str, int] = {}
    if any(re.fullmatch(pattern, heading) for pattern in without.split() for heading in headings):
        return None
    for name, pattern in columns.items():
        found = (n for p in pattern.split() for n, heading in enumerate(headings) if re.fullmatch(p, heading))
        if (place := next((n for n in found if n not in places.values()), None)) is not None:
            places[name] = place
    return places if all(name in places for name in required) else None


@dataclass(frozen=True)
class Table:
    """A file that has the `required` columns."""

    file: File
    columns: Columns
    required: Sequence[str]
    without: str
    #: The cells of its header.
    headings: list[str]
    #: Of a text file: its separator, and its header as written.
    separator: str = ""
    header: str = ""

    def _parts(self, quoted: bool) -> Iterator[tuple[list[str], Iterator[Row]]]:
        if self.separator == "\t" and quoted:
            # Most programs write tab-separated files without quoting, and with bare quotes in their cells.
            quoted = has_valid_quotes(text_rows(self.file, "\t", header=self.header))
        if self.separator:
            quoted = quoted or self.separator != "\t" or '"' in self.header
            yield self.headings, text_rows(self.file, self.separator, quoted, self.header)
            return
        for rows in sheet_rows(self.file):
            top = (cells for _, cells in islice(rows, HEADER_DEPTH))
            if headings := next(
                (cells for cells in top if _places(cells, self.columns, self.required, self.without)), None
            ):
                yield headings, rows

    def rows(self, quoted: bool = True) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each row's line, and its cells in the order of `columns`; "" where there is no such column.

        `quoted` is False for a format whose tab-separated files are known to have no quoting.
        """
        for headings, rows in self._parts(quoted):
            places, width = _places(headings, self.columns, self.required) or {}, len(headings)
            pick, first = itemgetter(*(places.get(name, -1) for name in self.columns)), min(places.values())
            for line, cells in rows:
                if len(cells) != width or not cells[first].strip():
                    if not any(map(str.strip, cells)) or cells[0].startswith("#"):
                        continue
                    if self.separator and any(map(str.strip, cells[width:])):
                        cause = f"more cells than columns; a cell with {self.separator!r} needs quotes"
                        raise bad_file(self.file, cause, line)
                    cells = [*cells, *[""] * width][:width]
                # Files that were joined repeat their header.
                if cells[first].lstrip("\ufeff") != headings[first] or cells[-1] != headings[-1]:
                    cells.append("")
                    yield line, pick(cells)


def find_table(
    file: File, columns: Columns, required: Sequence[str], start: list[str] | None = None, without: str = ""
) -> Table | None:
    """The file as a table, if it has a header with the required columns. `start` is its `head`, if known."""
    lines = head(file) if start is None else start
    for line in lines:
        for separator in SEPARATORS if len(line) < 5000 else ():
            if line.count(separator) >= max(len(required) - 1, 1):
                cells = next(csv.reader([line.replace("\0", "")], delimiter=separator, skipinitialspace=True))
                if _places(cells, columns, required, without):
                    return Table(file, columns, required, without, cells, separator, line)
    with reading(file):
        if lines or not is_workbook(file):
            return None
    with closing(sheet_rows(file)) as sheets:  # type: ignore[type-var]
        top = (cells for rows in sheets for _, cells in islice(rows, HEADER_DEPTH))
        headings = next((cells for cells in top if _places(cells, columns, required, without)), None)
    return Table(file, columns, required, without, headings) if headings else None
