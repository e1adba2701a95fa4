"""The samples: which are independent, which comparable, and how each fared when held out."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from simstudy.arrays import Ints
from simstudy.generators.real import RealData
from simstudy.generators.twins import pairs_text
from simstudy.reading.words import a_few


def units_of(source: RealData) -> Ints:
    """Each sample's group, or a number of its own."""
    return np.arange(len(source.y)) if source.groups is None else source.groups


def units_by_class(source: RealData) -> list[int]:
    units = units_of(source)
    return [len(set(units[source.y == label])) for label in range(len(source.class_names))]


def batches_of(source: RealData) -> Ints:
    return np.zeros_like(source.y) if source.batches is None else source.batches


def prediction_table(cube: xr.Dataset, source: RealData) -> pd.DataFrame:
    """A row for each sample. The cube has the same order, but no names."""
    y, scores, classes = source.y, cube["score"].values.mean(axis=0), len(source.class_names)
    score = scores[0]
    if classes > 2:  # the least lead of its own class over another
        first, second = np.array(list(combinations(range(classes), 2))).T[..., None]
        score = np.select([y == second, y == first], [scores, -scores], np.inf).min(axis=0)
    twin = np.full(len(y), "", object)
    for pair in source.twins:
        twin[list(pair)] = [source.sample_names[sample] for sample in reversed(pair)]
    columns = {
        "sample": source.sample_names,
        "class": cube["sample_class"].values,
        "score": score,
        "missed": cube["missed"].values.mean(axis=0),
        "twin": twin,
    }
    return pd.DataFrame(columns)


def named_samples(source: RealData, predictions: pd.DataFrame | None = None) -> list[str]:
    """The names behind what the verdict only counts."""
    always = [] if predictions is None else [*predictions["sample"][predictions["missed"] == 1]]
    lines = {
        "Near-identical": pairs_text(source.twins, source.sample_names, 5),
        "Always missed": a_few(always, 10) if always else "",
    }
    return [f"{name}: {text}." for name, text in lines.items() if text]


def without_names(record: dict[str, Any], source: RealData) -> dict[str, Any]:
    """The provenance, without those samples' names that the user typed into a setting."""
    names, data = {*source.sample_names, *source.ignored_samples}, record["scenario"]["data"]
    if not (naming := [key for key in ("ignore", "columns") if names & set(data.get(key) or ())]):
        return record
    withheld = {key: ["(withheld)" if n in names else n for n in data[key]] for key in naming}
    scenario = record["scenario"] | {"data": data | withheld}
    return record | {"scenario": scenario, "command": None, "overrides": []}
