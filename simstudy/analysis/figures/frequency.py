"""How often genes were selected. Per-gene values are read one cell at a time, as they are drawn."""

import numpy as np
import xarray as xr
from matplotlib.lines import Line2D

from simstudy.analysis import design
from simstudy.analysis.figures import levels, panels
from simstudy.analysis.figures.canvas import COLOURS, Canvas, series_style
from simstudy.analysis.figures.lines import draw_series, share_y_from_zero
from simstudy.analysis.figures.panels import View
from simstudy.analysis.gene_list import OVERLAP
from simstudy.analysis.summary import intervals
from simstudy.errors import InputError

TOP_GENES = 20


def draw(canvas: Canvas, view: View) -> None:
    cube = view.cube
    if "selection_count" in cube and "is_true" in cube:
        _draw_true_and_null(canvas, cube)
    elif "selection_count" in cube:
        canvas.notes.append("The genes that most outer folds selected. Means over replicates.")
        canvas.notes.append(OVERLAP)
        _draw_top_genes(canvas, cube, "selection_count", "Outer folds that selected it")
    elif has_frequencies(cube):
        canvas.notes.append(
            "The genes in most of the replicates' lists. Replicates share samples, so genes that "
            "are pure noise recur too."
        )
        _draw_top_genes(canvas, cube, "selected", "Share of lists that hold it")
    else:
        raise InputError(
            "the cube does not say how often genes were selected. That takes per_gene = true, and "
            "the protocol nested-cv or real data."
        )


def has_frequencies(cube: xr.Dataset) -> bool:
    """Simulated genes are new in each replicate, so there only folds can select one again."""
    return "selection_count" in cube or ("selected" in cube and "is_true" not in cube)


def _draw_true_and_null(canvas: Canvas, cube: xr.Dataset) -> None:
    styles = {"true genes": series_style(1), "null genes": series_style(0)}
    canvas.legend = {Line2D([], [], **style): name for name, style in styles.items()}
    # A cell with fewer genes than others is padded. Only a setting can tell that from null genes.
    as_shares = not design.setting_values(cube, "generator")
    canvas.notes.append(
        f"The {'share' if as_shares else 'number'} of the true genes, and of the null genes, that "
        "at least so many outer folds selected. Means over replicates, with 95% intervals for the "
        f"Monte Carlo error. {OVERLAP}"
    )
    drawn = []
    for axes, cell in panels.cell_panels(canvas, cube, design.dimensions(cube)):
        counts = panels.finished_values(cell, "selection_count")
        is_true = panels.finished_values(cell, "is_true").astype(bool)
        total = design.setting_values(cell, "total_genes")[0] if as_shares else np.inf
        is_null = ~is_true & (cell["gene"].values < total)
        folds = np.arange(1.0, counts.max(initial=1) + 1)
        axes.update_datalim([(len(folds), 0)])
        for among, style in zip((is_true, is_null), styles.values(), strict=True):
            at_least = _at_least(counts, among, len(folds))
            with np.errstate(invalid="ignore"):
                values = at_least[1:] / (at_least[0] if as_shares else 1)
            draw_series(axes, folds, intervals(values), style, band=False)
        axes.locator_params(axis="x", integer=True, nbins=6, min_n_ticks=1)
        axes.set_xlabel("Outer folds, at least")
        levels.label_y(axes, "Share of genes" if as_shares else "Genes")
        drawn.append(axes)
    for axes in drawn:
        axes.set_xlim(0.5, max(other.dataLim.x1 for other in drawn) + 0.5)
    share_y_from_zero(drawn)


def _at_least(counts: np.ndarray, among: np.ndarray, folds: int) -> np.ndarray:
    """How many of these genes 0, 1, 2 … folds or more selected, in each replicate."""
    tallies = [
        np.bincount(row[kept], minlength=folds + 1) for row, kept in zip(counts, among, strict=True)
    ]
    return np.reshape(tallies, (-1, folds + 1))[:, ::-1].cumsum(axis=1)[:, ::-1].T


def _draw_top_genes(canvas: Canvas, cube: xr.Dataset, variable: str, label: str) -> None:
    for axes, cell in panels.cell_panels(canvas, cube, design.dimensions(cube), height=2.8):
        counts = panels.finished_values(cell, variable)
        means = counts.sum(axis=0) / max(1, len(counts))
        top = np.argsort(-means, kind="stable")[:TOP_GENES]
        top = top[means[top] > 0]
        axes.barh(range(len(top)), means[top], color=COLOURS[0])
        names = levels.level_labels(cube, "gene", cell["gene"].values[top].tolist())
        axes.set_yticks(range(len(top)), names)
        axes.set_ylim(TOP_GENES - 0.4, -0.6)
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlabel(label)
