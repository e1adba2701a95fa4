"""Elimination policies, and the ladder of sizes that each passes through."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from numbers import Real

import numpy as np

from simstudy.arrays import Ints

Policy = int | float | str

# How many genes leave, given how many are left and the number of the step (from 1).
NAMED_POLICIES: dict[str, Callable[[int, int], int]] = {
    "sqrt": lambda genes, step: math.isqrt(genes),
    "annealing": lambda genes, step: genes // (step + 1),
}

# What "auto" chooses among, in order of preference.
AUTO_POLICIES: tuple[Policy, ...] = (0.5, 0.35, 0.2, -1)


def check_policy(f: object) -> Policy:
    """`f` as an int, a float or a name. Raises ValueError if it is no policy."""
    names = [*NAMED_POLICIES, "auto"]
    if isinstance(f, str) and f in names:
        return f
    if isinstance(f, Real) and not isinstance(f, bool):
        number = float(f)
        if 0 < number < 1:
            return float(str(f)) if isinstance(f, np.floating) else number
        if number <= 0 and number.is_integer():
            return int(number)
    raise ValueError(
        "f must be -1, -2, ... (that many genes a step), between 0 and 1 (that share of the "
        f"remaining genes), 0 (powers of two), or one of {', '.join(map(repr, names))}"
    )


@lru_cache(maxsize=32)
def ladder(genes: int, f: Policy) -> Ints:
    """The sizes from `genes` down to 1. The array is shared, so it is read-only."""
    removed = _removal(f)
    sizes = [genes]
    while genes > 1:
        genes = max(1, genes - max(1, removed(genes, len(sizes))))
        sizes.append(genes)
    rungs = np.array(sizes, dtype=np.int64)
    rungs.flags.writeable = False
    return rungs


def _removal(f: Policy) -> Callable[[int, int], int]:
    if isinstance(f, str):
        return NAMED_POLICIES[f]
    if f < 0:
        return lambda genes, step: int(-f)
    if f == 0:
        return lambda genes, step: genes - (1 << (genes - 1).bit_length() - 1)
    share = Fraction(str(f))  # in binary, 0.35 × 180 falls just short of 63
    return lambda genes, step: genes * share.numerator // share.denominator
