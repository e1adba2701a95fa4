"""Excel workbooks, old and new, as rows."""

import datetime
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

import python_calamine as calamine

from simstudy.errors import InputError
from simstudy.reading.matrix import check_size
from simstudy.reading.text import REFETCH, Origin, Row
from simstudy.reading.words import as_text, quoted

# Many a file named .xls is plain text, so the content decides.
MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_SHOWN = calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible


def worksheets(path: Path, name: str, magic: bytes) -> Iterator[tuple[Origin, Iterator[Row]]]:
    """The visible sheets, from the one with the most numbers. Each is loaded when it is reached."""
    try:
        is_xlsx = magic.startswith(MAGIC[0]) and zipfile.Path(path, "xl/workbook.xml").exists()
        with path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            titles = [s.name for s in book.sheets_metadata if (s.typ, s.visible) == _SHOWN]
            origins = {title: Origin(f"{name}, sheet {quoted(title)}", "row") for title in titles}
            if not titles:
                raise InputError(f"{name} is empty. Export or fetch it again.")

            def count_numbers(title: str) -> int:
                if is_xlsx:
                    return _count_in_xml(path, title, origins[title])
                rows = book.get_sheet_by_name(title, load_merged_cells=False).to_python()
                return sum(type(cell) in (int, float) for row in rows for cell in row)

            for rank, title in enumerate(sorted(titles, key=count_numbers, reverse=True)):
                try:
                    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                except calamine.CalamineError as error:
                    if rank == 0:
                        raise InputError(
                            f"{origins[title].name} cannot be read ({error}). Delete any stray "
                            "cell far from its table (Ctrl+End goes there), or save it as CSV."
                        ) from error
                else:
                    yield origins[title], _rows(sheet, origins[title]) if sheet.start else iter(())
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise InputError(
            f"{name} cannot be read as an Excel workbook ({error}). {REFETCH}, unpack it if it is "
            "a zip archive, or save its table as CSV."
        ) from error


def _count_in_xml(path: Path, title: str, origin: Origin) -> int:
    """Count a sheet's numbers and check the limits, as calamine can only load it whole."""
    with zipfile.ZipFile(path) as archive:
        sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        about = {sheet.get("name"): sheet.attrib for sheet in sheets}[title]
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        target = targets[next((about[key] for key in about if key.endswith("}id")), "")]
        rows = numbers = 0
        with archive.open("xl/" + target.split("xl/")[-1]) as part:
            while piece := part.read(2**20):
                rows += piece.count(b"row>")
                numbers += piece.count(b"v>") // 2 - piece.count(b' t="s')
                if numbers > rows > 0:  # not rows that are only formatted
                    check_size(origin.name, rows - 1, numbers // rows)
    return numbers


def _rows(sheet: Any, origin: Origin) -> Iterator[Row]:
    # Excel turns the gene SEPT2 into a date in the current year, and shows it as 2-Sep.
    years = {cell.year for row in sheet.iter_rows() for cell in row if type(cell) is datetime.date}

    def shown(cell: Any) -> str:
        if type(cell) is datetime.date and len(years) == 1:
            return f"{cell.day}-{_MONTHS[cell.month - 1]}"
        text = as_text(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has a `value`
        return origin.joined([text]) if text and type(cell) is str else text

    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True), 1):
        if cells.count("") < len(cells) and (row := "\t".join(map(shown, cells))).strip():
            yield number, "\t" * sheet.start[1] + row
