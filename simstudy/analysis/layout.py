"""Which dimensions make a table's blocks, rows and columns, so that it fits its page."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from simstudy.analysis import design, latex, measures
from simstudy.analysis.contrasts import Baseline
from simstudy.analysis.entries import BRIEF, FULL, Entries
from simstudy.analysis.formats import (
    GAP,
    LABEL_WIDTH,
    TEXT_WIDTH,
    Block,
    Entry,
    column_width,
    text_width,
)

FEWEST_ROWS = 4  # in a block of its own for each measure


@dataclass(frozen=True)
class Page:
    width: int  # in digits
    degree: int  # the detail that entries must have room for; they get more if that fits too
    typeset: bool = False  # headings are then wrapped, and are words in place of names


TEXT, SCREEN, PAPER = Page(TEXT_WIDTH, BRIEF), Page(110, FULL), Page(latex.WIDTH, BRIEF, True)


@dataclass(frozen=True)
class Layout:
    """A place for each axis of the entries. The axes are the dimensions and `measure`."""

    cube: xr.Dataset
    entries: Entries
    page: Page
    headed: tuple[str, ...]  # a block for each combination of these
    stubs: tuple[str, ...]
    columns: tuple[str, ...]

    def fits(self, degree: int) -> bool:
        typeset = self.page.typeset
        room: Callable[[str], float] = latex.letters if typeset else text_width
        needed = [
            max(room(name[:LABEL_WIDTH]) for name in self._names(axis)) for axis in self.stubs
        ]
        least = list(map(latex.longest_word if typeset else room, self._headings()))
        if len(least) * GAP > self.page.width:
            return False  # without measuring thousands of columns
        values, details = (
            self._arranged(texts).reshape(-1, len(least) - len(needed)).T.tolist()
            for texts in (self.entries.values, self.entries.details[degree])
        )
        for parts in zip(values, details, strict=True):
            needed.append(column_width(*parts, latex.letters if typeset else len))
        return sum(map(max, least, needed)) + GAP * (len(least) - 1) <= self.page.width

    def _arranged(self, array: np.ndarray) -> np.ndarray:
        order = (*self.headed, *self.stubs, *self.columns)
        return array.transpose([list(self.entries.axes).index(axis) for axis in order])

    def blocks(self, degree: int) -> Iterator[Block]:
        labels = [list(row) for row in itertools.product(*map(self._names, self.stubs))]
        headings = self._headings()
        stubs, columns = headings[: len(self.stubs)], headings[len(self.stubs) :]
        values, details, shown = (
            self._arranged(array).reshape(-1, len(labels), len(columns))
            for array in (self.entries.values, self.entries.details[degree], self.entries.shown)
        )
        for index, names in enumerate(itertools.product(*map(self._named, self.headed))):
            kept = np.flatnonzero(shown[index].any(axis=1)).tolist()
            pairs = zip(values[index, kept].flat, details[index, kept].flat, strict=True)
            cells, count = list(map(Entry._make, pairs)), len(columns)
            rows = [(labels[at], cells[i * count : (i + 1) * count]) for i, at in enumerate(kept)]
            yield Block(", ".join(names), stubs, columns, rows, self._spanners())

    def _title(self, axis: str) -> str:
        return design.dimension_label(axis, self.cube) if self.page.typeset else axis

    def _names(self, axis: str) -> list[str]:
        labels = self.entries.axes[axis]
        if axis == "measure" and self.page.typeset:
            return [measures.label(self.cube, str(name)) for name in labels]
        return design.level_texts(self.cube, axis, labels)

    def _named(self, axis: str) -> list[str]:
        """The levels, each with what it is a level of, unless that goes without saying."""
        prefix = "" if self._is_obvious(axis) else f"{self._title(axis)} = "
        return [prefix + name for name in self._names(axis)]

    def _is_obvious(self, axis: str) -> bool:
        rivals = design.names_methods(self.cube, axis) and self.entries.sizes[axis] > 1
        return rivals or axis == "measure"

    def _headings(self) -> list[str]:
        """Of the stubs, then of the columns."""
        names = self._names if self.page.typeset else self._named
        columns = [last for *_, last in itertools.product(["value"], *map(names, self.columns))]
        return [*map(self._title, self.stubs), *columns]

    def _spanners(self) -> list[list[str]]:
        if not (self.page.typeset and self.columns):
            return []
        *outer, inner = self.columns
        rows = [self._names(axis) for axis in outer]
        if not self._is_obvious(inner):
            rows.append([self._title(inner)] * math.prod(map(len, rows)))
        return rows


def choices(
    cube: xr.Dataset, entries: Entries, page: Page, baseline: Baseline | None
) -> Iterator[Layout]:
    """The layouts worth trying, best first.

    The columns are the estimators if there are any. Else they are the levels that a contrast
    compares, the measures, one dimension from the last back, or on paper measures × a dimension.
    """
    sizes, compared = entries.sizes, baseline.dimension if baseline else ""
    dims = [dim for dim in sizes if dim != "measure"]
    several = sizes["measure"] > 1
    across = [dim for dim in reversed(dims) if sizes[dim] > 1 and dim != "subset_size"]
    options: list[tuple[str, ...]] = [(dim,) for dim in across if several or len(dims) > 1]
    if several and page.typeset:
        options += [("measure", dim) for dim in across if len(dims) > 1]
    if dims and (several or not options):
        options.insert(0, ("measure",))
    if compared in dims and len(dims) > 1 and (compared in across or not several):
        options.insert(0, (compared,))
    if "estimator" in dims and len(dims) > 1:
        options = [("estimator",)]
    return (_with_columns(cube, entries, page, columns) for columns in options or [()])


def _with_columns(
    cube: xr.Dataset, entries: Entries, page: Page, columns: tuple[str, ...]
) -> Layout:
    sizes = entries.sizes

    def depth(axis: str) -> tuple[bool, ...]:
        """Rival methods stand in neighbouring rows, where they can be compared."""
        inner = axis == "subset_size", sizes[axis] > 1, design.names_methods(cube, axis)
        return axis != "measure", *inner

    rows = tuple(sorted((axis for axis in sizes if axis not in columns), key=depth))
    headed = 0
    if rows[-1] == "subset_size":
        headed = len(rows) - 1
    elif rows[0] == "measure" and len(rows) > 1:
        each = math.prod(sizes[axis] for axis in rows[1:])
        headed = int(sizes["measure"] == 1 or each >= FEWEST_ROWS)
    return Layout(cube, entries, page, rows[:headed], rows[headed:], columns)


def fitted(
    cube: xr.Dataset, entries: Entries, page: Page, baseline: Baseline | None
) -> list[Layout]:
    """The best layout that is narrow enough, or else one for each part of the entries."""
    for layout in choices(cube, entries, page, baseline):
        if layout.fits(page.degree):
            return [layout]
    for axis in ("estimator", "measure"):
        if entries.sizes.get(axis, 1) > 1:
            halves = entries.halves(axis)
            return [layout for half in halves for layout in fitted(cube, half, page, baseline)]
    layout = _with_columns(cube, entries, page, ("measure",) * (len(entries.axes) > 1))
    while len(layout.stubs) > 1 and not layout.fits(page.degree):
        layout = replace(layout, headed=layout.headed + layout.stubs[:1], stubs=layout.stubs[1:])
    return [layout]
