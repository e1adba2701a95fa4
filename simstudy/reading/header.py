"""Tables that follow no format: finding the header, and the columns that hold text."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from statistics import median_high

import numpy as np

from simstudy.arrays import Bools
from simstudy.errors import InputError
from simstudy.reading.matrix import Request, check_size
from simstudy.reading.numbers import decimal_mark, numerals_and_words, split_cells
from simstudy.reading.rows import Origin, Row, extent, split, take
from simstudy.reading.sheet import Sheet, fill, too_long
from simstudy.reading.words import (
    CLASSES,
    HEADINGS,
    IDS,
    MISSING,
    key,
    looks_like_classes,
    whole_numbers,
)
from simstudy.wording import counted


@dataclass(frozen=True)
class _Head:
    """The first rows of a table, and what kind each of their cells is."""

    rows: list[Row]
    counts: list[int]  # of cells in each row
    is_numeral: Bools  # rows × columns
    is_word: Bools
    numeric: Bools  # the columns that hold numbers

    def cells(self, row: int) -> list[str]:
        return split(self.rows[row][1])

    def numerals(self, start: int, most: int = 2000) -> list[str]:
        """Some of the numbers, as typed, from that row on."""
        found: list[str] = []
        for row in range(start, len(self.rows)):
            cells = self.rows[row][1].split("\t")
            columns = np.flatnonzero(self.is_numeral[row] & self.numeric)[:most]
            found += [cells[column].strip() for column in columns]
            if len(found) >= most:
                break
        return found


def read_sheet(origin: Origin, rows: Iterator[Row], request: Request) -> Sheet:
    """Read a table that may have titles above it, and a header or none."""
    head = _survey(origin, rows)
    position, start = _find_header(head, request)
    if start == len(head.rows):
        raise InputError(
            f"{origin.at(head.rows[-1][0])}: no row of numbers follows this header. Give a table "
            "of expression values, with one header above them."
        )
    width = head.numeric.size
    header = [""] * width if position is None else _aligned(head, position)
    named_width = extent(header) or width
    header += [""] * (width - len(header))

    above = range(start if position is None else position)
    # Classes are sometimes written above the samples' names.
    class_rows = [
        row for row in above if head.counts[row] == width and head.is_word[row, head.numeric].all()
    ]
    if titles := len(above) - len(class_rows):
        request.say(f"{origin.name}: skipped {counted(titles, origin.unit)} above the table.")

    texts = _text_columns(head, start, header, request) | set(range(named_width, width))
    sheet = Sheet(origin, header, {column: [] for column in sorted(texts)})
    sheet.decimal = decimal_mark(head.numerals(start), origin.separator)
    sheet.word_rows = [(head.cells(row) + [""] * len(header))[: len(header)] for row in class_rows]
    fill(sheet, chain(head.rows[start:], rows), request, headed=True)
    for column in range(named_width, width):
        for line, cell in zip(sheet.lines, sheet.texts[column], strict=True):
            if cell:
                raise too_long(origin, line, column + 1, named_width)
    return sheet


def _survey(origin: Origin, rows: Iterator[Row]) -> _Head:
    head = take(rows, 50_000, least=10)
    if not head:
        raise InputError(f"{origin.name} is empty. Export or fetch it again.")
    counts = [row.count("\t") + 1 for _, row in head]
    # Titles, notes and the header lie at the top, so the lower rows show what the table is like.
    width = median_high(counts[max(len(head) // 2, len(head) - 7) :])
    lower = slice((counts.index(width) + len(head)) // 2, None)
    check_size(origin.at(head[-1][0]), 1, width // 2)  # roughly: not every column is a gene
    padded = [
        row + "\t" * (width - count) if count <= width else row.rsplit("\t", count - width)[0]
        for (_, row), count in zip(head, counts, strict=True)
    ]
    cells = split_cells(padded)[0]
    is_numeral, is_word = (kind.reshape(-1, width) for kind in numerals_and_words(cells))
    numeric = is_numeral[lower].sum(axis=0) >= np.maximum(is_word[lower].sum(axis=0), 1)
    if not numeric.any():
        raise InputError(
            f"{origin.name} has no column of numbers: {origin.unit} {head[-1][0]} begins "
            f"{head[-1][1][:60].expandtabs(1)!r}. Give a table of expression values, with tabs, "
            "commas, semicolons or spaces between its cells."
        )
    return _Head(head, counts, is_numeral, is_word, numeric)


def _find_header(head: _Head, request: Request) -> tuple[int | None, int]:
    """The position of the header, if there is one, and of the first row of the body."""
    columns = int(head.numeric.sum())
    numerals = head.is_numeral[:, head.numeric].sum(axis=1)
    words = head.is_word[:, head.numeric].sum(axis=1)
    first_numbers = int(np.argmax(2 * numerals > min(columns, numerals.max())))

    # A header that is one cell short, as R writes it, leaves the last column bare.
    wide = [row for row in range(first_numbers) if 2 * (words + numerals)[row] >= columns]
    worded = [row for row in wide if words[row] >= numerals[row]]
    if worded:
        position = max(worded, key=lambda row: _likeness_to_header(head, row))
        first_cell = key(head.cells(first_numbers)[0])
        if first_cell in IDS and key(head.cells(position)[0]) not in IDS:
            position = first_numbers
        return position, position + 1
    for row in (*wide, first_numbers):
        if _is_header(head, row, request):
            return row, row + 1
    full = np.array(head.counts) >= head.counts[first_numbers]
    return None, int(np.argmax(full & (numerals > 0)))


def _likeness_to_header(head: _Head, row: int) -> tuple[int, ...]:
    cells, width = head.cells(row), head.numeric.size
    names = cells if len(cells) < width else cells[1:]
    return (
        extent(cells) <= width,  # a title may fall into any number of cells
        min(len(set(names) - {""}), int(head.numeric.sum())),  # classes and units repeat
        not cells[0] or key(cells[0]) in IDS,
        -int(head.is_numeral[row].sum()),
        row,
    )


def _is_header(head: _Head, row: int, request: Request) -> bool:
    """Whether a row of numbers holds names: samples and genes can be numbered."""
    cells = head.cells(row)
    if row + 1 == len(head.rows):
        return False
    below = head.cells(row + 1)
    keys = {key(cell) for cell in cells}
    if len(cells) == len(below) - 1 or keys & (IDS | CLASSES | request.wanted):
        return True
    for column in np.flatnonzero(head.is_word[row] & ~head.numeric)[:5]:
        rest = [text.split("\t")[column : column + 1] for _, text in head.rows[row + 1 :]]
        classes = [cell.strip() for cells_below in rest for cell in cells_below]
        if looks_like_classes(classes) and cells[column] not in classes:
            return True
    names = [cell for cell, numeric in zip(cells, head.numeric, strict=False) if numeric and cell]
    if not cells[0] and below[0] and not head.numeric[0]:
        return True
    if head.is_word[row, 0] and head.numeric[0]:  # a heading over numeric IDs
        return whole_numbers(names[1:] + below[:1])
    if len(set(names)) < len(names) or not all(name.isdecimal() for name in names):
        return False
    return (
        (len(names) > 2 and all(int(b) - int(a) == 1 for a, b in pairwise(names)))
        or (not cells[0] and bool(below[0]))
        or request.share_labelled(names) > 0.5
        or (len(names) > 2 and not any(map(str.isdecimal, head.numerals(row + 1))))
    )


def _aligned(head: _Head, position: int) -> list[str]:
    """The header, moved one cell to the right where R has left out the heading of row names."""
    header = head.cells(position)
    header = header[: extent(header)]
    used = np.flatnonzero((head.is_numeral | head.is_word)[position + 1 :].any(axis=0))
    if not used.size or len(header) != used[-1]:
        return header
    # With a heading such as "gene" over the names, it is the last heading that is lacking.
    last_row = head.cells(len(head.rows) - 1)
    over_names = key(header[0]) in IDS and head.numeric[1] and not whole_numbers(last_row[:1])
    if over_names or header[0] in MISSING or used[0] > 0 or not _has_row_names(head, position):
        return header
    return ["", *header]


def _has_row_names(head: _Head, position: int) -> bool:
    """Whether the first column can be R's row names, which are words or whole numbers."""
    names = [row.partition("\t")[0].strip() for _, row in head.rows[position + 1 :]]
    has_words = bool(head.is_word[position + 1 :, 0].any())
    return has_words or (len(set(names)) == len(names) and whole_numbers(names))


def _text_columns(head: _Head, start: int, header: list[str], request: Request) -> set[int]:
    """The columns to keep as typed, because they may turn out to be names or annotation."""
    body = start + int(np.argmax(head.is_numeral[start:, head.numeric].any(axis=1)))
    numerals, words = head.is_numeral[body:].sum(axis=0), head.is_word[body:].sum(axis=0)
    telling = HEADINGS | request.wanted | request.ignored
    return {
        int(np.argmax(numerals + words > 0)),
        *np.flatnonzero(words >= numerals).tolist(),
        *range(head.numeric.size, len(header)),
        *(column for column, heading in enumerate(header) if key(heading) in telling),
    }
