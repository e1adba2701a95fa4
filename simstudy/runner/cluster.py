"""Running tasks on a Dask cluster, whose workers need simstudy and nothing from our disk."""

import logging
import pickle
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from typing import Any

import distributed
from distributed import Client, Event, KilledWorker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from simstudy.errors import InputError
from simstudy.generators.source import Source
from simstudy.protocols import protocols
from simstudy.runner.work import method
from simstudy.runner.workers import Answer, WorkerDied, Workers

log = logging.getLogger("simstudy")

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2


@contextmanager
def connected(given: Client | str) -> Iterator[Client]:
    """The caller's client, left open, or else one of our own for an address or a cluster."""
    if isinstance(given, Client):
        yield given
        return
    try:
        client = Client(given, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {given}: {error}. "
            "Give the address that `dask scheduler` printed, such as tcp://HOST:8786."
        ) from error
    try:
        yield client
    finally:
        # Closing a client that has lost its scheduler logs a traceback, which would bury our error.
        dask_log = logging.getLogger("distributed.client")
        usual, dask_log.disabled = dask_log.disabled, True
        client.close()
        dask_log.disabled = usual


class ClusterWorkers(Workers):
    task_seconds = 1.0  # one scheduler serves every worker, and spends milliseconds on a task

    def __init__(self, sources: Mapping[str, Source], client: Client) -> None:
        self._client = client
        self._name = f"simstudy-{uuid.uuid4().hex}"
        self._futures: dict[distributed.Future[Any], tuple[bytes, Future[Any]]] = {}
        self._threads, self._counted = -1, -float("inf")
        try:
            client.register_plugin(_Supplies(sources), name=self._name)
        except Exception as error:  # Dask passes on a remote ImportError as a plain Exception
            self.close()
            raise InputError(
                f"the Dask cluster cannot take the study ({error}). "
                "Install this version of simstudy for its scheduler and all its workers."
            ) from error

    def slots(self) -> int:
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            try:
                threads = sum(self._client.nthreads().values())
            except (OSError, RuntimeError, CancelledError) as error:
                raise _lost_scheduler() from error
            if threads == 0 and self._threads != 0:
                log.info("Waiting for workers to join the cluster.")
            self._threads, self._counted = threads, time.monotonic()
        return max(self._threads, 1)  # an adaptive cluster starts workers only if tasks wait

    def submit(self, job: Callable[[Any], Answer]) -> Future[Answer]:
        future: Future[Answer] = Future()
        future.set_running_or_notify_cancel()
        # As bytes, so that the scheduler has no need to open a plug-in.
        self._send(pickle.dumps(job), future)
        return future

    def close(self) -> None:
        futures, self._futures = list(self._futures), {}
        if self._client.status == "running":
            # Fails if the scheduler is gone or a worker lacks the plug-in. Neither harms the cube.
            with suppress(Exception):
                self._client.cancel(futures)
                self._client.unregister_worker_plugin(self._name)

    def _send(self, job: bytes, future: Future[Any]) -> None:
        if self._client.status != "running":
            raise _lost_scheduler()
        key = f"simstudy-{uuid.uuid4().hex}"
        remote = self._client.submit(run_job, self._name, key, job, key=key)
        self._futures[remote] = job, future
        remote.add_done_callback(self._collect)

    def _collect(self, remote: "distributed.Future[Any]") -> None:
        if (sent := self._futures.pop(remote, None)) is None:
            return
        job, future = sent
        try:
            try:
                future.set_result(remote.result())
            except KilledWorker:  # Dask blames even a job that only waited on dying workers
                self._send(job, future)
        except (OSError, CancelledError):
            future.set_exception(_lost_scheduler())
        except BaseException as error:
            future.set_exception(error)


class _Supplies(WorkerPlugin):
    """The sources. The scheduler hands them once to each worker, even to one that joins late."""

    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._pickled = pickle.dumps(sources, pickle.HIGHEST_PROTOCOL)
        self._versions = _versions()

    @cached_property
    def sources(self) -> Any:
        """On first use, make the worker ready as well."""
        if (theirs := _versions()) != self._versions:
            # Its results would enter the journal under our versions.
            raise InputError(
                f"a Dask worker has {theirs}, and this machine has {self._versions}. "
                "Install the same versions on both."
            )
        protocols.prepare()
        threadpool_limits(1)
        return pickle.loads(self._pickled)


def run_job(supplies: str, name: str, job: bytes) -> Any:
    plugin: Any = get_worker().plugins[supplies]
    sources = plugin.sources
    # Dask hands a dead worker's jobs to another. Only the one that had begun is to blame, and it
    # must not take that worker too.
    begun = Event(name)
    if begun.is_set():
        begun.clear()
        raise WorkerDied("The Dask worker that took it died.")
    begun.set()
    try:
        with threadpool_limits(1):  # OpenMP's limit holds only in the thread that sets it
            return pickle.loads(job)(sources)
    finally:
        begun.clear()


def _versions() -> str:
    versions = method() | {name: version(name) for name in ("simstudy", "scikit-learn")}
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def _lost_scheduler() -> InputError:
    return InputError(
        "the Dask scheduler went away or cancelled the work. Start it again, and run the same "
        "sweep to go on from the results in its journal."
    )
