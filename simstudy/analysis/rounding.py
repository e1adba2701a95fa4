"""Numbers written with the digits that their Monte Carlo error supports."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from simstudy.arrays import Bools, Floats

UNDEFINED = "NA"


def rounders(
    means: Floats, mcses: Floats, extra_digits: int = 0
) -> Callable[[ArrayLike], list[str]]:
    """A writer for some means, or for a number that goes with each, to that mean's decimal place.

    That place is the error's first significant digit, or its second when the first is a 1. With no
    error to go by (one replicate, or all alike) the mean gets up to three significant digits.
    """
    means, mcses = np.ravel(means), np.ravel(mcses)
    spread = has_spread(means, mcses)
    # Written to two digits, 1.94 starts with a 1 and 1.96 does not.
    decimals = np.where(
        spread,
        significant_decimals(mcses / 1.95, 1 + extra_digits),
        significant_decimals(means, 3 + extra_digits),
    )
    styles = np.array([f"z.{places}f" for places in range(decimals.max(initial=0) + 1)], object)
    specs = styles[decimals].tolist()
    unpadded = np.flatnonzero(~spread & (decimals > 0)).tolist()

    def write(numbers: ArrayLike) -> list[str]:
        values = np.ravel(numbers)
        texts = list(map(format, values.tolist(), specs))
        for index in unpadded:  # a spread of nothing reads 0, and not 0.000 as a small one would
            texts[index] = texts[index].rstrip("0").rstrip(".")
        for index in np.flatnonzero(~np.isfinite(values)).tolist():
            texts[index] = UNDEFINED
        return texts

    return write


def rounder(mean: float, mcse: float) -> Callable[[float], str]:
    """As `rounders`, for one mean."""
    write = rounders(np.array([mean]), np.array([mcse]))
    return lambda number: write(number)[0]


def has_spread(means: Floats, mcses: Floats) -> Bools:
    """Equal values can differ in their last bits, which is no spread."""
    return mcses > 1e-12 * np.fmax(1, np.abs(means))


def significant_decimals(numbers: ArrayLike, digits: int) -> np.ndarray:
    sizes = np.abs(numbers)
    usable = (sizes > 1e-13) & (sizes < math.inf)
    decimals = digits - 1 - np.floor(np.log10(np.where(usable, sizes, 1)))
    return np.where(usable, np.maximum(decimals, 0), 0).astype(int)
