"""What a protocol is: the way from one replicate's data to one result."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from simstudy.arrays import Ints
from simstudy.cube import Label
from simstudy.errors import InputError
from simstudy.generators.study import Outline, Study
from simstudy.prose import Say
from simstudy.protocols.outcome import Outcome
from simstudy.protocols.variables import Axes, Value, Variable
from simstudy.seeds import Streams
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Design
from simstudy.wording import shown


@dataclass(frozen=True)
class Result:
    values: dict[str, Value]
    outcome: Outcome | None = field(default=None, repr=False)  # if gene lists were chosen


@dataclass(frozen=True)
class Protocol(ABC):
    """A subclass's fields are the settings of [validation] that it uses.

    It imports kernels only in `run`, so that reading a scenario stays quick.
    """

    name: ClassVar[str]
    meaning: ClassVar[str]
    chooses_lists: ClassVar[bool] = True  # so that its results have an outcome to measure
    draws_real_samples: ClassVar[bool] = False  # as `samples_per_class` asks

    @classmethod
    @abstractmethod
    def variables(cls, offered: frozenset[str]) -> dict[str, Variable]:
        """What a result holds, on data that offer what `variables.offered` says."""

    def axes(self, data: Outline, method: SelectionSettings) -> Axes:
        """The labels along each dimension of the variables."""
        return {"gene": range(data.genes)}

    @abstractmethod
    def identity(self, data: Outline, method: SelectionSettings) -> dict[str, Any]:
        """Those of its own and the method's settings that can affect a result."""

    @abstractmethod
    def check(self, data: Outline, method: SelectionSettings, classes: tuple[str, ...]) -> None:
        """Refuse a cell that cannot run."""

    @abstractmethod
    def draw_splits(
        self, design: Design, train: Ints, inner: bool, rng: np.random.Generator
    ) -> None:
        """Draw every kind of split that `run` would, so that an impossible one raises."""

    @abstractmethod
    def run(
        self, study: Study, family: Sequence[SelectionSettings], streams: Streams
    ) -> list[Result]:
        """The result of each method. They rank alike, so a protocol may share that work."""

    def biased(self) -> dict[str, list[Label]]:
        """The labels, by dimension, at which a reader must be warned that values are biased."""
        return {}

    @classmethod
    @abstractmethod
    def describe(cls, say: Say) -> list[str]:
        """Sentences for a report's methods."""


def weighing(data: Outline) -> dict[str, str]:
    """For an identity: errors on fresh samples once gave unequal classes equal weight."""
    unequal = data.has_fresh and np.ptp(np.bincount(data.y)) > 0
    return {"fresh_classes": "as in the study"} if unequal else {}


def check_splits(
    protocol: Protocol, data: Outline, classes: tuple[str, ...], inner: bool, aside: float = 0
) -> None:
    """Refuse a design in which a training set would lack a class. `aside` is a test fraction."""
    groups = None if data.groups is None else tuple(data.groups.tolist())
    _check_splits(protocol, tuple(data.y.tolist()), groups, classes, inner, aside)


@lru_cache(maxsize=256)
def _check_splits(
    protocol: Protocol,
    y: tuple[int, ...],
    groups: tuple[int, ...] | None,
    classes: tuple[str, ...],
    inner: bool,
    aside: float,
) -> None:
    """Without groups every draw has the same class counts, so one is proof."""
    design = Design(np.array(y), None if groups is None else np.array(groups))
    unit = "samples" if groups is None else "groups"
    rng = np.random.default_rng(0)
    for _ in range(1 if groups is None else 5):
        parts = design.set_aside(aside, rng)
        if aside and not len(parts.held_out):
            raise InputError(f"test_fraction = {aside} sets no {unit} aside. Raise it.")
        try:
            protocol.draw_splits(design, parts.train, inner, rng)
        except InputError:
            units = parts.train if design.groups is None else design.groups[parts.train]
            labels = design.y[parts.train]
            fewest, label = min((len(set(units[labels == label])), label) for label in set(y))
            drop = ", or leave that class out with `classes`" * (len(classes) > 2)
            raise InputError(
                f"the smallest class has too few {unit} ({fewest}) for these splits: some training "
                f"set would lack {shown(classes[label])}. Use more {unit}{drop}"
                f"{_other_cure(aside, fewest)}."
            ) from None


def _other_cure(aside: float, fewest: int) -> str:
    if aside:
        return ", or a smaller test_fraction"
    if fewest == 2:
        return ", or do without inner folds (a whole number as size_rule, and c_grid = [])"
    return ", or more folds" if fewest > 2 else ""
