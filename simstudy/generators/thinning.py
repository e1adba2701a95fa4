"""RNA-seq: effects made by thinning real counts, which then stay counts."""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.generators import steps
from simstudy.generators.effects import Effects
from simstudy.generators.noise.model import Bank, Part, WholeArrays
from simstudy.generators.settings import DataSettings
from simstudy.generators.simulated import CLASS_NAMES, NoiseBank, noise_of, usable_genes
from simstudy.reading.loaded import Loaded


@dataclass(frozen=True, eq=False)
class CountBank(NoiseBank):
    """Its `bank` is in log-CPM, and its `values` are the counts."""

    counts: Bank
    depths: Floats  # each array's total over all genes, which no thinning alters

    def samples(
        self, settings: DataSettings, rows: Ints, effects: Effects, part: Part
    ) -> steps.Samples:
        noise = noise_of(settings, self.counts, rows, part)
        assert isinstance(noise, WholeArrays)
        depths = self.depths[noise.arrays]

        def thin(counts: Floats, genes: Ints, samples: slice) -> None:
            for row in effects.classes[genes].nonzero()[0]:
                gene = genes[row]
                change, own = effects.sizes[gene], part.y == effects.classes[gene]
                kept = np.where(own if change < 0 else ~own, 2 ** -abs(change), 1)
                # In all the samples, since a binomial cannot be jumped to.
                reads = self.values[rows[gene], noise.arrays].astype(np.int64)
                counts[row] = part.stream(f"thinning {gene}").binomial(reads, kept)[samples]

        def transform(counts: Floats, genes: Ints, samples: slice) -> None:
            counts[:] = _transformed(counts, depths[samples], self.transform)

        after: list[steps.Step] = [thin, transform]
        if settings.outliers:
            sds = _transformed(self.values[rows], self.depths, self.transform).std(axis=1)
            after.append(steps.outliers(part, sds, settings.outliers))
        return steps.Samples(part.y, noise, after)


def _transformed(counts: Floats, depths: Floats, transform: str) -> Floats:
    if transform == "log-cpm":
        counts = counts * (1e6 / depths)
    return counts if transform == "none" else np.log2(counts + 1)


def count_bank(table: Loaded, settings: DataSettings) -> CountBank:
    counts = np.array(table.values.T, order="C")
    if (odd := (counts < 0) | (counts % 1 > 0) | (counts > 2**53)).any():
        raise InputError(
            f'effect = "thinning" needs a bank of counts, and this holds {counts[odd][0]:g}. Set '
            'noise to raw counts (rounded, if they are estimates), or use effect = "shift".'
        )
    depths = table.totals
    if not depths.all():
        raise InputError(f"array {depths.argmin() + 1} has no counts. Leave it out with ignore.")
    logged = _transformed(counts, depths, "log-cpm")
    usable = usable_genes(table, np.ptp(logged, axis=1) > 0)
    counts = counts[usable]
    table.transformed = "log-cpm" if settings.transform == "auto" else settings.transform
    return CountBank(
        **table.common(counts, depths.tolist(), table.transformed),
        gene_names=(),
        class_names=CLASS_NAMES,
        bank=Bank(logged[usable]),
        kind="counts",
        counts=Bank(counts),
        depths=depths,
    )
