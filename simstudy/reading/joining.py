"""Lining a table of labels up with the samples: by name, unless one of the two has no names."""

from collections.abc import Sequence

import pandas as pd

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading.label_sheets import LabelSheet
from simstudy.reading.matrix import Matrix, Request, text_frame
from simstudy.reading.rows import extent
from simstudy.reading.sheet import too_long
from simstudy.reading.words import HEADINGS, SAMPLE_IDS, a_few, key, quoted
from simstudy.wording import counted


def share_labelled(sheets: Sequence[LabelSheet], names: Sequence[str]) -> float:
    """The share of these names that the labels know."""
    indexes = [i for sheet in sheets if not sheet.nameless for i in sheet.name_columns.values()]
    if not indexes or not 0 < len(names) <= 2 * limits.SAMPLES:
        return 0.0
    return max(index.count(names) for index in indexes) / len(names)


def join(
    matrix: Matrix, name: str, sheets: Sequence[LabelSheet], request: Request
) -> tuple[LabelSheet, pd.DataFrame]:
    """The sheet that describes these samples, and its other columns with a row for each sample."""
    samples = list(matrix.values.index)
    if not matrix.named or (sheets[0].nameless and len(sheets) == 1):
        return sheets[0], _by_position(matrix, name, sheets[0], request)

    def fit(sheet: LabelSheet, column: int) -> tuple[int, bool]:
        has_heading = any(key(cell) in SAMPLE_IDS for cell in sheet.columns[column][:10])
        return sheet.name_columns[column].count(samples), has_heading

    # Of two sheets that name every sample, the wider is likely to be the values themselves.
    narrow_first = sorted(sheets, key=lambda sheet: sheet.width)
    choices = [(sheet, column) for sheet in narrow_first for column in sheet.name_columns]
    best = max(choices, key=lambda choice: fit(*choice), default=None)
    if best is None or fit(*best)[0] == 0:
        sheet = sheets[0]
        offered = sheet.columns[next(iter(sheet.name_columns), 0)]
        raise InputError(
            f"no sample of {name} is named in {sheet.origin.name}. The samples are "
            f"{a_few(samples, 4)}; the labels are for {a_few(offered[1:], 4) or 'none'}. Give "
            "them the same names in both: labels are never paired with samples by position."
        )
    if repeated := sorted({*matrix.values.index[matrix.values.index.duplicated()]}):
        raise InputError(
            f"{name} has more than one sample named {a_few(repeated)}, so labels cannot be "
            "joined by name. Give each sample a name of its own."
        )
    return best[0], _by_name(matrix.values.index, *best, request)


def _by_name(samples: pd.Index, sheet: LabelSheet, column: int, request: Request) -> pd.DataFrame:
    names = sheet.name_columns[column].find(list(samples))
    wanted = set(names)
    positions = [row for row, name in enumerate(sheet.columns[column]) if name in wanted]
    header = _header(sheet, positions[0], request)
    blank = [""] * len(header)

    described: dict[str | None, list[str]] = {}
    for position in positions:
        cells, line = sheet.rows[position], sheet.lines[position]
        if extent(cells) > len(header):
            raise too_long(sheet.origin, line, extent(cells), len(header))
        cells = (cells + blank)[: len(header)]
        if described.setdefault(cells[column], cells) != cells:
            raise InputError(
                f"{sheet.origin.at(line, column)}: the sample {quoted(cells[column])} is described "
                "a second time, and differently. Keep one row for each sample."
            )
    if near := [(a, b) for a, b in zip(samples, names, strict=True) if b not in (a, None)]:
        request.say(
            f"{sheet.origin.name}: matched {counted(len(near), 'name')} despite letter case or "
            f"dashes, such as {quoted(near[0][0])} and {quoted(near[0][1])}."
        )
    columns = zip(
        header, zip(*(described.get(name, blank) for name in names), strict=True), strict=True
    )
    return text_frame((pair for n, pair in enumerate(columns) if n != column), samples)


def _header(sheet: LabelSheet, first_sample: int, request: Request) -> list[str]:
    """The header, among the titles and the other samples that lie above the first one found."""
    width = len(sheet.rows[first_sample])
    telling = HEADINGS | request.wanted

    def likeness(cells: list[str]) -> tuple[bool, bool, int]:
        filled = sum(map(bool, cells))
        return (
            filled >= width - 1,
            any(key(cell) in telling for cell in cells),
            min(filled, width - 1),
        )

    header = max(sheet.rows[:first_sample], key=likeness, default=[])
    if len(header) == width - 1 and sheet.rows[first_sample][-1]:
        return ["", *header]  # R leaves out the heading of its row names
    return header + [""] * (min(width, sheet.width) - len(header))


def _by_position(matrix: Matrix, name: str, sheet: LabelSheet, request: Request) -> pd.DataFrame:
    samples = matrix.values.index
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
        request.say(f"{sheet.origin.name} goes with the samples of {name} by position.")
    return text_frame(zip(header, columns, strict=False), samples)
