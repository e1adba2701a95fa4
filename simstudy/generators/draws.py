"""Tables of random numbers, genes × samples, of which any part can be drawn without the rest."""

from functools import cache
from statistics import NormalDist

import numpy as np

from simstudy.arrays import Floats, Ints

_PIECES = 2**13


class Uniforms:
    """Parts of the table that `rng.random((genes, width))` would give, reached by jumping."""

    def __init__(self, rng: np.random.Generator, width: int) -> None:
        assert isinstance(rng.bit_generator, np.random.PCG64)
        self.rng, self.jump = rng, rng.bit_generator.advance
        self.width, self.position = width, 0

    def draw(self, genes: Ints, samples: slice) -> Floats:
        first, stop, step = samples.indices(self.width)
        values = np.empty((len(genes), max(stop - first, 0)))
        starts = genes * self.width + first
        # Rows that follow each other in the stream are drawn in one call.
        breaks = (np.flatnonzero(np.diff(starts) != values.shape[1]) + 1).tolist()
        for top, bottom in zip([0, *breaks], [*breaks, len(genes)], strict=True):
            start, run = int(starts[top]), values[top:bottom]
            self.jump((start - self.position) % 2**128)
            self.rng.random(out=run)
            self.position = start + run.size
        return values[:, ::step]


class Bell:
    """A distribution of variance 1: normal at tails = 0, heavier above and lighter below.

    These are Johnson's, sinh(tails · z) and tanh(-tails · z). The quantile function is held as
    straight pieces, so that a value costs one uniform, which can be jumped to, and two look-ups.
    """

    def __init__(self, tails: float = 0) -> None:
        knots = _normal_quantiles()
        if tails:
            knots = np.sinh(tails * knots) if tails > 0 else np.tanh(-tails * knots)
        low, high = knots[:-1], knots[1:]
        knots = knots / np.sqrt(np.mean(low * low + low * high + high * high) / 3)
        self.tails, self.slopes = tails, np.diff(knots)
        self.intercepts = knots[:-1] - self.slopes * np.arange(_PIECES)

    def quantiles(self, uniforms: Floats) -> Floats:
        values = uniforms * _PIECES
        pieces = values.astype(np.intp)
        values *= self.slopes.take(pieces)
        values += self.intercepts.take(pieces)
        return values


@cache
def _normal_quantiles() -> Floats:
    chances = (np.arange(_PIECES + 1) + 0.5) / (_PIECES + 1)
    return np.array(list(map(NormalDist().inv_cdf, chances.tolist())))
