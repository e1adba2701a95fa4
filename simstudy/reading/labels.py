"""Labels that come apart from the values, as a table of text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.reading import gct, geo, words
from simstudy.reading.matrix import Request, text_frame
from simstudy.reading.memory import is_numbered
from simstudy.reading.names import Names
from simstudy.reading.sources import tables_in
from simstudy.reading.text import Origin, Row, extent, peek
from simstudy.reading.words import key, texts

_MOST_CHARACTERS = 100_000_000  # far more than any description of the most samples allowed


@dataclass
class Labels:
    origin: Origin
    rows: list[list[str]]  # the first is the header, or else names a sample like the rest
    lines: Sequence[int] = ()
    nameless: bool = False  # if so, the rows go with the samples by position
    suggested: Sequence[str] | None = None  # the columns that may hold classes; None for all

    @cached_property
    def cells(self) -> pd.DataFrame:
        columns = [(cells[0], cells) for cells in zip_longest(*self.rows, fillvalue="")]
        return text_frame(columns, pd.Index(self.lines or range(len(self.rows))))

    @cached_property
    def name_columns(self) -> dict[str, Names]:
        """The columns that could name samples: those with more than a few values."""
        columns = {} if self.nameless else {c: self.cells[c].tolist() for c in self.cells.columns}
        return {c: Names(v) for c, v in columns.items() if 3 * len(set(v)) >= sum(map(bool, v))}


def read_labels(labels: Any, role: str, request: Request) -> list[Labels]:
    """The tables in which the labels may lie: a workbook has several."""
    if not words.is_path(labels):
        return [_from_object(labels, Origin(f"the {role}", unit="row"), role)]
    found = [each for table in tables_in(labels, request) for each in _from_rows(*table, request)]
    if not found:
        raise InputError(f"{words.name_of(labels)} is empty. Give each sample's name and class.")
    return found


def _from_rows(origin: Origin, rows: Iterator[Row], request: Request) -> list[Labels]:
    head, rows = peek(rows, _MOST_CHARACTERS)
    if not head:
        return []
    if gct.is_cls(head):
        return [_list(origin, ["class", *gct.read_cls(origin, head, request)])]
    if geo.is_geo(origin, head[0]):
        fields, suggested = geo.read_metadata(origin, rows)
        table = [list(fields), *map(list, zip(*fields.values(), strict=True))]
        return [Labels(origin, table, suggested=suggested)]
    if sum(len(text) for _, text in head) >= _MOST_CHARACTERS:
        raise InputError(f"{origin.name} is too large for labels. Give each sample's class alone.")

    table = [origin.cells(row) for row in head]
    width = median_high(map(len, table))
    if origin.separator == " " or width == 1:
        first, *rest = (" ".join(row) for row in table)
        if words.looks_like_classes(rest):  # a bare list of classes, under a heading or not
            is_label = first.casefold() in map(str.casefold, rest)
            return [_list(origin, ["class"] * is_label + [first, *rest])]
    counts = Counter(cell for row in table[:100] for cell in row)
    known = (words.HEADINGS - words.TOTALS - words.REMARKS) | request.wanted

    def likeness_to_header(n: int) -> tuple[bool, ...]:
        is_known = any(key(cell.lstrip("#")) in known and counts[cell] == 1 for cell in table[n])
        return sum(map(bool, table[n])) >= width - 1, is_known, table[n][0][:1] != "#"

    top = max(range(min(len(table), 50)), key=likeness_to_header)
    if len(table[top]) == width - 1 and table[-1][-1]:
        table[top].insert(0, "")  # R leaves out the heading of its row names
    width = max(width, len(table[top]))
    # A full row above the header stays, in case it is a sample's and the header none.
    kept = [top] + [n for n in range(top) if extent(table[n]) == width and table[n][0][:1] != "#"]
    kept += [
        n for n in range(top + 1, len(table)) if len(table[n]) == width or table[n][0][:1] != "#"
    ]
    for n in kept:
        if extent(table[n]) > width:
            raise origin.too_long(head[n][0], extent(table[n]), width)
    down = Labels(origin, [table[n] for n in kept], [head[n][0] for n in kept])
    # The samples may run across, if no cell is lacking.
    if len(kept) < width == min(map(len, down.rows)) and key(table[top][1]) not in words.IDS:
        return [down, Labels(origin, down.cells.T.to_numpy().tolist())]
    return [down]


def _list(origin: Origin, cells: list[str]) -> Labels:
    return Labels(origin, [[cell] for cell in cells], nameless=True)


def _from_object(labels: Any, origin: Origin, role: str) -> Labels:
    if isinstance(labels, Mapping | pd.Series):
        labels = pd.Series(labels).to_frame(getattr(labels, "name", None) or role)
    if not isinstance(labels, pd.DataFrame):
        values = np.asarray(labels, dtype=object)
        if values.ndim == 0 or values.size != len(values):
            raise InputError(f"{origin.name} must have one value for each sample, or be a table.")
        return _list(origin, [role, *texts(values.ravel())])
    rows = [texts([labels.index.name, *labels.columns]), *map(texts, labels.itertuples(name=None))]
    names = (column.dtype.kind != "f" and column.is_unique for _, column in labels.items())
    if is_numbered(labels.index) and labels.shape[1] > 1 and any(names):
        return Labels(origin, [row[1:] for row in rows])
    return Labels(origin, rows, nameless=is_numbered(labels.index), suggested=rows[0][1:])
