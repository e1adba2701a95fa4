"""What every format is read into, and what the caller has asked of the reading."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.arrays import Bools, Floats
from simstudy.errors import InputError
from simstudy.reading.words import HEADINGS, MISSING, NUMBER, a_few, key

AUTO, GENES_IN_ROWS, SAMPLES_IN_ROWS = ORIENTATIONS = ("auto", "genes-in-rows", "samples-in-rows")
Described = Sequence[
    tuple[str, Sequence[str]]
]  # headings, each with a cell for each gene or sample


@dataclass(frozen=True)
class Matrix:
    """Expression values, and whatever the source says about their samples and genes."""

    values: pd.DataFrame  # samples × genes, float64, with names as text
    annotation: pd.DataFrame  # text, with a row for each sample
    named: bool = True  # false where the samples are only numbered
    genes_in_rows: bool = False  # in the source
    free_form: bool = False  # true where no format vouches that the values are measurements
    about_genes: Described = ()
    suggested: Sequence[str] | None = None  # the annotation that may hold classes; None for all
    # For each of the source's columns that has a cell that is no number, the message. It is given
    # only if the column turns out to be needed.
    faults: Mapping[str, str] = field(default_factory=dict)
    # False for samples to drop, once labels are lined up with them.
    usable: Bools = field(default_factory=lambda: np.ones(0, bool))


@dataclass(frozen=True)
class Request:
    """The settings, what else helps to make sense of a table, and the notes left by reading it."""

    orientation: str = AUTO
    ignore: Sequence[str] = ()
    columns: Sequence[str] = ()
    missing: Sequence[str] = ()
    wanted: frozenset[str] = frozenset()  # keys of the columns of labels, groups and batches
    genes: frozenset[str] = frozenset()  # those of a model, when reading its new samples
    # The share of these names that the labels know; or how many labels, if they have no names.
    share_labelled: Callable[[Sequence[str]], float] = lambda names: 0.0
    label_count: int | None = None
    notes: list[tuple[int, str, str]] = field(default_factory=list)

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(map(key, self.ignore))

    @cached_property
    def telling(self) -> frozenset[str]:
        """The headings under which numbers may be something else than values."""
        return HEADINGS | self.wanted | self.ignored

    @cached_property
    def missing_words(self) -> frozenset[str]:
        """A number in `missing` is not among these: it is found by its value, however spelt."""
        return MISSING | {cell for cell in self.missing if not NUMBER.fullmatch(cell)}

    def chosen(self, headings: Iterable[str]) -> dict[str, str]:
        """The headings that `columns` lets through, each with the name that it gives a sample."""
        if not self.columns:
            return {heading: heading for heading in headings}
        names = {}
        for heading in headings:
            for pattern in self.columns:
                if heading == pattern or fnmatchcase(heading, pattern):
                    names[heading] = _starred(heading, pattern) or heading
        return names if len(set(names.values())) == len(names) else {name: name for name in names}

    def say(self, note: str, samples: Iterable[str] = (), level: int = logging.INFO) -> None:
        """The samples' names are logged but not stored, as notes go into files that are shared."""
        names = a_few(samples)
        self.notes.append((level, f"{note}.", f"{note}: {names}." if names else f"{note}."))

    def warn(self, note: str, samples: Iterable[str] = ()) -> None:
        self.say(note, samples, logging.WARNING)


def _starred(heading: str, pattern: str) -> str:
    """What the pattern's `*` matches, if it has just one."""
    if pattern.count("*") != 1:
        return ""
    before, after = (len(re.sub(r"\[.+?\]", "?", part)) for part in pattern.split("*"))
    return heading[before : len(heading) - after].strip()


def new_matrix(
    values: Floats,
    samples: Sequence[str] | None,
    genes: Sequence[str] | None,
    annotation: Described = (),
) -> Matrix:
    """A matrix of samples × genes. Names that are absent or blank are made from positions."""
    index = _names(samples, values.shape[0], "sample ").rename("sample")
    columns = _names(genes, values.shape[1], "g").rename("gene")
    frame = pd.DataFrame(values, index, columns, copy=False)
    return Matrix(frame, text_frame(annotation, index), named=samples is not None)


def text_frame(columns: Described, index: pd.Index) -> pd.DataFrame:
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
