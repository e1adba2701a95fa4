"""Simulated studies: noise resampled from a bank, plus known effects. See docs/generator.md.

Each random choice has a stream of its own, so a change of one setting leaves the others' draws
as they were, and cells can be compared replicate by replicate.
"""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from simstudy.arrays import Bools, Floats, Ints
from simstudy.generators.settings import DataSettings
from simstudy.generators.source import NoiseBank
from simstudy.seeds import stream

FRESH_SAMPLES = 1000
OUTLIER_SDS = 5

# Values made at a time: the temporary arrays then stay in the processor's cache.
_BLOCK = 2**14


def given_labels(settings: DataSettings) -> Ints:
    """The labels of a study's samples, the wrong ones included. Controls come first."""
    control, treated = settings.samples_per_class
    y = np.repeat(np.array([0, 1], dtype=np.int64), [control, treated])
    if settings.mislabelled:
        # Samples are drawn alike, so the first of a class are as good as any.
        share, half = Fraction(str(settings.mislabelled)), Fraction(1, 2)
        y[: math.floor(share * control + half)] = 1
        y[control : control + math.floor(share * treated + half)] = 0
    return y


class Population:
    """One replicate's genes and effects, from which its study and its fresh samples are drawn."""

    def __init__(self, settings: DataSettings, bank: NoiseBank, seed: int, replicate: int) -> None:
        self.settings, self.bank, self.seed, self.replicate = settings, bank, seed, replicate
        total, available = settings.total_genes, len(bank.values)

        rng = self.stream("bank genes")
        rounds = [min(available, total - start) for start in range(0, total, available)]
        self.rows = np.concatenate([rng.choice(available, n, replace=False) for n in rounds])
        self.sds = bank.sds[self.rows]

        true = self.stream("true genes").permutation(total)[: settings.true_genes]
        quantiles, coins = self.stream("effects").random((len(true), 2)).T
        low, high = settings.snr
        signs = np.where(coins < 0.5, -1, 1) if settings.direction == "both" else 1
        self.effects = np.zeros(total)
        self.effects[true] = signs * (low + quantiles * (high - low)) * self.sds[true]
        self.is_true: Bools = np.zeros(total, dtype=bool)
        self.is_true[true] = True

    def stream(self, purpose: str) -> np.random.Generator:
        return stream(self.seed, self.replicate, purpose)

    def study(self) -> Floats:
        """The study's own samples, genes × samples."""
        samples = _Samples(self, "study", *self.settings.samples_per_class)
        return samples.draw(np.arange(self.settings.total_genes))

    @cached_property
    def fresh(self) -> "_Samples":
        return _Samples(self, "fresh", FRESH_SAMPLES // 2, FRESH_SAMPLES // 2)


class _Samples:
    """A table of genes × samples, of which any part can be drawn without the rest."""

    def __init__(self, population: Population, name: str, control: int, treated: int) -> None:
        self.population, self.settings = population, population.settings
        self.y = np.repeat(np.array([0, 1], dtype=np.int64), [control, treated])
        width, arrays = len(self.y), population.bank.values.shape[1]

        if self.settings.resample == "arrays":
            self.arrays = population.stream(f"{name} arrays").integers(arrays, size=width)
        else:
            self.picks = _Uniforms(population.stream(f"{name} values"), width)
        if self.settings.resample == "correlated":
            weights = population.stream(f"{name} weights").standard_normal((arrays, width))
            self.weights = weights * math.sqrt(self.settings.shared_variance / arrays)
        if self.settings.outliers:
            self.outliers = _Uniforms(population.stream(f"{name} outliers"), width)

    def draw(self, genes: Ints, samples: slice = slice(None)) -> Floats:
        y = self.y[samples]
        values = np.empty((len(genes), len(y)))
        step = max(1, _BLOCK // max(len(y), 1))
        for start in range(0, len(genes), step):
            block, out = genes[start : start + step], values[start : start + step]
            out[:] = self._noise(block, samples)
            if self.settings.outliers:
                chance, uniforms = self.settings.outliers / 2, self.outliers.draw(block, samples)
                moves = (uniforms >= 1 - chance).astype(np.int8) - (uniforms < chance)
                out += moves * (OUTLIER_SDS * self.population.sds[block, None])
        for row in np.flatnonzero(self.population.is_true[genes]):
            values[row] += self.population.effects[genes[row]] * y
        return values

    def _noise(self, genes: Ints, samples: slice) -> Floats:
        bank, rows = self.population.bank, self.population.rows[genes]
        table: Floats = bank.values[rows]
        if self.settings.resample == "arrays":
            return table.take(self.arrays[samples], axis=1)
        if self.settings.resample == "genes":
            return self._pick(table, genes, samples)
        means = bank.means[rows, None]
        centred = table - means
        own = means + math.sqrt(1 - self.settings.shared_variance) * centred
        mixed: Floats = self._pick(own, genes, samples) + centred @ self.weights[:, samples]
        return mixed

    def _pick(self, table: Floats, genes: Ints, samples: slice) -> Floats:
        """For each gene and sample, one value from that gene's row of the table."""
        arrays = table.shape[1]
        places: Ints = (self.picks.draw(genes, samples) * arrays).astype(np.int64)
        places += np.arange(0, table.size, arrays)[:, None]
        return table.take(places)


class _Uniforms:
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
