"""Rankings by a statistic of each gene.

Those that borrow from the spread of all the genes work on the genes before scaling, which the SDs
of the scaled data restore.
"""

import math

import numpy as np
from scipy.special import digamma, fdtrc, zeta

from simstudy.arrays import Floats, Ints
from simstudy.engine.ordering import best_first
from simstudy.selection.scaled import Moments, Scaled
from simstudy.selection.training import Answer, Training

# Both statistics are in standard errors, and rounding moves them by less than this.
_ROUNDING = 1e-13


def by_f_ratio(training: Training, sizes: Ints) -> Answer:
    data = training.data

    def p_values() -> Floats:
        moments = data.moments()
        with np.errstate(divide="ignore", invalid="ignore"):
            return _tail(_between(moments) / moments.variances, data, moments.freedom)

    return Answer(data.by_f_ratio(), p_values=p_values)


def by_moderated_t(training: Training, sizes: Ints) -> Answer:
    data = training.data
    order = best_first(moderated_t(data)[0], _ROUNDING)
    return Answer(order, p_values=lambda: moderated_p_values(data))


def by_shrunken_centroids(training: Training, sizes: Ints) -> Answer:
    return Answer(best_first(dropout_thresholds(training.data), _ROUNDING))


def moderated_t(data: Scaled) -> tuple[Floats, float]:
    """The size of limma's moderated t, or the root of its F for more classes (Smyth 2004).

    Also its degrees of freedom: as in limma, no more than all the genes have together.
    """
    moments = data.moments()
    squares = moments.sds**2
    variances = moments.variances * squares
    prior_freedom, prior = variance_prior(variances, moments.freedom)
    own = moments.freedom / (moments.freedom + prior_freedom)
    statistics = np.sqrt(_between(moments) * squares / (own * variances + (1 - own) * prior))
    return statistics, min(moments.freedom + prior_freedom, moments.freedom * len(variances))


def moderated_p_values(data: Scaled) -> Floats:
    t, freedom = moderated_t(data)
    return _tail(t**2, data, freedom)


def _between(moments: Moments) -> Floats:
    """The mean square between classes."""
    squares: Floats = (moments.counts / (len(moments.counts) - 1)).dot(moments.means**2)
    return squares


def _tail(ratios: Floats, data: Scaled, freedom: float) -> Floats:
    """The p-values of F ratios: 1 for a constant gene, or where no freedom is left."""
    p_values: Floats = np.nan_to_num(fdtrc(data.y.max(), freedom, ratios), nan=1.0)
    return p_values


def variance_prior(variances: Floats, freedom: int) -> tuple[float, float]:
    """The degrees of freedom and the scale of the inverse χ² that fits the log variances."""
    if freedom == 0 or len(variances) == 1:
        return math.inf, float(variances[0]) or 1.0
    if variances.min() <= 1e-5 * variances.max():  # or else limma's floor would raise none
        variances = np.maximum(variances, 1e-5 * (_median(variances) or 1.0))
    logs, half = np.log(variances), freedom / 2
    mean = float(logs.sum()) / len(logs)
    logs -= mean
    excess = float(logs.dot(logs)) / (len(logs) - 1) - _trigamma(half)
    if excess <= 0:  # they vary no more than one shared variance would make them
        return math.inf, float(variances.mean())
    prior_half = _inverse_trigamma(excess)
    shift = digamma(prior_half) - digamma(half) + math.log(half / prior_half)
    return 2 * prior_half, math.exp(mean + shift)


def _trigamma(x: float) -> float:
    return float(zeta(2.0, x))


def _inverse_trigamma(value: float) -> float:
    """Newton's method on 1/trigamma, which is nearly a straight line."""
    x = 0.5 + 1 / value
    for _ in range(50):
        trigamma = _trigamma(x)
        step = trigamma * (trigamma / value - 1) / (2 * float(zeta(3.0, x)))
        x += step
        if abs(step) < 1e-5 * x:  # what is left is about the square of that
            break
    return x


def dropout_thresholds(data: Scaled) -> Floats:
    """The shrinkage at which all of a gene's centroids meet (Tibshirani et al. 2002)."""
    moments = data.moments()
    errors = np.sqrt(1 / moments.counts - 1 / len(data.y))
    gaps = (np.abs(moments.means) / errors[:, None]).max(axis=0) * moments.sds
    spreads = np.sqrt(moments.variances) * moments.sds
    if median := _median(spreads):
        thresholds: Floats = gaps / (spreads + median)
        return thresholds
    # Most genes have no spread. No shrinkage removes those of them whose classes differ.
    thresholds = np.where(gaps > 0, np.inf, 0.0)
    np.divide(gaps, spreads, out=thresholds, where=spreads > 0)
    return thresholds


def _median(values: Floats) -> float:
    """numpy.median takes several times as long."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return (
        float(parted[middle] + (parted[middle] if len(values) % 2 else parted[:middle].max())) / 2
    )
