"""MEDIC as CTD ships it: a table whose column names are in a `#` comment."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import bad_file
from ..files import read_lines
from .concept import Concept, distinct_names

_HEADER = re.compile(r'(?=.*Disease.?Name)(?=.*Disease.?ID)[#\w "-]+([\t,;])', re.IGNORECASE)


def recognise(head: list[str]) -> bool:
    return any(_HEADER.match(line) for line in head)


def _cells(line: str, separator: str) -> list[str]:
    # CTD's TSV has bare quotes inside its cells, which the csv module takes as they are.
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def read(path: Path) -> Iterator[Concept]:
    columns: list[str] = []
    separator = "\t"
    for number, line in read_lines(path):
        if not columns and (header := _HEADER.match(line)):
            separator = header[1]
            columns = [re.sub(r"[\W_]", "", cell).lower() for cell in _cells(line, separator)]
        elif columns and not line.lstrip('"').startswith("#") and line.strip(separator + ' "'):
            try:
                cells = _cells(line, separator)
            except csv.Error as error:
                raise bad_file(path, str(error), number) from None
            row = dict(zip(columns, cells, strict=False))
            if any(cells[len(columns) :]) or not row.get("diseaseid") or not row.get("diseasename"):
                cause = f"expected up to {len(columns)} columns, with a DiseaseName and a DiseaseID"
                raise bad_file(path, cause, number)
            lists = {column: distinct_names(cell.split("|")) for column, cell in row.items()}
            concept = Concept(
                row["diseaseid"],
                distinct_names([row["diseasename"], *lists.get("synonyms", ())]),
                type="Disease",
                alt_ids=lists.get("altdiseaseids", ()),
                parents=lists.get("parentids", ()),
                definition=row.get("definition", ""),
            )
            yield concept
