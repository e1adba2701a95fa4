"""Labels that come apart from the values, and joining them to the samples."""

import re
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
from simstudy.reading import excel, gct, geo
from simstudy.reading.matrix import Request, check_size
from simstudy.reading.memory import is_numbered, texts
from simstudy.reading.rows import Origin, Row, peek, split
from simstudy.reading.sources import is_path, name_of, opened
from simstudy.reading.text import delimited, open_lines
from simstudy.reading.words import as_text, looks_like_classes

# Far more than any description of the most samples allowed. Past it, this is a table of values.
_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class LabelSheet:
    """The cells of a table of labels. Where its header lies shows once its samples are found."""

    origin: Origin
    rows: list[list[str]]
    lines: Sequence[int]
    nameless: bool = False  # if so, the first row is the header, and the rest go by position
    suggested: Sequence[str] | None = None  # the columns that may hold classes; None for all

    @cached_property
    def width(self) -> int:
        return median_high(len(row) for row in self.rows)

    @cached_property
    def columns(self) -> list[Sequence[str]]:
        return list(zip_longest(*(row[: self.width] for row in self.rows), fillvalue=""))

    @cached_property
    def name_columns(self) -> dict[int, "NameIndex"]:
        """The columns that could name samples."""
        return {
            position: NameIndex(cells)
            for position, cells in enumerate(self.columns)
            if len(set(cells)) > 1 and (len(cells) < 6 or not _few_values(cells))
        }


def _few_values(cells: Sequence[str]) -> bool:
    return 3 * len(set(cells)) < sum(map(bool, cells))


class NameIndex:
    """Finds samples among names, even where R or a typist has changed their case or dashes."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = set(names) - {""}
        keys = Counter(map(_loose, self._exact))
        self._loose = {_loose(name): name for name in self._exact if keys[_loose(name)] == 1}

    def find(self, samples: Sequence[str]) -> list[str | None]:
        """For each sample its name here, if it has one. A near match must be the only one."""
        keys = [_loose(sample) for sample in samples]
        rivals = Counter(dict(zip(samples, keys, strict=True)).values())
        return [
            sample if sample in self._exact else self._loose.get(key) if rivals[key] == 1 else None
            for sample, key in zip(samples, keys, strict=True)
        ]

    def count(self, samples: Sequence[str]) -> int:
        return len(set(self.find(samples)) - {None})


def _loose(name: str) -> str:
    # R's make.names writes "1-a b" as "X1.a.b".
    return re.sub(r"^x(?=\d)", "", name.casefold()).replace("-", ".").replace(" ", ".")


def read_label_sheets(labels: Any, role: str, request: Request) -> list[LabelSheet]:
    """The tables in which the labels may lie: a workbook has several."""
    if not is_path(labels):
        return [_from_object(labels, role)]
    name = name_of(labels)
    with opened(labels) as (path, magic):
        if magic.startswith(excel.MAGIC):
            tables = [(sheet.origin, sheet.rows()) for sheet in excel.worksheets(path, name)]
            sheets = [sheet for origin, rows in tables for sheet in _from_rows(origin, rows)]
        else:
            with open_lines(path, name, magic) as lines:
                head, lines = peek(lines, 1000, least=3)
                if gct.is_cls(head):
                    return [
                        _list(Origin(name), "class", gct.read_cls(Origin(name), lines, request))
                    ]
                sheets = _from_rows(*delimited(lines, name))
    if not sheets:
        raise InputError(f"{name} is empty. Give a table with each sample's name and class.")
    return sheets


def _from_rows(origin: Origin, rows: Iterator[Row]) -> list[LabelSheet]:
    head, rows = peek(rows, 1)
    if not head:
        return []
    if geo.is_geo(head[0][1]):
        fields, suggested = geo.read_metadata(origin, rows)
        table = [list(fields), *map(list, zip(*fields.values(), strict=True))]
        return [LabelSheet(origin, table, range(len(table)), suggested=suggested)]

    lines, table, count = [], [], 0
    for line, row in rows:
        lines.append(line)
        table.append(split(row))
        if (count := count + len(table[-1])) > _MOST_CELLS:
            raise InputError(
                f"{origin.at(line)}: more than {_MOST_CELLS:,} cells is too many for labels. Give "
                "a table with each sample's name and class."
            )
    sheet = LabelSheet(origin, table, lines)
    if origin.separator == " " or max(map(len, table)) == 1:
        first, *rest = (" ".join(row) for row in table)
        if looks_like_classes(rest):  # a bare list of classes, under a heading or not
            is_label = first.casefold() in map(str.casefold, rest)
            return [
                _list(origin, "class", [first, *rest]) if is_label else _list(origin, first, rest)
            ]
    if len(table) < sheet.width:  # the samples may run across
        across = [list(cells) for cells in sheet.columns]
        return [sheet, LabelSheet(origin, across, [lines[0]] * len(across))]
    return [sheet]


def _list(origin: Origin, heading: str, labels: list[str]) -> LabelSheet:
    rows = [[cell] for cell in (heading, *labels)]
    return LabelSheet(origin, rows, range(len(rows)), nameless=True)


def _from_object(labels: Any, role: str) -> LabelSheet:
    origin = Origin(f"the {role}", unit="row")
    if isinstance(labels, Mapping):
        labels = pd.Series(labels)
    if isinstance(labels, pd.Series):
        labels = labels.to_frame(labels.name or role)
    if not isinstance(labels, pd.DataFrame):
        values = np.asarray(labels, dtype=object)
        if values.ndim == 0 or values.size != len(values):
            raise InputError(
                f"{origin.name} must be a file, a Series, a DataFrame or a list with one value for "
                f"each sample, not a {type(labels).__name__} of shape {values.shape}."
            )
        return _list(origin, role, texts(values.ravel()))

    check_size(origin.name, *labels.shape)
    header = [as_text(labels.index.name), *texts(labels.columns)]
    rows = [header, *map(texts, labels.itertuples(name=None))]
    has_names = labels.shape[1] > 1 and any(
        column.dtype.kind != "f" and column.is_unique for _, column in labels.items()
    )
    if has_names and is_numbered(labels.index):
        rows = [row[1:] for row in rows]
    nameless = is_numbered(labels.index) and not has_names
    return LabelSheet(origin, rows, range(len(rows)), nameless, suggested=header[1:])
