"""The table `[data]`: how a study is simulated, or which real data stand in its place."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from simstudy import limits
from simstudy.data.named import DATASETS
from simstudy.settings import (
    FLAG,
    SHARE,
    TEXT,
    Kind,
    NotAllowed,
    Settings,
    choice,
    either,
    existing_file,
    is_list,
    number,
    optional,
    pair,
    several,
    whole,
)
from simstudy.wording import listed, nearest

SYNTHETIC = "synthetic-self-self"


@dataclass(frozen=True)
class InMemory:
    """A DataFrame, array or AnnData that stands where a file could."""

    name: str
    token: int
    contents: Any = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        # Workers get the loaded source once; a cell must not carry the table again.
        return InMemory, (self.name, self.token)

    def written(self, folder: Path | None) -> dict[str, str]:
        return {"python": self.name}


def _read_in_memory(value: Any, _: Path) -> InMemory:
    if isinstance(value, InMemory):
        return value
    if not (getattr(value, "shape", ()) or (is_list(value) and len(value) > 2)):
        raise NotAllowed
    return InMemory(type(value).__name__, id(value), value)


def _table(names: Collection[str] = (), lists: bool = False) -> Kind:
    """A file, one of some names, or an object in memory."""
    allowed = "a file's path"
    if names:
        allowed += ", or " + choice(names).allowed

    def read(value: Any, folder: Path) -> str | Path | InMemory:
        if isinstance(value, str) and value in names:
            return value
        if isinstance(value, str | os.PathLike):
            # Only labels can be a list, and a bare word there is most likely a column.
            is_word = lists and not Path(value).suffix
            hint = (
                " A column is named by `label_column`." if is_word else nearest(str(value), names)
            )
            return existing_file(value, folder, f"Give {allowed}.{hint}")
        # A list of names is a sweep in the wrong place, but a list of labels is data.
        if isinstance(value, list | tuple) and not lists:
            raise NotAllowed
        return _read_in_memory(value, folder)

    return Kind(allowed, read)


_CLASS_SIZES = pair(
    whole(2, limits.SAMPLES),
    f"a whole number from 2, or [control, treated], with up to {limits.SAMPLES:,} samples in all",
)
_EFFECTS = pair(
    number("", lambda value: 0 <= value <= 1e6),
    "an interval [low, high] or one number, from 0 to 1,000,000",
    ascending=True,
)
_COLUMN = Kind("a column's name", TEXT.read)
_GROUPS = Kind(_COLUMN.allowed, either(_COLUMN, Kind("", _read_in_memory)).read)


class DataSettings(Settings):
    """Where the samples come from."""

    noise: Annotated[str | Path | InMemory, _table([SYNTHETIC, *DATASETS])] = Field(
        default=SYNTHETIC,
        description="The noise bank, genes by arrays. With class labels it is a pilot study, and "
        "each class's mean is subtracted.",
    )
    resample: Annotated[str, choice(["genes", "arrays", "correlated"])] = Field(
        default="genes",
        description='How samples are drawn from the bank: each value on its own ("genes"), whole '
        'arrays ("arrays", which gives errors far below a real study\'s), or a mix that keeps some '
        'of the correlation between genes ("correlated").',
    )
    samples_per_class: Annotated[tuple[int, int], _CLASS_SIZES] = Field(
        default=(10, 10), description="The size of each class."
    )
    total_genes: Annotated[int, whole(1, limits.GENES)] = Field(
        default=200, description="The number of genes in a study."
    )
    true_genes: Annotated[int, whole(0, limits.GENES)] = Field(
        default=20, description="How many of the genes differ between the classes."
    )
    snr: Annotated[tuple[float, float], _EFFECTS] = Field(
        default=(0.5, 1.0),
        description="Each true gene's effect is uniform on this interval, in SDs of its noise.",
    )
    direction: Annotated[str, choice(["up", "both"])] = Field(
        default="up", description="Whether every effect is an increase, or has a random sign."
    )
    shared_variance: Annotated[float, SHARE] = Field(
        default=0.5,
        description='For resample = "correlated": the share of each gene\'s variance that follows '
        "the bank's correlations.",
    )
    outliers: Annotated[float, SHARE] = Field(
        default=0.0, description="Each value's probability of being off by ±5 SDs."
    )
    mislabelled: Annotated[float, SHARE] = Field(
        default=0.0, description="The share of each class that is given the other class's label."
    )

    dataset: Annotated[str | Path | InMemory | None, optional(_table(DATASETS))] = Field(
        default=None,
        examples=["expression.csv"],
        description="Real data, in place of a simulation and its settings. Replicates then redraw "
        "only the splits.",
    )
    groups: Annotated[str | InMemory | None, optional(_GROUPS)] = Field(
        default=None,
        examples=["patient"],
        description="The column that marks related samples, such as one patient's. They stay "
        "together in every split and bootstrap.",
    )

    labels: Annotated[Path | InMemory | None, optional(_table(lists=True))] = Field(
        default=None,
        examples=["samples.csv"],
        description="The file that gives each sample's class.",
    )
    label_column: Annotated[str | None, optional(_COLUMN)] = Field(
        default=None, examples=["diagnosis"], description="The column that holds the classes."
    )
    classes: Annotated[
        tuple[str, ...] | None, optional(several(TEXT, "a list of class names", least=1))
    ] = Field(
        default=None,
        examples=[["normal", "tumor"]],
        description="The classes to keep; all of them if not set.",
    )
    orientation: Annotated[str, choice(["auto", "genes-in-rows", "samples-in-rows"])] = Field(
        default="auto", description="Which way the table lies, where the labels do not settle it."
    )
    ignore: Annotated[tuple[str, ...], several(TEXT, "a list of column names")] = Field(
        default=(), description="Columns of the table to leave out."
    )
    transform: Annotated[str, choice(["auto", "none", "log2", "log-cpm"])] = Field(
        default="auto",
        description='"log2" is log2(x + 1), and "log-cpm" the same of counts per million. "auto" '
        "takes a logarithm of values that look like raw intensities or counts.",
    )
    standardize_samples: Annotated[bool, FLAG] = Field(
        default=False, description="Give each sample mean 0 and SD 1, after the transform."
    )

    @property
    def simulated(self) -> bool:
        return self.dataset is None

    @property
    def table(self) -> str | Path | InMemory:
        """The table that is read: the noise bank or the real data."""
        return self.noise if self.dataset is None else self.dataset

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.simulated:
            self._check_simulation()
        elif stray := [name for name in SIMULATION if name in self.model_fields_set]:
            raise ValueError(
                f"dataset gives real data, and nothing is simulated. Remove {listed(stray)}, or "
                "use the table as a noise bank by writing noise in place of dataset."
            )
        return self

    def _check_simulation(self) -> None:
        samples = sum(self.samples_per_class)
        if self.true_genes > self.total_genes:
            raise ValueError(
                f"true_genes = {self.true_genes} is more than total_genes = {self.total_genes}. "
                "Lower true_genes or raise total_genes."
            )
        if samples > limits.SAMPLES:
            raise ValueError(
                f"samples_per_class makes {samples:,} samples, and the limit is "
                f"{limits.SAMPLES:,}. Lower it."
            )
        if samples * self.total_genes > limits.MATRIX_VALUES:
            raise ValueError(
                f"{samples:,} samples of {self.total_genes:,} genes pass the limit of "
                f"{limits.MATRIX_VALUES:,} values. Lower samples_per_class or total_genes."
            )
        if self.groups is not None:
            raise ValueError("groups is for real data. Set dataset, or remove groups.")
        for name in ("labels", "label_column", "classes"):
            if self.noise == SYNTHETIC and getattr(self, name) is not None:
                raise ValueError(
                    f"{name} is set, but no table is. Set dataset (real data) or noise (a pilot "
                    f"study), or remove {name}."
                )


_NAMES = tuple(DataSettings.model_fields)
# The three runs of settings above: for simulation alone, real data alone, and reading any table.
SIMULATION = _NAMES[: _NAMES.index("dataset")]
REAL = _NAMES[_NAMES.index("dataset") : _NAMES.index("labels")]
READING = _NAMES[_NAMES.index("labels") :]
