"""Linear algebra on rows that are padded with zeros to whole lanes.

A length is rounded up to whole lanes. Sums are taken in a fixed order, so equal rows give equal
bits, and no result depends on a BLAS library or its threads.
"""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import allocating, inlined, kernel
from simstudy.engine.interrupts import worked
from simstudy.engine.lanes import LANES, load, multiply_add, splat, store, total

# So many genes' rows stay in the processor's cache while their products are summed.
_BLOCK = 96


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
    worked(height * width)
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


@kernel
def add_products(gram: Floats, sign: float, matrix: Floats, genes: Ints) -> None:
    """gram += sign · x xᵀ for the row x of each of the genes.

    `gram` has rows for the training samples (padded), and a column for every sample.
    """
    height, width = gram.shape
    signs = splat(sign)
    for start in range(0, len(genes), _BLOCK):
        block = genes[start : start + _BLOCK]
        worked(len(block) * height * width)
        for j in range(0, width, LANES):
            # A tile of 4 × 8 is summed in registers. Those below the diagonal are copied later.
            for i in range(0, min(height, j + LANES), 4):
                a = b = c = d = splat(0.0)
                for gene in block:
                    x, columns = matrix[gene], load(matrix, (gene, j))
                    a = multiply_add(splat(x[i]), columns, a)
                    b = multiply_add(splat(x[i + 1]), columns, b)
                    c = multiply_add(splat(x[i + 2]), columns, c)
                    d = multiply_add(splat(x[i + 3]), columns, d)
                store(gram, (i, j), multiply_add(signs, a, load(gram, (i, j))))
                store(gram, (i + 1, j), multiply_add(signs, b, load(gram, (i + 1, j))))
                store(gram, (i + 2, j), multiply_add(signs, c, load(gram, (i + 2, j))))
                store(gram, (i + 3, j), multiply_add(signs, d, load(gram, (i + 3, j))))
    for i in range(LANES, height):
        for j in range(i // LANES * LANES):
            gram[i, j] = gram[j, i]
