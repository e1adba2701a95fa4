"""The elimination loop: SVM-RFE, and the SVM's predictions along any other ranking."""

from typing import NamedTuple

import numpy as np
from numba import types

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import copy, dot
from simstudy.engine.compiling import (
    FLOATS,
    INTS,
    MATRIX,
    OUT_FLOATS,
    OUT_INT_MATRIX,
    OUT_INTS,
    OUT_MATRIX,
    entry_point,
    kernel,
)
from simstudy.engine.machines import (
    Machines,
    change_genes,
    clear_gram,
    largest_entry,
    new_machines,
    predict_held_out,
    raise_cost,
    solve_all,
    vanished,
)
from simstudy.engine.weights import Tiers, find_least, new_tiers

# Downdates leave rounding in proportion to what K once was, so it is rebuilt when it has shrunk.
_SHRINKAGE = 8


class _Record(NamedTuple):
    predictions: Ints
    keep: int  # the number of genes at which the machines are copied
    beta: Floats
    intercepts: Floats


@kernel
def _visit_rungs(
    svms: Machines,
    tiers: Tiers,
    final: int,
    matrix: Floats,
    lengths: Floats,
    sizes: Ints,
    costs: Floats,
    record: _Record,
) -> float:
    """`tiers.genes` is already in its last order up to position `final`."""
    genes, (predictions, keep, kept, intercepts) = tiers.genes, record
    clear_gram(svms)
    rung, removed, depth = 0, len(genes), 0  # K holds the genes from position `removed` on
    trace = built_trace = largest = longest = loosest = 0.0
    cost = costs[0]
    while rung < len(sizes):
        size = keep if sizes[rung] < keep < len(genes) - removed else sizes[rung]
        start = len(genes) - size
        for position in range(removed, start):
            trace -= lengths[genes[position]] ** 2
        if start > removed and (trace * _SHRINKAGE <= built_trace or size <= start - removed):
            clear_gram(svms)
            removed, trace, longest = len(genes), 0.0, 0.0
        if start > removed:
            change_genes(svms, matrix, genes[removed:start], -1.0)
        elif start < removed:
            change_genes(svms, matrix, genes[start:removed], 1.0)
            for position in range(start, removed):
                trace += lengths[genes[position]] ** 2
                longest = max(longest, lengths[genes[position]])
            built_trace, largest = trace, largest_entry(svms)
        removed = start
        if rung < len(costs) and costs[rung] > cost:
            raise_cost(svms, cost, costs[rung])
            cost = costs[rung]

        tolerance = solve_all(svms, cost, largest)
        loosest = max(loosest, tolerance)
        if size == keep:
            for pair in range(len(kept)):
                copy(kept[pair], svms.beta[pair], svms.samples)
                intercepts[pair] = svms.intercept[pair]
        if size > sizes[rung]:  # a stop between two rungs
            continue
        predict_held_out(svms, predictions[rung])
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


@entry_point(
    *(MATRIX, FLOATS, INTS, FLOATS, INTS, FLOATS, types.boolean),
    *(OUT_INTS, OUT_INT_MATRIX, OUT_MATRIX, OUT_FLOATS),
)
def eliminate(
    matrix: Floats,
    lengths: Floats,
    y: Ints,
    class_weights: Floats,
    sizes: Ints,
    costs: Floats,
    ordered: bool,
    genes: Ints,
    predictions: Ints,
    weights: Floats,
    intercepts: Floats,
) -> float:
    """Train at each rung: a size, and a cost that never falls. The last cost serves the rest.

    `matrix` and `lengths` come from `scale_genes`. `genes` ends up worst first. Unless they are
    `ordered` so already, they leave by weight, and `sizes` must run from all of them to one.
    If they are, the sizes may rise instead, which multiplies each gene into K only once.

    Fills the predictions (rungs × held-out samples), and the weights (machines × genes, best first)
    and intercepts for as many genes as `weights` has room for. Gives the tolerance to which every
    SVM was solved.
    """
    svms = new_machines(matrix, y, class_weights)
    tiers, kept = new_tiers(genes, svms.beta), np.zeros(svms.beta.shape)
    keep, final = weights.shape[1], len(genes) * ordered
    record = _Record(predictions, keep, kept, intercepts)
    loosest = _visit_rungs(svms, tiers, final, matrix, lengths, sizes, costs, record)

    for rank in range(keep):
        for pair in range(len(kept)):
            weights[pair, rank] = dot(matrix[genes[len(genes) - 1 - rank]], kept[pair], len(y))
    return loosest
