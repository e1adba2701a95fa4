"""Paired differences with their intervals, one row for each cell."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from simstudy.analysis import design
from simstudy.analysis.design import Place
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import GREY, Canvas, series_style, text_width, wrap
from simstudy.analysis.figures.panels import View
from simstudy.analysis.formats import unrepeated
from simstudy.errors import InputError

MOST_ROWS, MOST_COLUMNS = 48, 5
ROW_HEIGHT, LABEL_GAP = 0.19, 0.14  # inches


def draw(canvas: Canvas, view: View) -> None:
    if view.baseline is None:
        raise InputError("a forest plot shows contrasts. Name the baseline, as in --versus f=-1.")
    found = view.estimates(default_count=4)
    canvas.notes.append(view.key(found, "Bars"))
    canvas.notes.append("A filled marker's interval excludes 0; none allows for multiple testing.")
    compared = view.baseline.dimension
    dims = sorted(panels.dimensions(found), key=lambda dim: (found.sizes[dim] > 1, dim == compared))
    places = panels.places(canvas, found, dims, MOST_ROWS)
    rows = np.arange(len(places))

    measures = design.labels(found, "measure")
    columns = len(measures) if len(measures) <= MOST_COLUMNS else panels.column_count(len(measures))
    size = ({1: 3.2, 2: 2.2}.get(columns, 5 / columns), max(0.8, ROW_HEIGHT * (len(rows) + 1)))
    style = series_style(0, linestyle="none")
    for index, measure in enumerate(measures):
        axes = canvas.panel(size, new_row=index % columns == 0)
        shown = found.sel(measure=measure).transpose(*dims)
        mean, low, high = (shown[name].values.ravel()[rows] for name in ("mean", "low", "high"))
        clear = (low > 0) | (high < 0)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.hlines(rows, low, high, color=style["color"], linewidth=0.9)
        axes.plot(mean[clear], rows[clear], **style)
        axes.plot(mean[~clear], rows[~clear], markerfacecolor="white", **style)
        for first in rows[found.sizes[dims[-1]] :: found.sizes[dims[-1]]]:
            axes.axhline(first - 0.5, color="#dddddd", linewidth=0.5)
        axes.set(yticks=[], ylim=(len(rows) - 0.4, -0.6))
        axes.spines["left"].set_visible(False)
        if index % columns == 0:
            _label_rows(axes, view.cube, places)
        axes.locator_params(axis="x", nbins=6 if columns == 1 else 3, steps=[1, 2, 5, 10])
        axes.set_xlabel(wrap(view.measure_label(measure), size[0]))


def _label_rows(axes: Axes, cube: xr.Dataset, places: list[Place]) -> None:
    """As in a table: a column for each dimension, with a level written only where it begins."""
    dims, width = list(places[0]), axes.get_position().width
    texts = [levels.level_labels(cube, dim, [place[dim] for place in places]) for dim in dims]
    columns = zip(*unrepeated(map(list, zip(*texts, strict=True))), strict=True)
    left, beside = 0.0, axes.get_yaxis_transform()
    for dim, column in reversed(list(zip(dims, columns, strict=True))):
        heading = design.dimension_label(dim, cube)
        room = max(map(text_width, [*column, *heading.split()]))
        left -= (room + LABEL_GAP) / width
        axes.text(left, -0.6, wrap(heading, room), transform=beside, va="bottom", color=GREY)
        for row, text in enumerate(column):
            if text:
                axes.text(left, row, text, transform=beside, va="center")
