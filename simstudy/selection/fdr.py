"""False discovery rates: Benjamini and Hochberg's procedure, and p-values for any ranking.

A decoy is a gene with its samples shuffled, so it is null and otherwise like the others. Genes and
decoys are dealt at random into tables of the study's size, and each table is ranked. A gene's score
is its mean log rank over several deals, and its p-value is the share of decoys that score as well.
Decoys are averaged exactly as genes are; compared with single rankings, they would waste most of
the rate.
"""

from collections.abc import Callable

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.selection.splits import Design

DECOYS = 5  # for each gene; no list can be shorter than 1 / (DECOYS × rate)
DEALS = 12  # with fewer, a lone true gene is often lost in the noise of the ranks
# Decoys of one shuffle keep their correlations, and so are lucky or unlucky together. With only
# one shuffle for each copy of the table, the rate on real noise is a little over its target.
_SHUFFLES = 20


def q_values(p_values: Floats) -> Floats:
    """The least rate at which Benjamini and Hochberg's procedure keeps each gene."""
    order = p_values.argsort()
    rates = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    least = np.empty(len(order))
    least[order] = np.minimum.accumulate(rates[::-1])[::-1]
    return least


def rank_among_decoys(
    values: Floats,
    samples: Ints,
    design: Design,
    rank: Callable[[Floats], Ints],
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """The genes, best first, and each gene's p-value, from these columns of genes × samples.

    `rank` orders the rows of a table of those samples. Any that it leaves out count as last.
    """
    genes = len(values)
    columns = np.array([samples, *(design.shuffled(samples, rng) for _ in range(_SHUFFLES))])
    # Entry i of the pool is gene i % genes, in the columns `shuffle_of[i]`. Real ones are first.
    shuffle_of = np.zeros((1 + DECOYS, genes), np.int64)
    for copy in range(DECOYS):
        shuffle_of[1 + copy] = 1 + (copy + DECOYS * rng.permutation(genes)) % _SHUFFLES

    def table(hand: Ints) -> Floats:
        places = columns[shuffle_of.flat[hand]]  # flat, which is several times as fast as [i, j]
        places += hand[:, None] % genes * values.shape[1]
        dealt: Floats = values.take(places)
        return dealt

    scores = np.zeros(shuffle_of.size)
    gains = np.log(genes / np.arange(1, genes + 1))
    for _ in range(DEALS):
        for hand in rng.permutation(shuffle_of.size).reshape(shuffle_of.shape):
            order = rank(table(hand))
            scores[hand[order]] += gains[: len(order)]

    real, decoys = -scores[:genes], np.sort(-scores[genes:])
    p_values = (1 + decoys.searchsorted(real, side="right")) / (1 + len(decoys))
    return np.lexsort((rng.random(genes), real)), p_values
