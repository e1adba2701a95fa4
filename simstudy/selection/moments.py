"""The class means and within-class variances of scaled genes."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.lanes import LANES
from simstudy.engine.moments import class_moments


class Moments(NamedTuple):
    counts: Ints  # by class
    means: Floats  # classes × genes; the mean over all the samples is 0
    squares: Floats  # classes × genes: the sum of squares about the class's mean
    sds: Floats  # of the genes before scaling; NaN if a value is missing

    @classmethod
    def of(cls, values: Floats, genes: Ints, columns: Ints, y: Ints) -> "Moments":
        """Of these rows and columns of `values`. `y` is by column given."""
        counts, width = np.bincount(y), len(genes) + -len(genes) % LANES
        found = np.empty((len(counts), width)), np.empty((len(counts), width)), np.empty(width)
        class_moments(values, genes, columns[y.argsort(kind="stable")], counts, *found)
        return cls(counts, *(np.ascontiguousarray(part[..., : len(genes)]) for part in found))

    @property
    def freedom(self) -> int:
        return int(self.counts.sum()) - len(self.counts)

    @property
    def variances(self) -> Floats:
        """Pooled within classes; all 0 if each class has one sample."""
        variances: Floats = self.squares.sum(axis=0) / max(self.freedom, 1)
        return variances
