"""What is done to samples after their noise is drawn.

Each random choice has a stream of its own, so a change of one setting leaves the others' draws
as they were, and cells can be compared replicate by replicate.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from statistics import NormalDist

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.draws import Bell, Uniforms
from simstudy.generators.effects import Effects
from simstudy.generators.noise.model import NoiseModel, Part

OUTLIER_SDS = 5

# Values made at a time: the temporary arrays then stay in the processor's cache.
_BLOCK = 2**15

# Changes, in place, the values of some genes in some samples.
Step = Callable[[Floats, Ints, slice], None]


@dataclass(frozen=True)
class Samples:
    """A table of genes × samples, of which any part can be drawn without the rest."""

    y: Ints
    noise: NoiseModel
    steps: list[Step]

    def draw(self, genes: Ints, samples: slice = slice(None)) -> Floats:
        values = np.empty((len(genes), len(self.y[samples])))
        height = max(1, _BLOCK // max(values.shape[1], 1))
        for start in range(0, len(genes), height):
            block, out = genes[start : start + height], values[start : start + height]
            out[:] = self.noise.draw(block, samples)
            for step in self.steps:
                step(out, block, samples)
        return values


def shift(part: Part, effects: Effects, overlap: float) -> Step:
    doses = (np.arange(part.y[-1] + 1)[:, None] == part.y).astype(np.float64)
    if overlap:
        spread = -0.5 / NormalDist().inv_cdf(overlap)
        doses += spread * part.stream("overlap").standard_normal(len(part.y))

    def step(values: Floats, genes: Ints, samples: slice) -> None:
        if len(rows := effects.classes[genes].nonzero()[0]):
            true = genes[rows]
            values[rows] += effects.sizes[true, None] * doses[effects.classes[true], samples]

    return step


def outliers(part: Part, sds: Floats, rate: float) -> Step:
    uniforms = Uniforms(part.stream("outliers"), len(part.y))

    def step(values: Floats, genes: Ints, samples: slice) -> None:
        drawn = uniforms.draw(genes, samples)
        moves = (drawn >= 1 - rate / 2).astype(np.int8) - (drawn < rate / 2)
        values += moves * (OUTLIER_SDS * sds[genes, None])

    return step


def two_batches(part: Part, sds: Floats, confounding: float) -> Step:
    """`sds` are those of the genes' shifts."""
    shifts = part.stream("batch shifts").standard_normal((len(sds), 2)) * sds[:, None]
    # At random within a class, since its first samples are the ones to be mislabelled.
    rng, lean = part.stream("batches"), Fraction(str(confounding))
    batches = np.concatenate(
        [
            rng.permutation(size) >= _rounded((1 - lean if label else 1 + lean) / 2 * size)
            for label, size in enumerate(np.bincount(part.y).tolist())
        ]
    ).astype(np.int64)

    def step(values: Floats, genes: Ints, samples: slice) -> None:
        values += shifts[genes].take(batches[samples], axis=1)

    return step


def own_batches(part: Part, sds: Floats) -> Step:
    """Each sample is from a batch that no other is from."""
    uniforms, normal = Uniforms(part.stream("batch shifts"), len(part.y)), Bell()

    def step(values: Floats, genes: Ints, samples: slice) -> None:
        values += normal.quantiles(uniforms.draw(genes, samples)) * sds[genes, None]

    return step


def mislabel(y: Ints, share: float) -> Ints:
    """The labels as given. A class's wrong ones are dealt to the other classes in turn."""
    given, classes = y.copy(), y[-1] + 1
    for label in range(classes if share else 0):
        members = np.flatnonzero(y == label)
        # Samples are drawn alike, so the first of a class are as good as any.
        wrong = members[: _rounded(Fraction(str(share)) * len(members))]
        given[wrong] = (label + 1 + np.arange(len(wrong)) % (classes - 1)) % classes
    return given


def _rounded(count: Fraction) -> int:
    return math.floor(count + Fraction(1, 2))
