"""Numbers written with the digits that their Monte Carlo error supports."""

import math
import re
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
        return lambda number: _written(number, decimals)
    decimals = significant_decimals(mean, 3 + extra_digits)
    # Without padding, a spread of nothing reads 0, and not 0.000 as a small one would.
    return lambda number: re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", _written(number, decimals))


def _written(number: float, decimals: int) -> str:
    return f"{number:z.{decimals}f}" if math.isfinite(number) else UNDEFINED


def significant_decimals(number: float, digits: int) -> int:
    if not 1e-12 < abs(number) < math.inf:
        return 0
    return max(0, digits - 1 - math.floor(math.log10(abs(number))))
