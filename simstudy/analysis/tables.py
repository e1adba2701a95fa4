"""The summary as a table for people: which statistic goes in which row and column."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import xarray as xr

from simstudy.analysis import design, formats
from simstudy.analysis.caveats import caveat_texts
from simstudy.analysis.contrasts import Versus, differences, find_baseline
from simstudy.analysis.formats import Block, Entry, Table
from simstudy.analysis.rounding import rounder
from simstudy.analysis.summary import Measures, measure_names, statistics
from simstudy.arrays import Bools, Ints

# A ladder with more sizes than this is shown at about the powers of two.
MOST_SIZES = 30
MOST_COLUMNS = 5


def summary_text(cube: xr.Dataset) -> str:
    """What `sweep` and `summary` print."""
    return formats.text(build_table(cube))


def build_table(cube: xr.Dataset, measures: Measures = None, versus: Versus | None = None) -> Table:
    """Means or paired differences, in blocks shaped like the noise paper's Table 1."""
    replicates = cube.sizes.get("replicate", 1)
    baseline = None if versus is None else find_baseline(cube, versus)
    if baseline:
        groups = differences(cube, baseline, measures)
        key = (
            f"Each level minus {baseline}, paired by replicate: mean difference ±Monte Carlo "
            f"standard error [95% interval], over {replicates:,} pairs"
        )
    else:
        groups = statistics(cube, measures)
        key = f"Mean (SD) ±Monte Carlo standard error, over {replicates:,} replicates"
    if replicates == 1:
        key = f"One replicate{f', each level minus {baseline}' if baseline else ''}, so no spread"
    if any((found["n"].values < replicates).any() for found in groups):
        key += "; n is the count where some are undefined or unfinished"

    notes = caveat_texts(cube)
    if any("stability" in design.labels(found, "measure") for found in groups):
        notes.append("Folds overlap, so stability is well above 0 even for pure noise.")
    if cube.sizes.get("subset_size", 0) > MOST_SIZES:
        notes.append("A long ladder is shown at the sizes nearest the powers of two; CSV has all.")

    across = baseline.dimension if baseline else "estimator"
    blocks = [block for found in groups for block in _blocks(found, across, replicates)]
    # Whoever names the measures knows them, and the two of error curves explain themselves.
    unasked = [] if measures or design.is_curves(cube) else measure_names(cube)
    meanings = {name: cube[name].long_name for name in unasked if "long_name" in cube[name].attrs}
    return Table(design.title(cube), key + ".", blocks, notes, meanings)


def _axes(found: xr.Dataset, across: str) -> tuple[list[str], str, str]:
    """The dimensions that make blocks, rows and columns."""
    dims = [str(dim) for dim in found["n"].dims if dim != "measure"]
    if "subset_size" in dims:
        dims.remove(row := "subset_size")
    elif len(dims) > 1 and across not in dims and found.sizes[dims[-1]] > MOST_COLUMNS:
        row = dims.pop()  # so many columns would wrap, and part the levels to be compared
    elif found.sizes["measure"] == 1 and len(dims) > 1:
        dims.remove(row := [dim for dim in dims if dim != across][0 if across in dims else -2])
    else:
        row = "measure"
    column = across if across in dims else dims[-1] if dims else ""
    outer = [dim for dim in dims if dim != column] + ["measure"] * (row != "measure")
    return outer, row, column


def _blocks(found: xr.Dataset, across: str, replicates: int) -> Iterator[Block]:
    outer, row, column = _axes(found, across)
    if column:
        columns = [design.level_text(column, label) for label in design.labels(found, column)]
        if column != "estimator":
            columns = [f"{column} = {text}" for text in columns]
    else:
        found, column, columns = found.expand_dims("value"), "value", ["value"]
    names = ["mean", "mcse", "n", *(["sd"] if "sd" in found else ["low", "high"])]
    stacked = found[names].to_dataarray().transpose(*outer, row, column, "variable").values
    row_labels = design.labels(found, row)
    places = itertools.product(*(design.labels(found, dim) for dim in outer))

    for levels, block in zip(places, stacked.reshape(-1, *stacked.shape[-3:]), strict=True):
        place = dict(zip(outer, levels, strict=True))
        measure = [str(place.pop("measure"))] if "measure" in place else []
        heading = ": ".join(filter(None, [*measure, design.place_text(place)]))
        shown: list[int] = list(range(len(row_labels)))
        if row == "subset_size":
            shown = _ladder_rows(np.array(row_labels), block[..., 2].any(axis=1))
        rows = [
            (
                design.level_text(row, row_labels[index]),
                [_entry(replicates, *numbers) for numbers in block[index].tolist()],
            )
            for index in shown
        ]
        yield Block(heading, "" if row == "measure" else row, columns, rows)


def _ladder_rows(sizes: Ints, present: Bools) -> list[int]:
    """The positions of the sizes to show. A cube's sizes are those of all its cells' ladders."""
    rows = np.flatnonzero(present) if present.any() else np.array([0])
    if len(rows) > MOST_SIZES:
        steps = np.log2(sizes[rows])
        nearest = [np.abs(steps - power).argmin() for power in range(math.ceil(steps.max()) + 1)]
        rows = rows[np.unique(nearest)]
    return list(rows.tolist())


def _entry(replicates: int, mean: float, mcse: float, n: float, *spread: float) -> Entry:
    """`spread` is the SD of a measure, or the two ends of a difference's interval."""
    count = [f"n={n:.0f}"] if n < replicates else []
    write = rounder(mean, mcse)
    if n < 2:
        return Entry(write(mean), " ".join(count))
    if len(spread) == 1:
        value, detail = f"{write(mean)} ({write(spread[0])})", f"±{write(mcse)}"
    else:
        value, detail = f"{write(mean)} ±{write(mcse)}", f"[{', '.join(map(write, spread))}]"
    return Entry(value, " ".join([detail, *count]))
