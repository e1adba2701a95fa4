"""The body of a table. pandas parses it a block at a time, so that a limit stops the reading."""

import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.matrix import (
    GENES_IN_ROWS,
    Described,
    Matrix,
    Request,
    check_size,
    new_matrix,
)
from simstudy.reading.text import IN_QUOTES, Origin, Row, extent, padded, take
from simstudy.reading.words import CLASSES, NUMBER, NUMERAL, clean, key, quoted

# Before version 3.1, pandas can be out in the last digits unless it takes three times as long. A
# table of up to this many characters is given that time.
_EXACT_UP_TO = 25_000_000 if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else 0
_WITH_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass
class Sheet:
    """A table as it lies, before it is known which way the genes run."""

    origin: Origin
    request: Request
    header: list[str]  # all blank if the table has none
    texts: dict[int, list[str]]  # the columns that may be names or annotation, as typed
    declared: Collection[int] = ()  # those of them that the format says are no measurements
    decimal: str = "."
    numbers: Floats = field(default_factory=lambda: np.empty((0, 0)))  # NaN under `texts`
    lines: list[int] = field(default_factory=list)  # each row's number in its file
    word_rows: list[list[str]] = field(default_factory=list)  # such as classes or units
    strays: dict[int, tuple[int, str]] = field(default_factory=dict)  # a column's first non-number

    def fill(self, rows: Iterator[Row]) -> None:
        """Read the rows into a sheet that has only its header."""
        width = len(self.header)
        head = take(rows, _EXACT_UP_TO)
        exact = sum(len(line) for _, line in head) < _EXACT_UP_TO
        self.decimal = self._decimal_mark(take(iter(head), 20_000))
        rows = self._fitted(head, rows)
        stored = bytearray()  # grows in place, where joining blocks would hold the table twice
        while block := take(rows, min(10_000 * width, 30_000_000)):
            stored.extend(self._parse(block, exact).data)
            where = self.origin.at(block[-1][0])
            check_size(where, len(self.lines), width - len(self.texts), self.request.orientation)
        self.numbers = np.frombuffer(stored).reshape(-1, width)

    def measure(self, column: int) -> None:
        """Take one of the text columns for numbers after all."""
        cells = self.texts.pop(column)
        numbers = self._to_numbers(cells)
        for row in np.flatnonzero(np.isinf(numbers))[:1]:
            self.strays[column] = self.lines[row], cells[row]
        self.numbers[:, column] = np.where(np.isinf(numbers), np.nan, numbers)

    def faults(self, columns: list[int], names: Iterable[str]) -> dict[str, str]:
        """The message about each of these columns that has a stray cell, by its name."""
        named = dict(zip(columns, names, strict=True))
        strays = sorted((line, column, cell) for column, (line, cell) in self.strays.items())
        return {
            named[column]: f"{self.origin.at(line, column, self.header[column])}: "
            f"{quoted(cell)} {_what_is_wrong(cell, self.decimal)}."
            for line, column, cell in strays
            if column in named
        }

    def _decimal_mark(self, rows: list[Row]) -> str:
        """The mark that these rows show. In doubt the point, so that "1,234" is refused."""
        cells = [
            c for row in rows for n, c in enumerate(self.origin.cells(row)) if n not in self.texts
        ]
        numerals = [cell for cell in cells if NUMERAL.fullmatch(cell)]
        with_comma = [cell for cell in numerals if _WITH_COMMA.fullmatch(cell)]
        if sum("." in cell and "," not in cell for cell in numerals) > len(with_comma):
            return "."
        if self.origin.separator == ";" or not all(map(_THOUSANDS.fullmatch, with_comma)):
            return ","
        # Counts would not all lie between a thousand and a million.
        return "," if len(with_comma) == len(numerals) >= 50 else "."

    def _fitted(self, head: list[Row], rest: Iterator[Row]) -> Iterator[Row]:
        """The rows at the header's width, less comments. pandas would pad a short one."""
        origin, width = self.origin, len(self.header)
        needed = extent(self.header) or width
        for rows in head, rest:
            for row in rows:
                bare = IN_QUOTES.sub("", row[1]) if '"' in row[1] else row[1]
                if bare.count(origin.separator) == width - 1:
                    yield row
                elif not (cells := origin.cells(row))[0].startswith(("#", "```")):
                    if len(cells) < needed:
                        raise InputError(
                            f"{origin.at(row[0], len(cells), self.header[len(cells)])}: the row "
                            f"ends after {len(cells)} of {needed} cells. Fetch the file again if "
                            "it is truncated; otherwise complete or delete the row."
                        )
                    if extent(cells) > width:
                        raise too_long(origin, row[0], extent(cells), needed)
                    yield row[0], origin.joined(padded(cells, width))

    def _parse(self, block: list[Row], exact: bool) -> Floats:
        """The block's numbers. Its text, its rows of words and its stray cells are filed."""
        try:
            frame = pd.read_csv(
                io.BytesIO("\n".join([line for _, line in block]).encode()),
                sep=self.origin.separator,
                decimal=self.decimal,
                header=None,
                converters=dict.fromkeys(self.texts, clean),
                na_values=sorted(self.request.missing_words),
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
                **({"float_precision": "round_trip"} if exact else {}),  # type: ignore[arg-type]
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            frame = pd.DataFrame()
        if frame.shape != (len(block), len(self.header)):
            raise InputError(
                f"{self.origin.at(block[0][0])} to {block[-1][0]}: a stray quote hides where the "
                "cells end. Mend it."
            )
        parsed = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
        unparsed = np.flatnonzero(~parsed).tolist()
        typed = dict(zip(unparsed, frame.iloc[:, unparsed].to_numpy(object).T, strict=True))
        numbers = np.full(frame.shape, np.nan)
        numbers[:, parsed] = frame.loc[:, parsed].to_numpy(np.float64)
        for column in typed.keys() - self.texts.keys():
            numbers[:, column] = self._to_numbers([clean(str(cell)) for cell in typed[column]])

        kept = np.ones(len(block), dtype=bool)
        for row in np.flatnonzero(np.isinf(numbers).any(axis=1)):
            kept[row] = not self._set_aside(block[row], numbers[row])
        self.lines += [row[0] for row, keep in zip(block, kept.tolist(), strict=True) if keep]
        for column, cells in self.texts.items():
            cells += typed[column][kept].tolist()
        return numbers if kept.all() else numbers[kept]

    def _set_aside(self, row: Row, numbers: Floats) -> bool:
        """File a row that is named as annotation. In any other, note and blank the stray cells."""
        cells, is_stray = self.origin.cells(row), np.isinf(numbers)
        names = {key(cells[column]) for column in self.texts}
        if names & (self.request.wanted | self.request.ignored) or (
            names & CLASSES and not np.isfinite(numbers).any()
        ):
            self.word_rows.append(cells)
            return True
        for column in np.flatnonzero(is_stray).tolist():
            self.strays.setdefault(column, (row[0], cells[column]))
        numbers[is_stray] = np.nan
        return False

    def _to_numbers(self, cells: list[str]) -> Floats:
        """NaN for a missing cell, and infinity for any other that is no finite number."""
        # Beside decimal commas a point would mark thousands or be a slip, so it must not pass.
        swap = str.maketrans(",.", ".,") if self.decimal == "," else {}

        def number(cell: str) -> float:
            if cell in self.request.missing_words:
                return np.nan
            return float(cell) if NUMBER.fullmatch(cell := cell.translate(swap)) else np.inf

        return np.array([number(cell) for cell in cells])


def read_gene_rows(
    origin: Origin,
    header: list[str],
    start: int,
    rows: Iterator[Row],
    annotation: Described,
    request: Request,
) -> tuple[Matrix, list[int]]:
    """A format's table with genes' names first and values from column `start`; and its lines."""
    request = replace(request, orientation=GENES_IN_ROWS)
    sheet = Sheet(origin, request, header, {column: [] for column in range(start)})
    sheet.fill(rows)
    matrix = new_matrix(sheet.numbers[:, start:].T, header[start:], sheet.texts[0], annotation)
    faults = sheet.faults(list(range(start, len(header))), matrix.values.index)
    about_genes = [(header[column], cells) for column, cells in sheet.texts.items()]
    return replace(matrix, genes_in_rows=True, about_genes=about_genes, faults=faults), sheet.lines


def too_long(origin: Origin, line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{origin.at(line, cells - 1)}: the row has {cells} cells, and the table {width} columns. "
        "Name every column, and put quotes around a cell that holds the separator."
    )


def _what_is_wrong(cell: str, decimal: str) -> str:
    if re.fullmatch(r"[+-]?(inf(inity)?|[\d.]+e\+?\d+)", cell, re.IGNORECASE):
        return "is infinite. Write a finite number there, or list it in `missing`"
    if NUMERAL.fullmatch(cell):
        return (
            f"is not a plain number. Write the numbers like 1234{decimal}5, with one kind of "
            "decimal mark and nothing between the thousands"
        )
    return (
        'is not a number. If it means "not measured", list it in `missing`. If the column holds '
        "no measurements, name it in `ignore`, or name those that do in `columns`"
    )
