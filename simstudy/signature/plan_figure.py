"""`plan`'s figure: the pilot's learning curve, and the projection with its interval."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from simstudy.analysis.figures.canvas import COLOURS, GREY, Canvas, house_style
from simstudy.analysis.figures.levels import number_axis
from simstudy.signature.projection import GUESSING, LearningCurve


def draw(curve: LearningCurve, table: pd.DataFrame, pilot: str, warnings: Sequence[str]) -> Figure:
    asked = table["samples_per_class"].tolist()
    ends = [curve.sizes[-1], *asked]
    sizes = np.geomspace(min(ends), max(ends))
    with house_style():
        canvas = Canvas("The balanced error to expect from select", warnings)
        axes = canvas.panel((4.4, 2.8))
        ticks = {round(curve.sizes[0]), round(curve.sizes[-1]), *asked}
        number_axis(axes, "samples_per_class", sorted(ticks))
        (measured,) = axes.plot(curve.sizes, curve.errors, "o-", color=COLOURS[1], clip_on=False)
        (projected,) = axes.plot(sizes, curve.expected(sizes), color=COLOURS[0])
        axes.plot(asked, table["balanced_error"], "s", color=COLOURS[0], clip_on=False)
        band = axes.fill_between(sizes, *curve.interval(sizes), color=COLOURS[0], alpha=0.18, lw=0)
        canvas.legend = {
            measured: "the pilot",
            projected: "projection",
            band: "90% interval",
            axes.axhline(GUESSING, color=GREY, linestyle="--"): "guessing",
        }
        axes.set(ylabel="Balanced error", ylim=(0, max(GUESSING, *curve.errors) + 0.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        canvas.notes = [
            f"The pilot is {pilot}.",
            "Its points are cross-validated, at the harmonic mean of the classes' training sizes. "
            "They share their samples, and so their luck.",
        ]
        return canvas.finish()
