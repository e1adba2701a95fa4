"""Rules that choose the number of genes from the mistakes of an inner cross-validation."""

import math
from collections.abc import Callable
from typing import NamedTuple

from simstudy.arrays import Ints


class SizeRule(NamedTuple):
    meaning: str
    # (sizes, descending; weighted mistakes at each; the most possible; samples) -> a size
    choose: Callable[[Ints, Ints, int, int], int]


def _smallest(sizes: Ints, mistakes: Ints, tested: int, samples: int) -> int:
    return int(sizes[mistakes == mistakes.min()][-1])


def _largest(sizes: Ints, mistakes: Ints, tested: int, samples: int) -> int:
    return int(sizes[mistakes.argmin()])


def _within_one_se(sizes: Ints, mistakes: Ints, tested: int, samples: int) -> int:
    least = int(mistakes.min())
    # √(e(1 − e)/n) as a count, in whole numbers, so that rounding cannot decide a border case.
    allowed = least + math.isqrt(least * (tested - least) // samples)
    return int(sizes[mistakes <= allowed][-1])


SIZE_RULES = {
    "smallest": SizeRule("the smallest size with the least inner error", _smallest),
    "largest": SizeRule("the largest size with the least inner error", _largest),
    "one-se": SizeRule(
        "the smallest size within one standard error of the least inner error", _within_one_se
    ),
}
