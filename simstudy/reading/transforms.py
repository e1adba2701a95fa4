"""Bringing a table of samples × genes onto a logarithmic scale. Missing values stay missing."""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.arrays import Floats
from simstudy.errors import InputError

# No logarithm of a measurement comes near these. Whole numbers are hardly logarithms at all.
_ABOVE_LOGS, _ABOVE_CODES = 100, 20
_LARGE = 1000  # even among well expressed genes, a sample's smallest count is below this


def choose_transform(values: Floats) -> str:
    """What `transform = "auto"` means for these values. The median sample decides, not one cell."""
    spread_out = values[:: len(values) // 100 + 1]
    samples = [row[~np.isnan(row)] for row in spread_out if (row > 0).any()]

    def typical(measure: Callable[[Floats], Any]) -> float:
        return float(np.median([measure(row) for row in samples])) if samples else 0.0

    whole = typical(lambda row: np.mean(row == np.floor(row)))
    # Values that reach about as far below zero as above it are differences, whatever their size.
    centred = typical(lambda row: row.sum() / np.abs(row).sum()) < 1 / 3
    if centred or typical(np.max) <= (_ABOVE_CODES if whole == 1 else _ABOVE_LOGS):
        return "none"
    could_be_counts = (
        (whole > 0.5 or (values == 0).any())
        and typical(lambda row: row[row > 0].min()) < _LARGE
        and typical(lambda row: np.mean(row < 0)) < 0.01
    )
    return "log-cpm" if could_be_counts else "log2"


def refuse_zeros_for_missing(values: Floats) -> None:
    """Beside intensities in the thousands, the logarithm of a zero would swamp every effect."""
    if zeros := np.count_nonzero(values == 0):
        smallest = np.median(np.min(values, axis=1, where=values > 0, initial=np.inf))
        if smallest >= _LARGE:
            raise InputError(
                f"{zeros:,} values are 0, and a sample's next smallest is about {smallest:,.0f}. "
                'If 0 means "not measured", set missing = 0. Otherwise set transform = "log2".'
            )


def apply_transform(
    values: Floats, transform: str, standardize_samples: bool = False, floor: bool = False
) -> Floats:
    """The values after "none", "log2" or "log-cpm". Each sample is treated on its own.

    `floor` raises negative values to 0 before a logarithm, as `transform = "auto"` does.
    """
    if floor and transform != "none":
        values = np.maximum(values, 0)
    if transform == "log-cpm":
        values = _counts_per_million(values)
    elif transform == "log2" and (values <= -1).any():
        raise _too_low(values, transform)
    if transform != "none":
        values = np.log2(values + 1)
    return _standardized(values) if standardize_samples else values


def _counts_per_million(values: Floats) -> Floats:
    if (values < 0).any():
        raise _too_low(values, "log-cpm")
    totals = np.nansum(values, axis=1, keepdims=True)
    if not totals.all():
        raise InputError(
            f"sample {np.argmin(totals) + 1} has no counts, so it has no counts per million. "
            'Leave it out, or set transform = "log2".'
        )
    scaled: Floats = values * (1e6 / totals)
    return scaled


def _too_low(values: Floats, transform: str) -> InputError:
    return InputError(
        f'transform = "{transform}" cannot take values as low as {np.nanmin(values):g}. If they '
        'are logarithms already, set transform = "none".'
    )


def _standardized(values: Floats) -> Floats:
    """Mean 0 and SD 1 (ddof 1) in each sample. A constant sample becomes 0."""
    result = values - values  # zeros, and NaN where values are missing
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    for sample in np.flatnonzero(varies):
        row = values[sample]
        result[sample] = (row - np.nanmean(row)) / np.nanstd(row, ddof=1)
    return result
