"""The main loop: take what the journal has, hand the rest to workers, and record their answers."""

import logging
from concurrent.futures import Future
from contextlib import ExitStack
from functools import cached_property

import numpy as np

from simstudy.cube import DONE
from simstudy.runner.journal import Journal
from simstudy.runner.precision import Rounds
from simstudy.runner.progress import Progress
from simstudy.runner.results import Results
from simstudy.runner.schedule import Costs, Schedule
from simstudy.runner.tasks import Answer, Task
from simstudy.runner.workers import WorkerDied, Workers

log = logging.getLogger("simstudy")

_READ_BYTES = 2**20
_WAIT_SECONDS = 0.2


def restore(results: Results, journal: Journal, replicates: range, costs: Costs) -> None:
    """Take these replicates of every cell from the journal, as far as it has them."""
    work, damaged = results.work, journal.damaged_results
    for index, key in enumerate(work.keys):
        if key is not None:
            batch = max(1, _READ_BYTES // work.recipes[index].record.itemsize)
            for records in journal.read(key, replicates, batch):
                results.store(index, records, reused=True)
                costs.observe(index, results.values["seconds"][index, list(records)])
    if damaged := journal.damaged_results - damaged:
        log.warning("%d of the journal's results are damaged, and will be computed again.", damaged)


class Filling:
    """One run of a work."""

    def __init__(
        self,
        results: Results,
        journal: Journal | None,
        workers: Workers,
        fresh: bool,
        progress: bool,
    ) -> None:
        self._results, self._work, self._journal = results, results.work, journal
        self._workers, self._fresh, self._show_progress = workers, fresh, progress
        cells, replicates = results.status.shape
        self._costs = Costs(cells)
        self._schedule = Schedule(self._work, self._costs)
        self._left = np.full(cells, replicates)  # results that may still be computed
        self._described: set[str] = set()
        self._running: dict[Future[Answer], Task] = {}
        self._cleanup = ExitStack()

    def run(self, rounds: Rounds) -> None:
        with self._cleanup:
            for replicates in rounds:
                self._start_round(replicates)
                while self._schedule or self._running:
                    self._step()

    def _start_round(self, replicates: range) -> None:
        if self._journal and not self._fresh:
            restore(self._results, self._journal, replicates, self._costs)
            status = self._results.status[:, replicates.start : replicates.stop]
            self._left -= (status == DONE).sum(axis=1)
        for index in range(len(self._left)):
            self._schedule.add(index, self._results.missing(index, replicates))

    def _step(self) -> None:
        workers, progress = self._workers, self._progress
        slots = workers.slots()
        # A second task waits behind each one, so that no worker idles while we write.
        while self._schedule and len(self._running) < 2 * slots:
            task = self._schedule.take(workers.task_seconds, slots)
            self._running[workers.submit(task.run)] = task
        progress.advance(sum(map(self._settle, workers.wait(self._running, _WAIT_SECONDS))))
        if self._journal:
            self._journal.commit_if_due()

    def _settle(self, future: Future[Answer]) -> float:
        """Record how a task ended. Returns the seconds that its finished results took."""
        task = self._running.pop(future)
        try:
            answer = future.result()
        except WorkerDied as death:
            if not task.is_retry:
                log.warning("%s Its task will be tried again.", death)
                self._schedule.retry(task)
                return 0
            answer = Answer(tracebacks=dict.fromkeys(task.replicates, death.twice("This result")))

        index = task.index
        self._write(index, answer.records)
        self._results.store(index, answer.records)
        self._results.fail(index, answer.tracebacks)
        ended = answer.records.keys() | answer.tracebacks.keys()
        self._left[index] -= len(ended)
        self._schedule.add(index, np.array([n for n in task.replicates if n not in ended]))
        if self._results.given_up(index):
            self._schedule.drop(index)
            self._left[index] = 0
        seconds = self._results.values["seconds"][index, list(answer.records)]
        self._costs.observe(index, seconds)
        return float(seconds.sum())

    def _write(self, index: int, records: dict[int, bytes]) -> None:
        key = self._work.keys[index]
        if self._journal and key and records:
            if key not in self._described:
                self._journal.describe(key, self._work.identity(index))
                self._described.add(key)
            self._journal.add(key, records)

    @cached_property
    def _progress(self) -> Progress:
        at_most = bool(self._work.scenario.target_mcse)
        total = self._results.status.size
        progress = Progress(self._costs, self._left, total, at_most, self._show_progress)
        self._cleanup.callback(progress.close)
        return progress
