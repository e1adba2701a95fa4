"""The lasso's path, followed from kink to kink (Osborne et al. 2000; Efron et al. 2004).

    minimize ½‖y − Xβ‖² + λ‖β‖₁

Each *active* gene's product with the residual is ±λ. As λ falls, β moves in a straight line until
another gene's product reaches ±λ and it enters, or an active gene's β reaches 0 and it leaves.

Counts and copied genes make several such events fall together. They are taken one at a time, the
lowest index first, which cannot cycle. scikit-learn's `lars_path` leaves the path at such a tie.

Most genes are far from entering. One enters when its product with θ = residual / λ reaches ±1, and
that moves at most ‖x‖ times as far as θ does. So a gene is not looked at again until θ has
travelled far enough. The path is exact.
"""

import math
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import add_scaled, clear, dot, look_ahead, padded
from simstudy.engine.compiling import FLOATS, MATRIX, OUT_FLOATS, entry_point, inlined, kernel
from simstudy.engine.interrupts import worked

# The path ends at this λ for each sample. Below it the fit is exact but for rounding.
_LEAST_PENALTY = 1e-7
_SAME_PENALTY = 1e-12  # for each sample too
_LEAST_RATE = 1e-9
_NEARLY_ONE = 1 - 1e-5


class _Active(NamedTuple):
    """By slot. The active genes are `factor` · `basis`, whose rows are orthonormal."""

    genes: Ints
    factor: Floats
    basis: Floats
    rates: Floats  # how fast each β grows as λ falls
    fit_rate: Floats  # the same for Xβ, by sample


class _Watch(NamedTuple):
    due: Floats  # by gene: it cannot enter until θ's journeys add up to this
    genes: Ints  # room for those that are due


@kernel
def _orthogonalize(active: _Active, slot: int, matrix: Floats, samples: int) -> bool:
    """Fill the slot's rows. Gives whether its gene adds a direction to those before it."""
    row = active.basis[slot]
    worked(2 * slot * samples)
    for sample in range(samples):
        row[sample] = matrix[active.genes[slot], sample]
    for earlier in range(slot):
        active.factor[slot, earlier] = dot(active.basis[earlier], row, samples)
        add_scaled(row, -active.factor[slot, earlier], active.basis[earlier], samples)
    length = active.factor[slot, slot] = math.sqrt(dot(row, row, samples))
    for sample in range(samples):
        row[sample] /= length
    return length**2 > 1e-14 * samples


@kernel
def _set_rates(active: _Active, count: int, signs: Floats) -> None:
    """Solve XᵀX · rates = signs, so that every active product falls as fast as λ."""
    genes, factor, basis, rates, fit_rate = active
    clear(fit_rate, len(fit_rate))
    for slot in range(count):
        rate = signs[genes[slot]]
        for earlier in range(slot):
            rate -= factor[slot, earlier] * rates[earlier]
        rates[slot] = rate / factor[slot, slot]
        add_scaled(fit_rate, rates[slot], basis[slot], len(fit_rate))
    for slot in range(count - 1, -1, -1):
        rates[slot] /= factor[slot, slot]
        for earlier in range(slot):
            rates[earlier] -= factor[slot, earlier] * rates[slot]


@inlined
def _journey(
    residual: Floats, fit_rate: Floats, samples: int, penalty: float, fall: float
) -> float:
    """How far θ travels as λ falls so much, times ‖x‖."""
    square = 0.0
    for sample in range(samples):
        square += (residual[sample] / penalty - fit_rate[sample]) ** 2
    return math.sqrt(square * samples) * fall / (penalty - fall) if fall < penalty else np.inf


@kernel
def _next_entry(
    matrix: Floats,
    residual: Floats,
    fit_rate: Floats,
    signs: Floats,
    penalty: float,
    same: float,
    watch: _Watch,
    travelled: float,
    reach: float,
) -> tuple[int, float, float]:
    """Of the genes due within `reach`: the next to enter, its sign, and how far λ first falls."""
    count = 0
    for gene in range(len(matrix)):
        watch.genes[np.uint64(count)] = gene
        count += watch.due[gene] <= travelled + reach
    worked(4 * (len(matrix) + count * len(residual)))
    entering, sign, fall = -1, 0.0, penalty
    due = watch.genes[:count]
    for position, gene in enumerate(due):
        look_ahead(matrix, due, position, len(residual))
        product = dot(matrix[gene], residual, len(residual))
        rate = dot(matrix[gene], fit_rate, len(residual))
        watch.due[gene] = travelled + _NEARLY_ONE - abs(product) / penalty
        # A product is a line in λ. It can cross only the bound on whose side it ends at λ = 0.
        side = math.copysign(1.0, product - penalty * rate)
        gap, closing = max(penalty - side * product, 0.0), 1 - side * rate
        if gap < (fall - same) * closing and closing > _LEAST_RATE and signs[gene] == 0:
            entering, sign, fall = gene, side, gap / closing
    return entering, sign, fall


def entry_penalties(matrix: Floats, response: Floats) -> Floats:
    """For each gene, scaled to unit variance, the λ below which its β first leaves 0, or 0.

    `response` is centred, and no larger than 1.
    """
    entries = np.zeros(len(matrix))
    _follow_path(matrix, response, entries)
    return entries


@entry_point(MATRIX, FLOATS, OUT_FLOATS)
def _follow_path(matrix: Floats, response: Floats, entries: Floats) -> None:
    genes, samples = len(matrix), len(response)
    width, slots = padded(samples), min(genes, samples) + 1
    active = _Active(
        np.zeros(slots, np.int64),
        np.zeros((slots, slots)),
        np.zeros((slots, width)),
        np.zeros(slots),
        np.zeros(width),
    )
    residual = np.zeros(width)
    for sample in range(samples):
        residual[sample] = response[sample]
    signs, beta = np.zeros(genes), np.zeros(genes)
    watch, travelled, usual = _Watch(np.zeros(genes), np.zeros(genes, np.int64)), 0.0, 0.0
    penalty, same, count = float(samples), _SAME_PENALTY * samples, 0

    for _ in range(1000 * samples):
        _set_rates(active, count, signs)
        needed, reach = 2 * usual, -1.0
        while reach < needed:  # a guess, and then as far as the first entry among those genes
            reach = needed
            gene, sign, fall = _next_entry(
                matrix, residual, active.fit_rate, signs, penalty, same, watch, travelled, reach
            )
            needed = _journey(residual, active.fit_rate, samples, penalty, fall + same)
        leaving = -1
        for slot in range(count):
            other, rate = active.genes[slot], active.rates[slot]
            if signs[other] * rate < -_LEAST_RATE / samples:
                until = max(-beta[other] / rate, 0.0)
                if until < fall - same or (until < fall + same and other < gene):
                    gene, leaving, fall = other, slot, until

        for slot in range(count):
            other, rate = active.genes[slot], active.rates[slot]
            beta[other] += fall * rate
            if fall > same and abs(rate) > _LEAST_RATE / samples:
                entries[other] = max(entries[other], penalty)
        journey = _journey(residual, active.fit_rate, samples, penalty, fall)
        travelled, usual = travelled + journey, 0.8 * usual + 0.2 * journey
        add_scaled(residual, -fall, active.fit_rate, width)
        penalty -= fall
        if penalty < _LEAST_PENALTY * samples:
            return

        if leaving >= 0:
            signs[gene] = beta[gene] = 0.0
            count -= 1
            for slot in range(leaving, count):
                active.genes[slot] = active.genes[slot + 1]
                _orthogonalize(active, slot, matrix, samples)
        else:
            signs[gene], active.genes[count] = sign, gene
            # A gene that adds nothing keeps its sign, and so is not proposed again.
            count += _orthogonalize(active, count, matrix, samples) and count + 1 < slots
    raise ArithmeticError("the lasso's path did not end")
