"""Measures against one setting, coloured by a second and faceted by the rest."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import COLOURS, GREY, MARKERS, Canvas, series_style
from simstudy.analysis.figures.panels import View
from simstudy.analysis.measures import leading
from simstudy.arrays import Floats
from simstudy.errors import InputError

MOST_CATEGORIES = 24
MOST_BARS = 16  # a line through more points gets a band, and a marker only now and then


def draw(canvas: Canvas, view: View) -> None:
    cube = view.cube
    calibrated = _shows_calibration(view)
    first = ["list_fdr", "recall"] * calibrated
    found = view.estimates(default_count=2 if calibrated else 6, first=first)
    x, hue = _roles(view, found, "target_fdr" if calibrated else "subset_size")
    others = [dim for dim in panels.dimensions(found) if dim not in (x, hue)]
    if view.measures is None and (count := math.prod(found.sizes[dim] for dim in others)) > 1:
        room = min(2 if calibrated else 5, max(1, 12 // count))
        found = found.sel(measure=leading(cube, room, first))
    policy = x == "f" and design.is_setting(cube, x)
    numeric = bool(x) and not policy and found[x].dtype.kind in "if"
    band = x == "subset_size" or (numeric and found.sizes[x] > MOST_BARS)
    canvas.notes.append(view.key(found, "Bands" if band else "Bars"))

    if x and not numeric:
        found = panels.thinned(canvas, found, x, MOST_CATEGORIES)
    if hue:
        found = panels.thinned(canvas, found, hue, len(MARKERS))
    measures = design.labels(found, "measure")
    facets = panels.facets(canvas, found, others, max(1, panels.MOST_PANELS // len(measures)))
    styles = hue_styles(canvas, cube, found, hue, joined=bool(x) and levels.is_ordered(cube, x))

    columns, grid = panels.grid(measures, facets)
    width, height = panels.panel_size(columns)
    if len(facets) > 1 and len(measures) > 3:
        height = min(height, 1.45)  # so that a row for each measure fits a page
    if x and not numeric:
        width = max(width, found.sizes[x] * levels.LEVEL_WIDTH)
    by_measure = defaultdict(list)
    for measure, facet, new_row in grid:
        axes = canvas.panel((width, height), panels.facet_title(cube, facet), new_row)
        by_measure[measure].append(axes)
        if new_row or len(facets) == 1:
            levels.label_y(axes, view.measure_label(measure))
        if numeric:
            positions = levels.number_axis(axes, x, design.labels(found, x), cube)
        elif x:
            positions = levels.category_axis(axes, cube, x, design.labels(found, x))
        else:
            positions = np.zeros(1)
            axes.set_xticks([])
        shown = found.sel({**facet, "measure": measure}).transpose(*filter(None, [hue, x]))
        series = np.stack([shown[name].values for name in ("mean", "low", "high")], int(bool(hue)))
        for index, estimates in enumerate(series.reshape(len(styles), 3, -1)):
            # Side by side where x is a category, so that intervals do not hide each other.
            shift = 0 if numeric else (index - (len(styles) - 1) / 2) * min(0.12, 0.7 / len(styles))
            draw_series(axes, positions + shift, estimates, styles[index], band)
        if view.baseline:
            axes.axhline(0, color=GREY, linewidth=0.6, zorder=1)
        elif (x, measure) == ("target_fdr", "list_fdr") and numeric:
            ends = [0, positions[-1]]
            axes.plot(ends, ends, color=GREY, linewidth=0.7, linestyle="--", zorder=1)
            if len(by_measure[measure]) == 1:
                canvas.notes.append("On the dashed diagonal, the FDR equals its target.")
    for group in by_measure.values():
        share_y_from_zero(group)


def _shows_calibration(view: View) -> bool:
    """Whether the figure sets the actual false discovery rate against the one asked for."""
    cube = view.cube
    swept = cube.sizes.get("target_fdr", 0) > 1 and "list_fdr" in cube
    return (
        swept and view.x in (None, "target_fdr") and view.hue != "target_fdr" and not view.baseline
    )


def _roles(view: View, found: xr.Dataset, natural_x: str) -> tuple[str, str]:
    """The dimensions for x and for colour; empty where there is none left."""
    if view.x and view.x == view.hue:
        raise InputError(f"{view.x} cannot be both x and hue. Choose another for one of them.")
    cube, free = view.cube, panels.by_level_count(found, taken=(view.x, view.hue))
    # A few methods are easier to compare as colours than as a row of slanted names.
    methods = [dim for dim in free if design.names_methods(cube, dim)]
    methods = [dim for dim in methods if found.sizes[dim] <= len(COLOURS)]
    free.sort(key=lambda dim: (dim != natural_x, found.sizes[dim] == 1, dim in methods))
    x = view.x or (free.pop(0) if free else "")
    free.sort(key=lambda dim: (found.sizes[dim] == 1, dim != "estimator", dim not in methods))
    return x, view.hue or (free[0] if free else "")


def hue_styles(
    canvas: Canvas, cube: xr.Dataset, found: xr.Dataset, hue: str, joined: bool
) -> list[dict[str, Any]]:
    """A style for each level of the hue, which also goes into the legend."""
    line = "-" if joined else "none"
    if not hue:
        return [series_style(0, linestyle=line)]
    labels = design.labels(found, hue)
    styles = [series_style(index, linestyle=line) for index in range(len(labels))]
    for style, label, text in zip(
        styles, labels, levels.level_labels(cube, hue, labels), strict=True
    ):
        if label in design.biased_levels(cube, hue):
            style.update(markerfacecolor="white", linestyle="--" if joined else line)
        canvas.legend[Line2D([], [], **style)] = text
    canvas.legend_title = design.dimension_label(hue, cube)
    return styles


def draw_series(
    axes: Axes, x: Floats, estimates: Floats, style: dict[str, Any], band: bool
) -> None:
    """`estimates` holds the means, the lower ends and the upper ends."""
    # A size that only other cells' ladders have is no break in this cell's curve.
    kept = np.isfinite(estimates[0]) if band else slice(None)
    x, (mean, low, high) = x[kept], estimates[:, kept]
    if band:
        axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
    else:
        axes.vlines(x, low, high, color=style["color"], linewidth=0.9)
    axes.plot(x, mean, markevery=0.08 if len(x) > 2 * MOST_BARS else None, **style)


def share_y_from_zero(group: list[Axes]) -> None:
    """One scale that includes 0, so that small differences look small."""
    ends = np.array([axes.dataLim.intervaly for axes in group])
    ends = ends[np.isfinite(ends)]
    low, high = ends.min(initial=0), ends.max(initial=0)
    span = (high - low) or 1
    for axes in group:
        axes.set_ylim(low - 0.04 * span, low + 1.06 * span)
        axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
        axes.grid(axis="y", color="#e6e6e6", linewidth=0.5)
