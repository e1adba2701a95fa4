"""The one-versus-one SVMs of a training set, which share a Gram matrix. Two classes have one."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import add_outer, add_products, aligned_zeros, clear, padded
from simstudy.engine.basis import SIZE, STALE, Machine, follow_gene
from simstudy.engine.compiling import allocating, inlined, kernel
from simstudy.engine.interrupts import worked
from simstudy.engine.solver import solve

# A decision this near to 0 goes to the first class. Decisions this close together mean w = 0.
NEAR = 1e-7


class Machines(NamedTuple):
    """The fields of a Machine, with a first axis for those that each pair of classes has."""

    gram: Floats
    samples: int
    side: Floats
    limit: Floats
    beta: Floats
    residual: Floats
    basis: Ints
    inverse: Floats
    status: Ints
    work: Floats
    intercept: Floats
    votes: Ints  # by class


@allocating
def new_machines(matrix: Floats, y: Ints, class_weights: Floats) -> Machines:
    """Machines at β = 0, in the order (0, 1), (0, 2) … (1, 2) …, with K yet to be built."""
    genes, width = matrix.shape
    samples, classes = len(y), len(class_weights)
    pairs = classes * (classes - 1) // 2
    side, limit = aligned_zeros(pairs, width), aligned_zeros(pairs, width)
    pair = most = 0
    for first in range(classes):
        for second in range(first + 1, classes):
            members = 0
            for sample in range(samples):
                if y[sample] == first or y[sample] == second:
                    side[pair, sample] = 1.0 if y[sample] == second else -1.0
                    limit[pair, sample] = side[pair, sample] * class_weights[y[sample]]
                    members += 1
            pair, most = pair + 1, max(most, members)
    slots = padded(min(most, genes + 1) + 2)  # a basis, its border and a proposed sample
    return Machines(
        aligned_zeros(padded(samples), width),
        samples,
        side,
        limit,
        aligned_zeros(pairs, width),
        aligned_zeros(pairs, width),
        np.zeros((pairs, slots), np.int64),
        aligned_zeros(pairs * slots, slots),
        np.zeros((pairs, 2), np.int64),
        aligned_zeros(4, max(slots, width)),
        np.zeros(pairs),
        np.zeros(classes, np.int64),
    )


@inlined
def _machine(svms: Machines, pair: int) -> Machine:
    slots = svms.basis.shape[1]
    return Machine(
        svms.gram,
        svms.samples,
        svms.side[pair],
        svms.limit[pair],
        svms.beta[pair],
        svms.residual[pair],
        svms.basis[pair],
        svms.inverse[pair * slots : (pair + 1) * slots],
        svms.status[pair],
        svms.work,
    )


@kernel
def clear_gram(svms: Machines) -> None:
    for row in range(len(svms.gram)):
        clear(svms.gram[row], svms.gram.shape[1])
    for pair in range(len(svms.beta)):
        svms.status[pair, STALE] = 1


@inlined
def change_genes(svms: Machines, matrix: Floats, genes: Ints, sign: float) -> None:
    """Add these genes to K, or with a sign of −1 take them out."""
    if len(genes) == 1:
        worked(svms.gram.size)
        add_outer(svms.gram, sign, matrix[genes[0]], svms.samples, matrix.shape[1])
    else:
        add_products(svms.gram, sign, matrix, genes)
    for pair in range(len(svms.beta)):
        if 3 * (len(genes) - 1) > svms.status[pair, SIZE]:  # starting afresh is cheaper
            svms.status[pair, STALE] = 1
        elif not svms.status[pair, STALE]:
            for gene in genes:
                worked(svms.status[pair, SIZE] ** 2)
                follow_gene(_machine(svms, pair), matrix[gene], sign)


@kernel
def largest_entry(svms: Machines) -> float:
    largest = 0.0
    for sample in range(svms.samples):
        largest = max(largest, svms.gram[sample, sample])
    if not largest < 1e150:
        raise OverflowError("the values are too large to multiply: rescale them")
    return largest


@kernel
def raise_cost(svms: Machines, old: float, new: float) -> None:
    """Scale the last solution, so that samples on their bound stay on it."""
    for pair in range(len(svms.beta)):
        side, beta, residual = svms.side[pair], svms.beta[pair], svms.residual[pair]
        bounded = False
        for sample in range(svms.samples):
            bounded |= abs(beta[sample]) > 0.999 * old * abs(svms.limit[pair, sample])
        if bounded:  # otherwise the solution stands at any higher cost
            for sample in range(len(beta)):
                beta[sample] = beta[sample] / old * new
                residual[sample] = side[sample] - (side[sample] - residual[sample]) / old * new


@inlined
def solve_all(svms: Machines, cost: float, largest: float) -> float:
    """Gives the loosest tolerance that was needed."""
    loosest = 0.0
    for pair in range(len(svms.beta)):
        svms.intercept[pair], tolerance = solve(_machine(svms, pair), cost, largest)
        loosest = max(loosest, tolerance)
    return loosest


@inlined
def vanished(svms: Machines, tolerance: float) -> bool:
    """Whether w = 0 in every machine."""
    for pair in range(len(svms.beta)):
        low, high = np.inf, -np.inf
        for sample in range(svms.samples):
            if svms.side[pair, sample] != 0:
                decision = svms.side[pair, sample] - svms.residual[pair, sample]
                low, high = min(low, decision), max(high, decision)
                if high - low > max(NEAR, tolerance):
                    return False
    return True


@inlined
def predict_held_out(svms: Machines, predictions: Ints) -> None:
    """Vote on each sample after the training ones. Of classes that tie, the first wins."""
    votes = svms.votes
    for held_out in range(len(predictions)):
        for label in range(len(votes)):
            votes[label] = 0
        pair = winner = 0
        for first in range(len(votes)):
            for second in range(first + 1, len(votes)):
                decision = svms.intercept[pair] - svms.residual[pair, svms.samples + held_out]
                votes[second if decision > NEAR else first] += 1
                pair += 1
            if votes[first] > votes[winner]:
                winner = first
        predictions[held_out] = winner
