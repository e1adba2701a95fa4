"""One split's data, prepared from its training samples alone."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.ordering import best_first
from simstudy.engine.scaling import CENTRE, FILL, LENGTH, SPREAD, scale_genes
from simstudy.selection.splits import Split


class Scaled(NamedTuple):
    matrix: Floats  # genes × (training samples, held-out samples, padding)
    statistics: Floats
    genes: Ints  # each row's index in the study
    y: Ints  # of the training samples
    held_out: int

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
        columns, samples = split
        matrix, statistics = scale_genes(values, genes, columns, samples, unit_variance)
        return cls(matrix, statistics, genes, y[columns[:samples]], len(columns) - samples)

    def take(self, rows: Ints) -> "Scaled":
        statistics = self.statistics.take(rows, axis=1)
        return Scaled(self.matrix[rows], statistics, self.genes[rows], self.y, self.held_out)

    @property
    def training_values(self) -> Floats:
        return self.matrix[:, : len(self.y)]

    @property
    def held_out_values(self) -> Floats:
        return self.matrix[:, len(self.y) : len(self.y) + self.held_out]

    @property
    def medians(self) -> Floats:
        """Known only for the genes that had a missing value."""
        return self.statistics[FILL, :]

    @property
    def means(self) -> Floats:
        return self.statistics[CENTRE, :]

    @property
    def sds(self) -> Floats:
        return self.statistics[SPREAD, :]

    @property
    def lengths(self) -> Floats:
        return self.statistics[LENGTH, :]

    def by_f_ratio(self) -> Ints:
        """The rows, best first.

        Scaled genes share one total sum of squares, so the part between classes orders them as F
        does. It is the sum over classes of (class total)² / (class size).
        """
        class_sizes = np.bincount(self.y)
        directions = np.zeros((len(class_sizes), self.matrix.shape[1]))
        directions[self.y, np.arange(len(self.y))] = class_sizes[self.y] ** -0.5
        if len(class_sizes) == 2:  # each total is minus the other
            roots = np.abs(self.matrix @ directions[0])
        else:
            roots = np.sqrt(np.square(directions @ self.matrix.T).sum(axis=0))
        return best_first(roots, 1e-14 * len(self.y) ** 0.5)
