"""Tables as people save them: CSV with any separator, xlsx or Parquet; under a title; in any order."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import Any

from .archives import PARQUET_START, File, first_bytes, is_workbook, packed_size, too_large, unpacked_limit
from .errors import MedlinkError, Skip, bad_file, refuse
from .files import head, open_text, reading
from .optional import require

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


def is_parquet(file: File) -> bool:
    return first_bytes(file, 5) == PARQUET_START


@contextmanager
def _parquet(file: File) -> Iterator[Any]:
    parquet = require("pyarrow.parquet", extra="parquet")
    with file.open("rb") as stream:
        try:
            table = parquet.ParquetFile(stream, buffer_size=2**20)
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if sum(group.total_byte_size for group in groups) > unpacked_limit(packed_size(file)):
                raise too_large(file)
            yield table
        except MedlinkError:
            raise
        except Exception as error:
            raise bad_file(file, f"a damaged Parquet file ({type(error).__name__})") from None


def _parquet_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        # pandas makes floats of a column of numbers that has gaps.
        return str(int(value)) if abs(value) < 1e15 else f"{value:.2E}"
    if isinstance(value, list):
        return "|".join(map(_parquet_text, value))
    return (
        value.decode(errors="surrogateescape")
        if isinstance(value, bytes)
        else ""
        if value is None
        else str(value)
    )


def _parquet_rows(file: File, headings: list[str], wanted: Collection[int]) -> Iterator[Row]:
    """Only the `wanted` columns are read."""
    with _parquet(file) as table:
        batches = table.iter_batches(64, columns=[headings[n] for n in wanted], use_threads=False)
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield number, [_parquet_text(record.get(heading)) for heading in headings]


def text_rows(
    file: File, separator: str, quoted: bool = True, header: str | None = None, skip: Skip | None = None
) -> Iterator[Row]:
    """Each row with the line on which it starts; with `header`, only those below that line."""
    with open_text(file, newline="", lenient=skip is not None) as stream:
        above = 0
        for above, line in enumerate(stream if header else (), 1):  # noqa: B007
            if re.sub(r"[^!-~]", "", line) == re.sub(r"[^!-~]", "", header or ""):
                break
        if not quoted:
            yield from ((n, line.rstrip("\r\n").split(separator)) for n, line in enumerate(stream, above + 1))
            return
        reader = csv.reader(stream, delimiter=separator, strict=True, skipinitialspace=True)
        start = above + 1
        while True:
            try:
                for cells in reader:
                    yield start, cells
                    start = above + reader.line_num + 1
                return
            except csv.Error:
                cause = 'a quoted cell is not closed, or has a quote inside that is not doubled ("")'
                last = above + reader.line_num
                (skip or refuse)(
                    bad_file(file, cause + f"; it takes in all up to line {last}" * (last > start), start)
                )
                start = last + 1


def has_valid_quotes(rows: Iterator[Row]) -> bool:
    try:
        return all(rows)
    except MedlinkError:
        return False


def plain_heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell[:80]).lower()


def _places(
    cells: Sequence[str], columns: Columns, required: Sequence[str], without: str = ""
) -> dict[str, int] | None:
    """Where each column is, if the required ones are there and none matches `without`."""
    headings = list(map(plain_heading, cells))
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

    def has(self, column: str) -> bool:
        return column in (_places(self.headings, self.columns, self.required) or {})

    def _parts(self, quoted: bool, skip: Skip | None) -> Iterator[tuple[list[str], Iterator[Row]]]:
        if self.separator == "\t" and quoted:
            # Most programs write tab-separated files without quoting, and with bare quotes in their cells.
            quoted = has_valid_quotes(text_rows(self.file, "\t", header=self.header, skip=skip and refuse))
        if self.separator:
            quoted = quoted or self.separator != "\t" or '"' in self.header
            yield self.headings, text_rows(self.file, self.separator, quoted, self.header, skip)
            return
        if is_parquet(self.file):
            places = _places(self.headings, self.columns, self.required) or {}
            yield self.headings, _parquet_rows(self.file, self.headings, places.values())
            return
        for rows in sheet_rows(self.file):
            top = (cells for _, cells in islice(rows, HEADER_DEPTH))
            if headings := next(
                (cells for cells in top if _places(cells, self.columns, self.required, self.without)), None
            ):
                yield headings, rows

    def rows(self, quoted: bool = True, skip: Skip | None = None) -> Iterator[tuple[int, tuple[str, ...]]]:
        """Each row's line, and its cells in the order of `columns`; "" where there is no such column.

        `quoted` is False for a format whose tab-separated files are known to have no quoting.
        With `skip`, a row must reach to the required columns, and its encoding is the caller's to check.
        """
        for headings, rows in self._parts(quoted, skip):
            places, width = _places(headings, self.columns, self.required) or {}, len(headings)
            pick, first = itemgetter(*(places.get(name, -1) for name in self.columns)), min(places.values())
            for line, cells in rows:
                if len(cells) != width or not cells[first].strip():
                    if not any(map(str.strip, cells)) or cells[0].startswith("#"):
                        continue
                    if self.separator and any(map(str.strip, cells[width:])):
                        cause = f"more cells than columns; a cell with {self.separator!r} needs quotes"
                        (skip or refuse)(bad_file(self.file, cause, line))
                        continue
                    if self.separator and skip and any(places[name] >= len(cells) for name in self.required):
                        skip(
                            bad_file(
                                self.file,
                                "fewer cells than columns; a cell with a line break needs quotes",
                                line,
                            )
                        )
                        continue
                    cells = [*cells, *[""] * width][:width]
                # Files that were joined repeat their header.
                if cells[first].lstrip("\ufeff") != headings[first] or cells[-1] != headings[-1]:
                    cells.append("")
                    yield line, pick(cells)


def find_table(
    file: File, columns: Columns, required: Sequence[str], start: list[str] | None = None, without: str = ""
) -> Table | None:
    """The file as a table, if it has a header with the required columns. `start` is its `head`, if known."""
    with reading(file):
        if not start and is_parquet(file):
            with _parquet(file) as table:
                names = table.schema_arrow.names
            return (
                Table(file, columns, required, without, names)
                if _places(names, columns, required, without)
                else None
            )
    lines = head(file) if start is None else start
    for line in lines:
        for separator in SEPARATORS if len(line) < 5000 else ():
            if line.count(separator) >= len(required) - 1:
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
