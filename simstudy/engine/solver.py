"""One linear soft-margin SVM, solved in the dual by an active-set method.

With K the Gram matrix, s = ±1 the sides and β = s·α, the problem is libsvm's:

    minimize ½ βᵀKβ − sᵀβ   subject to   Σβ = 0,  0 ≤ s·β ≤ C · (the weight of the class).

The residual is r = s − Kβ. At the optimum some b, the intercept, has r ≤ b wherever β can rise and
r ≥ b wherever it can fall.

Each step either levels the residuals of the basis (see basis.py) or moves one more sample. The
basis only proposes directions. Steps and optimality are judged on K itself, so rounding in its
inverse costs time, not accuracy.
"""

from typing import Any

import numpy as np

from simstudy.engine.algebra import add_scaled, add_up, clear, combine, dot, multiply_lower
from simstudy.engine.basis import (
    SIZE,
    STALE,
    Machine,
    admit,
    drop,
    independent,
    propose,
    refactor,
    start_basis,
)
from simstudy.engine.compiling import inlined, kernel
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, greatest, load, maximum, splat, where_above

# Optimality is met to this much, plus a few roundings of the terms of Kβ.
_TOLERANCE = 1e-13
_ROUNDING = 2e-15

_FAILURE = "the SVM did not converge: scale the genes alike, or lower C"


@inlined
def solve(svm: Machine, cost: float, largest: float) -> tuple[float, float]:
    """Go from the present β to the optimum. Gives the intercept and the tolerance that was met.

    `largest` bounds the entries that K has had since it was built, and so their rounding.
    """
    beta, residual, basis, status = svm.beta, svm.residual, svm.basis, svm.status
    right_side, direction = svm.work[0], svm.work[1]
    refinements = 0
    for _ in range(100_000 + 500 * svm.samples):
        if status[STALE]:
            refactor(svm, largest)
            refinements = 0
        size = status[SIZE]
        worked((size + 16) * len(beta))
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
                start_basis(svm, _find(svm, low, False, cost, slack))
                size, level = 2, low
            rises = high - level > level - low
            entering = _find(svm, high if rises else low, rises, cost, slack)
            propose(svm, entering, 1.0 if rises else -1.0)
            slope, refinements = abs(residual[entering] - level), 0
            curvature, blocked = _advance(svm, size + 1, slope, cost, slack)
            arrived = _room(svm, entering, rises, cost) <= slack
            if not arrived and independent(svm, curvature, 1e-13 * largest):
                admit(svm, curvature)

        for slot in range(size - 1 if blocked else 0, 0, -1):
            if _room(svm, basis[slot], direction[slot] > 0, cost) <= slack:
                drop(svm, slot)
                refinements = 0
    raise ArithmeticError(_FAILURE)


@inlined
def _room(svm: Machine, sample: int, rises: bool, cost: float) -> float:
    """How far a sample's β can rise, or fall."""
    limit, beta = svm.limit[sample] * cost, svm.beta[sample]
    room: float = max(limit, 0.0) - beta if rises else beta - min(limit, 0.0)
    return room


@inlined
def _rooms(svm: Machine, at: int, cost: float) -> tuple[Any, Any]:
    """The same for a lane of samples: how far each can rise, and how far it can fall."""
    zeros, limits, beta = splat(0.0), load(svm.limit, at) * splat(cost), load(svm.beta, at)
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

    # 1 / the step that first reaches a bound, and 1 / the step that first comes within slack of one
    zeros = to_bound = to_slack = splat(0.0)
    for at in range(0, samples, LANES):
        (up, down), moves = _rooms(svm, at, cost), load(move, at)
        room, speed = where_above(moves, zeros, up, down), maximum(moves, zeros - moves)
        to_bound = maximum(speed / maximum(room, zeros), to_bound)
        to_slack = maximum(speed / maximum(room - splat(2 * slack), zeros), to_slack)
    step = 1 / max(curvature / slope, greatest(to_bound))
    add_scaled(svm.beta, step, move, samples)
    add_scaled(svm.residual, -step, change, width)
    return curvature, not step * greatest(to_slack) < 1 - 1e-9
