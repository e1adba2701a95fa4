"""What studies are drawn from: a bank of noise arrays, or real data. Each is loaded once."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.generators.settings import READING, REAL, SYNTHETIC, DataSettings
from simstudy.generators.synthetic import synthetic_arrays
from simstudy.reading.leaks import refuse_classes_among_genes
from simstudy.reading.loaded import Loaded, coded, load_table, unique_names
from simstudy.wording import class_text, listed

LEAST_ARRAYS = 3


@dataclass(frozen=True, eq=False)
class Source:
    """A table, read and transformed."""

    name: str
    values: Floats  # genes × samples
    fingerprint: str  # a hash of the contents
    hashes: dict[str, str]  # the SHA-256 of each file read
    notes: tuple[str, ...]  # what was dropped or assumed; they were logged too
    transform: str  # as chosen, so never "auto"
    synthetic: bool
    gene_names: tuple[str, ...]  # unique; none for a bank, whose genes are drawn anew each time
    class_names: tuple[str, ...]  # by the value of y

    def describe(self) -> str:
        """One line for the user: what was read."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class NoiseBank(Source):
    """Arrays with no effects and no missing values, in which every gene varies."""

    means: Floats
    sds: Floats  # ddof 0, which is the SD of values drawn from the bank
    pilot: bool

    def describe(self) -> str:
        kind = "synthetic noise" if self.synthetic else "pilot study" if self.pilot else "noise"
        genes, arrays = self.values.shape
        shape = f"{self.name}: {kind}, {genes:,} genes × {arrays:,} arrays"
        return shape if self.synthetic else f"{shape}, transform {self.transform}"


@dataclass(frozen=True, eq=False)
class RealData(Source):
    """Labelled samples, which may have missing values."""

    y: Ints
    groups: Ints | None
    sample_names: tuple[str, ...]

    def describe(self) -> str:
        genes, samples = self.values.shape
        counts = zip(np.bincount(self.y), self.class_names, strict=True)
        classes = ", ".join(f"{count} {class_text(name)}" for count, name in counts)
        groups = "" if self.groups is None else f" in {self.groups.max() + 1} groups"
        return (
            f"{self.name}: {genes:,} genes × {samples:,} samples ({classes}){groups}, "
            f"transform {self.transform}"
        )


def source_key(settings: DataSettings) -> str:
    """Equal for settings that have the same source."""
    return repr([getattr(settings, name) for name in ("noise", *REAL, *READING)])


def load_source(settings: DataSettings) -> Source:
    """Read and prepare the noise bank or the real data that the settings name."""
    if settings.table == SYNTHETIC:
        table = Loaded(SYNTHETIC, synthetic_arrays().T, {}, [], synthetic=True)
    else:
        table = load_table(settings.table, settings, settings.groups, not settings.simulated)
    try:
        return (_noise_bank if settings.simulated else _real_data)(table, settings)
    except InputError as error:
        place = settings.table if isinstance(settings.table, Path) else table.name
        raise InputError(f"{place}: {error}") from error


def _noise_bank(table: Loaded, settings: DataSettings) -> NoiseBank:
    table.transform(settings)
    values = np.array(table.values.T, order="C")
    genes, arrays = values.shape
    if arrays < LEAST_ARRAYS:
        raise InputError(
            f"a noise bank needs at least {LEAST_ARRAYS} arrays, and this has {arrays}. Give a "
            "table with a row for each gene and a column for each array."
        )
    complete = np.isfinite(values).all(axis=1)
    values = values[complete]
    if table.labels is None:
        varies = np.ptp(values, axis=1) > 0
    else:
        names, y = coded(table.labels)
        varies = np.zeros(len(values), dtype=bool)
        for label in range(len(names)):
            # Judged before subtracting, which leaves rounding errors in a constant gene.
            varies |= np.ptp(values[:, y == label], axis=1) > 0
            values[:, y == label] -= values[:, y == label].mean(axis=1, keepdims=True)
        table.note(f"a pilot study, so each class's mean was subtracted ({listed(names)}).")
    values = np.ascontiguousarray(values[varies])

    dropped = f"{(~complete).sum():,} with a missing value and {(~varies).sum():,} with no variance"
    if len(values) == 0:
        within = "" if table.labels is None else " within a class"
        raise InputError(
            f"no gene can serve as noise: there are {dropped}{within}. Give a table of complete "
            "arrays, or leave out the incomplete ones with ignore."
        )
    if len(values) < genes:
        table.note(f"dropped {genes - len(values):,} of {genes:,} genes, {dropped}.")
    return NoiseBank(
        **table.common(values),
        gene_names=(),
        class_names=("control", "treated"),
        means=values.mean(axis=1),
        sds=values.std(axis=1),
        pilot=table.labels is not None,
    )


def _real_data(table: Loaded, settings: DataSettings) -> RealData:
    names, y = coded(table.labels)
    genes = unique_names([str(name) for name in table.genes])
    refuse_classes_among_genes(table.values.T, y, genes)
    table.transform(settings)
    groups = None if table.groups is None else coded(table.groups)[1]
    design = [y.tolist(), None if groups is None else groups.tolist()]
    return RealData(
        **table.common(np.require(table.values.T, requirements=["C", "W"]), design),
        gene_names=genes,
        class_names=names,
        y=y,
        groups=groups,
        sample_names=tuple(map(str, table.labels.index)),
    )
