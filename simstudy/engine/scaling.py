"""Laying out one fit's data: filled, centred and scaled by its training samples alone."""

import math

import numpy as np
from numba import types

from simstudy.arrays import Floats, Ints
from simstudy.engine.algebra import aligned, first_aligned, look_ahead, padded
from simstudy.engine.compiling import (
    ANY_MATRIX,
    INTS,
    OUT_FLOATS,
    OUT_MATRIX,
    entry_point,
    inlined,
    kernel,
)
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, load, multiply_add, splat, store, total
from simstudy.engine.sorting import sort_front

FILL, CENTRE, SPREAD, LENGTH = range(4)  # the rows of the statistics

# Each stage takes so many genes, whose sums and roots the processor can then overlap.
_BLOCK = 16


@kernel
def _fill_missing(row: Floats, samples: int, known: Floats, spare: Ints) -> float:
    """Put the median of the training values, or 0 if there are none, in place of each NaN."""
    count = 0
    for sample in range(samples):
        known[count] = row[sample]
        count += not math.isnan(row[sample])
    sort_front(known, spare, 0, count, count // 2 + 1)
    median: float = (known[(count - 1) // 2] + known[count // 2]) / 2 if count else 0.0
    for sample in range(len(row)):
        if math.isnan(row[sample]):
            row[sample] = median
    return median


@inlined
def _sum_from_first(row: Floats, is_training: Floats) -> float:
    """Measured from its first value, a constant gene is exactly 0, and a shift is harmless.

    A missing value makes the sum NaN, even if it is held out.
    """
    sums, first, at = splat(0.0), splat(row[0]), 0
    while at < len(row):
        sums = multiply_add(load(row, at) - first, load(is_training, at), sums)
        at += LANES
    result: float = total(sums)
    return result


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
    zeros, reach = splat(0.0), min(values.shape[1], 2 * width)
    for block in range(0, len(genes), _BLOCK):
        worked(16 * _BLOCK * width)
        rows = range(block, min(block + _BLOCK, len(genes)))
        for gene in rows:
            look_ahead(values, genes, gene, reach)
            source, row = values[genes[gene]], matrix[gene]
            store(row, width - LANES, zeros)
            for column in range(len(columns)):
                row[column] = source[np.uint64(columns[column])]  # unsigned, so never wrapped

        for gene in rows:
            row = matrix[gene]
            offset = _sum_from_first(row, is_training)
            if math.isnan(offset):
                statistics[FILL, gene] = _fill_missing(row, samples, known, spare)
                offset = _sum_from_first(row, is_training)
            statistics[CENTRE, gene] = offset / samples

        for gene in rows:
            row, mean, sums = matrix[gene], statistics[CENTRE, gene], zeros
            statistics[CENTRE, gene], first, at = row[0] + mean, splat(row[0]), 0
            while at < width:
                centred = (load(row, at) - first - splat(mean)) * load(is_used, at)
                store(row, at, centred)
                sums = multiply_add(centred * load(is_training, at), centred, sums)
                at += LANES
            statistics[LENGTH, gene] = math.sqrt(total(sums))

        for gene in rows:
            length, at = statistics[LENGTH, gene], 0
            spread = length / math.sqrt(samples - 1) if unit_variance else 1.0
            factor = 1 / spread if length > 0 else 0.0
            while at < width:
                store(matrix, (gene, at), splat(factor) * load(matrix, (gene, at)))
                at += LANES
            statistics[SPREAD, gene], statistics[LENGTH, gene] = spread, length * factor


@entry_point(ANY_MATRIX, INTS, INTS, types.int64, types.boolean, OUT_FLOATS, OUT_MATRIX)
def _scale_into(
    values: Floats,
    genes: Ints,
    columns: Ints,
    samples: int,
    unit_variance: bool,
    space: Floats,
    statistics: Floats,
) -> int:
    """Gives where in `space` the matrix starts."""
    width = padded(len(columns))
    matrix = aligned(space, len(genes), width)
    work, spare = np.zeros((3, width)), np.zeros(samples, np.int64)
    _fill_matrix(values, genes, columns, samples, unit_variance, matrix, statistics, work, spare)
    return first_aligned(space)


def scale_genes(
    values: Floats, genes: Ints, columns: Ints, samples: int, unit_variance: bool
) -> tuple[Floats, Floats]:
    """These genes (rows) and columns of `values`, of which the first `samples` are for training.

    Gives a matrix whose rows are padded with zeros to whole lanes, and statistics by gene: the
    median (only where a value was missing), mean, SD, and length of the scaled training values.
    """
    # numpy, unlike numba, asks for huge pages, which makes a large matrix much quicker to fill.
    width = len(columns) + -len(columns) % LANES
    space, statistics = np.empty(len(genes) * width + LANES), np.zeros((4, len(genes)))
    first = _scale_into(values, genes, columns, samples, unit_variance, space, statistics)
    return space[first : first + len(genes) * width].reshape(len(genes), width), statistics
