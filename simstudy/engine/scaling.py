"""Laying out one fit's data: filled, centred and scaled by its training samples alone."""

import math

import numpy as np
from numba import types

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import dot, padded
from simstudy.engine.compiling import INTS, entry_point, kernel
from simstudy.engine.lanes import LANES, load, multiply_add, splat, store, total
from simstudy.engine.sorting import sort_front

FILL, CENTRE, SPREAD, LENGTH = range(4)  # the rows of the statistics

_ANY_MATRIX = types.Array(types.float64, 2, "A", readonly=True)


@kernel
def _fill_missing(row: Floats, samples: int, known: Floats, spare: Ints) -> float:
    """Put the median of the training values, or 0 if there are none, in place of each NaN."""
    count = 0
    for sample in range(samples):
        known[count] = row[sample]
        count += not math.isnan(row[sample])
    sort_front(known, spare, np.int64(0), count, count // 2 + 1)
    median: float = (known[(count - 1) // 2] + known[count // 2]) / 2 if count else 0.0
    for sample in range(len(row)):
        if math.isnan(row[sample]):
            row[sample] = median
    return median


@kernel
def _fill_matrix(
    values: Floats,
    genes: Ints,
    columns: Ints,
    samples: int,
    unit_variance: bool,
    matrix: Floats,
    statistics: Floats,
    work: Floats,
    spare: Ints,
) -> None:
    width = matrix.shape[1]
    is_training, is_used, known = work[0], work[1], work[2]
    for column in range(len(columns)):
        is_training[column], is_used[column] = column < samples, 1.0
    zeros = splat(0.0)
    for block in range(0, len(genes), LANES):
        stop = min(block + LANES, len(genes))
        # Copying several genes at once reads whole cache lines however `values` is laid out.
        for column in range(len(columns)):
            source = values[:, columns[column]]
            for gene in range(block, stop):
                matrix[gene, column] = source[genes[gene]]

        for gene in range(block, stop):
            row = matrix[gene]
            for column in range(len(columns), width):
                row[column] = 0.0
            if math.isnan(dot(row, is_used, width)):
                statistics[FILL, gene] = _fill_missing(row, samples, known, spare)

            # Measured from its first value, a constant gene is exactly 0, and a shift is harmless.
            sums, shift = zeros, splat(-row[0])
            for at in range(0, width, LANES):
                shifted = multiply_add(shift, load(is_used, at), load(row, at))
                sums = multiply_add(shifted, load(is_training, at), sums)
            mean = total(sums) / samples
            statistics[CENTRE, gene] = row[0] + mean

            sums = zeros
            for at in range(0, width, LANES):
                shifted = multiply_add(shift, load(is_used, at), load(row, at))
                centred = multiply_add(splat(-mean), load(is_used, at), shifted)
                store(row, at, centred)
                sums = multiply_add(
                    multiply_add(centred, load(is_training, at), zeros), centred, sums
                )
            statistics[LENGTH, gene] = math.sqrt(total(sums))

        for gene in range(block, stop):
            length = statistics[LENGTH, gene]
            spread = length / math.sqrt(samples - 1) if unit_variance else 1.0
            factor = 1 / spread if length > 0 else 0.0
            for at in range(0, width, LANES):
                store(
                    matrix, (gene, at), multiply_add(splat(factor), load(matrix, (gene, at)), zeros)
                )
            statistics[SPREAD, gene], statistics[LENGTH, gene] = spread, length * factor


@entry_point(_ANY_MATRIX, INTS, INTS, types.int64, types.boolean, types.float64[::1])
def _scale_into(
    values: Floats, genes: Ints, columns: Ints, samples: int, unit_variance: bool, space: Floats
) -> tuple[Floats, Floats]:
    width = padded(len(columns))
    first = -(np.int64(space.ctypes.data) // 8) % LANES  # so that no lane straddles cache lines
    matrix = space[first : first + len(genes) * width].reshape(len(genes), width)
    statistics = np.zeros((4, len(genes)))
    work, spare = np.zeros((3, width)), np.zeros(samples, np.int64)
    _fill_matrix(values, genes, columns, samples, unit_variance, matrix, statistics, work, spare)
    return matrix, statistics


def scale_genes(
    values: Floats, genes: Ints, columns: Ints, samples: int, unit_variance: bool
) -> tuple[Floats, Floats]:
    """These genes (rows) and columns of `values`, of which the first `samples` are for training.

    Gives a matrix whose rows are padded with zeros to whole lanes, and statistics by gene: the
    median (only where a value was missing), mean, SD, and length of the scaled training values.
    """
    # numpy, unlike numba, asks for huge pages, which makes a large matrix much quicker to fill.
    space = np.empty(len(genes) * (len(columns) + -len(columns) % LANES) + LANES)
    return _scale_into(values, genes, columns, samples, unit_variance, space)
