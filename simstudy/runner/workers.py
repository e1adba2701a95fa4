"""Where jobs run: in this process, or in worker processes on this machine.

A job is any picklable function of the data that the workers share. Each process is a loky executor
of its own and holds one job at a time, since a death breaks a whole executor.
"""

import logging
import re
import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import nullcontext, suppress
from multiprocessing.shared_memory import SharedMemory
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import loky
from threadpoolctl import threadpool_limits

from simstudy.protocols import protocols
from simstudy.runner import doing, worker_process
from simstudy.runner.doing import Doing

log = logging.getLogger("simstudy")

Returned = TypeVar("Returned")
_Order = tuple[Callable[[Any], Any], Future[Any]]

WAIT_SECONDS = 0.2  # between looks at the clock and for interrupts
_HEAD_START_SECONDS = 0.5
_START_ATTEMPTS = 3
_MOST_WORKERS_A_CORE = 4


class WorkerDied(Exception):
    """A worker died while it held a job. The text says how."""

    def twice(self, culprit: str) -> str:
        return f"{culprit} killed its worker twice, perhaps for lack of memory. {self}"


class Workers(ABC):
    task_seconds: float  # how long a job should take to be worth sending

    @abstractmethod
    def slots(self) -> int:
        """How many jobs can run at once."""

    @abstractmethod
    def submit(self, job: Callable[[Any], Returned], alone: bool = False) -> Future[Returned]:
        """Jobs start in order. Call `wait` until the future is done, or cancel it.

        A job that is `alone` has its process to itself, so that a death there is its own.
        """

    @abstractmethod
    def doing(self) -> list[Doing]:
        """What the running jobs have noted. Any thread may ask."""

    @abstractmethod
    def close(self) -> None:
        """Stop at once, dropping unfinished jobs."""

    def wait(self, futures: Collection[Future[Returned]], seconds: float) -> set[Future[Returned]]:
        """Those that are done, as soon as any is or the time is up."""
        return wait(futures, seconds, FIRST_COMPLETED).done


def worker_count(jobs: int | None, results: int | None = None) -> int:
    cores: int = loky.cpu_count()  # heeds affinity and container quotas
    wanted = jobs or cores
    if results is not None:
        wanted = max(min(wanted, results), 1)
    if wanted > (most := _MOST_WORKERS_A_CORE * cores):
        log.warning("Using %d workers, not %d: more would only fill the memory.", most, jobs)
    return min(wanted, most)


def local_workers(shared: Any, jobs: int | None, plugins: bool) -> "LocalWorkers":
    """The workers that the option `jobs` stands for."""
    # A plug-in may crash its process, which had better not be this one.
    here = jobs == 1 or (jobs is None and not plugins)
    count = worker_count(jobs)
    return LocalWorkers(shared, 0 if here and count == 1 else count, here, plugins)


class LocalWorkers(Workers):
    """Up to `processes` worker processes, which start as jobs come.

    With `here`, the thread that waits computes until one of them is ready. That spares a short run
    their start-up.
    """

    task_seconds = 0.2

    def __init__(self, shared: Any, processes: int, here: bool, plugins: bool = False) -> None:
        self._shared, self._processes, self._here, self._plugins = shared, processes, here, plugins
        self._orders: SimpleQueue[_Order | None] = SimpleQueue()
        self._closed, self._any_ready = threading.Event(), threading.Event()
        self._launching = threading.Lock()
        self._executors: set[loky.ProcessPoolExecutor] = set()
        self._notes: list[SharedMemory] = []  # one for each process
        self._minders = 0
        self._own_note = bytearray(doing.BYTES)
        self._limits: Any = None

    def slots(self) -> int:
        return max(self._processes, 1)

    def submit(self, job: Callable[[Any], Returned], alone: bool = False) -> Future[Returned]:
        if self._here and self._limits is None:
            protocols.prepare()
            self._limits = threadpool_limits(1)  # more threads could round differently
        future: Future[Returned] = Future()
        self._orders.put((job, future))
        if self._minders < self._processes:
            self._minders += 1
            threading.Thread(target=self._mind, name="simstudy worker", daemon=True).start()
        return future

    def wait(self, futures: Collection[Future[Returned]], seconds: float) -> set[Future[Returned]]:
        if self._here and not self._any_ready.is_set() and (order := self._take(block=False)):
            job, future = order
            # A plug-in may have loaded a library since. Limiting them all takes milliseconds.
            limits = threadpool_limits(1) if self._plugins else nullcontext()
            with limits, doing.noted_in(self._own_note):
                _fulfil(future, job, self._shared)
            seconds = 0
        return super().wait(futures, seconds)

    def doing(self) -> list[Doing]:
        return doing.read([self._own_note, *(note.buf for note in self._notes)])

    def close(self) -> None:
        with self._launching:
            self._closed.set()
            executors, self._executors = self._executors, set()
        with ThreadPoolExecutor(self.slots()) as threads:  # one by one, many would take seconds
            list(threads.map(lambda executor: executor.shutdown(kill_workers=True), executors))
        while self._notes:
            self._notes.pop().unlink()
        for _ in range(self._minders):
            self._orders.put(None)
        if self._limits is not None:
            self._limits.restore_original_limits()

    def _take(self, block: bool = True) -> _Order | None:
        with suppress(Empty):
            while (order := self._orders.get(block)) and not self._closed.is_set():
                if order[1].set_running_or_notify_cancel():
                    return order
        return None

    def _mind(self) -> None:
        """Feed one process, and put another in its place whenever it dies."""
        self._closed.wait(_HEAD_START_SECONDS if self._here else 0)
        try:
            while started := self._started():
                executor, note = started
                self._any_ready.set()
                while order := self._take():
                    job, future = order
                    _fulfil(future, _ask, executor, worker_process.run, job)
                    if isinstance(future.exception(), WorkerDied):
                        doing.clear(note.buf)
                        break
        except Exception as error:
            while order := self._take():
                order[1].set_exception(error)

    def _started(self) -> tuple[loky.ProcessPoolExecutor, SharedMemory] | None:
        for _ in range(_START_ATTEMPTS):
            with self._launching:
                if self._closed.is_set():
                    return None
                executor, note = worker_process.launch()
                self._executors.add(executor)
                self._notes.append(note)
            try:
                _ask(executor, worker_process.receive, self._shared)
                return executor, note
            except WorkerDied as death:
                reason = death
        raise RuntimeError(f"worker processes do not start. {reason}")


def _fulfil(future: Future[Returned], compute: Callable[..., Returned], *arguments: Any) -> None:
    try:
        future.set_result(compute(*arguments))
    except Exception as error:
        future.set_exception(error)


def _ask(executor: loky.ProcessPoolExecutor, function: Callable[[Any], Any], argument: Any) -> Any:
    try:
        return executor.submit(function, argument).result()
    except BrokenExecutor as error:
        # loky gives the exit code only in its text.
        if (found := re.search(r"\((-?\d+)\)}", str(error))) is None:
            raise WorkerDied(str(error)) from error
        status = int(found[1])
    how = f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
    raise WorkerDied(f"The worker process ended with {how}.")
