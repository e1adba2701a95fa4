"""Linear algebra on rows that are padded with zeros to whole lanes.

A length is rounded up to whole lanes. Sums are taken in a fixed order, so equal rows give equal
bits, and no result depends on a BLAS library or its threads.
"""

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import inlined, kernel
from simstudy.engine.lanes import LANES, load, multiply_add, splat, store, total

# So many genes' rows stay in the processor's cache while their products are summed.
_BLOCK = 96


@inlined
def padded(length: int) -> int:
    return (length + LANES - 1) // LANES * LANES


@inlined
def clear(row: Floats, length: int) -> None:
    at = 0
    while at < length:
        store(row, at, splat(0.0))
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
def add_scaled(target: Floats, factor: float, row: Floats, length: int) -> None:
    factors, at = splat(factor), 0
    while at < length:
        store(target, at, multiply_add(factors, load(row, at), load(target, at)))
        at += LANES


@kernel
def add_outer(target: Floats, factor: float, row: Floats, height: int, width: int) -> None:
    """target += factor · row rowᵀ."""
    for i in range(height):
        add_scaled(target[i], factor * row[i], row, width)


@kernel
def add_products(gram: Floats, sign: float, matrix: Floats, genes: Ints) -> None:
    """gram += sign · x xᵀ for the row x of each of the genes.

    `gram` has rows for the training samples (padded), and a column for every sample.
    """
    height, width = gram.shape
    for start in range(0, len(genes), _BLOCK):
        stop = min(start + _BLOCK, len(genes))
        for j in range(0, width, LANES):
            # Tiles of 4 × 8 fit in registers. Those below the diagonal are copied afterwards.
            for i in range(0, min(height, j + LANES), 4):
                a = b = c = d = splat(0.0)
                for position in range(start, stop):
                    x = matrix[genes[position]]
                    columns = load(x, j)
                    a = multiply_add(splat(x[i]), columns, a)
                    b = multiply_add(splat(x[i + 1]), columns, b)
                    c = multiply_add(splat(x[i + 2]), columns, c)
                    d = multiply_add(splat(x[i + 3]), columns, d)
                signs = splat(sign)
                store(gram, (i, j), multiply_add(signs, a, load(gram, (i, j))))
                store(gram, (i + 1, j), multiply_add(signs, b, load(gram, (i + 1, j))))
                store(gram, (i + 2, j), multiply_add(signs, c, load(gram, (i + 2, j))))
                store(gram, (i + 3, j), multiply_add(signs, d, load(gram, (i + 3, j))))
    for i in range(LANES, height):
        for j in range(i // LANES * LANES):
            gram[i, j] = gram[j, i]
