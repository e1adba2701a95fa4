"""Precision against recall along each ranking. Per-gene values are read one cell at a time."""

import numpy as np
from matplotlib.lines import Line2D

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import GREY, MARKERS, Canvas
from simstudy.analysis.figures.lines import hue_styles, share_y_from_zero
from simstudy.analysis.figures.panels import View
from simstudy.analysis.summary import intervals
from simstudy.arrays import Bools, Floats, Ints
from simstudy.errors import InputError

MOST_STEPS = 100


def draw(canvas: Canvas, view: View) -> None:
    cube = view.cube
    if "rank" not in cube or "is_true" not in cube:
        raise InputError(
            "the cube has no rankings to set against the true genes. They come from the protocol "
            "holdout on simulated data, with per_gene = true."
        )
    dims = design.dimensions(cube)
    methods = [dim for dim in dims if design.names_methods(cube, dim) and cube.sizes[dim] > 1]
    hue = view.hue or (methods or dims[-1:] or [""])[0]
    if hue:
        design.check_dimension(cube, hue)
        cube = panels.thinned(canvas, cube, hue, len(MARKERS))
    styles = hue_styles(canvas, cube, cube, hue, joined=True)
    if not hue:
        canvas.legend[Line2D([], [], color=GREY, marker="o", linestyle="none")] = "the list"
    canvas.notes.append(
        "Lines: the mean precision of the shortest list that reaches each recall, in the ranking "
        "of the whole sample, with 95% intervals for the Monte Carlo error. A method that gives no "
        "ranking has no line. Points: the mean recall and precision of the list that the method "
        "chose, where that was not empty."
    )
    drawn = []
    for axes, part in panels.cell_panels(canvas, cube, [dim for dim in dims if dim != hue]):
        for index, style in enumerate(styles):
            cell = part.isel({hue: index}) if hue else part
            rank, selected, is_true = (
                panels.finished_values(cell, name) for name in ("rank", "selected", "is_true")
            )
            selected, is_true = selected.astype(bool), is_true.astype(bool)
            # It is undefined where there is no ranking, or no true gene.
            ranked = np.isfinite(panels.finished_values(cell, "average_precision"))
            if ranked.any():
                recall, (mean, low, high) = _curve(rank[ranked], is_true[ranked])
                axes.fill_between(recall, low, high, color=style["color"], alpha=0.15, linewidth=0)
                axes.plot(recall, mean, color=style["color"], marker="." * (len(recall) == 1))
            if (listed := is_true.any(axis=1) & selected.any(axis=1)).any():
                hits = (selected[listed] & is_true[listed]).sum(axis=1)
                point = [np.mean(hits / among[listed].sum(axis=1)) for among in (is_true, selected)]
                axes.plot(*point, markersize=5.5, markeredgecolor="white", zorder=3, **style)
        axes.update_datalim([(1, 1)])
        axes.set(xlim=(-0.04, 1.04), xticks=[0, 0.5, 1], xlabel="Recall")
        levels.label_y(axes, "Precision")
        drawn.append(axes)
    share_y_from_zero(drawn)


def _curve(ranks: Ints, is_true: Bools) -> tuple[Floats, Floats]:
    """Steps of recall, and at each the mean precision and its interval.

    With a step for each true gene, the mean of the curve is the mean of `average_precision`.
    """
    count = min(is_true.sum(axis=1).max(), MOST_STEPS)
    steps, precisions = np.arange(1, count + 1), []
    for rank, true in zip(ranks, is_true, strict=True):
        found = -(-steps * true.sum() // count)  # the true genes that each recall takes
        precisions.append(found / np.sort(rank[true])[found - 1])
    return steps / count, intervals(np.transpose(precisions))
