"""Paired differences with their intervals, one row for each cell."""

import numpy as np

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import GREY, Canvas, series_style, wrap
from simstudy.analysis.figures.panels import Request
from simstudy.errors import InputError

MOST_ROWS = 48
ROW_HEIGHT = 0.19


def draw(canvas: Canvas, request: Request) -> None:
    if request.baseline is None:
        raise InputError("a forest plot shows contrasts. Name the baseline, as in --versus f=-1.")
    found = request.estimates(default_count=4)
    canvas.notes.append(request.key(found, "Bars"))
    canvas.notes.append("A filled marker's interval excludes 0; none allows for multiple testing.")
    compared = request.baseline.dimension
    dims = [*(dim for dim in panels.dimensions(found) if dim != compared), compared]
    places = panels.places(canvas, found, dims, MOST_ROWS)
    rows = np.arange(len(places))
    texts = [levels.shortened(design.place_text(place), 80) for place in places]

    measures = design.labels(found, "measure")
    columns = panels.column_count(len(measures))
    size = (3.2 if columns == 1 else 1.55, max(0.8, ROW_HEIGHT * (len(rows) + 1)))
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
        if (group := found.sizes[compared]) > 1:
            for first in rows[group::group]:
                axes.axhline(first - 0.5, color="#dddddd", linewidth=0.5)
        axes.set_yticks(rows, texts if index % columns == 0 else [""] * len(rows))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=6 if columns == 1 else 3, steps=[1, 2, 5, 10])
        axes.set_xlabel(wrap(request.measure_label(measure), size[0]))
