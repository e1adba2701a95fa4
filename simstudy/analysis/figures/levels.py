"""Putting a setting's levels along an axis."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from simstudy.analysis import design
from simstudy.analysis.figures.canvas import text_width, wrap
from simstudy.arrays import Floats
from simstudy.cube import Label
from simstudy.wording import value_text

LONGEST_LABEL = 48
LEVEL_WIDTH = 0.2  # inches that a slanted label needs along the axis


def _rank(dimension: str, value: Any) -> float | None:
    """Where a level lies among the others, if they have an order."""
    if isinstance(value, list) and dimension in ("snr", "samples_per_class"):
        return float(sum(value))
    if dimension == "prefilter" and value in (None, "all"):
        return math.inf
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    if dimension == "f":  # from fine steps to coarse ones; 0 is halving
        return 1 / value if value < 0 else value or 0.499
    return value


def _ranks(cube: xr.Dataset, dimension: str, labels: list[Label]) -> list[Any]:
    values = design.level_values(cube, dimension)
    return [_rank(dimension, values.get(label, label)) for label in labels]


def is_ordered(cube: xr.Dataset, dimension: str) -> bool:
    return None not in _ranks(cube, dimension, design.labels(cube, dimension))


def in_axis_order(cube: xr.Dataset, dimension: str, labels: list[Label]) -> list[Label]:
    ranks = _ranks(cube, dimension, labels)
    return labels if None in ranks else [labels[index] for index in np.argsort(ranks)]


def shortened(text: str, most: int = LONGEST_LABEL) -> str:
    """Long names of levels tend to differ at one end, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def level_labels(dimension: str, labels: Sequence[Label]) -> list[str]:
    return [shortened(design.level_text(dimension, label)) for label in labels]


_DIMENSION_LABELS = {
    "subset_size": "Genes",
    "f": "Elimination policy f",
    "snr": "Signal-to-noise ratio",
    "C": "SVM cost C",
    "c_grid": "Costs tried",
    "resample": "Resampling",
    "outliers": "Share of outliers",
    "mislabelled": "Share mislabelled",
}


def dimension_label(dimension: str) -> str:
    words = dimension.replace("_", " ").capitalize()
    return _DIMENSION_LABELS.get(dimension, words)


def label_y(axes: Axes, text: str) -> None:
    axes.set_ylabel(wrap(text, axes.get_position().height))


def category_axis(axes: Axes, dimension: str, labels: list[Label]) -> Floats:
    """Levels at equal steps along x. Returns their positions."""
    texts, positions = level_labels(dimension, labels), np.arange(float(len(labels)))
    if max(map(text_width, texts)) + 0.05 < axes.get_position().width / len(labels):
        axes.set_xticks(positions, texts)
    else:
        axes.set_xticks(positions, texts, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(labels) - 0.5)
    axes.set_xlabel(dimension_label(dimension))
    return positions


def number_axis(axes: Axes, dimension: str, labels: list[Label]) -> Floats:
    """Ascending numbers along x, on a log scale if that spreads them better."""
    values = ticks = np.array(labels, dtype=float)
    scale: Any = np.asarray
    if dimension == "subset_size" or (values[0] > 0 and _spread(np.log(values)) > _spread(values)):
        scale = np.log2
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
    if powers := dimension == "subset_size" and values[-1] >= 4 * values[0]:
        ticks = 2.0 ** np.arange(math.ceil(scale(values[0])), scale(values[-1]) + 0.1)
    ends = scale(values[[0, -1]])
    limits = ends + np.array([-0.06, 0.06]) * (np.ptp(ends) or 1)
    inches = scale(ticks) * axes.get_position().width / np.ptp(limits)
    texts = [value_text(tick) for tick in ticks.tolist()]
    if powers:
        step = math.ceil((text_width(texts[-1]) + 0.04) / (inches[1] - inches[0]))
        kept = list(range(0, len(ticks), step))
    else:
        kept = _clear_of_each_other(texts, inches)
    axes.set_xticks(ticks[kept], [texts[index] for index in kept])
    axes.set_xlim(*(2**limits if scale is np.log2 else limits))
    axes.set_xlabel(dimension_label(dimension) + (" (log scale)" if scale is np.log2 else ""))
    return values


def _spread(values: Floats) -> float:
    """The share of the axis that lies outside the largest gap between levels."""
    return round(float(1 - np.diff(values).max() / np.ptp(values)), 6) if len(values) > 1 else 0


def _clear_of_each_other(texts: list[str], centres: Floats) -> list[int]:
    kept, edge = [], -math.inf
    for index, (text, centre) in enumerate(zip(texts, centres, strict=True)):
        if centre > edge and centre - text_width(text) / 2 > edge:
            kept.append(index)
            edge = centre + text_width(text) / 2 + 0.07
    return kept
