"""The selectors. Each imports what it needs when it runs, so listing them is quick."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from simstudy.arrays import Ints

if TYPE_CHECKING:
    from simstudy.selection.fit import Fit


class Selector(NamedTuple):
    meaning: str
    # (fit, ladder) -> every row of `fit.data`, best first
    rank: Callable[[Fit, Ints], Ints]
    recursive: bool = False  # whether the ranking depends on the ladder
    needs_truth: bool = False


def _svm_rfe(fit: Fit, sizes: Ints) -> Ints:
    from simstudy.selection import svm

    return svm.eliminate(fit.data, sizes, fit.settings.C).order


def _f_ratio(fit: Fit, sizes: Ints) -> Ints:
    return fit.data.by_f_ratio()


SELECTORS = {
    "svm-rfe": Selector(
        "recursive elimination of the genes of least weight in a linear SVM",
        _svm_rfe,
        recursive=True,
    ),
    "f-ratio": Selector("the ratio of between-class to within-class variance", _f_ratio),
}
