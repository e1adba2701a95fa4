"""The order of work, the size of each task, and the time that is left."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.runner.tasks import Portion, Task
from simstudy.runner.work import Recipe

_MOST_CELLS_A_TASK = 16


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

    def __init__(self, recipes: Sequence[Recipe], costs: Costs) -> None:
        self._recipes, self._costs = recipes, costs
        self._waiting: OrderedDict[int, Ints] = OrderedDict()
        self._retries: deque[Task] = deque()
        self._count = 0

    def __len__(self) -> int:
        return self._count + len(self._retries)

    def add(self, index: int, replicates: Ints) -> None:
        """`replicates` are ascending, and none of them is waiting."""
        if len(replicates):
            self._count += len(replicates)
            if index in self._waiting:
                replicates = np.union1d(replicates, self._waiting[index])
            self._waiting[index] = replicates

    def retry(self, task: Task) -> None:
        """One result at a time, so that one which kills workers takes no other with it."""
        self._retries.extend(
            Task([Portion(portion.index, portion.recipe, [replicate])], is_retry=True)
            for portion in task.portions
            for replicate in portion.replicates
        )

    def drop(self, index: int) -> None:
        self._count -= len(self._waiting.pop(index, ()))

    def take(self, seconds: float, slots: int) -> Task:
        """A task of about this long; shorter near the end, so that all slots finish together."""
        if self._retries:
            return self._retries.popleft()
        cells = self._company(next(iter(self._waiting)), seconds)
        cost, fair = self._cost(cells), self._count // (2 * slots * len(cells))
        size = max(1, min(int(seconds / cost), fair)) if cost else 1
        # The lowest replicates that any of them lacks, so that they fall into step.
        lowest = {n for index in cells for n in self._waiting[index][:size].tolist()}
        last = sorted(lowest)[:size][-1]
        portions = []
        for index in cells:
            replicates = self._waiting.pop(index)
            taken = int(replicates.searchsorted(last, "right"))
            if taken < len(replicates):
                self._waiting[index] = replicates[taken:]
            if taken:
                portions.append(Portion(index, self._recipes[index], replicates[:taken].tolist()))
                self._count -= taken
        return Task(portions)

    def _company(self, index: int, seconds: float) -> list[int]:
        """The waiting cells that run with this one: its family, or if all are quick, its group."""
        group = self._groups.get(index, [[index]])
        families = [[cell for cell in family if cell in self._waiting] for family in group]
        everyone = [cell for family in families for cell in family]
        if (cost := self._cost(everyone)) and cost <= seconds:
            return everyone
        return next(family for family in families if index in family)

    def _cost(self, cells: list[int]) -> float | None:
        costs = [cost for index in cells if (cost := self._costs.of(index)) is not None]
        return sum(costs) if len(costs) == len(cells) else None

    @cached_property
    def _groups(self) -> dict[int, list[list[int]]]:
        """For each cell that can share its studies, the families that it shares them with."""
        alike: dict[object, dict[object, list[int]]] = defaultdict(lambda: defaultdict(list))
        for index, recipe in enumerate(self._recipes):
            if (family := recipe.cell.selection.family) is not None:
                alike[recipe.cell.data, recipe.cell.protocol][family].append(index)
        groups: dict[int, list[list[int]]] = {}
        for families in alike.values():
            group: list[list[int]] = []
            for cells in families.values():
                for start in range(0, len(cells), _MOST_CELLS_A_TASK):
                    some = cells[start : start + _MOST_CELLS_A_TASK]
                    if len(some) + sum(map(len, group)) > _MOST_CELLS_A_TASK:
                        group = []
                    group.append(some)
                    groups |= dict.fromkeys(some, group)
        return groups
