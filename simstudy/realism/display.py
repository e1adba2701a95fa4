"""A comparison as a table and as a figure."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from simstudy.analysis.figures.canvas import COLOURS, Canvas, house_style
from simstudy.analysis.formats import Block, Entry, Table
from simstudy.analysis.rounding import rounder
from simstudy.arrays import Floats
from simstudy.realism.comparison import MEASURES, OWN, Comparison
from simstudy.realism.features import FEATURES

_TITLE = "Simulated arrays beside the bank's own"
_PANEL = (1.85, 1.35)
_BINS, _COMPONENTS, _FEW = 30, 20, 10

Curves = dict[str, tuple[Floats, Floats]]
Styles = dict[str, dict[str, Any]]


def _mean_and_error(values: Floats) -> tuple[float, float]:
    error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return float(values.mean()), float(error)


def table_of(found: Comparison) -> Table:
    rows = {
        feature.summary_label: [
            np.array([feature.summary(split[name]) for split in splits])
            for splits in found.features.values()
        ]
        for name, feature in FEATURES.items()
    }
    for place, name in enumerate(MEASURES if found.results else ()):
        rows[name] = [values[:, place] for values in found.results.values()]
    lines = [([name], list(map(_entry, columns))) for name, columns in rows.items()]
    block = Block("", [""], list(found.features), lines)
    return Table(_TITLE, "Mean ±Monte Carlo standard error, for this bank.", [block], _notes(found))


def _entry(values: Floats) -> Entry:
    mean, error = _mean_and_error(values)
    write = rounder(mean, error)
    return Entry(write(mean), f"±{write(error)}")


def _notes(found: Comparison) -> list[str]:
    notes = [
        f"{found.bank}.",
        f"The models saw {found.seen} arrays, drawn anew for each of several splits. As many "
        f"samples were simulated as there were arrays left out, {found.left_out}.",
    ]
    if min(found.seen, found.left_out) < _FEW:
        notes.append("So few arrays show little of the tails and correlations, and give low SDs.")
    if found.results:
        notes.append(
            f"true_error and list_fdr are of one list from each of {len(found.results[OWN]):,} "
            'studies; for the bank\'s own, with resample = "held-out" on the whole bank.'
        )
    return [" ".join(notes + found.notes)]


def figure_of(found: Comparison) -> Figure:
    models = list(found.features)[1:]
    styles: Styles = {OWN: {"color": "#AAAAAA", "linewidth": 3.2}}
    styles |= {
        label: {"color": COLOURS[n % len(COLOURS)], "linestyle": ("-", "--", ":", "-.")[n % 4]}
        for n, label in enumerate(models)
    }
    with house_style():
        canvas = Canvas(_TITLE, _notes(found))
        canvas.legend = {Line2D([], [], **style): label for label, style in styles.items()}
        for place, name in enumerate(FEATURES):
            axes = canvas.panel(_PANEL, new_row=place == 3)
            values = {label: [s[name] for s in splits] for label, splits in found.features.items()}
            curves = (_spectra if name == "spectrum" else _densities)(axes, name, values)
            for label, (x, y) in curves.items():
                axes.plot(x, y, **styles[label])
        if found.results:
            _draw_results(canvas.panel(_PANEL), found.results, styles)
            canvas.notes.append("Bars are two Monte Carlo standard errors.")
        return canvas.finish()


def _draw_results(axes: Axes, results: dict[str, Floats], styles: Styles) -> None:
    for label, values in results.items():
        (x, dx), (y, dy) = map(_mean_and_error, values.T)
        axes.errorbar(x, y, 2 * dy, 2 * dx, marker="o", color=styles[label]["color"])
    axes.set(xlabel="True error", ylabel="FDR of the list", xlim=(0, None), ylim=(0, None))


def _densities(axes: Axes, name: str, values: dict[str, list[Floats]]) -> Curves:
    pooled = {label: np.concatenate(splits) for label, splits in values.items()}
    # SDs often span several powers of ten.
    logged = name == "sds" and np.ptp(np.log10(np.quantile(pooled[OWN], [0.001, 0.999]))) > 1
    if logged:
        pooled = {label: np.log10(sds) for label, sds in pooled.items()}
    # The tails are what that panel is for. Elsewhere a few odd values would squeeze the rest.
    cut = 0 if name == "tails" else 0.001
    ends = np.quantile(np.concatenate(list(pooled.values())), [cut, 1 - cut])
    edges = np.histogram_bin_edges(ends, _BINS)
    middles = (edges[1:] + edges[:-1]) / 2
    axes.set(xlabel=FEATURES[name].label, ylabel="Density")
    if logged:
        middles = 10**middles
        axes.set_xscale("log")
    if name == "tails":
        axes.set_yscale("log", nonpositive="mask")
    _plain_ticks(axes)
    return {
        label: (middles, np.histogram(each, edges)[0] / len(each) / np.diff(edges))
        for label, each in pooled.items()
    }


def _spectra(axes: Axes, name: str, values: dict[str, list[Floats]]) -> Curves:
    shares = {label: np.mean(splits, axis=0)[:_COMPONENTS] for label, splits in values.items()}
    count = np.count_nonzero(shares[OWN] > 1e-9)
    axes.set(xlabel="Principal component", ylabel=FEATURES[name].label)
    axes.set_ylim(0, 1.05 * max(map(max, shares.values())))
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return {label: (np.arange(1.0, count + 1), each[:count]) for label, each in shares.items()}


def _plain_ticks(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() == "log":
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
