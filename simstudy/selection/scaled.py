"""One split's data, prepared from its training samples alone."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.lanes import LANES
from simstudy.engine.moments import class_moments
from simstudy.engine.ordering import best_first
from simstudy.engine.scaling import CENTRE, FILL, LENGTH, SPREAD, scale_genes
from simstudy.selection.splits import Split


class Moments(NamedTuple):
    """Of the scaled genes."""

    counts: Ints  # by class
    freedom: int
    means: Floats  # classes × genes; the mean over all the samples is 0
    variances: Floats  # pooled within classes; all 0 if each class has one sample
    balanced_variances: Floats  # the mean of the classes' own, each with ddof 0
    sds: Floats  # of the genes before scaling


def _moments(values: Floats, genes: Ints, columns: Ints, y: Ints, counts: Ints) -> Floats:
    found = np.empty((len(counts) + 3, len(genes) + -len(genes) % LANES))
    class_moments(values, genes, columns, y, counts, found)
    return found[:, : len(genes)]


@dataclass(slots=True)
class Scaled:
    """The scaled copy is made when first used. A filter needs only the `moments`."""

    values: Floats
    split: Split
    genes: Ints  # each row's index in `values`
    y: Ints  # of the training samples
    unit_variance: bool
    _copy: tuple[Floats, Floats] | None = None

    @classmethod
    def of(
        cls,
        values: Floats,
        y: Ints,
        split: Split,
        genes: Ints | None = None,
        unit_variance: bool = True,
    ) -> "Scaled":
        """Fill, centre and scale `values` (genes × samples), or the given rows of it."""
        genes = np.arange(len(values)) if genes is None else genes
        return cls(values, split, genes, y[split.train], unit_variance)

    def take(self, rows: Ints) -> "Scaled":
        return Scaled(self.values, self.split, self.genes[rows], self.y, self.unit_variance)

    def _scaled(self) -> tuple[Floats, Floats]:
        if self._copy is None:
            self._copy = scale_genes(self.values, self.genes, *self.split, self.unit_variance)
        return self._copy

    @property
    def held_out(self) -> int:
        return len(self.split.columns) - len(self.y)

    @property
    def matrix(self) -> Floats:
        """Genes × (training samples, held-out samples, padding)."""
        return self._scaled()[0]

    @property
    def training_values(self) -> Floats:
        return self.matrix[:, : len(self.y)]

    @property
    def held_out_values(self) -> Floats:
        return self.matrix[:, len(self.y) : len(self.y) + self.held_out]

    @property
    def medians(self) -> Floats:
        """Known only for the genes that had a missing value."""
        return self._scaled()[1][FILL, :]

    @property
    def means(self) -> Floats:
        return self._scaled()[1][CENTRE, :]

    @property
    def sds(self) -> Floats:
        return self._scaled()[1][SPREAD, :]

    @property
    def lengths(self) -> Floats:
        return self._scaled()[1][LENGTH, :]

    def moments(self) -> Moments:
        counts = np.bincount(self.y)
        found = _moments(self.values, self.genes, self.split.train, self.y, counts)
        sds = found[-1]
        if math.isnan(sds.dot(sds)):
            gaps, samples = np.isnan(sds).nonzero()[0], np.arange(len(self.y))
            filled = self.take(gaps)
            found[:, gaps] = _moments(filled.matrix, np.arange(len(gaps)), samples, self.y, counts)
            sds[gaps] *= filled.sds
        return Moments(counts, len(self.y) - len(counts), found[:-3], found[-3], found[-2], sds)

    def by_f_ratio(self) -> Ints:
        """The rows, best first.

        Scaled genes share one total sum of squares, so the part between classes orders them as F
        does.
        """
        moments = self.moments()
        between = moments.counts.astype(float).dot(moments.means**2)
        return best_first(np.sqrt(between), 2e-14 * len(self.y) ** 0.5)
