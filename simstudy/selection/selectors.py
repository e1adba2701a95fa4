"""The selectors. Each imports what it needs when it runs, so listing them is quick."""

from __future__ import annotations

from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simstudy.arrays import Ints
from simstudy.selection.ladder import ladder

if TYPE_CHECKING:
    from simstudy.selection.fit import Fit


class Selector(NamedTuple):
    meaning: str
    # (fit, ladder) -> every row of `fit.data`, best first
    rank: Callable[[Fit, Ints], Ints]
    recursive: bool = False  # whether the ranking depends on the ladder
    needs_truth: bool = False
    library: str = ""  # one whose next version may rank otherwise


def _svm_rfe(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import svm

    return svm.eliminate(fit.data, sizes, fit.settings.C).order


def _f_ratio(fit: Fit, sizes: Ints) -> Ints:
    return fit.data.by_f_ratio()


def _svm_weights(fit: Fit, sizes: Ints) -> Ints:
    genes = len(fit.data.genes)
    return _svm_rfe(fit, ladder(genes, -genes))  # genes that leave together keep their order


def _moderated_t(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import filters

    return filters.by_moderated_t(fit.data)


def _shrunken_centroids(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import filters

    return filters.by_shrunken_centroids(fit.data)


def _lasso(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import lasso

    return lasso.by_entry(fit.data)


def _random_forest(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import forest

    return forest.by_importance(fit.data, _training_groups(fit), fit.rng)


def _bagged_svm_rfe(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import bagging

    rng = deepcopy(fit.rng)  # so that f = "auto" tries every ladder on the same samples
    return bagging.by_mean_rank(fit.data, _training_groups(fit), sizes, fit.settings.C, rng)


def _training_groups(fit: Fit) -> Ints | None:
    return None if fit.study.groups is None else fit.study.groups[fit.split.train]


def _random(fit: Fit, sizes: Ints) -> Ints:
    return fit.rng.permutation(len(fit.data.genes))


def _oracle(fit: Fit, sizes: Ints) -> Ints:
    assert fit.study.is_true is not None
    is_true = fit.study.is_true[fit.data.genes]
    true = np.flatnonzero(is_true)
    if len(true):
        true = true[fit.data.take(true).by_f_ratio()]
    # In order of position, every fold would pick the same null genes, and look stable.
    return np.concatenate([true, fit.rng.permutation(np.flatnonzero(~is_true))])


SELECTORS = {
    "svm-rfe": Selector(
        "recursive elimination of the genes of least weight in a linear SVM",
        _svm_rfe,
        recursive=True,
    ),
    "f-ratio": Selector("the ratio of between-class to within-class variance", _f_ratio),
    "svm-weights": Selector("the squared weights of one linear SVM on all genes", _svm_weights),
    "moderated-t": Selector(
        "limma's moderated t, or F for more classes, on the genes before scaling", _moderated_t
    ),
    "shrunken-centroids": Selector(
        "the shrinkage at which a gene drops out of nearest shrunken centroids", _shrunken_centroids
    ),
    "lasso": Selector("the order of entry on the lasso's path, and then the F ratio", _lasso),
    "random-forest": Selector(
        "impurity importance in a forest of 500 trees", _random_forest, library="scikit-learn"
    ),
    "bagged-svm-rfe": Selector(
        "the mean rank by SVM-RFE over 20 stratified bootstrap samples",
        _bagged_svm_rfe,
        recursive=True,
    ),
    "random": Selector("chance, as the floor of a comparison", _random),
    "oracle": Selector(
        "the true genes first, as the ceiling of a comparison", _oracle, needs_truth=True
    ),
}
