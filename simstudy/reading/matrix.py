"""What every format is read into, and what the caller has asked of the reading."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from simstudy import limits
from simstudy.arrays import Bools, Floats
from simstudy.errors import InputError

AUTO, GENES_IN_ROWS, SAMPLES_IN_ROWS = ORIENTATIONS = ("auto", "genes-in-rows", "samples-in-rows")


@dataclass(frozen=True)
class Matrix:
    """Expression values, and whatever the source says about their samples."""

    values: pd.DataFrame  # samples × genes, float64, with names as text
    annotation: pd.DataFrame  # text, with a row for each sample
    named: bool = True  # false where the samples are only numbered
    suggested: Sequence[str] | None = None  # the annotation that may hold classes; None for all
    left_out: Sequence[str] = ()  # columns of the source that describe genes
    usable: Bools | None = None  # false for samples to drop, once labels are lined up with them


@dataclass(frozen=True)
class Request:
    """What helps to make sense of a table, and the notes that the reading leaves."""

    orientation: str = AUTO
    wanted: frozenset[str] = frozenset()  # keys of the label and group columns
    ignored: frozenset[str] = frozenset()  # keys too
    # The share of these names that the labels know; or how many labels, if they have no names.
    share_labelled: Callable[[Sequence[str]], float] = lambda names: 0.0
    label_count: int | None = None
    notes: list[tuple[int, str]] = field(default_factory=list)

    def say(self, note: str) -> None:
        self.notes.append((logging.INFO, note))

    def warn(self, note: str) -> None:
        self.notes.append((logging.WARNING, note))


def new_matrix(
    values: Floats,
    samples: Sequence[str] | None,
    genes: Sequence[str] | None,
    annotation: Iterable[tuple[str, Sequence[str]]] = (),
) -> Matrix:
    """A matrix of samples × genes. Names that are absent or blank are made from positions."""
    index = _names(samples, values.shape[0], "sample ").rename("sample")
    columns = _names(genes, values.shape[1], "g").rename("gene")
    frame = pd.DataFrame(values, index, columns, copy=False)
    return Matrix(frame, text_frame(annotation, index), named=samples is not None)


def text_frame(columns: Iterable[tuple[str, Sequence[str]]], index: pd.Index) -> pd.DataFrame:
    """A frame of these columns. One whose name is blank or taken gets its number added."""
    distinct: dict[str, list[str]] = {}
    for number, (name, cells) in enumerate(columns, 1):
        if not name or name in distinct:
            name = f"{name or 'column'} {number}"
        distinct[name] = list(cells)
    return pd.DataFrame(distinct, index=index, dtype=object)


def _names(given: Sequence[str] | None, count: int, prefix: str) -> pd.Index:
    names = [""] * count if given is None else given
    return pd.Index([name or f"{prefix}{n}" for n, name in enumerate(names, 1)], dtype=str)


def check_size(where: str, rows: int, columns: int, orientation: str = AUTO) -> None:
    """Refuse a table past the limits. With no orientation, its shorter side is the samples."""
    samples, genes = (columns, rows) if orientation == GENES_IN_ROWS else (rows, columns)
    if orientation == AUTO:
        samples, genes = sorted((rows, columns))
    for count, limit, what, cure in (
        (samples, limits.SAMPLES, "samples", "Take a subset, or check `orientation`."),
        (genes, limits.GENES, "genes", "Filter the genes first."),
        (samples * genes, limits.MATRIX_VALUES, "values", "Filter the genes first."),
    ):
        if count > limit:
            raise InputError(f"{where}: the table passes the limit of {limit:,} {what}. {cure}")
