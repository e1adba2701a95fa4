"""One reader for every expression table."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.data.named import DATASETS
from simstudy.data.reading.recipes import read_named
from simstudy.errors import InputError


@dataclass(frozen=True)
class Table:
    """An expression table as read: samples × genes, untransformed."""

    values: pd.DataFrame
    labels: "pd.Series[str] | None"
    groups: "pd.Series[str] | None"
    hashes: dict[str, str]
    notes: tuple[str, ...]


def read_table(
    source: Any,
    *,
    labels: Any = None,
    label_column: str | None = None,
    classes: Any = None,
    groups: Any = None,
    orientation: str = "auto",
    ignore: Any = (),
    need_labels: bool = False,
) -> Table:
    """Read a genes × samples CSV or TSV file, and labels that name its samples."""
    if isinstance(source, str) and source in DATASETS:
        matrix = read_named(DATASETS[source])
        own = matrix.annotation.get("class")
        return Table(matrix.values, own, None, {source: DATASETS[source].sha256}, ())
    paths = [Path(path) for path in (source, labels) if path is not None]
    try:
        hashes = {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
        frames = [
            pd.read_csv(path, index_col=0, sep="\t" if ".tsv" in path.suffixes else ",")
            for path in paths
        ]
        values = frames[0].drop(columns=list(ignore)).astype(float)
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: {error}") from error
    if orientation != "samples-in-rows":
        values = values.T
    if labels is None:
        return Table(values, None, None, hashes, ())
    sheet = frames[1].loc[values.index].astype(str)
    found = sheet[label_column or sheet.columns[0]]
    keep = found.isin(classes or found.unique())
    related = sheet[groups][keep] if groups else None
    return Table(values[keep], found[keep], related, hashes, ())
