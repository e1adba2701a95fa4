"""The body of a table. pandas parses it a block at a time, so that a limit stops the reading."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, compress, islice, pairwise, repeat
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.matrix import Matrix, Request, check_size
from simstudy.reading.text import REFETCH, Origin, Row, extent, padded, peek
from simstudy.reading.words import CLASSES, NUMBER, NUMERAL, cleaned, key, quoted

# Before version 3.1, pandas can be out in the last digits unless it takes three times as long. A
# file of up to this many bytes is given that time.
_EXACT_UP_TO = 25_000_000 if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else -1
_WIDE = 1000  # columns
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,]\d{3})+")


@dataclass
class Sheet:
    """A table as it lies, before it is known which way the genes run."""

    origin: Origin
    request: Request
    header: list[str]  # all blank if the table has none
    texts: dict[int, list[str]]  # the columns that may be names or annotation, as typed
    declared: Collection[int] = ()  # those of them that the format says are no measurements
    word_rows: list[list[str]] = field(default_factory=list)  # such as classes or units
    numbers: Floats = field(default_factory=lambda: np.empty((0, 0)))  # NaN under `texts`
    lines: list[int] = field(default_factory=list)  # each row's number in its file
    faults: dict[int, str] = field(default_factory=dict)  # about a column's first non-number
    decimal: str = "."

    def fill(self, rows: Iterator[Row]) -> None:
        """Read the rows into a sheet that has only its header."""
        width = len(self.header)
        head, rows = peek(rows, 20_000)
        self.decimal = self._decimal_mark(head)
        # Room for as many rows as the file's size suggests: joining blocks would hold them twice.
        expected = self.request.file_size * len(head) // (sum(len(line) for _, line in head) + 1)
        stored = np.empty((min(expected * 5 // 4, limits.MATRIX_VALUES // width), width))
        # Once it has freed this much, glibc keeps each block's memory for the next: a fifth faster.
        bytes(32_000_000)
        while block := list(islice(rows, min(2000, 5_000_000 // width + 1))):
            where, done = self.origin.at(block[-1][0]), len(self.lines)
            if (numbers := self._numbers(block)) is None:
                continue
            check_size(where, len(self.lines), width - len(self.texts), self.request.orientation)
            if len(self.lines) > len(stored):
                stored, earlier = np.empty((2 * len(self.lines), width)), stored
                stored[:done] = earlier[:done]
            stored[done : len(self.lines)] = numbers
        self.numbers = stored[: len(self.lines)]

    def measure(self, column: int) -> None:
        """Take one of the text columns for numbers after all."""
        cells = self.texts.pop(column)
        numbers = self._to_numbers(cells)
        for row in np.flatnonzero(np.isinf(numbers))[:1]:
            self._blame(self.lines[row], column, cells[row])
        self.numbers[:, column] = np.where(np.isinf(numbers), np.nan, numbers)

    def matrix(self, genes_in_rows: bool, name_column: int | None) -> Matrix:
        header, texts = self.header, self.texts
        kept = [column for column in range(len(header)) if column not in texts]
        in_a_run = kept and kept[-1] - kept[0] + 1 == len(kept)  # a view spares a copy
        values = self.numbers[:, slice(kept[0], kept[-1] + 1) if in_a_run else kept]
        down = None if name_column is None else texts[name_column]
        across = [header[column] for column in kept] if any(header) else None
        others = [c for c in texts if c != name_column and (header[c] or any(texts[c]))]
        beside = [(header[column], texts[column]) for column in others]
        above = [(row[name_column or 0], [row[c] for c in kept]) for row in self.word_rows]
        if genes_in_rows:
            found = replace(Matrix.of(values.T, across, down, above), about_genes=beside)
        else:
            found = replace(Matrix.of(values, down, across, beside), about_genes=above)
        names = dict(zip(kept, found.values.axes[not genes_in_rows], strict=True))
        faults = {names[column]: fault for column, fault in self.faults.items() if column in names}
        return replace(found, genes_in_rows=genes_in_rows, faults=faults)

    def _decimal_mark(self, rows: list[Row]) -> str:
        """The mark that these rows show. In doubt the point, so that "1,234" is refused."""
        cells = (cell for row in rows for cell in enumerate(self.origin.cells(row)))
        numerals = [cell for n, cell in cells if n not in self.texts and NUMERAL.fullmatch(cell)]
        commas = [cell for cell in numerals if "," in cell and "." not in cell]
        points = [cell for cell in numerals if "." in cell and "," not in cell]
        if len(points) > len(commas):
            # Counts such as 1.903 beside 245 have points between their thousands.
            hundreds = sum(len(cell) == 3 and cell.isdecimal() for cell in numerals)
            grouped = len(points) >= 10 and hundreds >= 3 and all(map(_GROUPED.fullmatch, points))
            return "," if grouped else "."
        may_be_thousands = all(map(_GROUPED.fullmatch, commas))
        # Counts would not all lie between a thousand and a million.
        settled = self.origin.separator == ";" or len(commas) == len(numerals) >= 50
        return "." if may_be_thousands and not settled else ","

    def _numbers(self, block: list[Row]) -> Floats | None:
        """A block's, once the rest of it is filed; None if it holds only comments."""
        if (numbers := self._folded(block)) is not None:
            return numbers
        if (frame := self._parsed(block)) is not None:
            return self._filed(block, frame)
        if not (fitted := list(self._fitted(block))):
            return None
        if (frame := self._parsed(fitted)) is None:
            where = self.origin.at(block[-1][0])
            raise InputError(f"{where} or above: a stray quote hides where the cells end.")
        return self._filed(fitted, frame)

    def _parsed(self, block: list[Row]) -> pd.DataFrame | None:
        """The block's cells, if every row has the header's width."""
        lines = list(map(itemgetter(1), block))
        if (frame := self._read(lines, (len(lines), len(self.header)), self.texts)) is None:
            return None
        # pandas pads a short row in silence.
        ends = frame[len(self.header) - 1].to_numpy()
        blank = np.flatnonzero((ends != ends) | (ends == " ")).tolist()
        bare = (re.sub('"[^"]*"', "", lines[row]) for row in blank)
        short = any(line.count(self.origin.separator) < len(self.header) - 1 for line in bare)
        return None if short else frame

    def _folded(self, block: list[Row]) -> Floats | None:
        """As `_filed`, for a wide block with a long run of nothing but numbers.

        pandas spends as long on starting a column as on hundreds of cells, so it gets them as one.
        """
        sep, width = self.origin.separator, len(self.header)
        runs = pairwise([-1, *sorted(self.texts), width])
        span, start = max((right - left - 1, left + 1) for left, right in runs)
        if span < _WIDE:
            return None
        sides, numbers = [], np.empty((len(block), width))
        for row in range(0, len(block), step := 250_000 // span + 1):  # which stay in the cache
            runs_of_cells = []
            for _, line in block[row : row + step]:
                *before, rest = line.removesuffix("\n").split(sep, start)
                run, *after = rest.rsplit(sep, width - start - span)
                if run.count(sep) != span - 1:
                    return None
                sides.append(sep.join([*before, "0", *after]))
                runs_of_cells.append(run.replace(sep, "\n"))
            shape = len(runs_of_cells) * span, 1
            cells = self._read(runs_of_cells, shape, (), skip_blank_lines=False)
            if cells is None or cells[0].dtype.kind not in "iuf":
                return None
            numbers[row : row + step, start : start + span] = cells[0].to_numpy().reshape(-1, span)
        others = np.r_[: start + 1, start + span : width]
        texts = others.searchsorted(list(self.texts)).tolist()
        if (frame := self._read(sides, (len(block), len(others)), texts)) is None:
            return None
        return self._filed(block, frame.set_axis(others, axis=1).drop(columns=start), numbers)

    def _read(
        self, lines: list[str], shape: tuple[int, int], texts: Iterable[int], **options: Any
    ) -> pd.DataFrame | None:
        """What pandas makes of the lines, if that has this shape."""
        # pandas takes these pieces as they are. A stream would cost copies, and run Python code in
        # which pandas loses a Ctrl-C.
        pieces = ["\n".join([*lines[n : n + 50], ""]) for n in range(0, len(lines), 50)]
        feed = chain([piece.replace("\0", " ") for piece in pieces], repeat(""))
        if self.request.file_size <= _EXACT_UP_TO:
            options["float_precision"] = "round_trip"
        try:
            frame: pd.DataFrame = pd.read_csv(
                SimpleNamespace(read=partial(next, feed), __iter__=None),
                sep=self.origin.separator,
                decimal=self.decimal,
                header=None,
                converters=dict.fromkeys(texts, " ".__add__),  # so that the gene NA stays
                na_values=sorted(self.request.missing_words),
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
                **options,
            )
        except (pd.errors.ParserError, pd.errors.EmptyDataError):
            return None
        return frame if frame.shape == shape else None

    def _fitted(self, block: list[Row]) -> Iterator[Row]:
        """The rows with blank cells added or taken off at their ends, and without comments."""
        origin, width = self.origin, len(self.header)
        needed = extent(self.header) or width
        for line, text in block:
            if '"' not in text and text.count(origin.separator) == width - 1:
                yield line, text
                continue
            if len(cells := origin.cells((line, text))) != width and re.match("#|```", cells[0]):
                continue
            if len(cells) < needed:
                where = origin.at(line, len(cells), self.header[len(cells)])
                ends = f"the row ends after {len(cells)} of {needed} cells"
                raise InputError(f"{where}: {ends}. {REFETCH}, or mend the row.")
            if extent(cells) > width:
                raise origin.too_long(line, extent(cells), needed)
            yield line, origin.joined(padded(cells, width))

    def _filed(self, block: list[Row], frame: pd.DataFrame, rest: Floats | None = None) -> Floats:
        """The block's numbers, once its text, its rows of words and its faults are filed.

        `rest` has those of any columns that the frame lacks.
        """
        unparsed = [
            column
            for column, dtype in zip(frame, frame.dtypes, strict=True)
            if dtype.kind not in "iuf"
        ]
        needed = (column for column in unparsed if column not in self.faults)
        typed = {column: cleaned([*map(str, frame[column].tolist())]) for column in needed}
        for column in unparsed:
            has_numbers = column in typed and column not in self.texts
            frame[column] = self._to_numbers(typed[column]) if has_numbers else np.nan
        numbers, kept = frame.to_numpy(np.float64), np.ones(len(block), dtype=bool)
        if rest is not None:
            rest[:, frame.columns], numbers = numbers, rest
        if (is_stray := np.isinf(numbers)).any():
            for row in np.flatnonzero(is_stray.any(axis=1)):
                cells = self.origin.cells(block[row])
                names = {key(cells[column]) for column in self.texts}
                is_classes = names & CLASSES and not np.isfinite(numbers[row]).any()
                if is_classes or names & (self.request.wanted | self.request.ignored):
                    self.word_rows.append(cells)
                    kept[row] = False
                for column in np.flatnonzero(is_stray[row] & kept[row]).tolist():
                    self._blame(block[row][0], column, cells[column])
            numbers = np.where(is_stray, np.nan, numbers)[kept]
        self.lines += compress(map(itemgetter(0), block), kept.tolist())
        for column, cells in self.texts.items():
            cells += compress(typed[column], kept.tolist())
        return numbers

    def _to_numbers(self, cells: list[str]) -> Floats:
        """NaN for a missing cell, and infinity for any other that is no finite number."""
        # Beside decimal commas a point would mark thousands or be a slip, so it must not pass.
        swap = str.maketrans("−,.", "-.," if self.decimal == "," else "-,.")
        plain = ["nan" if c in self.request.missing_words else c.translate(swap) for c in cells]
        return np.array([float(c) if c == "nan" or NUMBER.fullmatch(c) else np.inf for c in plain])

    def _blame(self, line: int, column: int, cell: str) -> None:
        problem = "is not a number. List it in `missing`, or set `ignore` or `columns`"
        if NUMERAL.fullmatch(cell):
            problem = f"is not a plain number like 1234{self.decimal}5. Mend it, or set `missing`"
        where = self.origin.at(line, column, self.header[column])
        self.faults.setdefault(column, f"{where}: {quoted(cell)} {problem}.")
