"""What studies are drawn from: a bank of noise arrays, or real data. Each is loaded once."""

from __future__ import annotations

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.data.leaks import refuse_classes_among_genes
from simstudy.data.settings import READING, REAL, SYNTHETIC, DataSettings, InMemory
from simstudy.data.synthetic import synthetic_arrays
from simstudy.data.transforms import apply_transform, choose_transform
from simstudy.errors import InputError
from simstudy.wording import class_text, listed

LEAST_ARRAYS = 3

log = logging.getLogger("simstudy")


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
    table = _read(settings)
    try:
        return (_noise_bank if settings.simulated else _real_data)(table, settings)
    except InputError as error:
        place = settings.table if isinstance(settings.table, Path) else table.name
        raise InputError(f"{place}: {error}") from error


@dataclass
class _Table:
    """A table on its way to becoming a source."""

    name: str
    values: Floats  # samples × genes
    hashes: dict[str, str]
    notes: list[str]
    synthetic: bool = False
    genes: Any = ()
    labels: Any = None
    groups: Any = None
    transformed: str = "none"

    def note(self, text: str) -> None:
        self.notes.append(f"{self.name}: {text}")
        log.info("%s", self.notes[-1])

    def transform(self, settings: DataSettings) -> None:
        automatic = settings.transform == "auto"
        self.transformed = choose_transform(self.values) if automatic else settings.transform
        self.values = apply_transform(self.values, self.transformed, settings.standardize_samples)
        if automatic and self.transformed != "none":
            self.note(
                f'the values look raw, so transform = "{self.transformed}" was applied. To keep '
                'them as they are, set transform = "none".'
            )

    def common(self, values: Floats, *contents: Any) -> dict[str, Any]:
        """The fields that every source has. `contents` is what else the results depend on."""
        digest = hashlib.sha256(repr((values.shape, [*self.hashes.values()], contents)).encode())
        digest.update(values.data)
        return {
            "name": self.name,
            "values": values,
            "fingerprint": digest.hexdigest(),
            "hashes": self.hashes,
            "notes": tuple(self.notes),
            "transform": self.transformed,
            "synthetic": self.synthetic,
        }


def _read(settings: DataSettings) -> _Table:
    if settings.table == SYNTHETIC:
        return _Table(SYNTHETIC, synthetic_arrays().T, {}, [], synthetic=True)

    from simstudy.data.reading import read_table  # pandas is slow to import

    def given(value: Any) -> Any:
        return value.contents if isinstance(value, InMemory) else value

    table = read_table(
        given(settings.table),
        labels=given(settings.labels),
        label_column=settings.label_column,
        classes=settings.classes,
        groups=given(settings.groups),
        orientation=settings.orientation,
        ignore=settings.ignore,
        need_labels=not settings.simulated,
    )
    return _Table(
        name=settings.table if isinstance(settings.table, str) else settings.table.name,
        # One layout, however the file lay, so that sums round the same way.
        values=np.asfortranarray(table.values.to_numpy(np.float64)),
        hashes=table.hashes,
        notes=list(table.notes),
        genes=table.values.columns,
        labels=table.labels,
        groups=table.groups,
    )


def _noise_bank(table: _Table, settings: DataSettings) -> NoiseBank:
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
        names, y = _coded(table.labels)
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


def _real_data(table: _Table, settings: DataSettings) -> RealData:
    names, y = _coded(table.labels)
    genes = unique_names([str(name) for name in table.genes])
    refuse_classes_among_genes(table.values.T, y, genes)
    table.transform(settings)
    groups = None if table.groups is None else _coded(table.groups)[1]
    design = [y.tolist(), None if groups is None else groups.tolist()]
    return RealData(
        **table.common(np.require(table.values.T, requirements=["C", "W"]), design),
        gene_names=genes,
        class_names=names,
        y=y,
        groups=groups,
        sample_names=tuple(map(str, table.labels.index)),
    )


def _coded(labels: Any) -> tuple[tuple[str, ...], Ints]:
    """The distinct labels, sorted, and each sample's place among them."""
    names, codes = np.unique(np.asarray(labels, dtype=str), return_inverse=True)
    return tuple(names.tolist()), codes.astype(np.int64)


def unique_names(names: list[str]) -> tuple[str, ...]:
    """Repeats get .1, .2 and so on, passing over any such name that the list already has."""
    taken = set(names)
    suffixes: dict[str, int] = {}
    result = []
    for name in names:
        unique = name
        if name in suffixes:
            while unique in taken:
                suffixes[name] += 1
                unique = f"{name}.{suffixes[name]}"
            taken.add(unique)
        suffixes.setdefault(name, 0)
        result.append(unique)
    return tuple(result)
