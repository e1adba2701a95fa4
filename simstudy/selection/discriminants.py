"""Nearest centroid and Fisher's rule: the nearest class mean, under two measures of distance."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.centroids import running_predictions
from simstudy.engine.fisher import NEGLIGIBLE, fisher_predictions
from simstudy.selection.balanced import LEAST_VARIANCE
from simstudy.selection.linear import LinearRule, by_pairs
from simstudy.selection.scaled import Scaled
from simstudy.selection.weighing import Cost


def train_centroids(data: Scaled, cost: Cost) -> LinearRule:
    weights, offsets = _centroid_terms(data)
    return _by_pairs(weights, offsets.sum(axis=1))


def centroids_curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
    columns = np.arange(len(data.y), len(data.y) + data.held_out)
    predictions = np.empty((len(sizes), data.held_out), np.int64)
    running_predictions(data.matrix, *_centroid_terms(data), columns, order, sizes, predictions)
    return predictions


def _centroid_terms(data: Scaled) -> tuple[Floats, Floats]:
    """−(x − m)²/2s² is weight · x + offset, apart from a term that all classes share."""
    moments = data.moments()
    weights = moments.means / np.maximum(moments.variances, LEAST_VARIANCE)
    return weights, weights * moments.means * -0.5


def train_fisher(data: Scaled, cost: Cost) -> LinearRule:
    moments = data.moments()
    residuals = data.training_values - moments.means.T[:, data.y]
    # The scatter shares its eigenvalues with the Gram matrix, which may be far smaller.
    many_genes = len(residuals) > len(data.y)
    values, vectors = np.linalg.eigh(
        residuals.T @ residuals if many_genes else residuals @ residuals.T
    )
    kept = values > NEGLIGIBLE * residuals.size
    values, vectors = values[kept], vectors[:, kept]
    if many_genes:
        weights = (moments.means @ residuals @ vectors / values**2) @ vectors.T @ residuals.T
    else:
        weights = (moments.means @ vectors / values) @ vectors.T
    weights *= moments.freedom
    return _by_pairs(weights, (weights * moments.means).sum(axis=1) * -0.5)


def fisher_curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
    predictions = np.empty((len(sizes), data.held_out), np.int64)
    fisher_predictions(data.matrix, data.y, np.bincount(data.y), order, sizes, predictions)
    return predictions


def _by_pairs(weights: Floats, offsets: Floats) -> LinearRule:
    """The rule that picks the class of highest weights · x + offset."""
    return LinearRule(by_pairs(weights), by_pairs(offsets))
