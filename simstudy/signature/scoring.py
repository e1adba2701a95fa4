"""From held-out scores to the AUC and the errors, with intervals."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from simstudy.analysis.verdict import Interval
from simstudy.arrays import Floats, Ints
from simstudy.selection.weighing import effective_samples

# The variance of a cross-validated figure, over that of one from an independent test set. Each
# sample both trains and is scored, so two samples sway each other's scores alike. That doubles the
# variance where the genes hold little signal, and adds less where they hold more.
INFLATION = 2.0
_Z = 1.959964


@dataclass(frozen=True)
class Comparisons:
    """How often a sample scores above one of an earlier class, in pairs that are comparable."""

    auc: float  # the mean over the pairs of classes
    variance: float  # that it would have on noise, if no sample's label swayed another's score
    # For each sample of the later class: the share of its rivals that beat it, and its weight.
    placements: Floats
    weights: Floats

    @classmethod
    def of(cls, scores: Floats, strata: Ints, y: Ints, units: Ints) -> Self | None:
        """None if no stratum holds two classes.

        `scores` are repeats × pairs of classes × samples, and `strata` repeats × samples. Only
        samples of one stratum are compared. `units` marks those that are not independent.
        """
        classes, placements, weights, variance = int(y.max()) + 1, [], [], 0.0
        for pair, labels in enumerate(combinations(range(classes), 2)):
            earlier, later = (np.flatnonzero(y == label) for label in labels)
            met, lost = np.zeros((len(later), len(earlier)), np.float32), np.zeros(len(later))
            for score, stratum in zip(scores[:, pair], strata, strict=True):
                comparable = stratum[later, None] == stratum[earlier]
                met += comparable
                lost += losses(score[later], score[earlier], comparable)
            meetings = met.sum(axis=1, dtype=np.float64)
            if meetings.any():
                placements.append(lost / np.maximum(meetings, 1))
                weights.append(meetings / meetings.sum())
                variance += _null_variance(met, units[later], units[earlier])
        if not weights:
            return None
        placement, weight = np.concatenate(placements), np.concatenate(weights) / len(weights)
        # A sample's comparisons with two other classes have correlation 1/2.
        variance *= classes / 2 / len(weights) ** 2
        return cls(round(float(weight @ (1 - placement)), 12), variance, placement, weight)

    @property
    def z(self) -> float:
        """Standard errors above guessing."""
        return (self.auc - 0.5) / math.sqrt(self.variance)

    @property
    def interval(self) -> Interval:
        return wilson(self.auc, 0.25 / self.variance)

    def roc(self, false_positive_rates: Floats) -> Floats:
        """The sensitivity at each rate. The area under it is `auc`."""
        reached: Floats = (self.placements <= false_positive_rates[:, None] + 1e-9) @ self.weights
        return reached


def losses(later: Floats, earlier: Floats, comparable: np.ndarray) -> Floats:
    """For each of `later`, the comparable scores of `earlier` above it. A tie counts half."""
    above, level = earlier > later[:, None], earlier == later[:, None]
    count: Floats = (above & comparable).sum(axis=1) + (level & comparable).sum(axis=1) / 2
    return count


def _null_variance(met: np.ndarray, row_units: Ints, column_units: Ints) -> float:
    """Mann and Whitney's, for pairs with these weights, taking a unit's samples as copies."""
    shares = _summed(_summed(met, row_units).T, column_units) / met.sum(dtype=np.float64)
    parts = (shares.sum(axis=0), shares.sum(axis=1), shares.ravel())
    return sum(float(part @ part) for part in parts) / 12


def _summed(rows: np.ndarray, units: Ints) -> np.ndarray:
    order = np.argsort(units, kind="stable")
    return np.add.reduceat(rows[order], np.unique(units[order], return_index=True)[1])


def wilson(share: float, n: float, z: float = _Z * math.sqrt(INFLATION)) -> Interval:
    """For a share of `n` samples; by default, the 95% interval for cross-validated ones."""
    shrink = z**2 / n
    centre = (share + shrink / 2) / (1 + shrink)
    half = math.sqrt(shrink * share * (1 - share) + shrink**2 / 4) / (1 + shrink)
    return max(0.0, centre - half), min(1.0, centre + half)


def effective_n(units: Ints) -> float:
    """It is below the number of units where they differ in size."""
    return effective_samples(np.bincount(units))


def balanced_interval(class_errors: Floats, y: Ints, units: Ints) -> Interval:
    """The classes' own intervals, joined by squaring and adding their arms (Newcombe's way)."""
    limits = [wilson(e, effective_n(units[y == label])) for label, e in enumerate(class_errors)]
    below, above = np.linalg.norm(np.array(limits).T - class_errors, axis=1) / len(class_errors)
    return max(0.0, float(class_errors.mean() - below)), min(
        1.0, float(class_errors.mean() + above)
    )
