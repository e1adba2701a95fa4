"""Statistics as the entries of a table, in three degrees of detail."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from simstudy.analysis import design
from simstudy.analysis.rounding import has_spread, rounder, rounders, significant_decimals
from simstudy.arrays import Bools, Floats
from simstudy.cube import Label

# What follows the mean: (SD) ±error, ±error, or nothing. For a difference: ±error [interval],
# [interval], or ±error.
FULL, BRIEF, BARE = range(3)

# A ladder with more sizes than this is shown at about the powers of two.
MOST_SIZES = 30


@dataclass(frozen=True)
class Entries:
    """Arrays over the axes, which are some dimensions and then `measure`."""

    axes: dict[str, list[Label]]
    shown: Bools
    values: np.ndarray  # of text
    details: np.ndarray  # of text, with a first axis for the degree

    @property
    def sizes(self) -> dict[str, int]:
        return {axis: len(labels) for axis, labels in self.axes.items()}

    def halves(self, axis: str) -> Iterator["Entries"]:
        place = list(self.axes).index(axis) - len(self.axes)  # from the end, which suits `details`
        for half in np.array_split(np.arange(self.sizes[axis]), 2):
            arrays = (array.take(half, place) for array in (self.shown, self.values, self.details))
            yield Entries(self.axes | {axis: [self.axes[axis][at] for at in half]}, *arrays)


def entries(found: xr.Dataset, replicates: int, even: bool) -> Entries:
    """With `even`, all of a measure's entries have one decimal place, as in a printed table."""
    means, mcses, n = (found[name].values for name in ("mean", "mcse", "n"))
    errors = np.broadcast_to(_typical_errors(means, mcses), means.shape) if even else mcses
    write = rounders(means, errors)

    def texts(name: str) -> np.ndarray:
        return np.array(write(found[name].values), object).reshape(means.shape)

    value, error = texts("mean"), "±" + texts("mcse")
    if "sd" in found:
        detail = np.array(["(" + texts("sd") + ") " + error, error, np.full_like(error, "")])
    else:
        interval = "[" + texts("low") + ", " + texts("high") + "]"
        detail = np.array([error + " " + interval, interval, error])
    detail[:, n < 2] = ""
    short = (n > 0) & (n < replicates)
    counts = np.array([f"n={count}" for count in n[short].tolist()], object)
    detail[:, short] += np.where(detail[:, short] == "", counts, " " + counts)

    axes = {str(axis): design.labels(found, str(axis)) for axis in found["n"].dims}
    return Entries(axes, _shown(found), value, detail)


def _typical_errors(means: Floats, mcses: Floats) -> Floats:
    """For each measure, an error that rounds where the first digit of its lower quartile stands."""
    typical = np.full(means.shape[-1], np.nan)
    for index in range(len(typical)):
        errors = mcses[..., index]
        if (spread := has_spread(means[..., index], errors)).any():
            typical[index] = 5 * 0.1 ** significant_decimals(np.quantile(errors[spread], 0.25), 1)
    return typical


def largest_errors(found: xr.Dataset) -> dict[str, str]:
    """Each measure's largest Monte Carlo standard error, for a table that leaves them out."""
    largest = found["mcse"].fillna(0).values.reshape(-1, found.sizes["measure"]).max(axis=0)
    names = map(str, design.labels(found, "measure"))
    return {name: rounder(0, mcse)(mcse) for name, mcse in zip(names, largest, strict=True)}


def _shown(found: xr.Dataset) -> Bools:
    """A cube's sizes are those of all its cells' ladders. Each cell shows its own, or some."""
    n = found["n"]
    if "subset_size" not in n.dims:
        return np.ones(n.shape, bool)
    present = (n > 0).any([dim for dim in ("estimator", "measure") if dim in n.dims])
    steps = np.log2(found["subset_size"].values)
    kept = np.zeros(present.shape, bool)
    for cell in np.ndindex(present.shape[:-1]):
        rows = np.flatnonzero(present.values[cell])
        if len(rows) > MOST_SIZES:
            powers = np.arange(np.ceil(steps[rows].max()) + 1)
            rows = rows[np.abs(steps[rows] - powers[:, None]).argmin(axis=1)]
        kept[cell][rows if len(rows) else 0] = True
    return np.asarray(present.copy(data=kept).broadcast_like(n).transpose(*n.dims))
