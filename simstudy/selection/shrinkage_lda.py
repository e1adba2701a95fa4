"""Fisher's rule with equal priors, and the genes' correlations shrunk towards 0.

With n samples they count n / (n + 500) of their size. In units of each gene's spread, the
covariance is then a multiple of I + B Bᵀ, where B holds the weighted residuals.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from simstudy.arrays import Floats, Ints
from simstudy.engine.centroids import running_predictions
from simstudy.selection.balanced import means_and_spreads
from simstudy.selection.linear import LinearRule, by_pairs
from simstudy.selection.scaled import Scaled
from simstudy.selection.weighing import Cost, balancing

# Large, since genes that were picked for their difference also share the luck that got them picked.
_PRIOR_SAMPLES = 500
_BLOCK = 100


def train(data: Scaled, cost: Cost) -> LinearRule:
    means, spreads = means_and_spreads(data)
    loadings, targets = _loadings(data, means, spreads), (means / spreads).T
    genes, samples = loadings.shape
    if genes <= samples:
        solved = np.linalg.solve(np.eye(genes) + loadings @ loadings.T, targets)
    else:  # Woodbury's identity
        inner = np.eye(samples) + loadings.T @ loadings
        solved = targets - loadings @ np.linalg.solve(inner, loadings.T @ targets)
    weights = solved.T / spreads * (1 + samples / _PRIOR_SAMPLES)
    return LinearRule(by_pairs(weights), by_pairs((weights * means).sum(axis=1) * -0.5))


def curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
    """Once each gene is freed of what those before it explain, scores are sums along the order."""
    top = data.take(order[: sizes[0]])
    means, spreads = means_and_spreads(top)
    points = np.ascontiguousarray(np.hstack([top.held_out_values, means.T]) / spreads[:, None])
    _whiten(points, _loadings(top, means, spreads))
    centres, columns = points[:, top.held_out :].T.copy(), np.arange(top.held_out)
    rows, predictions = np.arange(len(points)), np.empty((len(sizes), top.held_out), np.int64)
    running_predictions(points, centres, centres**2 * -0.5, columns, rows, sizes, predictions)
    return predictions


def _loadings(data: Scaled, means: Floats, spreads: Floats) -> Floats:
    residuals: Floats = data.training_values - means.T[:, data.y]
    residuals *= np.sqrt(balancing(data.y)[data.y] / _PRIOR_SAMPLES)
    residuals /= spreads[:, None]
    return residuals


def _whiten(points: Floats, loadings: Floats) -> None:
    """Divide by the Cholesky factor of I + B Bᵀ, in time that is linear in the genes.

    This is a Kalman filter: a point is B z plus noise, and each block of genes tells more of z.
    """
    samples = loadings.shape[1]
    known, doubt = np.zeros((samples, points.shape[1])), np.eye(samples)
    for start in range(0, len(points), _BLOCK):
        block, rows = loadings[start : start + _BLOCK], points[start : start + _BLOCK]
        shared = block @ doubt
        factor = cholesky(np.eye(len(block)) + shared @ block.T, lower=True)
        rows[:] = solve_triangular(factor, rows - block @ known, lower=True)
        gain = solve_triangular(factor, shared, lower=True)
        known += gain.T @ rows
        doubt -= gain.T @ gain
