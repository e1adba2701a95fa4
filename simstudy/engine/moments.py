"""Each class's mean, and the variance within classes, as scaling would leave them."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import aligned_zeros
from simstudy.engine.compiling import ANY_MATRIX, INTS, OUT_MATRIX, entry_point
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, load, multiply_add, root, splat, store, where_above

# A scaled gene's variance is below this only through rounding.
_ROUNDING = 1e-26


@entry_point(ANY_MATRIX, INTS, INTS, INTS, INTS, OUT_MATRIX)
def class_moments(
    values: Floats, genes: Ints, columns: Ints, y: Ints, counts: Ints, found: Floats
) -> None:
    """Fill `found`, which has a column for each gene and is padded to whole lanes.

    Its rows are each class's mean, the pooled variance within classes, the mean of the classes'
    variances, and the SD before scaling, which is NaN if a value is missing. `y` goes by `columns`.
    """
    samples, classes, zeros = len(columns), len(counts), splat(0.0)
    block = aligned_zeros(samples, LANES)  # a gene in each lane
    by_class, start = np.zeros(samples, np.uint64), 0
    for label in range(classes):
        for sample in range(samples):
            if y[sample] == label:
                by_class[start], start = columns[sample], start + 1
    for at in range(0, len(genes), LANES):
        worked(32 * samples)
        for lane in range(min(LANES, len(genes) - at)):
            row = values[genes[at + lane]]
            for sample in range(samples):
                block[sample, lane] = row[by_class[sample]]

        # Measured from its first value, a constant gene is exactly 0, and a shift is harmless.
        first, start = load(block, (0, 0)), 0
        centre = within = balanced = zeros
        for label in range(classes):
            sums, squares, count = zeros, zeros, splat(max(counts[label], 1))
            for sample in range(start, start + counts[label]):
                sums = sums + (load(block, (sample, 0)) - first)
            mean = sums / count
            for sample in range(start, start + counts[label]):
                gaps = load(block, (sample, 0)) - first - mean
                squares = multiply_add(gaps, gaps, squares)
            store(found, (label, at), mean)
            centre, within, balanced = centre + sums, within + squares, balanced + squares / count
            start += counts[label]

        centre, spread = centre / splat(samples), within
        for label in range(classes):
            gaps = load(found, (label, at)) - centre
            spread = spread + splat(counts[label]) * gaps * gaps
        spread = root(spread / splat(samples - 1))
        factor = where_above(spread, zeros, splat(1.0) / spread, zeros)
        for label in range(classes):
            store(found, (label, at), (load(found, (label, at)) - centre) * factor)
        square = factor * factor
        square = where_above(within * square, splat(_ROUNDING * samples), square, zeros)
        store(found, (classes, at), within * square / splat(max(samples - classes, 1)))
        store(found, (classes + 1, at), balanced * square / splat(classes))
        store(found, (classes + 2, at), spread)
