"""Numbers written with the digits that their Monte Carlo error supports."""

import math
from collections.abc import Callable

UNDEFINED = "NA"


def rounder(mean: float, mcse: float, extra_digits: int = 0) -> Callable[[float], str]:
    """A writer for a mean and the numbers that go with it, all to the same decimal place.

    That place is the error's first significant digit, or its second when the first is a 1. With no
    error to go by (one replicate, or all alike) the mean gets up to three significant digits.
    """
    # Equal values can differ in their last bits, which is no spread.
    if mcse > 1e-12 * max(1.0, abs(mean)):
        digits, exponent = f"{mcse:.1e}".split("e")
        decimals = max(0, digits.startswith("1") - int(exponent) + extra_digits)
    else:
        rounded = f"{mean:.{_significant_decimals(mean, 3 + extra_digits)}f}"
        decimals = len(rounded.partition(".")[2].rstrip("0"))
    return lambda number: f"{number:z.{decimals}f}" if math.isfinite(number) else UNDEFINED


def _significant_decimals(number: float, digits: int) -> int:
    if not 1e-12 < abs(number) < math.inf:
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(number))))
