"""What is measured of gene lists and their classifiers. Each measure is declared here alone."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Ints
from simstudy.protocols.outcome import Outcome, area_under_curve, weighted_error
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


def _error(found: Outcome) -> float:
    return _share(len(found.y) - found.confusion.trace(), len(found.y))


def _mcc(found: Outcome) -> float:
    """Gorodkin's form, for any number of classes. Always guessing one class scores 0."""
    n, actual, predicted = len(found.y), found.class_sizes, found.confusion.sum(axis=0)
    spread = math.sqrt(float(n**2 - actual @ actual) * float(n**2 - predicted @ predicted))
    return float(n * found.confusion.trace() - actual @ predicted) / spread if spread else 0.0


def _fresh_error(found: Outcome, class_sizes: Ints) -> float:
    return float(weighted_error(found.fresh_missed, found.fresh[0].y, class_sizes).mean())


def _ever(found: Outcome) -> Bools:
    return found.counts > 0


def _mostly(found: Outcome) -> Bools:
    return 10 * found.counts >= 9 * len(found.fits)


def _null_share(found: Outcome, chosen: Bools) -> float:
    return _share((chosen & ~found.is_true).sum(), chosen.sum())


def _list_fdr(found: Outcome) -> float:
    # A selector that chooses its own size may report nothing, and so makes no false discovery.
    return float(np.mean((found.sizes - found.hits) / np.maximum(found.sizes, 1)))


def _average_precision(found: Outcome) -> float:
    """The mean, over the true genes, of the precision of the list that ends at each."""
    if not (found.is_true.any() and all(fit.ordered for fit in found.fits)):
        return np.nan
    ranks = np.array([found.is_true[fit.ranking].nonzero()[0] for fit in found.fits]) + 1
    return float(np.mean(np.arange(1, ranks.shape[1] + 1) / ranks))


def _stability(found: Outcome) -> float:
    """Nogueira, Sechidis and Brown (2018): 1 − the variance of selection over that of chance."""
    folds = len(found.sizes)
    share = found.counts / folds
    variance = np.mean(share * (1 - share)) * folds / (folds - 1)
    overall = found.sizes.sum() / (folds * len(share))
    return 1 - _share(variance, overall * (1 - overall))


MEASURES = {
    "error": _measure("Cross-validated error", "share of held-out samples missed", _error, FOLDS),
    "balanced_error": _measure(
        "Balanced error",
        "mean over classes of the share of held-out samples missed",
        lambda found: found.class_errors.mean(),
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
    "genes": _measure("Genes in {list}", "genes in {list}", lambda found: found.sizes.mean()),
    "ngenes": _measure(
        "Genes in any list",
        "genes selected in at least one outer fold",
        lambda found: _ever(found).sum(),
        FOLDS,
    ),
    "te": _measure(
        "True genes in any list",
        "true genes selected in at least one outer fold",
        lambda found: found.is_true[_ever(found)].sum(),
        FOLDS,
        TRUTH,
    ),
    "fdr": _measure(
        "FDR of the pooled lists",
        "share of null genes among those selected in at least one outer fold",
        lambda found: _null_share(found, _ever(found)),
        FOLDS,
        TRUTH,
    ),
    "ngenes90": _measure(
        "Genes in 90% of lists",
        "genes selected in at least 90% of the outer folds",
        lambda found: _mostly(found).sum(),
        FOLDS,
    ),
    "te90": _measure(
        "True genes in 90% of lists",
        "true genes selected in at least 90% of the outer folds",
        lambda found: found.is_true[_mostly(found)].sum(),
        FOLDS,
        TRUTH,
    ),
    "fdr90": _measure(
        "FDR of genes in 90% of lists",
        "share of null genes among those selected in at least 90% of the outer folds",
        lambda found: _null_share(found, _mostly(found)),
        FOLDS,
        TRUTH,
    ),
    "list_fdr": _measure("FDR of {list}", "share of null genes in {list}", _list_fdr, TRUTH),
    "recall": _measure(
        "Recall of {list}",
        "share of the true genes in {list}",
        lambda found: _share(found.hits.mean(), found.is_true.sum()),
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
        lambda found: area_under_curve(found.fresh, len(found.class_sizes)),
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
        "Selected", "whether the gene is in {list}", _ever, ONE_FIT, per_gene="|b1"
    ),
    "is_true": _measure(
        "True", "whether the gene has an effect", lambda found: found.is_true, TRUTH, per_gene="|b1"
    ),
}
