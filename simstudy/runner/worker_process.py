"""One worker process: a loky executor, and what keeps it to the promises of docs/sweeps.md."""

import ctypes
import multiprocessing.resource_tracker
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from multiprocessing.shared_memory import SharedMemory
from typing import Any

import loky
import loky.backend.resource_tracker
from loky.backend.context import LokyContext

from simstudy.protocols import protocols
from simstudy.runner import doing

_THREAD_POOLS = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "BLIS_NUM", "VECLIB_MAXIMUM", "NUMBA_NUM")
_ENVIRONMENT = {f"{library}_THREADS": "1" for library in _THREAD_POOLS} | {
    "PYTHONSAFEPATH": "1",  # or a user's selectors.py would stand in for Python's
    "PYTHONFAULTHANDLER": "",  # the parent reports a crash, once
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18",  # or loky would replace a worker that has taken the data
}
_PR_SET_PDEATHSIG = 1

_shared: Any
_note: SharedMemory


def launch() -> tuple[loky.ProcessPoolExecutor, SharedMemory]:
    """A new process, and where it notes what it is doing.

    Call this on a thread of its own, which must outlive the process.
    """
    _start_trackers()
    # The process inherits this, so Ctrl-C cannot make it print a traceback while it starts.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    # By name, the context would be that of the copy of loky in joblib, if that came later.
    executor = loky.ProcessPoolExecutor(1, context=LokyContext(), env=_ENVIRONMENT)
    note = SharedMemory(create=True, size=doing.BYTES)
    executor.submit(_settle_in, os.getpid(), note)
    return executor, note


def receive(shared: Any) -> None:
    global _shared
    _shared = shared
    protocols.prepare()


def run(job: Callable[[Any], Any]) -> Any:
    try:
        with doing.noted_in(_note.buf):
            return job(_shared)
    finally:
        sys.stdout.flush()  # a worker is killed in the end, with whatever it has not written


@cache
def _start_trackers() -> None:
    """Start loky's two helper processes. They take no `env`, and warn if the parent is killed."""
    ours = {"PYTHONSAFEPATH": "1", "PYTHONWARNINGS": "ignore"}
    usual = {name: os.environ[name] for name in ours if name in os.environ}
    os.environ.update(ours)
    multiprocessing.resource_tracker.ensure_running()
    loky.backend.resource_tracker.ensure_running()
    for name in ours:
        del os.environ[name]
    os.environ.update(usual)


def _settle_in(parent: int, note: SharedMemory) -> None:
    global _note
    _note = note
    os.setpgrp()  # a signal to the command is for the parent alone
    os.dup2(2, 1)  # standard output is the summary's, whatever a plug-in prints
    # A loky worker outlives a parent that is killed.
    if sys.platform == "linux":  # ends even a plug-in that never lets the thread below run
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
