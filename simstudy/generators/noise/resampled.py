"""Three ways to resample a bank with replacement."""

import math
from typing import ClassVar

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.draws import Uniforms
from simstudy.generators.noise.model import Bank, NoiseModel, Part, WholeArrays


class Arrays(WholeArrays):
    meaning = "drawing a whole array of the bank, with replacement"

    def __init__(self, bank: Bank, rows: Ints, part: Part) -> None:
        super().__init__(bank, rows, part)
        self.arrays = part.stream("arrays").integers(bank.arrays, size=len(part.y))


class Genes(NoiseModel):
    meaning = "drawing each value on its own from that gene's values in the bank"

    def __init__(self, bank: Bank, rows: Ints, part: Part) -> None:
        super().__init__(bank, rows, part)
        self.picks = Uniforms(part.stream("values"), len(part.y))

    def draw(self, genes: Ints, samples: slice) -> Floats:
        return self._pick(self.bank.values[self.rows[genes]], genes, samples)

    def _pick(self, table: Floats, genes: Ints, samples: slice) -> Floats:
        """For each gene and sample, one value from that gene's row of the table."""
        places: Ints = (self.picks.draw(genes, samples) * self.bank.arrays).astype(np.int64)
        places += np.arange(0, table.size, self.bank.arrays)[:, None]
        return table.take(places)


class Correlated(Genes):
    meaning = "mixing the bank's arrays at random and adding noise drawn gene by gene"
    settings: ClassVar = {"shared_variance": "The mixed arrays gave {} of the variance."}

    def __init__(self, bank: Bank, rows: Ints, part: Part, shared_variance: float) -> None:
        super().__init__(bank, rows, part)
        weights = part.stream("weights").standard_normal((bank.arrays, len(part.y)))
        self.weights = weights * math.sqrt(shared_variance / bank.arrays)
        self.own_scale = math.sqrt(1 - shared_variance)

    def draw(self, genes: Ints, samples: slice) -> Floats:
        means = self.bank.means[self.rows[genes], None]
        centred = self.bank.values[self.rows[genes]] - means
        own = self._pick(means + self.own_scale * centred, genes, samples)
        mixed: Floats = own + centred @ self.weights[:, samples]
        return mixed
