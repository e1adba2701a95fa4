"""Each replicate's cross-validated error against its true error."""

import numpy as np
from matplotlib.lines import Line2D

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import GREY, Canvas, series_style
from simstudy.analysis.figures.panels import View
from simstudy.analysis.measures import error_pair
from simstudy.analysis.summary import finished
from simstudy.errors import InputError

MOST_POINTS = 500
_POINT = series_style(0, markersize=2.6, alpha=0.45, markeredgewidth=0, linestyle="none")
_MEAN = series_style(1, markersize=5.5, markeredgecolor="white", linestyle="none")


def draw(canvas: Canvas, view: View) -> None:
    cube = view.cube
    estimate, truth = error_pair(cube)
    if truth not in cube or estimate not in cube:
        raise InputError(
            f"the cube has no {truth} to set beside {estimate}. Only the protocol nested-cv on "
            "simulated data gives both; draw another kind."
        )
    canvas.legend = {Line2D([], [], **_POINT): "a replicate", Line2D([], [], **_MEAN): "mean"}
    canvas.notes.append("Below the diagonal, cross-validation promised less error than there was.")
    if cube.sizes.get("replicate", 1) > MOST_POINTS:
        canvas.notes.append(f"Points are the first {MOST_POINTS} replicates; the mean is of all.")
    drawn, highest = [], 0.05
    for axes, cell in panels.cell_panels(canvas, cube, design.dimensions(cube)):
        errors = np.array([finished(cell, name).values for name in (truth, estimate)])
        errors = errors[:, np.isfinite(errors).all(axis=0)]
        if errors.size:
            axes.plot(*errors[:, :MOST_POINTS], **_POINT)
            axes.plot(*errors.mean(axis=1), **_MEAN)
            highest = max(highest, errors.max())
        axes.axline((0, 0), slope=1, color=GREY, linewidth=0.6, zorder=1)
        axes.set_xlabel(view.measure_label(truth))
        levels.label_y(axes, view.measure_label(estimate))
        drawn.append(axes)
    for axes in drawn:
        limits = (-0.04 * highest, 1.06 * highest)
        axes.set(xlim=limits, ylim=limits)
        axes.locator_params(nbins=5, steps=[1, 2, 5, 10])
