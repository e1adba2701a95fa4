"""The table `[data]`: how a study is simulated, or which real data stand in its place."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from simstudy import limits
from simstudy.reading.named import DATASETS
from simstudy.reading.settings import GROUPS, InMemory, ReadingSettings, table_kind
from simstudy.settings import (
    SHARE,
    Settings,
    choice,
    number,
    optional,
    pair,
    whole,
)
from simstudy.wording import listed

SYNTHETIC = "synthetic-self-self"


_CLASS_SIZES = pair(
    whole(2, limits.SAMPLES),
    f"a whole number from 2, or [control, treated], with up to {limits.SAMPLES:,} samples in all",
)
_EFFECTS = pair(
    number("", lambda value: 0 <= value <= 1e6),
    "an interval [low, high] or one number, from 0 to 1,000,000",
    ascending=True,
)


class SimulationSettings(Settings):
    """How a study is simulated."""

    noise: Annotated[str | Path | InMemory, table_kind([SYNTHETIC, *DATASETS])] = Field(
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


class RealSettings(Settings):
    """Which real data stand in place of a simulation."""

    dataset: Annotated[str | Path | InMemory | None, optional(table_kind(DATASETS))] = Field(
        default=None,
        examples=["expression.csv"],
        description="Real data, in place of a simulation and its settings. Replicates then redraw "
        "only the splits.",
    )
    groups: Annotated[str | InMemory | None, optional(GROUPS)] = Field(
        default=None,
        examples=["patient"],
        description="The column that marks related samples, such as one patient's. They stay "
        "together in every split and bootstrap.",
    )


class DataSettings(ReadingSettings, RealSettings, SimulationSettings):
    """Where the samples come from."""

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


SIMULATION = tuple(SimulationSettings.model_fields)
REAL = tuple(RealSettings.model_fields)
READING = tuple(ReadingSettings.model_fields)
