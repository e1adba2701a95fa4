"""Excel workbooks, old and new, as rows."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.reading.rows import Origin, Row, is_blank, joined
from simstudy.reading.words import as_text, quoted

# Many a file named .xls is plain text, so the content decides.
MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


@dataclass(frozen=True)
class Worksheet:
    origin: Origin
    cells: list[list[Any]]

    def count_numbers(self) -> int:
        return sum(list(map(type, row)).count(float) for row in self.cells)

    def rows(self) -> Iterator[Row]:
        # Excel turns the gene SEPT2 into a date in the current year, and shows it as 2-Sep.
        years = {cell.year for row in self.cells for cell in row if type(cell) is datetime.date}
        for number, cells in enumerate(self.cells, 1):
            row = joined(_shown(cell, with_year=len(years) > 1) for cell in cells)
            if not is_blank(row):
                yield number, row


def worksheets(path: Path, name: str) -> list[Worksheet]:
    """The visible sheets that have any cells."""
    import python_calamine as calamine

    try:
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            found = [
                Worksheet(
                    Origin(f"{name}, sheet {quoted(about.name)}", unit="row"),
                    book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                        skip_empty_area=False, preserve_errors=True
                    ),
                )
                for about in book.sheets_metadata
                if about.typ == calamine.SheetTypeEnum.WorkSheet
                and about.visible == calamine.SheetVisibleEnum.Visible
            ]
    except calamine.CalamineError as error:
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({error}). Fetch it again if it is "
            "truncated, unpack it if it is a zip archive, or save its table as CSV."
        ) from error
    if not any(sheet.cells for sheet in found):
        raise InputError(f"{name} is empty. Export or fetch it again.")
    return [sheet for sheet in found if sheet.cells]


def _shown(cell: Any, with_year: bool) -> str:
    if type(cell) is datetime.date and not with_year:
        return f"{cell.day}-{_MONTHS[cell.month - 1]}"
    return as_text(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has a `value`
