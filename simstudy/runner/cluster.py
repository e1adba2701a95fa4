"""Running tasks on a Dask cluster, whose workers need simstudy and nothing from our disk."""

import logging
import pickle
import threading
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
from simstudy.generators.study import Source
from simstudy.protocols import protocols
from simstudy.runner import doing
from simstudy.runner.doing import Doing
from simstudy.runner.work import method
from simstudy.runner.workers import Returned, WorkerDied, Workers

log = logging.getLogger("simstudy")

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2
# Workers that reach their wall time die together, and a second try must not land on one of them.
_MOURNING_SECONDS = 3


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
        self._futures: dict[distributed.Future[Any], tuple[bytes, bool, Future[Any]]] = {}
        self._threads, self._counted = -1, -float("inf")
        self._doing: list[Doing] = []
        try:
            client.register_plugin(_Supplies(sources, self._name), name=self._name)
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
                self._doing = self._client.run_on_scheduler(_all_doing, self._name)
            except (OSError, RuntimeError, CancelledError) as error:
                raise _lost_scheduler() from error
            if threads == 0 and self._threads != 0:
                log.info("Waiting for workers to join the cluster.")
            self._threads, self._counted = threads, time.monotonic()
        return max(self._threads, 1)  # an adaptive cluster starts workers only if tasks wait

    def submit(self, job: Callable[[Any], Returned], alone: bool = False) -> Future[Returned]:
        future: Future[Returned] = Future()
        future.set_running_or_notify_cancel()
        # As bytes, so that the scheduler has no need to open a plug-in.
        self._send(pickle.dumps(job), alone, future)
        return future

    def doing(self) -> list[Doing]:
        return self._doing

    def close(self) -> None:
        futures, self._futures = list(self._futures), {}
        if self._client.status == "running":
            # Fails if the scheduler is gone or a worker lacks the plug-in. Neither harms the cube.
            with suppress(Exception):
                self._client.cancel(futures)
                self._client.unregister_worker_plugin(self._name)

    def _send(self, job: bytes, alone: bool, future: Future[Any]) -> None:
        if self._client.status != "running":
            raise _lost_scheduler()
        key = f"simstudy-{uuid.uuid4().hex}"
        remote = self._client.submit(run_job, self._name, key, job, alone, key=key)
        self._futures[remote] = job, alone, future
        remote.add_done_callback(self._collect)

    def _collect(self, remote: "distributed.Future[Any]") -> None:
        if (sent := self._futures.pop(remote, None)) is None:
            return
        future = sent[-1]
        try:
            try:
                future.set_result(remote.result())
            except KilledWorker:  # Dask blames even a job that only waited on dying workers
                self._send(*sent)
        except WorkerDied as death:
            threading.Timer(_MOURNING_SECONDS, future.set_exception, [death]).start()
        except (OSError, CancelledError):
            future.set_exception(_lost_scheduler())
        except BaseException as error:
            future.set_exception(error)


class _Supplies(WorkerPlugin):
    """The sources. The scheduler hands them once to each worker, even to one that joins late."""

    def __init__(self, sources: Mapping[str, Source], name: str) -> None:
        self.name = name
        self._pickled = pickle.dumps(sources, pickle.HIGHEST_PROTOCOL)
        self._versions = _versions()

    def setup(self, worker: Any) -> None:
        self._threads = worker.state.nthreads
        self._door, self._seats = threading.Lock(), threading.Semaphore(self._threads)
        self._notes: dict[int, bytearray] = {}
        # Sent with each heartbeat.
        worker.metrics[self.name] = lambda _: list(map(tuple, doing.read([*self._notes.values()])))

    def teardown(self, worker: Any) -> None:
        worker.metrics.pop(self.name, None)

    @contextmanager
    def seat(self, alone: bool) -> Iterator[None]:
        """A job's place among the worker's threads."""
        seats = self._threads if alone else 1
        with self._door:
            for _ in range(seats):
                self._seats.acquire()
        note = self._notes.setdefault(threading.get_ident(), bytearray(doing.BYTES))
        try:
            with doing.noted_in(note):
                yield
        finally:
            self._seats.release(seats)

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


def run_job(supplies: str, name: str, job: bytes, alone: bool) -> Any:
    plugin: Any = get_worker().plugins[supplies]
    sources = plugin.sources
    # Dask hands a dead worker's jobs to another. Only the one that had begun is to blame, and it
    # must not take that worker too.
    begun = Event(name)
    if begun.is_set():
        begun.clear()
        raise WorkerDied("The Dask worker that took it died.")
    # OpenMP's limit holds only in the thread that sets it.
    with plugin.seat(alone), threadpool_limits(1, "openmp"):
        begun.set()
        try:
            return pickle.loads(job)(sources)
        finally:
            begun.clear()


def _all_doing(supplies: str, dask_scheduler: Any) -> list[Doing]:
    workers = dask_scheduler.workers.values()
    return [Doing(*note) for worker in workers for note in worker.metrics.get(supplies, ())]


def _versions() -> str:
    versions = method() | {name: version(name) for name in ("simstudy", "scikit-learn")}
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def _lost_scheduler() -> InputError:
    return InputError(
        "the Dask scheduler went away or cancelled the work. Start it again, and run the same "
        "sweep to go on from the results in its journal."
    )
