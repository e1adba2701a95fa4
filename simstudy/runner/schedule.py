"""The order of work, the size of each task, and the time that is left."""

from collections import OrderedDict, deque
from dataclasses import replace

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.runner.tasks import Task
from simstudy.runner.work import Work


class Costs:
    """Seconds for one result of each cell, learnt as results come in."""

    def __init__(self, cells: int) -> None:
        self._seconds = np.zeros(cells)
        self._counts = np.zeros(cells, np.int64)

    def observe(self, index: int, seconds: Floats) -> None:
        self._seconds[index] += seconds.sum()
        self._counts[index] += len(seconds)

    def of(self, index: int) -> float | None:
        return float(self._seconds[index] / self._counts[index]) if self._counts[index] else None

    def total(self, results: Ints) -> float | None:
        """Seconds for this many results of each cell. An untimed cell counts as an average one."""
        timed = self._counts > 0
        if not timed.any():
            return None
        each = self._seconds[timed] / self._counts[timed]
        return float((each * results[timed]).sum() + each.mean() * results[~timed].sum())


class Schedule:
    """Cells take turns, so each one's cost is known early and a cut-off cube has some of each."""

    def __init__(self, work: Work, costs: Costs) -> None:
        self._recipes, self._costs = work.recipes, costs
        self._waiting: OrderedDict[int, Ints] = OrderedDict()
        self._retries: deque[Task] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count + len(self._retries)

    def add(self, index: int, replicates: Ints) -> None:
        """Put replicates at the front of a cell's line."""
        if len(replicates):
            self._count += len(replicates)
            self._waiting[index] = np.concatenate(
                [replicates, self._waiting.get(index, replicates[:0])]
            )

    def retry(self, task: Task) -> None:
        """One replicate at a time, so that one which kills workers takes no other with it."""
        self._retries.extend(replace(task, replicates=[n], is_retry=True) for n in task.replicates)

    def drop(self, index: int) -> None:
        self._count -= len(self._waiting.pop(index, ()))

    def take(self, seconds: float, slots: int) -> Task:
        """A task of about this long; shorter near the end, so that all slots finish together."""
        if self._retries:
            return self._retries.popleft()
        index, replicates = self._waiting.popitem(last=False)
        cost = self._costs.of(index)
        size = max(1, min(int(seconds / cost), self._count // (2 * slots))) if cost else 1
        if len(replicates) > size:
            self._waiting[index] = replicates[size:]
        taken = replicates[:size].tolist()
        self._count -= len(taken)
        return Task(index, self._recipes[index], taken)
