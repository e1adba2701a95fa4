"""How often genes were selected. Per-gene values are read one cell at a time, as they are drawn."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import COLOURS, Canvas, series_style
from simstudy.analysis.figures.lines import draw_series, share_y_from_zero
from simstudy.analysis.figures.panels import Request
from simstudy.analysis.gene_list import OVERLAP
from simstudy.analysis.summary import finished, moments, with_interval
from simstudy.arrays import Floats
from simstudy.errors import InputError

TOP_GENES = 20


def draw(canvas: Canvas, request: Request) -> None:
    cube = request.cube
    if "selection_count" not in cube:
        raise InputError(
            "the cube has no per-gene variables. They come from the protocol nested-cv with "
            "per_gene = true."
        )
    styles = {"true genes": series_style(1), "null genes": series_style(0)}
    if simulated := "is_true" in cube:
        canvas.legend = {Line2D([], [], **style): name for name, style in styles.items()}
        canvas.notes.append(
            "The share of the true genes, and of the null genes, that at least so many outer folds "
            "selected. Means over replicates, with 95% intervals for the Monte Carlo error."
        )
    else:
        canvas.notes.append("The genes that most outer folds selected. Means over replicates.")
    canvas.notes.append(OVERLAP)

    drawn = []
    for axes, cell in panels.cell_panels(canvas, cube, height=None if simulated else 2.8):
        done = np.isfinite(finished(cell, "status").values)
        counts = cell["selection_count"].values.reshape(len(done), -1)[done]
        if simulated:
            is_true = cell["is_true"].values.reshape(len(done), -1)[done] == 1
            # A cell with fewer genes than others is padded, and the padding holds no null genes.
            is_gene = cell["gene"].values < design.setting_values(cell, "total_genes")[0]
            folds = np.arange(1.0, counts.max(initial=1) + 1)
            axes.update_datalim([(len(folds), 0)])
            for among, style in zip((is_true, is_gene & ~is_true), styles.values(), strict=True):
                draw_series(axes, folds, _shares(counts, among, len(folds)), style, band=False)
            axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
            axes.set_xlabel("Outer folds, at least")
            levels.label_y(axes, "Share of genes")
            drawn.append(axes)
        else:
            _draw_top_genes(axes, counts.sum(axis=0) / max(1, len(counts)), cell["gene"].values)
    for axes in drawn:
        axes.set_xlim(0.5, max(other.dataLim.x1 for other in drawn) + 0.5)
    if drawn:
        share_y_from_zero(drawn)


def _shares(counts: np.ndarray, among: np.ndarray, folds: int) -> Floats:
    """The mean share of these genes that 1, 2 … folds or more selected, and its interval."""
    tallies = [
        np.bincount(row[kept], minlength=folds + 1) for row, kept in zip(counts, among, strict=True)
    ]
    at_least = np.reshape(tallies, (-1, folds + 1))[:, ::-1].cumsum(axis=1)[:, ::-1].T
    with np.errstate(invalid="ignore"):
        shares = xr.DataArray(at_least[1:] / at_least[0], dims=("folds", "replicate"))
    return with_interval(moments(shares))[["mean", "low", "high"]].to_dataarray().values


def _draw_top_genes(axes: Axes, folds: Floats, names: np.ndarray) -> None:
    top = np.argsort(-folds, kind="stable")[:TOP_GENES]
    top = top[folds[top] > 0]
    axes.barh(range(len(top)), folds[top], color=COLOURS[0])
    axes.set_yticks(range(len(top)), levels.level_labels("gene", names[top].tolist()))
    axes.set_ylim(TOP_GENES - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=5)
    axes.set_xlabel("Outer folds that selected it")
