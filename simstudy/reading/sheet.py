"""The body of a table: rows into numbers and columns of text, checked block by block."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.matrix import GENES_IN_ROWS, Matrix, Request, check_size, new_matrix
from simstudy.reading.numbers import (
    decimal_mark,
    not_a_number,
    numerals_and_words,
    split_cells,
    strings,
    to_numbers,
)
from simstudy.reading.rows import Origin, Row, extent, peek, split, take
from simstudy.reading.words import CLASSES, clean, key

_BLOCK_CHARACTERS = 400_000  # small enough to stay in the processor's cache


@dataclass
class Sheet:
    """A table as it lies, before it is known which way the genes run."""

    origin: Origin
    header: list[str]  # all blank if the table has none
    texts: dict[int, list[str]]  # the columns that may be names or annotation, as typed
    decimal: str = "."
    numbers: Floats = field(default_factory=lambda: np.empty((0, 0)))  # NaN under `texts`
    lines: list[int] = field(default_factory=list)  # each row's number in its file
    word_rows: list[list[str]] = field(default_factory=list)  # such as classes or units
    categorical: Collection[int] = ()  # columns that the format declares to be no measurements
    index_column: int | None = None  # where a DataFrame's index was put

    def measure(self, column: int) -> None:
        """Take one of the text columns for numbers after all."""
        cells = self.texts.pop(column)
        self.numbers[:, column] = to_numbers(strings(cells), self.decimal)
        for row in np.flatnonzero(np.isinf(self.numbers[:, column]))[:1]:
            raise self.stray(self.lines[row], column, cells[row])

    def stray(self, line: int, column: int, cell: str) -> InputError:
        return not_a_number(self.origin.at(line, column, self.header[column]), cell, self.decimal)


def fill(sheet: Sheet, rows: Iterator[Row], request: Request, headed: bool = False) -> None:
    """Read the rows into a sheet that has only its header.

    With `headed`, rows of words may come before the numbers.
    """
    width = len(sheet.header)
    measured = width - len(sheet.texts)
    stored = bytearray()  # grows in place, where joining blocks would hold the table twice
    while block := take(rows, _BLOCK_CHARACTERS):
        block, cells = _cells(block, sheet)
        is_text = np.zeros((len(block), width), dtype=bool)
        is_text[:, list(sheet.texts)] = True
        numbers = to_numbers(cells, sheet.decimal, is_text.ravel()).reshape(-1, width)

        kept = np.ones(len(block), dtype=bool)
        for row in np.flatnonzero(np.isinf(numbers).any(axis=1)):
            at_top = headed and not sheet.lines and not kept[:row].any()
            _set_aside(sheet, block[row], numbers[row], at_top, request)
            kept[row] = False

        positions = np.flatnonzero(kept)
        stored.extend((numbers if kept.all() else numbers[kept]).data)
        sheet.lines += [block[row][0] for row in positions.tolist()]
        for column, texts in sheet.texts.items():
            texts += map(clean, cells.take(positions * width + column).to_pylist())
        if block:
            where = sheet.origin.at(block[-1][0])
            check_size(where, len(sheet.lines), measured, request.orientation)
    sheet.numbers = np.frombuffer(stored).reshape(-1, width)


def read_gene_rows(
    origin: Origin,
    header: list[str],
    start: int,
    rows: Iterator[Row],
    annotation: Sequence[tuple[str, list[str]]],
    request: Request,
) -> tuple[Matrix, list[int]]:
    """A format's table with genes' names first and values from column `start`; and its lines."""
    head, rows = peek(rows, 20_000)
    cells = [cell.strip() for _, row in head for cell in row.split("\t")[start:]]
    ignored = [c for c in range(start, len(header)) if key(header[c]) in request.ignored]
    sheet = Sheet(origin, header, {column: [] for column in (*range(start), *ignored)})
    sheet.decimal = decimal_mark(cells, origin.separator)
    fill(sheet, rows, replace(request, orientation=GENES_IN_ROWS))
    matrix = new_matrix(sheet.numbers[:, start:].T, header[start:], sheet.texts[0], annotation)
    return replace(matrix, left_out=header[:start]), sheet.lines


def _cells(block: list[Row], sheet: Sheet) -> tuple[list[Row], pa.Array]:
    """The block's rows at the header's width, and all their cells in one array."""
    cells, counts = split_cells([row for _, row in block])
    misfits = np.flatnonzero(counts != len(sheet.header))
    if not misfits.size:
        return block, cells
    for position in misfits:
        block[position] = _fitted(block[position], sheet)
    return _cells([row for row in block if row[1]], sheet)


def _fitted(row: Row, sheet: Sheet) -> Row:
    """A row with blank cells added or taken off at its end. A comment comes back empty."""
    line, cells = row[0], split(row[1])
    width = len(sheet.header)
    needed = extent(sheet.header) or width
    if cells[0].startswith(("#", "```")):
        return line, ""
    if len(cells) < needed:
        raise InputError(
            f"{sheet.origin.at(line, len(cells), sheet.header[len(cells)])}: the row ends after "
            f"{len(cells)} of {needed} cells. Fetch the file again if it is truncated; otherwise "
            "complete or delete the row."
        )
    if extent(cells) > width:
        raise too_long(sheet.origin, line, extent(cells), needed)
    return line, "\t".join((cells + [""] * width)[:width])


def too_long(origin: Origin, line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{origin.at(line, cells - 1)}: the row has {cells} cells, and the table {width} columns. "
        "Name every column, and put quotes around a cell that holds the separator."
    )


def _set_aside(sheet: Sheet, row: Row, numbers: Floats, at_top: bool, request: Request) -> None:
    """Keep a row of words as annotation, or else refuse its first word."""
    line, cells = row[0], split(row[1])
    names = {key(cells[column]) for column in sheet.texts}
    is_numeral, _ = numerals_and_words(strings(cells))
    only_words = not is_numeral[~np.isnan(numbers)].any()
    if names & (request.wanted | request.ignored) or (only_words and (at_top or names & CLASSES)):
        sheet.word_rows.append(cells)
    else:
        column = int(np.argmax(np.isinf(numbers)))
        raise sheet.stray(line, column, cells[column])
