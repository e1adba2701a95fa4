"""`target_mcse`: adding rounds of replicates until every cell's mean is precise enough."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simstudy.arrays import Floats
from simstudy.cube import DONE, Label
from simstudy.runner.results import Results

ROUND = 20


@dataclass(frozen=True)
class Miss:
    where: dict[str, Label]
    measure: str
    mcse: float | None  # None with fewer than two defined values
    target: float


class Rounds:
    """The ranges of replicates to run. Without a target, there is one.

    Whether a round is the last depends only on the results up to its end. So the answer is the
    same whatever the workers did, and however much more the journal holds.
    """

    def __init__(self, results: Results) -> None:
        self._results = results
        self._scenario = results.work.scenario
        self.targets = self._scenario.target_mcse
        most = self._scenario.replicates
        self.stop = min(ROUND, most) if self.targets else most
        self._moments = {
            name: np.zeros((3, len(results.status), *results.values[name].shape[2:]))
            for name in self.targets
        }

    def __iter__(self) -> Iterator[range]:
        """The caller fills each round before it asks for the next."""
        start = 0
        while True:
            yield range(start, self.stop)
            self._take_in(slice(start, self.stop))
            if self.stop == self._scenario.replicates or self._all_met():
                return
            start, self.stop = self.stop, min(self.stop + ROUND, self._scenario.replicates)

    def misses(self) -> list[Miss]:
        return [
            Miss(self._scenario.where(index), name, None if np.isinf(mcse) else mcse, target)
            for name, target in self.targets.items()
            for index, mcse in enumerate(self._mcse(name).tolist())
            if mcse > target
        ]

    def _all_met(self) -> bool:
        # More rounds would add nothing to a cell that has been given up.
        return all(
            self._results.given_up(int(index))
            for name, target in self.targets.items()
            for index in np.flatnonzero(self._mcse(name) > target)
        )

    def _take_in(self, replicates: slice) -> None:
        for name, moments in self._moments.items():
            values = self._results.values[name][:, replicates].copy()
            values[self._results.status[:, replicates] != DONE] = np.nan
            moments += [
                np.sum(~np.isnan(values), axis=1),
                np.nansum(values, axis=1),
                np.nansum(values**2, axis=1),
            ]

    def _mcse(self, name: str) -> Floats:
        """For each cell; for an error curve, at its least precise point."""
        n, total, squares = self._moments[name]
        with np.errstate(all="ignore"):
            variance = np.maximum(squares - total**2 / n, 0) / (n - 1)
            mcse: Floats = np.where(n > 1, np.sqrt(variance / n), np.inf)
        if mcse.ndim > 1:
            places = self._results.work.places
            mcse = np.array([curves[places(i, name)].max() for i, curves in enumerate(mcse)])
        for index in {index for index, _ in self._results.tracebacks}:
            if self._results.given_up(index):
                mcse[index] = np.inf
        return mcse
