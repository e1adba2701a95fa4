"""Linear algebra on rows that are padded with zeros to whole lanes.

A length is rounded up to whole lanes. Sums are taken in a fixed order, so equal rows give equal
bits, and no result depends on a BLAS library or its threads.
"""

from typing import Any

import numpy as np
from numba.core.codegen import get_host_cpu_features

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import allocating, inlined, kernel
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, load, multiply_add, prefetch, splat, store, total

_CACHED_VALUES = 2**17  # a matrix of so many stays in the processor's cache
_AHEAD = 12
# Whether the processor has registers for a tile of two lanes. The sums are the same either way.
_WIDE = "+avx512f" in get_host_cpu_features()


@inlined
def padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@inlined
def first_aligned(space: Floats) -> int:
    return int(-(np.int64(space.ctypes.data) // 8) % LANES)


@allocating
def aligned(space: Floats, height: int, width: int) -> Floats:
    """A matrix in `space`, which has a lane to spare, whose lanes straddle no cache line."""
    first = first_aligned(space)
    return space[first : first + height * width].reshape(height, width)


@allocating
def aligned_zeros(height: int, width: int) -> Floats:
    return aligned(np.zeros(height * width + LANES), height, width)


@inlined
def clear(row: Floats, length: int) -> None:
    at = 0
    while at < length:
        store(row, at, splat(0.0))
        at += LANES


@inlined
def copy(target: Floats, row: Floats, length: int) -> None:
    at = 0
    while at < length:
        store(target, at, load(row, at))
        at += LANES


@inlined
def look_ahead(matrix: Floats, genes: Ints, position: int, length: int) -> None:
    """Send for a row that is soon needed: the processor cannot foresee rows in no order."""
    if matrix.size > _CACHED_VALUES and position + _AHEAD < len(genes):
        for at in range(0, length, LANES):
            prefetch(matrix, (genes[position + _AHEAD], at))


@inlined
def dot(a: Floats, b: Floats, length: int) -> float:
    sums, at = splat(0.0), 0
    while at < length:
        sums = multiply_add(load(a, at), load(b, at), sums)
        at += LANES
    result: float = total(sums)
    return result


@inlined
def add_up(row: Floats, length: int) -> float:
    sums, at = splat(0.0), 0
    while at < length:
        sums = sums + load(row, at)
        at += LANES
    result: float = total(sums)
    return result


@inlined
def add_scaled(target: Floats, factor: float, row: Floats, length: int) -> None:
    factors, at = splat(factor), 0
    while at < length:
        store(target, at, multiply_add(factors, load(row, at), load(target, at)))
        at += LANES


@kernel
def combine(target: Floats, factors: Floats, matrix: Floats, rows: Ints, width: int) -> None:
    """target = Σ factors[i] · matrix[rows[i]]."""
    clear(target, width)
    odd = len(rows) % 4
    for i in range(odd):
        add_scaled(target, factors[i], matrix[rows[i]], width)
    for i in range(odd, len(rows), 4):  # four at a time, to load and store `target` less often
        a, b, c, d = matrix[rows[i]], matrix[rows[i + 1]], matrix[rows[i + 2]], matrix[rows[i + 3]]
        fa, fb = splat(factors[i]), splat(factors[i + 1])
        fc, fd = splat(factors[i + 2]), splat(factors[i + 3])
        at = 0
        while at < width:
            sums = multiply_add(fb, load(b, at), multiply_add(fa, load(a, at), load(target, at)))
            store(target, at, multiply_add(fd, load(d, at), multiply_add(fc, load(c, at), sums)))
            at += LANES


@kernel
def add_outer(target: Floats, factor: float, row: Floats, height: int, width: int) -> None:
    """target += factor · row rowᵀ."""
    for i in range(height):
        add_scaled(target[i], factor * row[i], row, width)


@kernel
def add_outer_lower(lower: Floats, factor: float, row: Floats, size: int) -> None:
    """The same for a symmetric matrix whose rows are kept only up to the diagonal's lane."""
    for i in range(size):
        add_scaled(lower[i], factor * row[i], row, i + 1)


@kernel
def multiply_lower(target: Floats, lower: Floats, vector: Floats, size: int) -> None:
    """target = lower · vector, for such a matrix. Each entry is read once and used twice."""
    clear(target, size + 1)
    for i in range(0, size, 4):
        diagonal = i // LANES * LANES
        values = load(vector, diagonal)
        a, b = load(lower, (i, diagonal)) * values, load(lower, (i + 1, diagonal)) * values
        c, d = load(lower, (i + 2, diagonal)) * values, load(lower, (i + 3, diagonal)) * values
        va, vb = splat(vector[i]), splat(vector[i + 1])
        vc, vd = splat(vector[i + 2]), splat(vector[i + 3])
        at = 0
        while at < diagonal:
            values, sums = load(vector, at), load(target, at)
            ra, rb = load(lower, (i, at)), load(lower, (i + 1, at))
            rc, rd = load(lower, (i + 2, at)), load(lower, (i + 3, at))
            a, b = multiply_add(ra, values, a), multiply_add(rb, values, b)
            c, d = multiply_add(rc, values, c), multiply_add(rd, values, d)
            sums = multiply_add(rb, vb, multiply_add(ra, va, sums))
            store(target, at, multiply_add(rd, vd, multiply_add(rc, vc, sums)))
            at += LANES
        target[i], target[i + 1] = total(a), total(b)
        target[i + 2], target[i + 3] = total(c), total(d)


@inlined
def _add_tile(gram: Floats, i: int, j: int, sign: float, rows: tuple[Any, ...]) -> None:
    for row in range(4):
        store(gram, (i + row, j), multiply_add(splat(sign), rows[row], load(gram, (i + row, j))))


@kernel
def add_products(gram: Floats, sign: float, matrix: Floats, genes: Ints) -> None:
    """gram += sign · x xᵀ for the row x of each of the genes.

    `gram` has rows for the training samples (padded), and a column for every sample.
    """
    height, width = gram.shape
    step = min(max(height // 4, 32), 128)  # genes whose rows stay in the cache while they are used
    for start in range(0, len(genes), step):
        block = genes[start : start + step]
        worked(len(block) * height * width)
        for j in range(width - LANES, -1, -LANES * (1 + _WIDE)):
            k = max(j - LANES * _WIDE, 0)
            for gene in genes[start + step : start + 2 * step]:
                prefetch(matrix, (gene, j))
                prefetch(matrix, (gene, k))
            # A tile of four rows is summed in registers. Those below the diagonal are copied later.
            for i in range(0, min(height, j + LANES), 4):
                a = b = c = d = e = f = g = h = splat(0.0)
                for gene in block:
                    x, u, v = matrix[gene], load(matrix, (gene, j)), load(matrix, (gene, k))
                    x0, x1 = splat(x[np.uint64(i)]), splat(x[np.uint64(i + 1)])
                    x2, x3 = splat(x[np.uint64(i + 2)]), splat(x[np.uint64(i + 3)])
                    a, e = multiply_add(x0, u, a), multiply_add(x0, v, e)
                    b, f = multiply_add(x1, u, b), multiply_add(x1, v, f)
                    c, g = multiply_add(x2, u, c), multiply_add(x2, v, g)
                    d, h = multiply_add(x3, u, d), multiply_add(x3, v, h)
                _add_tile(gram, i, j, sign, (a, b, c, d))
                if _WIDE and k < j:
                    _add_tile(gram, i, k, sign, (e, f, g, h))
    for i in range(LANES, height):
        for j in range(i // LANES * LANES):
            gram[i, j] = gram[j, i]
