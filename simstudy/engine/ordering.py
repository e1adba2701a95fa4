"""Ordering genes by any score, with ties settled as they are between SVM weights."""

from numba import types

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import OUT_FLOATS, OUT_INTS, entry_point
from simstudy.engine.sorting import break_ties


@entry_point(OUT_FLOATS, OUT_INTS, types.float64)
def _settle(ascending: Floats, genes: Ints, noise: float) -> None:
    break_ties(ascending, genes, 0, len(genes), len(genes), noise)


def best_first(scores: Floats, noise: float = 0.0) -> Ints:
    """Indices by falling score (none negative), and by rising index among equal ones.

    Scores are equal if they differ only by rounding, or by no more than `noise`.
    """
    genes = scores.argsort()  # numpy's unstable sort is vectorized, and several times as fast
    _settle(scores[genes], genes, noise)
    return genes[::-1].copy()
