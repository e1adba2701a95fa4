"""Running tasks on a Dask cluster, whose workers need simstudy and nothing from our disk."""

import logging
import pickle
import time
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.metadata import version
from typing import Any

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker
from threadpoolctl import threadpool_limits

from simstudy.errors import InputError
from simstudy.generators.source import Source
from simstudy.protocols import protocols
from simstudy.runner.tasks import Answer, Task
from simstudy.runner.work import method
from simstudy.runner.workers import Death, Workers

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
        super().__init__()
        self._client = client
        self._name = f"simstudy-{uuid.uuid4().hex}"
        self._futures: dict[Future[Answer], Task] = {}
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

    def submit(self, task: Task) -> None:
        if self._client.status != "running":
            raise _lost_scheduler()
        # As bytes, so that the scheduler has no need to open a plug-in.
        future = self._client.submit(run_task, self._name, pickle.dumps(task), pure=False)
        self._futures[future] = task
        future.add_done_callback(self._collect)

    def close(self) -> None:
        futures, self._futures = list(self._futures), {}
        if self._client.status == "running":
            # Fails if the scheduler is gone or a worker lacks the plug-in. Neither harms the cube.
            with suppress(Exception):
                self._client.cancel(futures)
                self._client.unregister_worker_plugin(self._name)

    def _collect(self, future: "Future[Answer]") -> None:
        if (task := self._futures.pop(future, None)) is None:
            return
        try:
            self._finished.put((task, future.result()))
        except KilledWorker:
            self._finished.put((task, Death("The Dask workers that took it died.")))
        except (OSError, CancelledError):
            self._finished.put(_lost_scheduler())
        except BaseException as error:
            self._finished.put(error)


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


def run_task(supplies: str, task: bytes) -> Answer:
    plugin: Any = get_worker().plugins[supplies]
    sources = plugin.sources
    answer: Answer = pickle.loads(task).run(sources)
    return answer


def _versions() -> str:
    versions = method() | {name: version(name) for name in ("simstudy", "scikit-learn")}
    return ", ".join(f"{name} {number}" for name, number in versions.items())


def _lost_scheduler() -> InputError:
    return InputError(
        "the Dask scheduler went away or cancelled the work. Start it again, and run the same "
        "sweep to go on from the results in its journal."
    )
