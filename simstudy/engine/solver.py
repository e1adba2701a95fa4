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

from typing import Any, NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import (
    add_outer_lower,
    add_scaled,
    add_up,
    clear,
    combine,
    copy,
    dot,
    multiply_lower,
)
from simstudy.engine.compiling import inlined, kernel
from simstudy.engine.lanes import LANES, greatest, load, maximum, splat, where_above

# Optimality is met to this much, plus a few roundings of the terms of Kβ.
_TOLERANCE = 1e-13
_ROUNDING = 2e-15

_FAILURE = "the SVM did not converge: scale the genes alike, or lower C"

SIZE, STALE = 0, 1  # the entries of Machine.status


class Machine(NamedTuple):
    gram: Floats  # training samples × all samples
    samples: int  # how many are for training; they come first
    side: Floats  # by sample: ±1, or 0 for one that is held out or of another class
    beta: Floats
    residual: Floats
    basis: Ints  # by slot: the sample
    inverse: Floats  # slots × slots: the lower triangle in whole lanes, zero beyond those in use
    status: Ints  # the slots in use (0, or the border and more); whether the inverse is stale
    work: Floats  # rows: a right-hand side and a direction by slot; the change in Kβ and in β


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

        clear(right_side, size)
        level = residual[basis[1]]
        for slot in range(2, size):
            right_side[slot] = residual[basis[slot]] - level

        if not dot(right_side, right_side, size) <= (tolerance / 4) ** 2:
            # Newton's step makes the residuals of the basis level.
            multiply_lower(direction, svm.inverse, right_side, size)
            slope = dot(right_side, direction, size)
            refinements += 1
            if refinements > 3 or not slope > 0:
                status[STALE] = 1
                continue
            _, blocked = _advance(svm, size, slope, cost, slack)
        else:
            # They are level, so the sample that most violates optimality enters.
            high, low = _extremes(svm, cost, slack)
            if high - low <= tolerance:
                if size <= 2:  # a lone sample between its bounds is only rounding in Σβ = 0
                    high, low = _extremes(svm, cost, 1e3 * slack)
                return (high + low) / 2, tolerance
            if size == 0:
                _start_basis(svm, _find(svm, low, False, cost, slack))
                size, level = 2, low
            rises = high - level > level - low
            entering = _find(svm, high if rises else low, rises, cost, slack)
            _propose(svm, entering, 1.0 if rises else -1.0)
            slope, refinements = abs(residual[entering] - level), 0
            curvature, blocked = _advance(svm, size + 1, slope, cost, slack)
            arrived = _room(svm, entering, rises, cost) <= slack
            if not arrived and _independent(svm, curvature, 1e-13 * largest):
                _admit(svm, curvature)

        for slot in range(size - 1 if blocked else 0, 0, -1):
            if _room(svm, basis[slot], direction[slot] > 0, cost) <= slack:
                _drop(svm, slot)
                refinements = 0
    raise ArithmeticError(_FAILURE)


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
    multiply_lower(image, svm.inverse, right_side, size)
    pivot = 1 - dot(right_side, image, size)  # Sherman and Morrison; 0 if the basis collapses
    if pivot > 1e-4:
        add_outer_lower(svm.inverse, 1 / pivot, image, size)
    else:
        svm.status[STALE] = 1


@inlined
def _room(svm: Machine, sample: int, rises: bool, cost: float) -> float:
    """How far a sample's β can rise, or fall."""
    limit, beta = svm.side[sample] * cost, svm.beta[sample]
    room: float = max(limit, 0.0) - beta if rises else beta - min(limit, 0.0)
    return room


@inlined
def _rooms(svm: Machine, at: int, cost: float) -> tuple[Any, Any]:
    """The same for a lane of samples: how far each can rise, and how far it can fall."""
    zeros, limits, beta = splat(0.0), load(svm.side, at) * splat(cost), load(svm.beta, at)
    return maximum(limits, zeros) - beta, maximum(zeros - limits, zeros) + beta


@inlined
def _extremes(svm: Machine, cost: float, slack: float) -> tuple[float, float]:
    """The greatest residual among samples that can rise, and the least where they can fall."""
    highs = minus_lows = none = splat(-np.inf)
    for at in range(0, svm.samples, LANES):
        (up, down), residuals = _rooms(svm, at, cost), load(svm.residual, at)
        highs = maximum(where_above(up, splat(slack), residuals, none), highs)
        negated = splat(0.0) - residuals
        minus_lows = maximum(where_above(down, splat(slack), negated, none), minus_lows)
    return greatest(highs), -greatest(minus_lows)


@kernel
def _find(svm: Machine, residual: float, rises: bool, cost: float, slack: float) -> int:
    """The first sample with this residual that can rise, or fall."""
    for sample in range(svm.samples):
        if svm.residual[sample] == residual and _room(svm, sample, rises, cost) > slack:
            return sample
    raise ArithmeticError(_FAILURE)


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
    multiply_lower(direction, svm.inverse, right_side, size)
    curvature: float = svm.gram[sample, sample] - dot(right_side, direction, size)
    svm.basis[size], direction[size] = sample, sign
    return curvature


@kernel
def _advance(
    svm: Machine, slots: int, slope: float, cost: float, slack: float
) -> tuple[float, bool]:
    """Follow the direction to its minimum, or to the first bound.

    Gives its curvature, and whether any sample that moved has reached a bound.
    """
    basis, direction, change, move = svm.basis, svm.work[1], svm.work[2], svm.work[3]
    samples, width = svm.samples, len(svm.beta)
    clear(move, samples)
    for slot in range(2, slots):
        move[basis[slot]] = direction[slot]
    direction[1] = move[basis[1]] = -add_up(move, samples)  # Σβ stays 0 whatever the inverse
    combine(change, direction[1:], svm.gram, basis[1:slots], width)
    curvature = dot(move, change, samples)

    zeros = pace = haste = splat(0.0)  # the inverse of the step that reaches a bound, or its slack
    for at in range(0, samples, LANES):
        (up, down), moves = _rooms(svm, at, cost), load(move, at)
        room, speed = where_above(moves, zeros, up, down), maximum(moves, zeros - moves)
        pace = maximum(speed / maximum(room, zeros), pace)
        haste = maximum(speed / maximum(room - splat(2 * slack), zeros), haste)
    step = 1 / max(curvature / slope, greatest(pace))
    add_scaled(svm.beta, step, move, samples)
    add_scaled(svm.residual, -step, change, width)
    return curvature, not step * greatest(haste) < 1 - 1e-9


@inlined
def _independent(svm: Machine, curvature: float, threshold: float) -> bool:
    """Whether the proposed direction curves enough for its sample to join the basis."""
    direction, size = svm.work[1], svm.status[SIZE]
    border, direction[0] = direction[0], 0.0
    length = dot(direction, direction, size + 1)
    direction[0] = border
    return bool(curvature > threshold * length and size + 2 <= len(svm.inverse))


@inlined
def _admit(svm: Machine, curvature: float) -> None:
    """Take the proposed sample into the basis."""
    size = svm.status[SIZE] + 1
    add_outer_lower(svm.inverse, 1 / curvature, svm.work[1], size)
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
def _refactor(svm: Machine, largest: float) -> None:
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
    _start_basis(svm, svm.basis[1])
    for slot in range(2, size):
        # This curvature is rough. A sample left out by mistake enters again in `solve`.
        curvature = _propose(svm, svm.basis[slot], 1.0)
        if _independent(svm, curvature, 1e-9 * largest):
            _admit(svm, curvature)
