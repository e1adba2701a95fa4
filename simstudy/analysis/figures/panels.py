"""Choosing what a figure's panels show."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from simstudy.analysis import design
from simstudy.analysis.contrasts import Baseline, differences
from simstudy.analysis.design import Place
from simstudy.analysis.figures.canvas import Canvas
from simstudy.analysis.figures.levels import in_axis_order
from simstudy.analysis.measures import Measures, label, leading
from simstudy.analysis.summary import finished, statistics, with_interval
from simstudy.cube import Label
from simstudy.errors import InputError

MOST_PANELS = 24


@dataclass(frozen=True)
class View:
    """What the user asked to see. None leaves the choice to the figure."""

    cube: xr.Dataset
    x: str | None = None
    y: str | None = None
    hue: str | None = None
    measures: Measures = None
    baseline: Baseline | None = None

    def estimates(self, default_count: int, first: Sequence[str] = ()) -> xr.Dataset:
        """`mean`, `low`, `high` and `n` over (dimensions…, measure), the levels in axis order."""
        measures = self.measures
        if measures is None:
            measures = leading(self.cube, default_count, first)
        if self.baseline:
            groups = differences(self.cube, self.baseline, measures)
        else:
            groups = [with_interval(found) for found in statistics(self.cube, measures)]
        if len(groups) > 1:
            raise InputError("these measures have different dimensions. Draw them one at a time.")
        found = groups[0]
        for dim in dimensions(found):
            found = found.sel({dim: in_axis_order(self.cube, dim, design.labels(found, dim))})
        for name in filter(None, (self.x, self.y, self.hue)):
            if name not in dimensions(found):
                raise design.unknown("dimension", name, dimensions(found))
        return found

    def measure_label(self, measure: Label) -> str:
        text = label(self.cube, str(measure))
        return f"{text}, difference" if self.baseline else text

    def key(self, found: xr.Dataset, intervals: str = "") -> str:
        """How to read estimates: what they are, and how many replicates lie behind them."""
        counts = found["n"].values[found["n"].values > 0]
        if not counts.size:
            return "No result has a value."
        count = " to ".join(f"{n:,}" for n in sorted({counts.min(), counts.max()}))
        key = f"Means of {count} replicates" if counts.max() > 1 else "One replicate"
        if self.baseline:
            key += f": each level minus {self.baseline}, paired by replicate"
        if intervals and counts.max() > 1:
            key += f". {intervals} are 95% intervals for the Monte Carlo error"
        shown = design.labels(found, "measure")
        if "recall" in shown and "genes" not in shown and "genes" in self.cube:
            sizes = statistics(self.cube, "genes")[0]["mean"]
            ends = dict.fromkeys(f"{round(float(end), 1):g}" for end in (sizes.min(), sizes.max()))
            key += f". The mean number of genes in a list is {' to '.join(ends)}"
        return key + "."


def dimensions(found: xr.Dataset) -> list[str]:
    return [str(dim) for dim in found["n"].dims if dim != "measure"]


def by_level_count(found: xr.Dataset, taken: Sequence[str | None] = ()) -> list[str]:
    """The dimensions not yet taken: most levels first, then last in the scenario first."""
    free = [dim for dim in reversed(dimensions(found)) if dim not in taken]
    return sorted(free, key=lambda dim: -found.sizes[dim])


def thinned(canvas: Canvas, found: xr.Dataset, dimension: str, most: int) -> xr.Dataset:
    """No more levels than can be told apart, evenly spread. The figure says what it leaves out."""
    if (count := found.sizes[dimension]) <= most:
        return found
    canvas.notes.append(f"Shown: {most} of the {count:,} levels of {dimension}.")
    return found.isel({dimension: np.linspace(0, count - 1, most).round().astype(int)})


def places(canvas: Canvas, data: xr.Dataset, dims: Sequence[str], most: int) -> list[Place]:
    """The combinations of these dimensions' levels, or the first of them. Nothing is averaged."""
    if (count := math.prod(data.sizes[dim] for dim in dims)) > most:
        canvas.notes.append(
            f"Shown: the first {most} of {count:,} combinations of {', '.join(dims)}; choose "
            "others with --where or cube.sel."
        )
    combinations = itertools.product(*(design.labels(data, dim) for dim in dims))
    return [dict(zip(dims, levels, strict=True)) for levels in itertools.islice(combinations, most)]


def facets(canvas: Canvas, data: xr.Dataset, dims: Sequence[str], most: int) -> list[Place]:
    """Places for panels. The dimension with most levels changes fastest, so it runs along rows."""
    return places(canvas, data, sorted(dims, key=lambda dim: data.sizes[dim]), most)


def facet_title(cube: xr.Dataset, place: Place) -> str:
    return design.place_text(cube, place, "\n")


def column_count(count: int) -> int:
    return count if count <= 4 else min((4, 3), key=lambda columns: -count % columns)


def panel_size(columns: int) -> tuple[float, float]:
    """Up to three columns make a figure about as wide as a printed page."""
    return {1: (4.6, 2.9), 2: (2.9, 2.1)}.get(columns, (1.95, 1.5))


def grid(
    measures: list[Label], cells: list[Place]
) -> tuple[int, Iterator[tuple[Label, Place, bool]]]:
    """The number of columns, and each panel's measure, facet and whether it starts a row.

    A measure's facets stand side by side, where their heights can be compared.
    """
    faceted = len(cells) > 1
    columns = 2 if len(measures) == 4 and not faceted else 0
    columns = columns or column_count(len(cells) if faceted else len(measures))
    return columns, (
        (measure, facet, (j if faceted else i) % columns == 0)
        for i, measure in enumerate(measures)
        for j, facet in enumerate(cells)
    )


def cell_panels(
    canvas: Canvas, cube: xr.Dataset, dims: Sequence[str], height: float | None = None
) -> Iterator[tuple[Axes, xr.Dataset]]:
    """A panel for each combination of levels, or for the first dozen, with its part of the cube."""
    cells = facets(canvas, cube, dims, 12)
    columns = column_count(len(cells))
    width, usual_height = panel_size(columns)
    for index, place in enumerate(cells):
        size = (width, height or usual_height)
        yield canvas.panel(size, facet_title(cube, place), index % columns == 0), cube.sel(place)


def finished_values(cell: xr.Dataset, variable: str) -> np.ndarray:
    """A variable of one cell, with its finished replicates along the first axis."""
    done, values = np.isfinite(finished(cell, "status").values), cell[variable]
    if "replicate" not in values.dims:
        values = values.expand_dims("replicate")
    return np.compress(done, values.transpose("replicate", ...).values, axis=0)
