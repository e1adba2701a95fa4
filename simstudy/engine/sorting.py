"""Ordering genes by weight, only as far as is needed. `weights` and `genes` move together."""

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import inlined, kernel

# Weights this close, as a share of their size, differ only by rounding.
_SAME = 1e-11


@inlined
def _swap(weights: Floats, genes: Ints, i: int, j: int) -> None:
    weights[i], weights[j] = weights[j], weights[i]
    genes[i], genes[j] = genes[j], genes[i]


@kernel
def partition(weights: Floats, genes: Ints, start: int, stop: int, limit: float) -> int:
    """Move the weights up to `limit` to the front of the range. Gives where they end."""
    for position in range(start, stop):
        small = weights[position] <= limit
        _swap(weights, genes, start, position)  # always: a branch here could not be predicted
        start += small
    return start


@kernel
def sort_front(weights: Floats, genes: Ints, start: int, stop: int, until: int) -> None:
    """Fill the positions from `start` to `until` with the least weights of the range, ascending."""
    while start < min(until, stop):
        if stop - start <= 8 or until - start == 1:
            for target in range(start, min(until, stop)):
                least, weight = target, weights[target]
                for at in range(target + 1, stop):
                    least, weight = (at, weights[at]) if weights[at] < weight else (least, weight)
                _swap(weights, genes, target, least)
            return
        quarter = (stop - start) // 4
        a, b, c = weights[start + quarter], weights[start + 2 * quarter], weights[stop - quarter]
        pivot = max(min(a, b), min(max(a, b), c))
        middle = partition(weights, genes, start, stop, pivot)
        if middle == stop:  # the pivot is the greatest: its copies are in place at the end
            for at in range(stop - 1, start - 1, -1):
                if not weights[at] < pivot:
                    stop -= 1
                    _swap(weights, genes, at, stop)
        elif middle - start < stop - middle:  # recurring on the shorter side bounds the depth
            sort_front(weights, genes, start, middle, until)
            start = middle
        else:
            if middle < until:
                sort_front(weights, genes, middle, stop, until)
            stop = middle


@inlined
def tied_up_to(weight: float, noise: float) -> float:
    return weight * (1 + _SAME) + noise


@kernel
def break_ties(
    weights: Floats, genes: Ints, start: int, stop: int, until: int, noise: float
) -> int:
    """After `sort_front`, put the higher index first among weights that differ only by rounding.

    Gives the end of the last run of ties, which may lie past `until`.
    """
    limit = tied_up_to(weights[until - 1], noise)
    ties = 0
    for position in range(until, stop):
        ties += weights[position] <= limit
    stop = partition(weights, genes, until, stop, limit) if ties else until
    while start < stop:
        end = start + 1
        while end < stop and weights[end] <= tied_up_to(weights[end - 1], noise):
            end += 1
        if end - start > 1:
            weight = weights[start]
            for position in range(start, end):
                weights[position] = -genes[position]
            sort_front(weights, genes, start, end, end)
            for position in range(start, end):
                weights[position] = weight
        start = end
    return stop
