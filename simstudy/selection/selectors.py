"""The selectors. A new one is a function `rank(training, sizes)` and a line in the table."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from simstudy.arrays import Ints
from simstudy.plugins import Plugin
from simstudy.selection.lazy import lazy

if TYPE_CHECKING:
    from simstudy.selection.training import Answer, Training


class Selector(NamedTuple):
    meaning: str
    rank: Callable[[Training, Ints], Answer]  # the second argument is the ladder
    recursive: bool = False  # whether the ranking depends on the ladder
    uses_svm: bool = False
    gives_p_values: bool = False
    needs_truth: bool = False
    random_ties: bool = False  # whether it orders by `Training.by_score`


SELECTORS = {
    "svm-rfe": Selector(
        "recursive elimination of the genes of least weight in a linear SVM",
        lazy("svm:by_elimination"),
        recursive=True,
        uses_svm=True,
    ),
    "f-ratio": Selector(
        "the ratio of between-class to within-class variance",
        lazy("filters:by_f_ratio"),
        gives_p_values=True,
    ),
    "svm-weights": Selector(
        "the squared weights of one linear SVM on all genes", lazy("svm:by_weight"), uses_svm=True
    ),
    "moderated-t": Selector(
        "limma's moderated t, or F for more classes, on the genes before scaling",
        lazy("filters:by_moderated_t"),
        gives_p_values=True,
    ),
    "shrunken-centroids": Selector(
        "the shrinkage at which a gene drops out of nearest shrunken centroids",
        lazy("filters:by_shrunken_centroids"),
    ),
    "signal-to-noise": Selector(
        "the difference of the class means over their spread, with the classes weighed equally",
        lazy("signal_to_noise:rank"),
    ),
    "lasso": Selector(
        "the order of entry on the lasso's path, and then the F ratio", lazy("lasso:by_entry")
    ),
    "random-forest": Selector(
        "impurity importance in a forest of 500 trees",
        lazy("forest:by_importance"),
        random_ties=True,
    ),
    "bagged-svm-rfe": Selector(
        "the mean rank by SVM-RFE over 20 stratified bootstrap samples",
        lazy("bagging:by_mean_rank"),
        recursive=True,
        uses_svm=True,
    ),
    "random": Selector("chance, as the floor of a comparison", lazy("baselines:by_chance")),
    "oracle": Selector(
        "the true genes first, as the ceiling of a comparison",
        lazy("baselines:by_truth"),
        needs_truth=True,
    ),
}


def selector_of(chosen: str | Plugin) -> Selector:
    if isinstance(chosen, str):
        return SELECTORS[chosen]
    return Selector(
        chosen.name,
        partial(lazy("plugged:rank"), chosen),
        gives_p_values=chosen.returns == "p-values",
        random_ties=chosen.is_estimator,
    )
