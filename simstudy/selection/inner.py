"""The inner folds of a training set, and the mistakes made in them at each size and cost."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats, Ints
from simstudy.selection.splits import Split
from simstudy.selection.weighing import mistake_weights

# (a fold, some sizes) -> predictions, sizes × the fold's held-out samples
Predict = Callable[[int, Ints], Ints]


class Mistakes(NamedTuple):
    """A row for each size."""

    missed: Bools  # of the held-out samples, fold after fold
    counts: Ints  # weighted


class InnerFolds:
    def __init__(self, y: Ints, splits: Iterable[Split], balanced: bool) -> None:
        self.splits = list(splits)
        held_out = [split.held_out for split in self.splits]
        self._starts = list(accumulate(map(len, held_out), initial=0))
        self._places = [slice(*ends) for ends in pairwise(self._starts)]
        self._labels = y[np.concatenate(held_out)]
        self.weights = mistake_weights(self._labels, balanced)

    def mistakes(self, predictions: Sequence[Ints]) -> Mistakes:
        """From every fold's predictions."""
        missed = np.concatenate(predictions, axis=1) != self._labels
        return Mistakes(missed, missed.dot(self.weights))

    def along(self, sizes: Ints, predict: Predict, ties_win: bool) -> Mistakes:
        """A fixed ranking's curve, as far as a built-in size rule can tell.

        Large sizes cost most, so they are tried last. One that has made more mistakes than a
        smaller one did in all the folds cannot be chosen, and its count stops there.
        """
        limits = [limit for power in (3, 2, 1) if (limit := int(sizes[0]) // 8**power) >= 128]
        ends = [int(np.count_nonzero(sizes > limit)) for limit in limits] + [0]
        small = sizes[ends[0] :]
        found = self.mistakes([predict(fold, small) for fold in range(len(self.splits))])
        for end, start in pairwise(ends):
            most, rungs = found.counts.min() - (not ties_win), np.arange(end - start)
            missed, counts = np.zeros((len(rungs), len(self._labels)), bool), np.zeros_like(rungs)
            for fold, place in enumerate(self._places):
                if not len(rungs := rungs[counts[rungs] <= most]):
                    break
                wrong = predict(fold, sizes[start + rungs]) != self._labels[place]
                missed[rungs, place] = wrong
                counts[rungs] += wrong @ self.weights[place]
            found = Mistakes(np.vstack([missed, found.missed]), np.hstack([counts, found.counts]))
        return found

    def least_wrong(
        self, costs: Floats, predict: Callable[[int], Ints], holder: Bools | None
    ) -> list[float]:
        """The costs that make fewest mistakes; or none, if none makes fewer than a holder missed.

        The folds in which the holder erred come first, since they often settle that.
        """
        predictions = self._labels[None].repeat(len(costs), axis=0)
        erred = np.ones(len(self.splits), bool)
        if holder is not None:
            erred = np.logical_or.reduceat(holder, self._starts[:-1])
        for chosen in (erred, ~erred):
            for fold in chosen.nonzero()[0].tolist():
                predictions[:, self._places[fold]] = predict(fold)
            counts = (predictions != self._labels).dot(self.weights)
            if holder is not None and counts.min() >= holder.dot(self.weights):
                return []
        best: list[float] = costs[counts == counts.min()].tolist()
        return best
