"""Lining a table of labels up with the samples: by name, unless one of the two has no names."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from simstudy.errors import InputError
from simstudy.reading import words
from simstudy.reading.labels import LabelSheet, Names
from simstudy.reading.matrix import Matrix, Request, text_frame
from simstudy.reading.text import extent, padded
from simstudy.reading.words import a_few, counts_rows, key, quoted
from simstudy.wording import counted

# What a column of the labels calls each sample, or None if it does not name it.
_Match = list[str | None]


def goes_by_position(matrix: Matrix, sheets: Sequence[LabelSheet]) -> bool:
    return not matrix.named or all(sheet.nameless for sheet in sheets)


def join(
    matrix: Matrix, sheets: Sequence[LabelSheet], request: Request, sample_column: str | None = None
) -> tuple[LabelSheet, pd.DataFrame]:
    """The sheet that describes these samples, and its other columns with a row for each sample."""
    if sample_column is None and goes_by_position(matrix, sheets):
        sheet = next((s for s in sheets if len(s.rows) - 1 == len(matrix.values)), sheets[0])
        return sheet, _by_position(matrix, sheet, request)
    name, samples = request.name, matrix.values.index.tolist()
    short = request.chosen(samples)
    spellings = [Names(samples), Names([short.get(sample, "") for sample in samples])]

    def matches(sheet: LabelSheet) -> dict[int, _Match]:
        found = {
            column: max((ours.find_in(names) for ours in spellings), key=_count)
            for column, names in sheet.name_columns.items()
        }
        return {column: match for column, match in found.items() if any(match)}

    # Of two sheets that name every sample, the wider is likely to be the values themselves.
    sheet, found = max(
        ((sheet, matches(sheet)) for sheet in sorted(sheets, key=lambda sheet: sheet.width)),
        key=lambda pair: max(map(_count, pair[1].values()), default=0),
    )
    if not found:
        raise _no_match(samples, name, sheets[0])
    header = _header(sheet, found, request)
    column = _sample_column(sheet, header, found, sample_column)
    counts = Counter(sample for sample, match in zip(samples, found[column], strict=True) if match)
    if repeated := [sample for sample, count in counts.items() if count > 1]:
        raise InputError(
            f"{name} has more than one sample named {a_few(repeated)}, so labels cannot be "
            "joined by name. Give each sample a name of its own."
        )

    note = f"joined to {counted(len(counts), 'sample')} by the column {quoted(header[column])}"
    near = [f"{a} = {b}" for a, b in zip(samples, found[column], strict=True) if b not in (a, None)]
    respelt = f", {len(near):,} under another spelling" if near else ""
    request.say(f"{sheet.origin.name}: {note}{respelt}", near[:1])
    cells = zip(*_rows(sheet, len(header), column, found[column]), strict=True)
    described = text_frame(list(zip(header, cells, strict=True)), matrix.values.index)
    return sheet, described.drop(columns=described.columns[column])


def _count(match: _Match) -> int:
    return len(set(match) - {None})


def _no_match(samples: list[str], name: str, sheet: LabelSheet) -> InputError:
    body = [padded(row, sheet.width) for row in sheet.rows if not row[0].startswith("#")][1:]
    columns = [[row[column] for row in body] for column in sheet.name_columns or [0]]
    offered = next((cells for cells in columns if not counts_rows(cells)), columns[0])
    return InputError(
        f"no sample of {name} is named in {sheet.origin.name}. The samples are "
        f"{a_few(samples, 4)}; the labels are for {a_few(offered, 4) or 'none'}. Give them the "
        "same names in both: labels are never paired with samples by position. If a sample has "
        "several columns, choose its values with `columns`."
    )


def _header(sheet: LabelSheet, found: dict[int, _Match], request: Request) -> list[str]:
    """The header, among the titles and the other samples that lie above the first one found."""
    column = max(found, key=lambda column: _count(found[column]))
    named = set(found[column])
    first = next(row for row, cell in enumerate(sheet.columns[column]) if cell in named)
    width = len(sheet.rows[first])

    def likeness(cells: list[str]) -> tuple[int, ...]:
        filled = min(sum(map(bool, cells)), width - 1)
        is_known = any(key(cell) in request.telling for cell in cells)
        return (
            filled == width - 1,
            is_known,
            not cells[0].startswith("#"),
            filled,
            len(cells) == width,
        )

    header = max(sheet.rows[:first], key=likeness, default=[])
    if len(header) == width - 1 and sheet.rows[first][-1]:
        header = ["", *header]  # R leaves out the heading of its row names
    header = padded(header, max(len(header), sheet.width))
    return [heading or f"column {number}" for number, heading in enumerate(header, 1)]


def _sample_column(
    sheet: LabelSheet, header: list[str], found: dict[int, _Match], asked: str | None
) -> int:
    """The column that names the most samples, unless another contradicts it."""
    if asked is not None:
        for column in found:
            if key(header[column]) == key(asked):
                return column
        raise InputError(
            f"{sheet.origin.name} has no column {quoted(asked)} that names the samples. Set "
            f"`sample_column` to {a_few(header[column] for column in found)}."
        )

    def may_name(column: int) -> bool:
        """Ages and patients' numbers can equal the samples' numbers, but they repeat."""
        cells = [cell for cell in sheet.columns[column] if cell]
        return key(header[column]) not in words.TRAITS and len(set(cells)) > 0.75 * len(cells)

    def only_counts(column: int) -> bool:
        numbers = [cell for cell in sheet.columns[column] if cell.isdecimal()]
        return key(header[column]) not in words.NAMES and counts_rows(numbers)

    count = {column: _count(found[column]) for column in [*filter(may_name, found)] or found}
    best = max(count, key=lambda column: (count[column], key(header[column]) in words.SAMPLE_IDS))
    # Row numbers lose to any column that names half as many samples, and are in doubt beside one
    # that names fewer.
    rivals = [c for c in count if 2 * count[c] >= count[best] and not only_counts(c)]
    if rivals and best not in rivals:
        best = max(rivals, key=count.__getitem__)
    rows = {c: dict(zip(sheet.columns[c], sheet.rows, strict=True)) for c in count}
    for column in rivals or [c for c in count if count[c] > 1]:
        pairs = zip(found[best], found[column], strict=True)
        if any(a and b and rows[best][a] != rows[column][b] for a, b in pairs):
            raise InputError(
                f"{sheet.origin.name}: both {quoted(header[best])} and {quoted(header[column])} "
                "name the samples, and they disagree. Set `sample_column` to the right one."
            )
    return best


def _rows(sheet: LabelSheet, width: int, column: int, match: _Match) -> list[list[str]]:
    """Each sample's one row, which is blank if it has none."""
    described: dict[str | None, list[str]] = {}
    named = set(match)
    for line, name, cells in zip(sheet.lines, sheet.columns[column], sheet.rows, strict=True):
        if name in named:
            if extent(cells) > width:
                raise sheet.origin.too_long(line, extent(cells), width)
            if described.setdefault(name, padded(cells, width)) != padded(cells, width):
                raise InputError(
                    f"{sheet.origin.at(line, column)}: the sample {quoted(name)} is described a "
                    "second time, and differently. Keep one row for each sample."
                )
    return [described.get(name, [""] * width) for name in match]


def _by_position(matrix: Matrix, sheet: LabelSheet, request: Request) -> pd.DataFrame:
    name, samples = request.name, matrix.values.index
    header, *rows = sheet.rows
    if len(rows) != len(samples):
        unnamed = sheet.origin.name if matrix.named else name
        raise InputError(
            f"{name} has {len(samples):,} samples, but there are {len(rows):,} in "
            f"{sheet.origin.name}. With no sample names in {unnamed}, the two must list the same "
            "samples in the same order."
        )
    columns = [cells[1:] for cells in sheet.columns]
    header = [""] * (len(columns) - len(header)) + header
    if columns[0] != tuple(samples) and set(columns[0]) == set(samples):
        raise InputError(
            f"{name} and {sheet.origin.name} number their samples in different orders. Put both "
            "in one order, or pass a plain array to pair them by position."
        )
    if sheet.origin.unit == "line":
        request.say(f"{sheet.origin.name} goes with the samples of {name} by position")
    return text_frame(list(zip(header, columns, strict=False)), samples)
