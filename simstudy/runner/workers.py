"""Where tasks run: a thread of this process, or worker processes on this machine.

Each process has its own pipes and holds one task at a time, so its death costs only that task. The
standard pools give up every task when one process dies.
"""

import ctypes
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from threadpoolctl import threadpool_limits

from simstudy.generators.source import Source
from simstudy.protocols import protocols
from simstudy.runner.tasks import Answer, Task

log = logging.getLogger("simstudy")

_ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM")
}
_HEAD_START_SECONDS = 0.5
_START_ATTEMPTS = 3
_MOST_WORKERS_A_CORE = 4


@dataclass(frozen=True)
class Death:
    """A worker died while it held a task."""

    reason: str


class Workers(ABC):
    task_seconds: float  # how long a task should take to be worth sending

    def __init__(self) -> None:
        self._finished: SimpleQueue[tuple[Task, Answer | Death] | BaseException] = SimpleQueue()

    @abstractmethod
    def slots(self) -> int:
        """How many tasks can run at once."""

    @abstractmethod
    def submit(self, task: Task) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Stop at once, dropping unfinished tasks."""

    def wait(self, seconds: float) -> tuple[Task, Answer | Death] | None:
        """The next task to end, or None if none does in time."""
        try:
            item = self._finished.get(timeout=seconds)
        except Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        return item


def usable_cores() -> int:
    from joblib import cpu_count  # heeds affinity and container quotas

    return int(cpu_count())


def worker_count(jobs: int | None, results: int) -> int:
    cores = usable_cores()
    wanted = max(min(jobs or cores, results), 1)
    if wanted > (most := _MOST_WORKERS_A_CORE * cores):
        log.warning("Using %d workers, not %d: more would only fill the memory.", most, jobs)
    return min(wanted, most)


class LocalWorkers(Workers):
    """`processes` worker processes. With `here`, this process computes until one of them is ready.

    That spares a short sweep their start-up. It computes on a thread, because Python cannot take
    Ctrl-C inside a compiled kernel.
    """

    task_seconds = 0.2

    def __init__(self, sources: Mapping[str, Source], processes: int, here: bool) -> None:
        super().__init__()
        protocols.prepare()  # or each worker would compile the kernels for itself
        self._sources, self._slots = sources, max(processes, 1)
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        self._closed, self._any_ready = threading.Event(), threading.Event()
        self._launching = threading.Lock()
        self._processes: set[_Process] = set()
        self._delay = _HEAD_START_SECONDS if here else 0
        self._limits = threadpool_limits(1) if here else None
        self._here = self._start(self._serve_here) if here else None
        self._minders = [self._start(self._serve_by_process) for _ in range(processes)]

    def slots(self) -> int:
        return self._slots

    def submit(self, task: Task) -> None:
        self._tasks.put(task)

    def close(self) -> None:
        with self._launching:
            self._closed.set()
            processes = list(self._processes)
        for process in processes:
            process.kill()
        for _ in range(len(self._minders) + 1):
            self._tasks.put(None)
        if self._here:
            _end(self._here)
        for thread in self._minders:
            thread.join(timeout=1)
        if self._limits:
            self._limits.restore_original_limits()

    def _start(self, serve: Callable[[], None]) -> threading.Thread:
        def reporting() -> None:
            try:
                serve()
            except BaseException as error:
                self._finished.put(error)

        thread = threading.Thread(target=reporting, name="simstudy worker", daemon=True)
        thread.start()
        return thread

    def _next_task(self) -> Task | None:
        task = self._tasks.get()
        return None if self._closed.is_set() else task

    def _serve_here(self) -> None:
        while not self._any_ready.is_set() and (task := self._next_task()):
            self._finished.put((task, task.run(self._sources)))

    def _serve_by_process(self) -> None:
        self._closed.wait(self._delay)
        false_starts = 0
        while process := self._launch():
            try:
                if isinstance(reply := process.ask(self._sources), Death):
                    false_starts += 1
                    if false_starts == _START_ATTEMPTS:
                        raise RuntimeError(f"worker processes do not start. {reply.reason}")
                    continue
                false_starts = 0
                self._any_ready.set()
                while not isinstance(reply, Death) and (task := self._next_task()):
                    reply = process.ask(task)
                    if not (isinstance(reply, Death) and self._closed.is_set()):
                        self._finished.put((task, reply))
            finally:
                process.close()
                with self._launching:
                    self._processes.remove(process)

    def _launch(self) -> "_Process | None":
        with self._launching:
            if self._closed.is_set():
                return None
            self._processes.add(process := _Process())
            return process


def _end(thread: threading.Thread) -> None:
    """Interrupt a thread that does not end by itself. In a kernel, it notices when that returns."""
    thread.join(timeout=0.2)
    if thread.ident and thread.is_alive():
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(thread.ident), ctypes.py_object(KeyboardInterrupt)
        )
        thread.join(timeout=1)


class _Process:
    """The parent's end of `simstudy.runner.worker_process`."""

    def __init__(self) -> None:
        search_path = os.pathsep.join(str(folder) or os.curdir for folder in sys.path)
        self._popen = subprocess.Popen(
            [sys.executable, "-P", "-m", "simstudy.runner.worker_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | {"PYTHONPATH": search_path},
            process_group=0,  # Ctrl-C at the terminal is for the parent alone
        )

    def ask(self, request: object) -> Any:
        """The process's reply, or a Death."""
        assert self._popen.stdin and self._popen.stdout
        try:
            pickle.dump(request, self._popen.stdin, pickle.HIGHEST_PROTOCOL)
            self._popen.stdin.flush()
            return pickle.load(self._popen.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            status = self._popen.wait()
        how = (
            f"signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"status {status}"
        )
        return Death(f"The worker process ended with {how}.")

    def kill(self) -> None:
        self._popen.kill()

    def close(self) -> None:
        with suppress(OSError), self._popen:  # closing a pipe that nobody reads fails
            self.kill()
