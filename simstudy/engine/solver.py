"""One linear soft-margin SVM, solved in the dual by an active-set method.

With K the Gram matrix, s = ±1 the sides and β = s·α, the problem is libsvm's:

    minimize ½ βᵀKβ − sᵀβ   subject to   Σβ = 0,  0 ≤ s·β ≤ C.

The residual is r = s − Kβ. At the optimum some b, the intercept, has r ≤ b wherever β can rise and
r ≥ b wherever it can fall.

The *basis* B is a set of samples that lie between their bounds, and for which the bordered matrix
[[0, 1ᵀ], [1, K_BB]] can be inverted. Its inverse is kept, with the border in slot 0: a sample that
enters or leaves, or a gene that leaves, changes it by a rank-one term. The inverse only proposes
directions. Steps and optimality are judged on K itself, so its rounding costs time, not accuracy.
When K is singular, samples that depend on the basis wait outside it, even between their bounds.
"""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import add_outer, add_scaled, clear, dot
from simstudy.engine.compiling import inlined, kernel

# Optimality is met to this much, plus a few roundings of the terms of Kβ.
_TOLERANCE = 1e-12
_ROUNDING = 2e-15

SIZE, STALE = 0, 1  # the entries of Machine.status


class Machine(NamedTuple):
    gram: Floats  # training samples × all samples
    samples: int  # how many are for training; they come first
    side: Floats  # by sample: ±1, or 0 for one that is held out or of another class
    beta: Floats
    residual: Floats
    basis: Ints  # by slot: the sample
    inverse: Floats  # slots × slots, and zero beyond those in use
    status: Ints  # the slots in use (0, or the border and more); whether the inverse is stale
    work: Floats  # three rows: a right-hand side, a direction by slot, a change in Kβ


@kernel
def solve(svm: Machine, cost: float, largest: float) -> tuple[float, float]:
    """Go from the present β to the optimum. Gives the intercept and the tolerance that was met.

    `largest` bounds the entries that K has had since it was built, and so their rounding.
    """
    beta, residual, basis, status = svm.beta, svm.residual, svm.basis, svm.status
    right_side, direction = svm.work[0], svm.work[1]
    refinements = 0
    for _ in range(100_000 + 500 * svm.samples):
        if status[STALE]:
            _refactor(svm, largest)
            refinements = 0
        size = status[SIZE]
        mass = dot(svm.side, beta, svm.samples)
        tolerance = _TOLERANCE + _ROUNDING * largest * mass
        slack = 1e-13 * mass  # this near a bound is on it

        low, high = np.inf, -np.inf
        for slot in range(1, size):
            low, high = min(low, residual[basis[slot]]), max(high, residual[basis[slot]])
        level = (low + high) / 2

        if high - low > tolerance / 2:  # a Newton step levels the residuals of the basis
            for slot in range(1, size):
                right_side[slot] = residual[basis[slot]] - level
            right_side[0] = 0.0
            _apply_inverse(svm)
            direction[0] = 0.0
            slope, moving = dot(right_side, direction, size), size
            refinements += 1
            if refinements > 3 or not slope > 0:
                status[STALE] = 1
                continue
            _advance(svm, moving, slope, cost)
        else:
            rising, falling = _worst_pair(svm, cost, slack)
            if residual[rising] - residual[falling] <= tolerance:
                if size <= 2:  # a lone sample between its bounds is only rounding in Σβ = 0
                    rising, falling = _worst_pair(svm, cost, 1e3 * slack)
                return (residual[rising] + residual[falling]) / 2, tolerance
            if size == 0:
                _start_basis(svm, falling)
                size, level = 2, residual[falling]
            rises = residual[rising] - level > level - residual[falling]
            entering = rising if rises else falling
            _propose(svm, entering, 1.0 if rises else -1.0)
            moving, refinements = size + 1, 0
            curvature = _advance(svm, moving, abs(residual[entering] - level), cost)
            arrived = _room(svm, entering, rises, cost) <= slack
            if not arrived and _independent(svm, curvature, 1e-13 * largest):
                _admit(svm, curvature)

        for slot in range(size - 1, 0, -1):
            if _room(svm, basis[slot], direction[slot] > 0, cost) <= slack:
                _drop(svm, slot)
                refinements = 0
    raise ArithmeticError("the SVM did not converge: scale the genes alike, or lower C")


@kernel
def remove_gene(svm: Machine, x: Floats) -> None:
    """Follow K −= x xᵀ, keeping β."""
    size = svm.status[SIZE]
    add_scaled(svm.residual, dot(x, svm.beta, svm.samples), x, len(x))
    if size == 0 or svm.status[STALE]:
        return
    right_side, image = svm.work[0], svm.work[1]
    right_side[0] = 0.0
    for slot in range(1, size):
        right_side[slot] = x[svm.basis[slot]]
    _apply_inverse(svm)
    pivot = 1 - dot(right_side, image, size)  # Sherman and Morrison; 0 if the basis collapses
    if pivot > 1e-4:
        add_outer(svm.inverse, 1 / pivot, image, size, size)
    else:
        svm.status[STALE] = 1


@inlined
def _room(svm: Machine, sample: int, rises: bool, cost: float) -> float:
    """How far a sample's β can rise, or fall."""
    limit, beta = svm.side[sample] * cost, svm.beta[sample]
    room: float = max(limit, 0.0) - beta if rises else beta - min(limit, 0.0)
    return room


@inlined
def _worst_pair(svm: Machine, cost: float, slack: float) -> tuple[int, int]:
    """The greatest residual among samples that can rise, and the least among those that can fall."""
    rising, falling, greatest, least = 0, 0, -np.inf, np.inf
    for sample in range(svm.samples):
        residual, beta, limit = svm.residual[sample], svm.beta[sample], svm.side[sample] * cost
        up = residual if max(limit, 0.0) - beta > slack else -np.inf
        down = residual if beta - min(limit, 0.0) > slack else np.inf
        rising, greatest = (sample, up) if up > greatest else (rising, greatest)
        falling, least = (sample, down) if down < least else (falling, least)
    return rising, falling


@kernel
def _apply_inverse(svm: Machine) -> None:
    """direction = inverse · right-hand side."""
    size = svm.status[SIZE]
    right_side, direction = svm.work[0], svm.work[1]
    clear(direction, size + 1)
    for slot in range(size):
        direction[slot] = dot(svm.inverse[slot], right_side, size)


@kernel
def _propose(svm: Machine, sample: int, sign: float) -> float:
    """Set the direction that moves a sample by `sign` and keeps the basis level.

    The sample takes the first free slot. Gives the curvature that way, as the inverse has it.
    """
    size = svm.status[SIZE]
    right_side, direction = svm.work[0], svm.work[1]
    right_side[0] = -sign
    for slot in range(1, size):
        right_side[slot] = -sign * svm.gram[sample, svm.basis[slot]]
    _apply_inverse(svm)
    curvature: float = svm.gram[sample, sample] - dot(right_side, direction, size)
    svm.basis[size], direction[size] = sample, sign
    return curvature


@kernel
def _advance(svm: Machine, slots: int, slope: float, cost: float) -> float:
    """Follow the direction to its minimum or to the first bound. Gives its curvature."""
    basis, direction, change = svm.basis, svm.work[1], svm.work[2]
    width = len(svm.beta)
    excess = 0.0
    for slot in range(1, slots):
        excess += direction[slot]
    direction[1] -= excess  # keeps Σβ = 0 however rough the inverse is

    clear(change, width)
    for slot in range(1, slots):
        add_scaled(change, direction[slot], svm.gram[basis[slot]], width)
    curvature = 0.0
    for slot in range(1, slots):
        curvature += direction[slot] * change[basis[slot]]

    step = slope / curvature if curvature > 0 else np.inf
    for slot in range(1, slots):
        room = _room(svm, basis[slot], direction[slot] > 0, cost)
        if step * abs(direction[slot]) > room:
            step = max(room, 0.0) / abs(direction[slot])
    for slot in range(1, slots):
        svm.beta[basis[slot]] += step * direction[slot]
    add_scaled(svm.residual, -step, change, width)
    return curvature


@inlined
def _independent(svm: Machine, curvature: float, threshold: float) -> bool:
    """Whether the proposed direction curves enough for its sample to join the basis."""
    direction, length = svm.work[1], 0.0
    for slot in range(1, svm.status[SIZE] + 1):
        length += direction[slot] ** 2
    return curvature > threshold * length and svm.status[SIZE] + 2 <= len(svm.inverse)


@inlined
def _admit(svm: Machine, curvature: float) -> None:
    """Take the proposed sample into the basis."""
    size = svm.status[SIZE] + 1
    add_outer(svm.inverse, 1 / curvature, svm.work[1], size, size)
    svm.status[SIZE] = size


@kernel
def _start_basis(svm: Machine, sample: int) -> None:
    svm.inverse[0, 0] = -svm.gram[sample, sample]
    svm.inverse[0, 1] = svm.inverse[1, 0] = 1.0
    svm.inverse[1, 1] = 0.0
    svm.basis[1] = sample
    svm.status[SIZE] = 2


@kernel
def _drop(svm: Machine, slot: int) -> None:
    """Take a sample out of the basis, and move the last one into its slot."""
    inverse, column = svm.inverse, svm.work[0]
    size = svm.status[SIZE]
    if size == 2:
        svm.status[SIZE] = 0
        return
    if inverse[slot, slot] > 0:
        clear(column, size)
        add_scaled(column, 1.0, inverse[slot], size)
        add_outer(inverse, -1 / column[slot], column, size, size)
    else:
        svm.status[STALE] = 1
    last = size - 1
    for other in range(size):
        inverse[slot, other], inverse[last, other] = inverse[last, other], 0.0
    for other in range(last):
        inverse[other, slot], inverse[other, last] = inverse[other, last], 0.0
    svm.basis[slot] = svm.basis[last]
    svm.status[SIZE] = last


@kernel
def _refactor(svm: Machine, largest: float) -> None:
    """Work the residual and the inverse out afresh from K."""
    width, size = len(svm.beta), svm.status[SIZE]
    clear(svm.residual, width)
    add_scaled(svm.residual, 1.0, svm.side, width)
    for sample in range(svm.samples):
        if svm.beta[sample] != 0:
            add_scaled(svm.residual, -svm.beta[sample], svm.gram[sample], width)
    svm.status[STALE] = 0
    if size == 0:
        return
    for slot in range(size):
        clear(svm.inverse[slot], size)
    _start_basis(svm, svm.basis[1])
    for slot in range(2, size):
        # This curvature is rough. A sample left out by mistake enters again in `solve`.
        curvature = _propose(svm, svm.basis[slot], 1.0)
        if _independent(svm, curvature, 1e-9 * largest):
            _admit(svm, curvature)
