"""What every format is read into, and what the caller has asked of the reading."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

import pandas as pd

from simstudy import limits
from simstudy.arrays import Floats
from simstudy.errors import InputError
from simstudy.reading.words import HEADINGS, MISSING, NUMBER, a_few, key

AUTO, GENES_IN_ROWS, SAMPLES_IN_ROWS = ORIENTATIONS = ("auto", "genes-in-rows", "samples-in-rows")
Described = Sequence[tuple[str, Sequence[str]]]  # headings, with a cell for each gene or sample


@dataclass
class Matrix:
    """Expression values, and whatever the source says about their samples and genes."""

    values: pd.DataFrame  # samples × genes, float64, with names as text
    annotation: pd.DataFrame  # text, with a row for each sample
    named: bool  # false where the samples are only numbered
    genes_in_rows: bool = False  # in the source
    free_form: bool = False  # true where no format vouches that the values are measurements
    about_genes: Described = ()
    suggested: Sequence[str] | None = None  # the annotation that may hold classes; None for all
    # A message for each column with a cell that is no number, to be given if the column is needed.
    faults: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        values: Floats,
        samples: list[str] | None,
        genes: list[str] | None,
        about_samples: Described = (),
    ) -> "Matrix":
        """From values of samples × genes. Names that are absent or blank are made of positions."""

        def axis(given: list[str] | None, count: int, prefix: str, name: str) -> pd.Index:
            numbered = enumerate(given or [""] * count, 1)
            return pd.Index([text or f"{prefix}{n}" for n, text in numbered], dtype=str, name=name)

        index = axis(samples, len(values), "sample ", "sample")
        frame = pd.DataFrame(values, index, axis(genes, values.shape[1], "g", "gene"), copy=False)
        return cls(frame, text_frame(about_samples, index), named=samples is not None)


@dataclass(frozen=True)
class Request:
    """The settings, what else helps to make sense of a table, and the notes left by reading it."""

    name: str  # what messages call the source
    orientation: str = AUTO
    ignore: Sequence[str] = ()
    columns: Sequence[str] = ()
    missing: Sequence[str] = ()
    wanted: frozenset[str] = frozenset()  # keys of the columns of labels, groups and batches
    genes: frozenset[str] = frozenset()  # those of a model, when reading its new samples
    # The share of these names that the labels know; or how many labels, if they have no names.
    share_labelled: Callable[[Sequence[str]], float] = lambda names: 0.0
    label_count: int | None = None
    file_size: int = 0  # of a text file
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

    def share_of_genes(self, names: Sequence[str]) -> float:
        return sum(name in self.genes for name in names) / len(names) if self.genes and names else 0

    def chosen(self, headings: Iterable[str]) -> dict[str, str]:
        """The headings that `columns` lets through, each with the name that it gives a sample."""
        names = {}
        for heading in headings if self.columns else ():
            for pattern in self.columns:
                if heading == pattern or fnmatchcase(heading, pattern):
                    parts = re.sub(r"\[.+?\]", "?", pattern).split("*")
                    starred = heading[len(parts[0]) : len(heading) - len(parts[-1])].strip()
                    names[heading] = starred if starred and len(parts) == 2 else heading
        return names if len(set(names.values())) == len(names) else {name: name for name in names}

    def say(self, note: str, samples: Iterable[str] = (), level: int = logging.INFO) -> None:
        """The samples' names are logged but not stored, as notes go into files that are shared."""
        names = a_few(samples)
        self.notes.append((level, f"{note}.", f"{note}: {names}." if names else f"{note}."))

    def warn(self, note: str, samples: Iterable[str] = ()) -> None:
        self.say(note, samples, logging.WARNING)


def text_frame(columns: Described, index: pd.Index) -> pd.DataFrame:
    """A frame of these columns. One whose name is blank or taken gets its number added."""
    distinct: dict[str, list[str]] = {}
    for n, (name, cells) in enumerate(columns, 1):
        distinct[name if name and name not in distinct else f"{name or 'column'} {n}"] = list(cells)
    return pd.DataFrame(distinct, index=index, dtype=object)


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
