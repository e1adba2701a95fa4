"""A test of whether nested cross-validation does better with the real labels than permuted ones.

The statistic is the share of pairs of samples, of different classes and one batch, that their
held-out scores put in the wrong order. Unlike the AUC it compares samples across folds, which in a
small study is the only way to have enough pairs. Any bias from that does no harm here: every
labelling, the real one too, is scored alike with the first repeat's random numbers, so the test is
exact.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.real import RealData
from simstudy.generators.study import Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.protocols import seeded_for
from simstudy.seeds import stream
from simstudy.signature.repeats import nested
from simstudy.signature.samples import batches_of
from simstudy.signature.scoring import losses

PERMUTATIONS = 99
ENOUGH_AS_GOOD = 5  # after so many, p cannot come to 0.05
FEWEST_LABELLINGS = 20  # nor can it with fewer
_DRAWS = 2000  # misses one of a hundred labellings about once in five million times


class Test(NamedTuple):
    as_good: int
    permutations: int
    p: float


def permuted_labels(y: Ints, units: Ints, batches: Ints, rng: np.random.Generator) -> list[Ints]:
    """Up to PERMUTATIONS labellings, each of which divides the samples in another way.

    A unit's samples of one class, which may be copies of each other, are a block and always share
    a label. Units of one class trade labels with each other; a unit of several trades them within
    itself. Only blocks that lie in the same batches trade.
    """
    blocks, block_of = np.unique(np.column_stack([units, y]), axis=0, return_inverse=True)
    (unit, label), block_of = blocks.T, block_of.ravel()
    own_unit = np.where(np.bincount(unit)[unit] > 1, unit, -1)
    in_batch = np.zeros((len(blocks), batches.max() + 1), np.int16)
    np.add.at(in_batch, (block_of, batches), 1)

    def shuffled_among(alike: np.ndarray) -> list[Ints]:
        pool = np.unique(np.column_stack([own_unit, alike]), axis=0, return_inverse=True)[1].ravel()
        places, found = np.argsort(pool, kind="stable"), {_division(y): y}
        for _ in range(_DRAWS):
            shuffled = np.empty_like(label)
            shuffled[places] = label[np.lexsort((rng.random(len(pool)), pool))]
            found.setdefault(_division(shuffled[block_of]), shuffled[block_of])
            if len(found) > PERMUTATIONS:
                break
        return list(found.values())[1:]

    # Trades between units of one size keep the classes' sizes, and with them the odds of a guess.
    # Other trades are allowed only where those are too few for a test.
    others = shuffled_among(np.where(own_unit[:, None] < 0, in_batch, in_batch > 0))
    return others if len(others) + 1 >= FEWEST_LABELLINGS else shuffled_among(in_batch > 0)


def _division(y: Ints) -> bytes:
    """Equal for labellings that only rename the classes, and so are equally easy to predict."""
    first_of_class: Ints = np.unique(y, return_index=True)[1]
    return first_of_class[y].tobytes()


def disorder(scores: Floats, y: Ints, batches: Ints) -> float:
    """The statistic, from pairs of classes × samples. More scores in place of NaN only raise it.

    With no pair in the wrong order it is minus the narrowest lead. Among a tiny study's
    permutations one is often perfect by luck, and would tie with the clearest real difference.
    """
    shares, lead = [], np.inf
    for row, labels in zip(scores, combinations(range(y.max() + 1), 2), strict=True):
        earlier, later = (y == label for label in labels)
        if (comparable := batches[later, None] == batches[earlier]).any():
            shares.append(losses(row[later], row[earlier], comparable).sum() / comparable.sum())
            leads = (row[later, None] - row[earlier])[comparable]
            lead = np.fmin.reduce(leads, initial=lead)
    return float(np.mean(shares) or -lead) if shares else 0.5


def does_as_well(
    cell: Cell, seed: int, real: float, sources: Mapping[str, RealData], y: Ints
) -> bool:
    """Whether the labels `y` give no more disorder than `real`. It stops once they have."""
    (source,), streams = sources.values(), partial(stream, seed, 0)
    study = Study(source.values, y, source.groups)
    scores = np.full((y.max() * (y.max() + 1) // 2, len(y)), np.nan)
    with seeded_for(cell, streams):
        for (selection,) in nested(cell).fits(study, [cell.selection], streams):
            scores[:, selection.split.held_out] = selection.held_out_decisions
            if disorder(scores, y, batches_of(source)) > real + 1e-12:
                return False
    return True


def sequential_test(outcomes: Iterable[bool]) -> Test:
    """Besag and Clifford's, which takes no more outcomes than it needs."""
    run = as_good = 0
    for outcome in outcomes:
        run, as_good = run + 1, as_good + outcome
        if as_good == ENOUGH_AS_GOOD:
            return Test(as_good, run, as_good / run)
    return Test(as_good, run, (as_good + 1) / (run + 1))
