"""The elimination loop: SVM-RFE, and the SVM's predictions along any other ranking."""

from typing import NamedTuple

import numpy as np
from numba import types

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import copy, dot
from simstudy.engine.compiling import FLOATS, INTS, MATRIX, entry_point, kernel
from simstudy.engine.machines import (
    Machines,
    build_gram,
    new_machines,
    predict_held_out,
    remove_genes,
    solve_all,
    vanished,
)
from simstudy.engine.weights import Tiers, find_least, new_tiers

# Downdates leave rounding in proportion to what K once was, so it is rebuilt when it has shrunk.
_SHRINKAGE = 8


class _Record(NamedTuple):
    predictions: Ints  # sizes × held-out samples
    keep: int  # the number of genes at which the machines are copied
    beta: Floats
    intercepts: Floats


@kernel
def _descend(
    svms: Machines,
    tiers: Tiers,
    ordered: int,
    matrix: Floats,
    lengths: Floats,
    sizes: Ints,
    cost: float,
    record: _Record,
) -> float:
    """Go down the ladder. `tiers.genes` is already in its last order up to position `ordered`."""
    genes, keep, final = tiers.genes, record.keep, ordered
    rung = removed = depth = 0
    trace = built_trace = largest = longest = loosest = 0.0
    while rung < len(sizes):
        size = keep if sizes[rung] < keep < len(genes) - removed else sizes[rung]
        start = len(genes) - size
        for position in range(removed, start):
            trace -= lengths[genes[position]] ** 2
        if trace * _SHRINKAGE <= built_trace or size <= start - removed:
            largest = build_gram(svms, matrix, genes[start:])
            trace = longest = 0.0
            for position in range(start, len(genes)):
                trace += lengths[genes[position]] ** 2
                longest = max(longest, lengths[genes[position]])
            built_trace = trace
        else:
            remove_genes(svms, matrix, genes[removed:start])
        removed = start

        tolerance = solve_all(svms, cost, largest)
        loosest = max(loosest, tolerance)
        if size == keep:
            for pair in range(len(svms.beta)):
                copy(record.beta[pair], svms.beta[pair], svms.samples)
                record.intercepts[pair] = svms.intercept[pair]
        if size > sizes[rung]:  # a stop between two rungs
            continue
        predict_held_out(svms, record.predictions[rung])
        rung += 1

        until = len(genes) - sizes[min(rung, len(sizes) - 1)]
        if until > final:
            beta = svms.beta
            if vanished(svms, tolerance):  # every weight is then exactly 0
                beta, depth = beta[:0], 0
            depth, final = find_least(
                tiers, depth, start, until, matrix, beta, svms.samples, longest
            )
    return loosest


@entry_point(MATRIX, FLOATS, INTS, types.int64, INTS, types.float64, INTS, types.int64)
def eliminate(
    matrix: Floats,
    lengths: Floats,
    y: Ints,
    held_out: int,
    sizes: Ints,
    cost: float,
    given: Ints,
    keep: int,
) -> tuple[Ints, Ints, Floats, Floats, float]:
    """Train at each of the descending `sizes`, removing genes by weight or in a `given` order.

    `matrix` and `lengths` come from `scale_genes`. `given` is best first, or else empty, and then
    `sizes` must run from all the genes to one. Gives the genes, best first; the predictions (sizes
    × held-out samples); the weights (machines × genes) and intercepts for the best `keep` genes;
    and the tolerance to which every SVM was solved.
    """
    count = len(given) or len(matrix)
    genes = np.zeros(count, np.int64)
    for position in range(count):
        genes[position] = given[count - 1 - position] if len(given) else position
    svms = new_machines(matrix, y)
    pairs = len(svms.beta)
    predictions = np.zeros((len(sizes), held_out), np.int64)
    record = _Record(predictions, keep, np.zeros((pairs, matrix.shape[1])), np.zeros(pairs))
    tiers = new_tiers(genes, svms.beta)
    tolerance = _descend(svms, tiers, len(given), matrix, lengths, sizes, cost, record)

    for position in range(count // 2):
        mirror = count - 1 - position
        genes[position], genes[mirror] = genes[mirror], genes[position]
    weights = np.zeros((pairs, keep))
    for position in range(keep):
        for pair in range(pairs):
            weights[pair, position] = dot(matrix[genes[position]], record.beta[pair], len(y))
    return genes, predictions, weights, record.intercepts, tolerance
