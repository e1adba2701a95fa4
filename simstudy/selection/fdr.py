"""Cutting a ranking at a false discovery rate."""

import numpy as np

from simstudy.arrays import Floats


def q_values(p_values: Floats) -> Floats:
    """The least rate at which Benjamini and Hochberg's procedure keeps each gene."""
    order = p_values.argsort()
    rates = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    least = np.empty(len(order))
    least[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return least
