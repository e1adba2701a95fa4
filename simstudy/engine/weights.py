"""Finding the genes of least weight without weighing them all.

A gene's weight is |xᵀβ|, or its norm over the machines. Weighing every gene at every step would
cost O(np²), so the lightest are kept in nested *tiers*, each a prefix of the live genes. A tier
records an anchor β₀, and a floor that every gene just outside it then exceeded. Write β = cβ₀ + e.
Those genes now weigh at least c·floor − ‖x‖‖e‖, and while that is more than the least weights
within the tier they need not be looked at. The ranking is exact.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import add_scaled, copy, dot
from simstudy.engine.compiling import allocating, inlined, kernel
from simstudy.engine.interrupts import worked
from simstudy.engine.sorting import break_ties, partition, sort_front, tied_up_to

_DEPTH = 12
_SMALLEST_TIER = 32  # times the number of genes that a step removes
# A weight's rounding comes from its own sum, ‖x‖‖β‖, and from residuals near 1, through 1/‖x‖.
_ROUNDING = 1e-14


class Tiers(NamedTuple):
    genes: Ints  # those removed, worst first, and then the live ones
    weights: Floats  # by position in `genes`
    ends: Ints  # by tier; tier 0 is all the live genes
    floors: Floats
    anchors: Floats  # a row for each tier and machine, then a spare one


@allocating
def new_tiers(genes: Ints, beta: Floats) -> Tiers:
    ends = np.zeros(_DEPTH, np.int64)
    ends[0] = len(genes)
    anchors = np.zeros((_DEPTH * len(beta) + 1, beta.shape[1]))
    return Tiers(genes, np.zeros(len(genes)), ends, np.zeros(_DEPTH), anchors)


@kernel
def find_least(
    tiers: Tiers,
    depth: int,
    start: int,
    until: int,
    matrix: Floats,
    beta: Floats,
    samples: int,
    longest: float,
) -> tuple[int, int]:
    """Fill the positions from `start` to `until` with the live genes of least weight, in order.

    `depth` is the innermost tier, and `longest` bounds ‖x‖. Gives the new depth, and the position
    up to which the order is final.
    """
    genes, weights, ends = tiers.genes, tiers.weights, tiers.ends
    square = 0.0
    for pair in range(len(beta)):
        square += dot(beta[pair], beta[pair], samples)
    noise = _ROUNDING * (longest * math.sqrt(square) + 1 / longest) if square * longest else 0.0

    while ends[depth] < until:
        depth -= 1
    weighed = start
    while True:
        _weigh(tiers, weighed, ends[depth], matrix, beta, samples)
        weighed = ends[depth]
        sort_front(weights, genes, start, weighed, until)
        heaviest = weights[until - 1]
        limit, sound = tied_up_to(heaviest, 2 * noise), 0
        while sound < depth and _bound(tiers, sound + 1, beta, samples, longest) > limit:
            sound += 1
        if sound == depth:
            break
        depth = sound

    last_tie = break_ties(weights, genes, start, weighed, until, noise)
    # Genes of no weight leave without changing w, so all of them are next, in this order.
    final = last_tie if heaviest <= noise else until

    while depth + 1 < _DEPTH and ends[depth] - last_tie > _SMALLEST_TIER * (until - start):
        summed = 0.0
        for position in range(last_tie, ends[depth]):
            summed += weights[position]
        floor = 0.25 * heaviest + 0.75 * summed / (ends[depth] - last_tie)  # leaves about a third
        depth += 1
        ends[depth] = partition(weights, genes, last_tie, ends[depth - 1], floor)
        tiers.floors[depth] = floor
        for pair in range(len(beta)):
            copy(tiers.anchors[depth * len(beta) + pair], beta[pair], samples)
    return depth, final


@inlined
def _weigh(tiers: Tiers, start: int, stop: int, matrix: Floats, beta: Floats, samples: int) -> None:
    genes, weights = tiers.genes, tiers.weights
    worked((stop - start) * (len(beta) * samples + 64))
    if len(beta) == 1:
        for position in range(start, stop):
            weights[position] = abs(dot(matrix[genes[position]], beta[0], samples))
        return
    for position in range(start, stop):
        square = 0.0
        for pair in range(len(beta)):
            square += dot(matrix[genes[position]], beta[pair], samples) ** 2
        weights[position] = math.sqrt(square)


@inlined
def _bound(tiers: Tiers, tier: int, beta: Floats, samples: int, longest: float) -> float:
    """The least that a gene just outside the tier can weigh now."""
    pairs, error = len(beta), tiers.anchors[len(tiers.anchors) - 1]
    along = square = 0.0
    for pair in range(pairs):
        anchor = tiers.anchors[tier * pairs + pair]
        along += dot(anchor, beta[pair], samples)
        square += dot(anchor, anchor, samples)
    scale, distance = along / square, 0.0
    for pair in range(pairs):
        copy(error, beta[pair], samples)
        add_scaled(error, -scale, tiers.anchors[tier * pairs + pair], samples)
        distance += dot(error, error, samples)
    bound: float = scale * tiers.floors[tier] - longest * math.sqrt(distance)
    return bound
