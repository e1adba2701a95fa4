"""The state of one SVM, and the basis that gives its solver directions.

The basis B is a set of samples that lie between their bounds, and for which the bordered matrix
[[0, 1ᵀ], [1, K_BB]] can be inverted. That inverse is kept, with the border in slot 0. A sample that
enters or leaves, or a gene that does, changes it by a rank-one term. When K is singular, samples
that depend on the basis wait outside it, even between their bounds.
"""

from typing import NamedTuple

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import add_outer_lower, add_scaled, clear, copy, dot, multiply_lower
from simstudy.engine.compiling import inlined, kernel
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES

SIZE, STALE = 0, 1  # the entries of Machine.status


class Machine(NamedTuple):
    gram: Floats  # training samples × all samples
    samples: int  # how many are for training; they come first
    side: Floats  # by sample: ±1, or 0 for one that is held out or of another class
    limit: Floats  # the side times the weight of the sample's class
    beta: Floats
    residual: Floats
    basis: Ints  # by slot: the sample
    inverse: Floats  # slots × slots: the lower triangle in whole lanes, zero beyond those in use
    status: Ints  # the slots in use (0, or the border and more); whether the inverse is stale
    work: Floats  # rows: a right-hand side and a direction by slot; the change in Kβ and in β


@kernel
def propose(svm: Machine, sample: int, sign: float) -> float:
    """Set the direction that moves a sample by `sign` and keeps the basis level.

    The sample takes the first free slot. Gives the curvature that way, as the inverse has it.
    """
    size = svm.status[SIZE]
    right_side, direction = svm.work[0], svm.work[1]
    right_side[0] = -sign
    for slot in range(1, size):
        right_side[slot] = -sign * svm.gram[sample, svm.basis[slot]]
    multiply_lower(direction, svm.inverse, right_side, size)
    curvature: float = svm.gram[sample, sample] - dot(right_side, direction, size)
    svm.basis[size], direction[size] = sample, sign
    return curvature


@inlined
def independent(svm: Machine, curvature: float, threshold: float) -> bool:
    """Whether the proposed direction curves enough for its sample to join the basis."""
    direction, size = svm.work[1], svm.status[SIZE]
    border, direction[0] = direction[0], 0.0
    length = dot(direction, direction, size + 1)
    direction[0] = border
    return bool(curvature > threshold * length and size + 2 <= len(svm.inverse))


@inlined
def admit(svm: Machine, curvature: float) -> None:
    """Take the proposed sample into the basis."""
    size = svm.status[SIZE] + 1
    add_outer_lower(svm.inverse, 1 / curvature, svm.work[1], size)
    svm.status[SIZE] = size


@kernel
def start_basis(svm: Machine, sample: int) -> None:
    svm.inverse[0, 0] = -svm.gram[sample, sample]
    svm.inverse[0, 1] = svm.inverse[1, 0] = 1.0
    svm.inverse[1, 1] = 0.0
    svm.basis[1] = sample
    svm.status[SIZE] = 2


@kernel
def drop(svm: Machine, slot: int) -> None:
    """Take a sample out of the basis, and move the last one into its slot."""
    inverse, column = svm.inverse, svm.work[0]
    size = svm.status[SIZE]
    if size == 2:
        svm.status[SIZE] = 0
        return
    if inverse[slot, slot] > 0:
        clear(column, size)
        for other in range(size):
            column[other] = inverse[max(slot, other), min(slot, other)]
        add_outer_lower(inverse, -1 / column[slot], column, size)
    else:
        svm.status[STALE] = 1
    last = size - 1
    inverse[last, slot] = inverse[last, last]
    for other in range(last):
        inverse[slot, other] = inverse[last, other]
    for other in range(slot // LANES * LANES, last):
        inverse[other, slot] = inverse[last, other]
    clear(inverse[last], size)
    for other in range(last // LANES * LANES, last):
        inverse[other, last] = 0.0
    svm.basis[slot] = svm.basis[last]
    svm.status[SIZE] = last


@kernel
def refactor(svm: Machine, largest: float) -> None:
    """Work the residual and the inverse out afresh from K."""
    width, size = len(svm.beta), svm.status[SIZE]
    copy(svm.residual, svm.side, width)
    for sample in range(svm.samples):
        if svm.beta[sample] != 0:
            add_scaled(svm.residual, -svm.beta[sample], svm.gram[sample], width)
    svm.status[STALE] = 0
    if size == 0:
        return
    for slot in range(size):
        clear(svm.inverse[slot], slot + 1)
    start_basis(svm, svm.basis[1])
    for slot in range(2, size):
        worked(slot * slot)
        # This curvature is rough. A sample left out by mistake enters again in `solve`.
        curvature = propose(svm, svm.basis[slot], 1.0)
        if independent(svm, curvature, 1e-9 * largest):
            admit(svm, curvature)


@kernel
def follow_gene(svm: Machine, x: Floats, sign: float) -> None:
    """Follow K += sign · x xᵀ, keeping β."""
    size = svm.status[SIZE]
    add_scaled(svm.residual, -sign * dot(x, svm.beta, svm.samples), x, len(x))
    if size == 0 or svm.status[STALE]:
        return
    right_side, image = svm.work[0], svm.work[1]
    right_side[0] = 0.0
    for slot in range(1, size):
        right_side[slot] = x[svm.basis[slot]]
    multiply_lower(image, svm.inverse, right_side, size)
    pivot = 1 + sign * dot(right_side, image, size)  # Sherman and Morrison
    if 1e-4 < pivot < 1e4:  # it is 0 if the basis collapses
        add_outer_lower(svm.inverse, -sign / pivot, image, size)
    else:
        svm.status[STALE] = 1
