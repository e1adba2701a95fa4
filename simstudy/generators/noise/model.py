"""What a noise model is given, and what it must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.seeds import Streams

FRESH_PER_CLASS = 500

Fitted = TypeVar("Fitted")


class Bank:
    """Genes × arrays with no missing values, in which every gene varies.

    `classes` are those of a pilot study, whose means have been subtracted.
    """

    def __init__(self, values: Floats, classes: Ints | None = None) -> None:
        self.values = values
        self.arrays: int = values.shape[1]
        self.classes = np.zeros(self.arrays, np.int64) if classes is None else classes
        self.means: Floats = values.mean(axis=1)
        self.sds: Floats = values.std(axis=1)  # ddof 0: the SD of values drawn from the bank
        self._fits: dict[Any, Any] = {}

    @cached_property
    def standardized(self) -> Floats:
        return (self.values - self.means[:, None]) / self.sds[:, None]

    def fitted(self, fit: Callable[["Bank"], Fitted]) -> Fitted:
        """`fit(self)`, computed once for all the replicates."""
        if fit not in self._fits:
            self._fits[fit] = fit(self)
        result: Fitted = self._fits[fit]
        return result


@dataclass(frozen=True)
class Part:
    """The samples that noise is wanted for: a replicate's study, or its fresh samples."""

    name: str  # "study" or "fresh"
    y: Ints  # the true classes, ascending
    study_size: int
    streams: Streams

    def stream(self, purpose: str) -> np.random.Generator:
        return self.streams(f"{self.name} {purpose}")


def less_class_means(values: Floats, classes: Ints) -> Floats:
    residuals = values.copy()
    for label in np.unique(classes):
        residuals[:, classes == label] -= values[:, classes == label].mean(axis=1, keepdims=True)
    return residuals


class NoiseModel(ABC):
    """One part's noise. `rows` gives the bank's row for each of the study's genes."""

    meaning: ClassVar[str]  # completes "A sample was made by ..."
    fresh: ClassVar[str] = f"{FRESH_PER_CLASS} more of each class"  # "The fresh samples were ..."
    # Its own settings, which it takes after `part`, each with a sentence that has room for a value.
    settings: ClassVar[Mapping[str, str]] = {}

    def __init__(self, bank: Bank, rows: Ints, part: Part) -> None:
        self.bank, self.rows = bank, rows

    @classmethod
    def fresh_per_class(cls, bank: Bank, study_size: int) -> int:
        """How many fresh samples each class has. Refuses a study that the bank cannot give."""
        return FRESH_PER_CLASS

    @abstractmethod
    def draw(self, genes: Ints, samples: slice) -> Floats:
        """A new table of genes × samples. A value must not depend on which others are drawn."""


class WholeArrays(NoiseModel):
    """A model in which each sample is one of the bank's arrays."""

    arrays: Ints

    def draw(self, genes: Ints, samples: slice) -> Floats:
        return self.bank.values.take(
            self.rows[genes, None] * self.bank.arrays + self.arrays[samples]
        )
