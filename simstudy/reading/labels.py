"""Labels that come apart from the values, as rows of cells; and when two names are the same."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, zip_longest
from statistics import median_high
from typing import Any

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading import excel, gct, geo
from simstudy.reading.matrix import Request, check_size
from simstudy.reading.memory import is_numbered
from simstudy.reading.sources import located
from simstudy.reading.text import Origin, Row, delimited, peek, read_lines
from simstudy.reading.words import HEADINGS, as_text, is_path, looks_like_classes, name_of, texts

# Far more than any description of the most samples allowed. Past it, this is a table of values.
_MOST_CHARACTERS = 100_000_000


class Names:
    """A list of names, in which those of another list can be found."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        # Without letter case, punctuation, leading zeros, or the X that R puts before a digit.
        self.by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in set(names) - {""}:
            plain = re.sub(r"^x(?=\d)|(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", name.casefold())
            self.by_words[tuple(re.findall(r"[^\W_]+|\+", plain))].append(name)

    def find_in(self, other: "Names") -> list[str | None]:
        """What `other` calls each of these names: the same, or else the only one like it."""
        alike = (
            (self.by_words[k], other.by_words[k]) for k in self.by_words.keys() & other.by_words
        )
        found = {ours[0]: theirs[0] for ours, theirs in alike if len(ours) == len(theirs) == 1}
        found |= {name: name for name in set(self.names).intersection(other.names) if name}
        if not found:  # one may be part of the other, as a sample's name is of its file's
            pairs = {*self._holding(other), *((ours, part) for part, ours in other._holding(self))}
            one_each = len(pairs) == len(dict(pairs)) == len({theirs for _, theirs in pairs})
            if one_each and 2 * len(pairs) > min(len(self.by_words), len(other.by_words)):
                found = dict(pairs)
        return [found.get(name) for name in self.names]

    def _holding(self, other: "Names") -> Iterator[tuple[str, str]]:
        for part in self._parts.keys() & other.by_words:
            yield from (
                (ours, theirs) for ours in self._parts[part] for theirs in other.by_words[part]
            )

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], list[str]]:
        """The names that hold each run of words. A bare number or a heading proves nothing."""
        parts: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for words, names in self.by_words.items():
            for start, end in combinations(range(min(len(words), 20) + 1), 2):
                if not (run := "".join(words[start:end])).isdecimal() and run not in HEADINGS:
                    parts[words[start:end]] += names
        return parts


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
    def name_columns(self) -> dict[int, Names]:
        """The columns that could name samples: those with more than a few values."""
        return {
            position: Names(cells)
            for position, cells in enumerate(self.columns)
            if 3 * len(set(cells)) >= sum(map(bool, cells)) and not self.nameless
        }


def share_labelled(sheets: Sequence[LabelSheet], names: Sequence[str]) -> float:
    """The share of these names that the labels know."""
    columns = [column for sheet in sheets for column in sheet.name_columns.values()]
    if not columns or not 0 < len(names) <= 2 * limits.SAMPLES:
        return 0.0
    ours = Names(names)
    return max(len(set(ours.find_in(column)) - {None}) for column in columns) / len(names)


def read_labels(labels: Any, role: str, request: Request) -> list[LabelSheet]:
    """The tables in which the labels may lie: a workbook has several."""
    if not is_path(labels):
        return [_from_object(labels, role)]
    name = name_of(labels)
    path, magic = located(labels)
    if magic.startswith(excel.MAGIC):
        sheets = [
            sheet for table in excel.worksheets(path, name, magic) for sheet in _from_rows(*table)
        ]
    else:
        head, lines = peek(read_lines(path, name, magic, request), 1000, least=3)
        if gct.is_cls(head):
            return [_list(Origin(name), "class", gct.read_cls(Origin(name), lines, request))]
        sheets = _from_rows(*delimited(lines, name))
    if not sheets:
        raise InputError(f"{name} is empty. Give a table with each sample's name and class.")
    return sheets


def _from_rows(origin: Origin, rows: Iterator[Row]) -> list[LabelSheet]:
    head, rows = peek(rows, _MOST_CHARACTERS)
    if not head:
        return []
    if geo.is_geo(origin, head[0]):
        fields, suggested = geo.read_metadata(origin, rows)
        table = [list(fields), *map(list, zip(*fields.values(), strict=True))]
        return [LabelSheet(origin, table, range(len(table)), suggested=suggested)]

    if sum(len(text) for _, text in head) >= _MOST_CHARACTERS:
        raise InputError(f"{origin.name} is too large for labels. Give each sample's class alone.")
    table = [origin.cells(row) for row in head]
    lines = [line for line, _ in head]
    if origin.separator == " " or max(map(len, table)) == 1:
        first, *rest = (" ".join(row) for row in table)
        if looks_like_classes(rest):  # a bare list of classes, under a heading or not
            is_label = first.casefold() in map(str.casefold, rest)
            return [
                _list(origin, "class", [first, *rest]) if is_label else _list(origin, first, rest)
            ]
    sheet = LabelSheet(origin, table, lines)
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
