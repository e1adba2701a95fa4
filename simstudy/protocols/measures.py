"""What is measured of gene lists and their classifiers. Each measure is declared here alone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.protocols.outcome import Outcome, Scored, area_under_curve, weighted_error
from simstudy.protocols.variables import FRESH, TRUTH, TWO_CLASSES, Value, Variable

# What a measure may need of its protocol: several fits with held-out samples, or a single fit.
FOLDS, ONE_FIT = "folds", "one fit"


class Measure(NamedTuple):
    variable: Variable  # {list} in its texts stands for the protocol's name for a list
    compute: Callable[[Outcome], Value]
    needs: frozenset[str]


def _measure(
    label: str, long_name: str, compute: Callable[[Outcome], Value], *needs: str, per_gene: str = ""
) -> Measure:
    """`per_gene` is the numpy type of a measure that has a value for each gene."""
    variable = Variable(long_name, label, ("gene",) if per_gene else (), per_gene or "<f8")
    return Measure(variable, compute, frozenset(needs))


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _mean(values: Floats | Ints) -> float:
    """numpy's takes three times as long on so few."""
    return float(np.add.reduce(values, None)) / values.size


def _error(found: Outcome) -> float:
    return _share(len(found.y) - found.correct, len(found.y))


def _mcc(found: Outcome) -> float:
    """Gorodkin's form, for any number of classes. Always guessing one class scores 0."""
    n, sizes = len(found.y), np.array([found.class_sizes, found.confusion.sum(axis=0)])
    (actual, both), (_, predicted) = sizes.dot(sizes.T).tolist()
    spread = math.sqrt(float(n**2 - actual) * float(n**2 - predicted))
    return (n * found.correct - both) / spread if spread else 0.0


def _fresh(found: Outcome) -> Scored:
    assert found.fresh is not None
    return found.fresh


def _fresh_error(found: Outcome, class_sizes: Ints) -> float:
    y, predictions, _ = _fresh(found)
    return _mean(weighted_error(predictions != y, y, class_sizes))


def _null_share(found: Outcome, chosen: Ints) -> float:
    return _share(len(chosen) - found.true_among(chosen), len(chosen))


def _list_fdr(found: Outcome) -> float:
    # A selector that chooses its own size may report nothing, and so makes no false discovery.
    return _mean((found.sizes - found.hits) / np.maximum(found.sizes, 1))


def _average_precision(found: Outcome) -> float:
    """The mean, over the true genes, of the precision of the list that ends at each."""
    ranks = np.array([found.is_true.take(fit.ranking).nonzero()[0] for fit in found.fits])
    if not (ranks.size and all(fit.ordered for fit in found.fits)):
        return np.nan
    return _mean(np.arange(1, ranks.shape[1] + 1) / (ranks + 1))


def _stability(found: Outcome) -> float:
    """Nogueira, Sechidis and Brown (2018): 1 − the variance of selection over that of chance."""
    folds = len(found.sizes)
    share = found.counts / folds
    variance = _mean(share * (1 - share)) * folds / (folds - 1)
    overall = sum(found.sizes.tolist()) / (folds * len(share))
    return 1 - _share(variance, overall * (1 - overall))


MEASURES = {
    "error": _measure("Cross-validated error", "share of held-out samples missed", _error, FOLDS),
    "balanced_error": _measure(
        "Balanced error",
        "mean over classes of the share of held-out samples missed",
        lambda found: _mean(found.class_errors),
        FOLDS,
    ),
    "auc": _measure(
        "Cross-validated AUC",
        "area under the ROC curve, from pairs of held-out samples within one fold",
        lambda found: area_under_curve([f.held_out for f in found.fits], len(found.class_sizes)),
        FOLDS,
    ),
    "sensitivity": _measure(
        "Sensitivity",
        "share of the last class's held-out samples that were recognized",
        lambda found: 1 - found.class_errors[1],
        FOLDS,
        TWO_CLASSES,
    ),
    "specificity": _measure(
        "Specificity",
        "share of the first class's held-out samples that were recognized",
        lambda found: 1 - found.class_errors[0],
        FOLDS,
        TWO_CLASSES,
    ),
    "mcc": _measure(
        "Matthews correlation", "Matthews correlation of the held-out predictions", _mcc, FOLDS
    ),
    "genes": _measure("Genes in {list}", "genes in {list}", lambda found: _mean(found.sizes)),
    "ngenes": _measure(
        "Genes in any list",
        "genes selected in at least one outer fold",
        lambda found: len(found.ever),
        FOLDS,
    ),
    "te": _measure(
        "True genes in any list",
        "true genes selected in at least one outer fold",
        lambda found: found.true_among(found.ever),
        FOLDS,
        TRUTH,
    ),
    "fdr": _measure(
        "FDR of the pooled lists",
        "share of null genes among those selected in at least one outer fold",
        lambda found: _null_share(found, found.ever),
        FOLDS,
        TRUTH,
    ),
    "ngenes90": _measure(
        "Genes in 90% of lists",
        "genes selected in at least 90% of the outer folds",
        lambda found: len(found.mostly),
        FOLDS,
    ),
    "te90": _measure(
        "True genes in 90% of lists",
        "true genes selected in at least 90% of the outer folds",
        lambda found: found.true_among(found.mostly),
        FOLDS,
        TRUTH,
    ),
    "fdr90": _measure(
        "FDR of genes in 90% of lists",
        "share of null genes among those selected in at least 90% of the outer folds",
        lambda found: _null_share(found, found.mostly),
        FOLDS,
        TRUTH,
    ),
    "list_fdr": _measure("FDR of {list}", "share of null genes in {list}", _list_fdr, TRUTH),
    "recall": _measure(
        "Recall of {list}",
        "share of the true genes in {list}",
        lambda found: _share(_mean(found.hits), len(found.is_true.nonzero()[0])),
        TRUTH,
    ),
    "average_precision": _measure(
        "Average precision",
        "average precision of the whole ranking behind {list}",
        _average_precision,
        TRUTH,
    ),
    "true_error": _measure(
        "True error",
        "error of {list} on fresh samples, with classes weighted as in the study",
        lambda found: _fresh_error(found, found.class_sizes),
        FRESH,
    ),
    "true_balanced_error": _measure(
        "True balanced error",
        "error of {list} on fresh samples, with classes weighted equally",
        lambda found: _fresh_error(found, np.ones_like(found.class_sizes)),
        FRESH,
    ),
    "true_auc": _measure(
        "True AUC",
        "area under the ROC curve of {list} on fresh samples",
        lambda found: area_under_curve([_fresh(found)], len(found.class_sizes)),
        FRESH,
    ),
    "stability": _measure(
        "Stability (noise scores above 0)",
        "Nogueira's stability of the outer folds' lists (folds overlap, so pure noise scores "
        "well above 0)",
        _stability,
        FOLDS,
    ),
    "selection_count": _measure(
        "Folds",
        "outer folds that selected the gene",
        lambda found: found.counts,
        FOLDS,
        per_gene="<i2",
    ),
    "rank": _measure(
        "Rank",
        "the gene's place in the ranking, from 1",
        lambda found: found.fits[0].ranking.argsort() + 1,
        ONE_FIT,
        per_gene="<i4",
    ),
    "selected": _measure(
        "Selected",
        "whether the gene is in {list}",
        lambda found: found.counts > 0,
        ONE_FIT,
        per_gene="|b1",
    ),
    "is_true": _measure(
        "True", "whether the gene has an effect", lambda found: found.is_true, TRUTH, per_gene="|b1"
    ),
}
