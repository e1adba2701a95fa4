"""A test of whether nested cross-validation does better with the real labels than permuted ones.

The statistic is the number of mistakes saved over always guessing the largest class. Every
labelling, the real one too, is scored by the same procedure with the first repeat's random numbers,
so the test is exact.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from simstudy.analysis.verdict import FEWEST_LABELLINGS, Verdict
from simstudy.arrays import Ints
from simstudy.generators.study import Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.nested import NestedCV
from simstudy.protocols.protocols import seeded_for
from simstudy.seeds import stream

PERMUTATIONS = 99
ENOUGH_AS_GOOD = 5  # after so many, p cannot come to 0.05
_DRAWS = 2000  # misses one of a hundred labellings about once in five million times

# Like `map`, but free to run the calls at once.
Mapper = Callable[[Callable[[Ints], bool], list[Ints]], Iterable[bool]]


def permuted_labels(y: Ints, groups: Ints | None, rng: np.random.Generator) -> list[Ints]:
    """Up to PERMUTATIONS labellings, each of which divides the samples in another way.

    A group's samples of one class, which may be copies of each other, always share a label. Groups
    of one class trade labels with each other; a group of several trades them within itself.
    """
    groups = np.arange(len(y)) if groups is None else groups
    blocks, block_of = np.unique(np.column_stack([groups, y]), axis=0, return_inverse=True)
    (group, label), block_of = blocks.T, block_of.ravel()
    is_mixed = np.bincount(group)[group] > 1

    def shuffled_within(pool: Ints) -> list[Ints]:
        places, found = np.argsort(pool, kind="stable"), {_division(y): y}
        for _ in range(_DRAWS):
            shuffled = np.empty_like(label)
            shuffled[places] = label[np.lexsort((rng.random(len(pool)), pool))]
            found.setdefault(_division(shuffled[block_of]), shuffled[block_of])
            if len(found) > PERMUTATIONS:
                break
        return list(found.values())[1:]

    # Trades between groups of one size keep the classes' sizes, and with them the odds of a guess.
    # Other trades are allowed only where those are too few for a test.
    others = shuffled_within(np.where(is_mixed, group, -np.bincount(block_of)))
    if len(others) + 1 < FEWEST_LABELLINGS:
        others = shuffled_within(np.where(is_mixed, group, -1))
    return others


def _division(y: Ints) -> bytes:
    """Equal for labellings that only rename the classes, and so are equally easy to predict."""
    first_of_class: Ints = np.unique(y, return_index=True)[1]
    return first_of_class[y].tobytes()


def tested(
    verdict: Verdict, study: Study, cell: Cell, seed: int, first_error: float, mapper: Mapper
) -> Verdict:
    """The verdict with the test's outcome. `first_error` is the first repeat's."""
    others = permuted_labels(study.y, study.groups, stream(seed, 0, "permuted labels"))
    verdict = replace(verdict, labellings=len(others) + 1)
    if verdict.labellings < FEWEST_LABELLINGS:
        return verdict

    saved = _guessing_mistakes(study.y) - round(first_error * len(study.y))
    run = as_good = 0
    for outcome in mapper(partial(_does_as_well, study, cell, seed, saved), others):
        run, as_good = run + 1, as_good + outcome
        if as_good == ENOUGH_AS_GOOD:  # Besag and Clifford's sequential test
            return replace(verdict, permutations=run, as_good=as_good, p=as_good / run)
    return replace(verdict, permutations=run, as_good=as_good, p=(as_good + 1) / (run + 1))


def _does_as_well(study: Study, cell: Cell, seed: int, saved: int, y: Ints) -> bool:
    """Stops at the first mistake too many, which for a strong result comes in a fold or two."""
    allowed, streams = _guessing_mistakes(y) - saved, partial(stream, seed, 0)
    with seeded_for(cell, streams):
        for split, selection in cast(NestedCV, cell.protocol).fits(
            replace(study, y=y), cell.selection, streams
        ):
            allowed -= int(np.count_nonzero(selection.predictions != y[split.held_out]))
            if allowed < 0:
                return False
    return True


def _guessing_mistakes(y: Ints) -> int:
    return len(y) - int(np.bincount(y).max())
