"""Near-identical samples, which flatter any cross-validation that parts them."""

from collections.abc import Sequence

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.errors import InputError

Pairs = tuple[tuple[int, int], ...]

# Twins lie at less than this share of the distance from either to its ordinary neighbours.
_NEAR = 0.45
# The neighbour that counts as ordinary. A larger cluster is a kind of tissue, not one patient.
_ORDINARY = 12
# Noisier twins lie at under this share of the distance from either to any third sample. So does an
# odd pair of strangers, so they count only if there are several, which hold a third of the study.
_APART, _FEWEST_PAIRS = 0.8, 4
_FEWEST_GENES = 50  # with fewer, unrelated samples come that near by chance
_MOST_GENES = 2000  # those that vary most, since the rest add mainly technical noise
_FEWEST_GROUPS = 4


def join_twins(
    values: Floats, y: Ints, groups: Ints | None, names: Sequence[str]
) -> tuple[Ints | None, Pairs]:
    """The groups with twins joined, and the pairs of samples that joined them.

    `values` are genes × samples. The labels serve only to refuse a study left too small.
    """
    before = np.arange(len(y)) if groups is None else groups
    joined, pairs = before.copy(), []
    for first, second in _near_pairs(values):
        if joined[first] != joined[second]:
            joined[joined == joined[second]] = joined[first]
            pairs.append((first, second))
    if not pairs:
        return groups, ()
    for members in (y == label for label in np.unique(y)):
        left = len(set(joined[members]))
        if left < min(_FEWEST_GROUPS, len(set(before[members]))):
            raise InputError(
                f"some samples are near-identical, as if from one patient or culture: "
                f"{pairs_text(pairs, names)}. Counted as one, they leave a class with only {left}, "
                "too few to learn from and test on. If they are independent, set `twins` = false."
            )
    return np.unique(joined, return_inverse=True)[1], tuple(pairs)


def pairs_text(pairs: Sequence[tuple[int, int]], names: Sequence[str], most: int = 10) -> str:
    text = "; ".join(f"{names[first]} and {names[second]}" for first, second in pairs[:most])
    return text + f"; and {len(pairs) - most:,} more pairs" * (len(pairs) > most)


def _near_pairs(values: Floats) -> list[list[int]]:
    genes, samples = values.shape
    if genes < _FEWEST_GENES:
        return []
    blocks = (_centred(values[start : start + 256]) for start in range(0, genes, 256))
    lengths = np.concatenate([np.linalg.norm(block, axis=1) for block in blocks])
    count = min(_MOST_GENES, np.count_nonzero(lengths > 1e-9))
    chosen = np.argsort(-lengths, kind="stable")[:count]
    if len(chosen) < _FEWEST_GENES:
        return []
    scaled = _centred(values[chosen]) / lengths[chosen, None]
    scaled -= scaled.mean(axis=0)  # or two samples would be alike just for being bright
    squares = scaled.T @ scaled
    own = squares.diagonal().copy()
    squares *= -2
    squares += own
    squares += own[:, None]
    rank = min(max(samples // 3, 2), _ORDINARY, samples - 1)  # the sample itself has rank 0
    ranks = [min(2, rank), rank]
    third, ordinary = np.partition(squares, ranks, axis=1)[:, ranks].T
    near, apart = _within(squares, _NEAR**2 * ordinary), _within(squares, _APART**2 * third)
    if apart.sum() >= max(_FEWEST_PAIRS, samples / 6):
        near |= apart
    pairs: list[list[int]] = np.argwhere(near).tolist()
    return pairs


def _within(squares: Floats, limits: Floats) -> np.ndarray:
    """Each pair, once, that is nearer than both its samples' limits."""
    below = squares < limits - 1e-9
    return np.triu(below & below.T, 1)


def _centred(values: Floats) -> Floats:
    """Each gene less its mean, with 0 where a value is missing."""
    known = ~np.isnan(values)
    centred = np.where(known, values, 0.0)
    centred -= (centred.sum(axis=1) / np.maximum(known.sum(axis=1), 1))[:, None]
    centred *= known
    return centred
