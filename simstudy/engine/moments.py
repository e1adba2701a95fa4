"""Each class's mean and sum of squares, as they would be after scaling, with no scaled copy."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import aligned_zeros
from simstudy.engine.compiling import ANY_MATRIX, INTS, OUT_FLOATS, OUT_MATRIX, entry_point
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, load, multiply_add, root, splat, store, where_above

# A scaled gene's variance is below this only through rounding.
_ROUNDING = 1e-26


@entry_point(ANY_MATRIX, INTS, INTS, INTS, OUT_MATRIX, OUT_MATRIX, OUT_FLOATS)
def class_moments(
    values: Floats,
    genes: Ints,
    columns: Ints,
    counts: Ints,
    means: Floats,
    squares: Floats,
    sds: Floats,
) -> None:
    """Fill `means` and `squares` (classes × genes, padded to whole lanes), and the genes' SDs.

    `columns` holds each class's samples in turn. A gene with a missing value has an SD of NaN.
    """
    samples, zeros = len(columns), splat(0.0)
    block = aligned_zeros(samples, LANES)  # a gene in each lane
    for at in range(0, len(genes), LANES):
        worked(32 * samples)
        for lane in range(min(LANES, len(genes) - at)):
            row = values[genes[at + lane]]
            for sample in range(samples):
                block[sample, lane] = row[np.uint64(columns[sample])]

        # Measured from its first value, a constant gene is exactly 0, and a shift is harmless.
        first, centre, start = load(block, (0, 0)), zeros, 0
        for label in range(len(counts)):
            sums = within = zeros
            for sample in range(start, start + counts[label]):
                sums = sums + (load(block, (sample, 0)) - first)
            mean, centre = sums / splat(max(counts[label], 1)), centre + sums
            for sample in range(start, start + counts[label]):
                gaps = load(block, (sample, 0)) - first - mean
                within = multiply_add(gaps, gaps, within)
            store(means, (label, at), mean)
            store(squares, (label, at), within)
            start += counts[label]

        centre, spread = centre / splat(samples), zeros
        for label in range(len(counts)):
            gaps = load(means, (label, at)) - centre
            spread = spread + load(squares, (label, at)) + splat(counts[label]) * gaps * gaps
        spread = root(spread / splat(samples - 1))
        factor = where_above(spread, zeros, splat(1.0) / spread, zeros)
        store(sds, at, spread)
        for label in range(len(counts)):
            store(means, (label, at), (load(means, (label, at)) - centre) * factor)
            within, least = load(squares, (label, at)) * factor * factor, splat(_ROUNDING * samples)
            store(squares, (label, at), where_above(within, least, within, zeros))
