"""Excel workbooks, old and new, as rows."""

import datetime
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from simstudy.errors import InputError
from simstudy.reading.matrix import Request, check_size
from simstudy.reading.text import Origin, Row
from simstudy.reading.words import as_text, quoted

# Many a file named .xls is plain text, so the content decides.
MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_Table = tuple[Origin, Iterator[Row]]


class _TooFar(InputError):
    """A sheet whose cells span more than calamine will hold."""


def fullest_sheet(path: Path, name: str, request: Request) -> _Table:
    """The visible sheet with the most numbers."""
    with _opened(path, name) as (book, sheets):
        best = max(sheets, key=sheets.__getitem__)
        if len(sheets) > 1:
            request.say(f"Reading {name}, sheet {quoted(best)}, which has the most numbers")
        return _table(book, name, best)


def all_sheets(path: Path, name: str) -> list[_Table]:
    tables = []
    with _opened(path, name) as (book, sheets):
        for sheet in sheets:
            with suppress(*([_TooFar] if len(sheets) > 1 else [])):
                tables.append(_table(book, name, sheet))
    return tables


@contextmanager
def _opened(path: Path, name: str) -> Iterator[tuple[Any, dict[str, int]]]:
    """The workbook, and how many numbers each of its visible sheets has."""
    import python_calamine as calamine

    try:
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            visible = [
                sheet.name
                for sheet in book.sheets_metadata
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet
                and sheet.visible == calamine.SheetVisibleEnum.Visible
            ]
            if not visible:
                raise InputError(f"{name} is empty. Export or fetch it again.")
            if zipfile.is_zipfile(path):
                yield book, _count_packed(path, name, visible)
            else:  # the old format is too small to pass a limit
                cells = {sheet: _loaded(book, name, sheet).iter_rows() for sheet in visible}
                yield (
                    book,
                    {
                        s: sum(type(c) in (int, float) for row in cells[s] for c in row)
                        for s in visible
                    },
                )
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({error}). Fetch it again if it is "
            "truncated, unpack it if it is a zip archive, or save its table as CSV."
        ) from error


def _count_packed(path: Path, name: str, sheets: list[str]) -> dict[str, int]:
    """Count numbers and check the limits in the XML, as calamine can only load a sheet whole."""
    counts = {}
    with zipfile.ZipFile(path) as archive:
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.attrib["Id"]: link.attrib["Target"].split("xl/")[-1] for link in links}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(
            ".//{*}sheet"
        ):
            if (title := sheet.attrib["name"]) not in sheets:
                continue
            link = next(value for key, value in sheet.attrib.items() if key.endswith("}id"))
            rows = numbers = 0
            with archive.open(f"xl/{parts[link]}") as part:
                while piece := part.read(2**20):
                    rows += piece.count(b"row>")
                    numbers += piece.count(b"v>") // 2 - piece.count(b' t="s')
                    if numbers > rows > 0:  # not rows that are only formatted
                        check_size(f"{name}, sheet {quoted(title)}", rows - 1, numbers // rows)
            counts[title] = numbers
    return counts


def _loaded(book: Any, name: str, sheet: str) -> Any:
    from python_calamine import CalamineError

    try:
        return book.get_sheet_by_name(sheet, load_merged_cells=False)
    except CalamineError as error:
        if "limit" not in str(error):
            raise
        raise _TooFar(
            f"{name}, sheet {quoted(sheet)} spans too many cells ({error}). Delete any stray cell "
            "far from the table (Ctrl+End goes there), or save the table as CSV."
        ) from error


def _table(book: Any, name: str, sheet: str) -> _Table:
    origin, cells = Origin(f"{name}, sheet {quoted(sheet)}", unit="row"), _loaded(book, name, sheet)

    def filled() -> Iterator[tuple[int, list[Any]]]:
        rows = enumerate(cells.iter_rows(preserve_errors=True) if cells.start else (), 1)
        return ((number, row) for number, row in rows if row.count("") < len(row))

    # Excel turns the gene SEPT2 into a date in the current year, and shows it as 2-Sep.
    years = {cell.year for _, row in filled() for cell in row if type(cell) is datetime.date}

    def shown(cell: Any) -> str:
        if type(cell) is datetime.date and len(years) == 1:
            return f"{cell.day}-{_MONTHS[cell.month - 1]}"
        text = as_text(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has a `value`
        return origin.joined([text]) if type(cell) is str and text else text

    margin = "\t" * (cells.start[1] if cells.start else 0)
    rows = ((number, margin + "\t".join(map(shown, row))) for number, row in filled())
    return origin, (row for row in rows if row[1].strip())
