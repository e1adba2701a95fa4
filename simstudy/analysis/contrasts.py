"""Differences between the levels of a setting, paired by replicate."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from simstudy.analysis import design
from simstudy.analysis.measures import Measures, measure_names
from simstudy.analysis.summary import finished, long_table, statistics, with_interval
from simstudy.cube import Label
from simstudy.errors import InputError

Versus = Mapping[str, object]


def contrast(cube: xr.Dataset, measures: Measures = None, **versus: object) -> pd.DataFrame:
    """Each other level minus the named one, as in `contrast(cube, f=-1)`.

    One row for each cell and measure: the dimensions, `measure`, `difference`, `mcse`, the 95% t
    interval from `low` to `high`, and `n`, the number of pairs. Pairs with a NaN drop out.
    `attrs["caveats"]` lists what to say beside these numbers.
    """
    groups = differences(cube, find_baseline(cube, versus), measures)
    return long_table(cube, groups).rename(columns={"mean": "difference"})


@dataclass(frozen=True)
class Baseline:
    """The level that the others are compared with."""

    dimension: str
    label: Label
    text: str

    def __str__(self) -> str:
        return self.text


def find_baseline(cube: xr.Dataset, versus: Versus) -> Baseline:
    if not isinstance(versus, Mapping) or len(versus) != 1:
        raise InputError(
            "a contrast needs one level to compare the others with. Name it as in "
            "--versus f=-1, contrast(cube, f=-1) or plot(cube, versus={'f': -1})."
        )
    [(dimension, wanted)] = versus.items()
    design.check_dimension(cube, dimension)
    label = design.find_level(cube, dimension, wanted)
    baseline = Baseline(dimension, label, design.place_text(cube, {dimension: label}))
    if cube.sizes[dimension] == 1:
        raise InputError(f"{baseline} is the only level. Sweep another one to compare it with.")
    return baseline


def differences(cube: xr.Dataset, baseline: Baseline, measures: Measures) -> list[xr.Dataset]:
    """As `summary.statistics`, of the paired differences, with `low` and `high` but no `sd`."""
    dimension, level = baseline.dimension, {baseline.dimension: baseline.label}
    paired = {}
    for name in measure_names(cube, measures):
        if dimension in cube[name].dims:
            values = finished(cube, name)
            paired[name] = values.drop_sel(level) - values.sel(level, drop=True)
        elif measures is not None:
            raise InputError(f"{name} does not depend on {dimension}. Leave that measure out.")
    groups = statistics(xr.Dataset(paired, attrs=cube.attrs))
    return [with_interval(found)[["mean", "mcse", "low", "high", "n"]] for found in groups]
