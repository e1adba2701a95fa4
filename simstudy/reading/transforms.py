"""Bringing a table of samples × genes onto a logarithmic scale. Missing values stay missing."""

import numpy as np

from simstudy.arrays import Floats
from simstudy.errors import InputError


def choose_transform(values: Floats) -> str:
    """What `transform = "auto"` means for these values."""
    known = values[~np.isnan(values)]
    if known.size == 0 or known.min() < 0 or np.percentile(known, 99, overwrite_input=True) <= 100:
        return "none"
    counts = known.min() == 0 and bool((known == np.floor(known)).all())
    return "log-cpm" if counts else "log2"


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
