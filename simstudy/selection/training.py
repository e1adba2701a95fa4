"""What a selector is given, and what it answers."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats, Ints
from simstudy.generators.study import Study
from simstudy.seeds import Streams
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split
from simstudy.selection.weighing import Cost


class Answer(NamedTuple):
    """A selector's answer, in terms of the rows of its `Training.data`."""

    order: Ints  # every row, best first
    own_size: int | None = None  # if the selector chose one
    p_values: Callable[[], Floats] | None = None  # by row; seldom wanted, so made on demand
    svm_curve: Ints | None = None  # the SVM classifier's curve, if the ranking made it on the way


class Training:
    """One split's training samples. `purpose` names their random numbers."""

    def __init__(
        self, study: Study, split: Split, data: Scaled, cost: Cost, streams: Streams, purpose: str
    ) -> None:
        self.study, self.split, self.data, self.cost = study, split, data, cost
        self.streams, self.purpose = streams, purpose

    @cached_property
    def rng(self) -> np.random.Generator:
        return self.streams(self.purpose)

    @property
    def groups(self) -> Ints | None:
        return None if self.study.groups is None else self.study.groups[self.split.train]

    def unscaled(self) -> Floats:
        """A new copy of the values, genes × samples, filled but not scaled."""
        values = self.study.values[np.ix_(self.data.genes, self.split.train)]
        np.copyto(values, self.data.medians[:, None], where=np.isnan(values))
        return values

    def by_score(self, scores: Floats | Bools) -> Ints:
        """The rows by falling score, with NaN last, and at random among equal scores.

        In the table's order, every fold would pick the same genes of score 0, and look stable.
        """
        shuffled = self.streams(f"{self.purpose}: ties").permutation(len(scores))
        return shuffled[np.argsort(-scores[shuffled].astype(float), kind="stable")]
