"""New samples from a factor model of the bank. docs/generator.md gives it and its record."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.draws import Bell, Uniforms
from simstudy.generators.noise.model import Bank, NoiseModel, Part


class Factors(NamedTuple):
    loadings: Floats  # genes × components, in each gene's SDs
    own_sds: Floats  # of what each gene shares with no other, likewise
    own: Bell


class Factor(NoiseModel):
    meaning = (
        "drawing from a factor model of the bank, with its genes' means and SDs, the variance "
        "that they share, and its tails"
    )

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
    table = bank.standardized
    variances, patterns = np.linalg.eigh(table.T @ table)
    level = 1 / np.mean(1 / variances[variances > 1e-9 * variances[-1]])
    variances, patterns = variances[variances > level], patterns[:, variances > level]
    patterns *= np.sign(patterns[np.abs(patterns).argmax(axis=0), np.arange(len(variances))])
    loadings = table @ (patterns * np.sqrt((1 - level / variances) / bank.arrays))
    return Factors(loadings, np.sqrt(1 - (loadings**2).sum(axis=1)), Bell())
