"""Means over replicates, with their Monte Carlo error."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from simstudy.analysis import design
from simstudy.analysis.caveats import caveat_texts
from simstudy.analysis.measures import Measures, measure_names
from simstudy.arrays import Floats
from simstudy.cube import DONE


def summarize(cube: xr.Dataset, measures: Measures = None) -> pd.DataFrame:
    """One row for each cell and measure: the dimensions, `measure`, `mean`, `sd`, `mcse`, `n`.

    `n` counts the replicates that finished and where the measure is defined, and the Monte Carlo
    standard error `mcse` is sd/√n. `attrs["caveats"]` lists what to say beside these numbers.
    """
    return long_table(cube, statistics(cube, measures))


def finished(cube: xr.Dataset, measure: str) -> xr.DataArray:
    """A measure over (dimensions…, replicate), NaN wherever the result is not done."""
    values = cube[measure].astype(float)
    if "status" in cube:
        values = values.where(cube["status"] == DONE)
    if "replicate" not in values.dims:
        values = values.expand_dims("replicate")
    return values.transpose(*design.dimensions(cube), "replicate", missing_dims="ignore")


def statistics(cube: xr.Dataset, measures: Measures = None) -> list[xr.Dataset]:
    """`mean`, `sd`, `mcse` and `n` over (dimensions…, measure).

    There is one data set for each shape of measure, since `seconds` has no estimator or size.
    """
    by_shape = defaultdict(list)
    for name in measure_names(cube, measures):
        values = finished(cube, name)
        by_shape[values.dims].append(moments(values).expand_dims(measure=[name], axis=-1))
    return [xr.concat(group, "measure") for group in by_shape.values()]


def moments(values: xr.DataArray) -> xr.Dataset:
    """Reduce the last dimension, `replicate`, leaving out NaN."""
    array = values.values
    defined = np.isfinite(array)
    n = defined.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = np.sum(array, axis=-1, where=defined) / n
        squares = np.sum((array - mean[..., None]) ** 2, axis=-1, where=defined)
        sd = np.where(n > 1, np.sqrt(squares / (n - 1)), np.nan)
        found = {"mean": mean, "sd": sd, "mcse": sd / np.sqrt(n), "n": n}
    dims = values.dims[:-1]
    return xr.Dataset(
        {name: (dims, found[name]) for name in found}, {dim: values[dim].values for dim in dims}
    )


def with_interval(found: xr.Dataset) -> xr.Dataset:
    """Add `low` and `high`, the 95% t interval of the mean."""
    from scipy.special import stdtrit

    counts, position = np.unique(found["n"].values, return_inverse=True)
    half_width = found["mcse"] * stdtrit(counts - 1, 0.975)[position].reshape(found["n"].shape)
    return found.assign(low=found["mean"] - half_width, high=found["mean"] + half_width)


def intervals(values: Floats) -> Floats:
    """For an array of points × replicates: the means, the lower ends and the upper ends."""
    found = with_interval(moments(xr.DataArray(values, dims=("point", "replicate"))))
    return found[["mean", "low", "high"]].to_dataarray().values


def long_table(cube: xr.Dataset, groups: Sequence[xr.Dataset]) -> pd.DataFrame:
    frames = [found.to_dataframe(found["n"].dims).reset_index() for found in groups]
    table = pd.concat(frames, ignore_index=True)
    if "subset_size" in table and len(groups) > 1:
        table["subset_size"] = table["subset_size"].astype("Int64")  # whole numbers, with gaps
    dims = [name for name in design.dimensions(cube) if name in table]
    table = table[[*dims, "measure", *groups[0].data_vars]]
    table.attrs["caveats"] = caveat_texts(cube)
    return table
