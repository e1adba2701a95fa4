"""Tables that follow no format: finding the header, and the columns that hold text.

The last of the first rows show which columns hold numbers. The header is the row above the
numbers that has the most distinct names. If no row of words is there, the first row of numbers is
the header only if it differs from the next as a header would.
"""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from statistics import median_high

import numpy as np

from simstudy.arrays import Bools, Ints
from simstudy.errors import InputError
from simstudy.reading.matrix import Request, check_size
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import Origin, Row, extent, padded, peek
from simstudy.reading.words import CLASSES, IDS, NUMERAL, key, looks_like_classes, whole_numbers
from simstudy.wording import counted

WORD, BLANK, NUMBER = -1, 0, 1


def kinds_of(cells: Iterable[str], request: Request) -> Ints:
    missing = request.missing_words
    kinds = (BLANK if c in missing else NUMBER if NUMERAL.fullmatch(c) else WORD for c in cells)
    return np.fromiter(kinds, np.int64)


def read_sheet(origin: Origin, rows: Iterator[Row], request: Request) -> Sheet:
    """Read a table that may have titles above it, and a header or none."""
    head, rows = peek(rows, 50_000, least=10)
    if not head:
        raise InputError(f"{origin.name} is empty. Export or fetch it again.")
    cells = [origin.cells(row) for row in head]
    lengths = [len(row) for row in cells]
    width = median_high(lengths[max(len(head) // 2, len(head) - 7) :])
    check_size(origin.at(head[-1][0]), 1, width // 2)  # roughly: not every column is a gene
    kinds = np.array([kinds_of(padded(row, width), request) for row in cells])
    lower = kinds[(lengths.index(width) + len(head)) // 2 :]
    numeric = (lower == NUMBER).any(axis=0) & (lower.sum(axis=0) >= 0)
    if not numeric.any():
        raise InputError(
            f"{origin.name} has no column of numbers: {origin.unit} {head[-1][0]} begins "
            f"{' '.join(cells[-1])[:60]!r}. Give a table of expression values, with tabs, commas, "
            "semicolons or spaces between its cells."
        )

    top, has_header = _top_row(cells, kinds, numeric, request)
    start = below = top + has_header
    has_numbers = (kinds[:, numeric] == NUMBER).any(axis=1)
    if not has_numbers[below:].any():
        raise InputError(
            f"{origin.at(head[-1][0])}: no row of numbers follows this header. Give a table of "
            "expression values, with one header above them."
        )
    header = _aligned(cells[top:], kinds[below:], numeric) if has_header else []
    named = len(header) or width
    header = padded(header, max(named, width))

    # Classes are sometimes written above the samples' names, and classes or units below them.
    above = [n for n in range(top) if lengths[n] == width and (kinds[n, numeric] == WORD).all()]
    while not has_numbers[start] and (kinds[start, numeric] == WORD).any():
        start += 1
    if titles := top - len(above):
        request.say(f"{origin.name}: skipped {counted(titles, origin.unit)} above the table")

    text_columns = {
        int(np.argmax(kinds[start:].any(axis=0))),  # numbers in the first column may be names
        *np.flatnonzero(kinds[start:].sum(axis=0) <= 0).tolist(),
        *range(min(named, width), len(header)),
        *(column for column, heading in enumerate(header) if key(heading) in request.telling),
    }
    sheet = Sheet(origin, request, header, {column: [] for column in sorted(text_columns)})
    sheet.word_rows = [padded(cells[n], len(header)) for n in (*above, *range(below, start))]
    sheet.fill(islice(rows, start, None))
    for column in range(named, width):
        for line, cell in zip(sheet.lines, sheet.texts[column], strict=True):
            if cell:
                raise origin.too_long(line, column + 1, named)
    return sheet


def _top_row(
    cells: list[list[str]], kinds: Ints, numeric: Bools, request: Request
) -> tuple[int, bool]:
    """The table's first row below any titles, and whether that is a header."""
    width, measured = len(numeric), int(numeric.sum())
    numbers, words = ((kinds[:, numeric] == kind).sum(axis=1) for kind in (NUMBER, WORD))
    first = int(np.argmax(2 * numbers > numbers.max()))
    full = [row for row in range(first) if 2 * (words + numbers)[row] >= measured]

    def likeness(row: int) -> tuple[int, ...]:
        names = cells[row][len(cells[row]) >= width :]  # R leaves the first heading out
        is_id = key(cells[row][0]) in IDS
        return (
            extent(cells[row]) <= width,  # a title may fall into any number of cells
            min(len(set(names) - {""}), measured),  # classes and units repeat
            is_id or not cells[row][0],
            extent(cells[row]),
            -int(numbers[row]),
            -row if is_id else row,  # a title lies above the header, and other IDs below it
        )

    if worded := [row for row in full if words[row] >= numbers[row]]:
        best = max(worded, key=likeness)
        numbered_below = key(cells[first][0]) in IDS and key(cells[best][0]) not in IDS
        return first if numbered_below else best, True
    for row in (*full, first):
        if row + 1 < len(cells) and _is_header(cells[row:], kinds[row], numeric, request):
            return row, True
    as_long = np.array([len(row) >= len(cells[first]) for row in cells])
    return int(np.argmax(as_long & (numbers > 0))), False


def _is_header(rows: list[list[str]], kinds: Ints, numeric: Bools, request: Request) -> bool:
    """Whether the first of these rows holds names, though they are numbers."""
    first, *body = rows
    if len(first) == len(body[0]) - 1 or {*map(key, first)} & (IDS | CLASSES | request.wanted):
        return True
    for column in np.flatnonzero((kinds == WORD) & ~numeric)[:5]:
        below = [row[column] for row in body if column < len(row)]
        if looks_like_classes(below) and first[column] not in below:
            return True
    names, *values = ([c for c, n in zip(row, numeric, strict=False) if n and c] for row in rows)
    bare_corner = not first[0] and bool(body[0][0])
    if bare_corner and not numeric[0]:
        return True
    if kinds[0] == WORD and numeric[0]:  # a heading over numeric IDs
        return whole_numbers(names[1:] + body[0][:1])
    if len(set(names)) < len(names) or not all(map(str.isdecimal, names)):
        return False
    in_a_run = all(float(b) - float(a) == 1 for a, b in pairwise(names))
    over_fractions = not any(cell.isdecimal() for row in values for cell in row)
    known = request.share_labelled(names) > 0.5
    return bare_corner or known or (len(names) > 2 and (in_a_run or over_fractions))


def _aligned(rows: list[list[str]], kinds: Ints, numeric: Bools) -> list[str]:
    """The header, moved one cell to the right where R has left out the heading of row names."""
    header, names = rows[0][: extent(rows[0])], [row[0] for row in rows[1:]]
    used = np.flatnonzero(kinds.any(axis=0))
    if not header or len(header) != used[-1] or used[0] > 0 or not header[0]:
        return header
    # With a heading such as "gene" over the names, it is the last heading that is lacking.
    if key(header[0]) in IDS and numeric[1] and not whole_numbers(names[-1:]):
        return header
    are_names = WORD in kinds[:, 0] or (len(set(names)) == len(names) and whole_numbers(names))
    return ["", *header] if are_names else header
