"""The genes of a cube that `select` made: as a DataFrame, as CSV, and as a summary for people."""

import math
from dataclasses import replace

import pandas as pd
import xarray as xr

from simstudy.analysis import design, formats
from simstudy.analysis.escaping import spreadsheet_text
from simstudy.analysis.formats import Block, Entry, Table, wrapped
from simstudy.analysis.rounding import significant_decimals
from simstudy.analysis.verdict import Verdict
from simstudy.errors import InputError
from simstudy.wording import class_text, value_text

COLUMNS = ["gene", "rank", "selected", "frequency", "weight"]
OVERLAP = "Folds overlap, so genes that are pure noise recur too."
MOST_PRINTED = 10


def gene_table(cube: xr.Dataset) -> pd.DataFrame:
    """Every gene, best first."""
    if "rank" not in cube or "gene" not in cube.dims:
        raise InputError("the cube has no gene list. Use a whole cube that `select` made.")
    table = pd.DataFrame({name: cube[name].values for name in COLUMNS})
    return table.sort_values("rank", ignore_index=True)


def genes_csv(cube: xr.Dataset) -> str:
    table = gene_table(cube)
    table["gene"] = table["gene"].map(spreadsheet_text)
    return table.to_csv(index=False, lineterminator="\n", float_format="%.6g")


def top_genes(cube: xr.Dataset, most: int) -> Table:
    """The first `most` of the selected genes."""
    genes = gene_table(cube)
    selected = genes[genes["selected"]]
    top, classes = selected[:most], design.record(cube)["sources"][0]["class_names"]
    decimals = significant_decimals(top["weight"].abs().max(), 3)  # the rest line up with it
    rows = [
        (
            value_text(gene),
            [
                Entry(text, "")
                for text in (
                    str(rank),
                    f"{share:.0%}",
                    "" if math.isnan(w) else f"{w: z.{decimals}f}",
                )
            ],
        )
        for gene, rank, _, share, w in top.itertuples(index=False)
    ]
    key = f"Fitted on all samples, the method selected {len(selected):,} of {len(genes):,} genes."
    if len(top) < len(selected):
        key += f" These are the first {most}."
    notes = [f"Frequency is the share of the outer folds that selected the gene. {OVERLAP}"]
    if top["weight"].notna().any():
        notes[0] += " Weight is the classifier's, on genes scaled to SD 1" + (
            f"; a positive one points to {class_text(value_text(classes[1]))}."
            if len(classes) == 2
            else ": the root of the sum of its squares over the pairs of classes."
        )
    return Table("", key, [Block("", "gene", ["rank", "frequency", "weight"], rows)], notes)


def selection_text(cube: xr.Dataset, verdict: Verdict) -> str:
    """What `select` and `summary` print."""
    parts = [
        wrapped(value_text(design.record(cube)["sources"][0]["description"])),
        "\n".join(wrapped(f"{name + ':':14}{text}") for name, text in verdict.figures().items()),
        "\n".join(map(wrapped, [verdict.conclusion(), f"{verdict.reason()} {verdict.method()}"])),
        wrapped(verdict.caution() or ""),
    ]
    table = top_genes(cube, MOST_PRINTED)
    if not verdict.shown:
        table = replace(table, key=f"{table.key} Noise would give such a list too.")
    return "\n\n".join(filter(None, [*parts, formats.text(table)]))
