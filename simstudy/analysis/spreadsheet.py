"""The summary as CSV: one row for each cell and measure."""

import csv
import io
import math

import pandas as pd
import xarray as xr

from simstudy.analysis import design
from simstudy.analysis.caveats import caveats
from simstudy.analysis.contrasts import Versus, differences, find_baseline
from simstudy.analysis.escaping import spreadsheet_text
from simstudy.analysis.rounding import rounder
from simstudy.analysis.summary import Measures, long_table, statistics
from simstudy.wording import value_text


def csv_text(cube: xr.Dataset, measures: Measures = None, versus: Versus | None = None) -> str:
    """The columns of `summarize` or `contrast`, then `note`, the caveats that hold for the row."""
    baseline = None if versus is None else find_baseline(cube, versus)
    groups = differences(cube, baseline, measures) if baseline else statistics(cube, measures)
    table = long_table(cube, groups)
    for position, (name, label) in enumerate(design.fixed_levels(cube).items()):
        table.insert(position, name, label)
    notes = pd.Series(f"; minus {baseline}" if baseline else "", table.index)
    for caveat in caveats(cube):
        holds = pd.Series(True, table.index)
        if caveat.dimension in table:
            holds = table[caveat.dimension].isin(caveat.levels)
            if baseline and baseline.dimension == caveat.dimension:
                holds |= baseline.label in caveat.levels
        notes[holds] += f"; {caveat.brief}"

    places, numbers = table.loc[:, :"measure"], table.loc[:, "mean":].drop(columns="n")
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    header = table.rename(columns={"mean": "difference"}) if baseline else table
    writer.writerow([*header.columns, "note"])
    for place, row, mcse, n, note in zip(
        zip(*(_level_texts(places[name]) for name in places), strict=True),
        numbers.to_numpy().tolist(),
        table["mcse"],
        table["n"],
        notes,
        strict=True,
    ):
        # One digit more than is shown to people, as these numbers get used in further sums.
        write = rounder(row[0], mcse, extra_digits=1)
        written = ["" if math.isnan(number) else write(number) for number in row]
        writer.writerow([*place, *written, n, note.removeprefix("; ")])
    return output.getvalue().removesuffix("\n")


def _level_texts(column: pd.Series) -> list[str]:
    texts = {label: spreadsheet_text(value_text(label)) for label in column.dropna().unique()}
    return [texts.get(label, "") for label in column]
