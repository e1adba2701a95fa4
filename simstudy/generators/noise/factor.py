"""New samples from a factor model of the bank. docs/generator.md gives it and its record."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.draws import Bell, Uniforms
from simstudy.generators.noise.model import Bank, NoiseModel, Part, less_class_means

_TAILS = np.arange(-5, 6) / 5  # from a kurtosis of 1.6 to one of about 30
_TRIAL_VALUES = 2**16
_LEAST_FOR_TAILS = 6  # degrees of freedom; any three values have the same kurtosis


class Factors(NamedTuple):
    loadings: Floats  # genes × components, in each gene's SDs
    own_sds: Floats  # of what each gene shares with no other, likewise
    own: Bell


class Factor(NoiseModel):
    meaning = "drawing from a factor model that has the bank's shared variance and tails"

    def __init__(self, bank: Bank, rows: Ints, part: Part) -> None:
        super().__init__(bank, rows, part)
        self.factors = bank.fitted(fit_factors)
        components = self.factors.loadings.shape[1]
        self.scores = part.stream("scores").standard_normal((components, len(part.y)))
        self.uniforms = Uniforms(part.stream("values"), len(part.y))

    def draw(self, genes: Ints, samples: slice) -> Floats:
        rows, factors = self.rows[genes], self.factors
        sds = self.bank.sds[rows, None]
        values = factors.own.quantiles(self.uniforms.draw(genes, samples))
        values *= factors.own_sds[rows, None] * sds
        values += (factors.loadings[rows] * sds) @ self.scores[:, samples]
        values += self.bank.means[rows, None]
        return values


def fit_factors(bank: Bank) -> Factors:
    """The principal components that stand out from chance, each less the genes' own noise.

    That noise adds one level to every component's variance, and is what remains of an array when
    the others have predicted it. By the Marchenko–Pastur law the remainder is the level times
    (1 - ratio), and chance alone lifts a component to the level times (1 + √ratio)² at most.
    """
    table = bank.standardized
    variances, patterns = _components(table)
    ratio = (len(variances) - 1) / max(table.shape)
    level = min(_remainder(variances, patterns) / (1 - ratio), variances.mean())
    shared = variances > level * (1 + np.sqrt(ratio)) ** 2
    variances, patterns = variances[shared], patterns[:, shared]
    loadings = table @ (patterns * np.sqrt((1 - level / variances) / bank.arrays))
    own_sds = np.sqrt(np.maximum(1 - (loadings**2).sum(axis=1), 0))
    return Factors(loadings, own_sds, Bell(_tails(bank, own_sds)))


def _components(table: Floats) -> tuple[Floats, Floats]:
    """The sums of squares that are not 0, and their orthonormal patterns across the arrays."""
    if len(table) < table.shape[1]:
        _, roots, rows = np.linalg.svd(table, full_matrices=False)
        variances, patterns = roots[::-1] ** 2, rows[::-1].T
    else:  # several times faster, and the matrix is of the shorter side
        variances, patterns = np.linalg.eigh(table.T @ table)
    # Each machine's linear algebra has its own choice of signs.
    patterns *= np.sign(np.cos(np.arange(len(patterns))) @ patterns)
    real = variances > 1e-9 * variances[-1]
    return variances[real], patterns[:, real]


def _remainder(variances: Floats, patterns: Floats) -> float:
    """An array's is a harmonic mean of the variances. The median passes over repeated arrays."""
    weights = patterns**2
    weights = weights[weights.sum(axis=1) > 1e-9]  # an array that is its class's mean has none
    return float(np.median(weights.sum(axis=1) / (weights @ (1 / variances))))


def _tails(bank: Bank, own_sds: Floats) -> float:
    """The tails with which a simulated bank of this size has the bank's mean kurtosis.

    A few arrays show much less kurtosis than their population has, so it is found by simulation.
    """
    if bank.arrays - len(np.unique(bank.classes)) < _LEAST_FOR_TAILS:
        return 0
    rng, shape = np.random.default_rng(0), (_TRIAL_VALUES // bank.arrays + 1, bank.arrays)
    own = rng.choice(own_sds, (shape[0], 1))
    shared, uniforms = np.sqrt(1 - own**2) * rng.standard_normal(shape), rng.random(shape)
    trials = (shared + own * Bell(tails).quantiles(uniforms) for tails in _TAILS)
    found = [_kurtosis(less_class_means(trial, bank.classes)) for trial in trials]
    return float(np.interp(_kurtosis(bank.standardized), np.maximum.accumulate(found), _TAILS))


def _kurtosis(centred: Floats) -> float:
    squares = centred * centred
    return float(np.mean((squares * squares).mean(axis=1) / squares.mean(axis=1) ** 2))
