"""Fits that are no results of a sweep, such as `select`'s, on the same workers."""

import logging
import traceback
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from concurrent.futures import Future
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from tqdm import tqdm

from simstudy import interrupts
from simstudy.errors import InputError
from simstudy.runner.counting import counted_warnings
from simstudy.runner.progress import drawing_interval
from simstudy.runner.wording import warnings_text
from simstudy.runner.workers import WAIT_SECONDS, WorkerDied, Workers, local_workers

Item = TypeVar("Item")
Returned = TypeVar("Returned")

log = logging.getLogger("simstudy")


class MethodFailed(RuntimeError):
    """A fit raised an exception or killed its worker. The text is all that a user needs."""


@dataclass
class _Call:
    job: Callable[[Any], Any]
    future: Future[Any]
    is_retry: bool = False


@dataclass(frozen=True)
class Pool:
    workers: Workers  # `run_work` takes these, if the shared data are its sources
    progress: bool
    warned: Counter[str] = field(default_factory=Counter)

    def map(
        self, function: Callable[[Any, Item], Returned], items: Iterable[Item], what: str = "fits"
    ) -> Generator[Returned, None, None]:
        """`function(shared, item)` for each item, in order. Leave the loop to drop the rest."""
        jobs = (partial(_guarded, function, item) for item in items)
        calls: deque[_Call] = deque()
        bar = tqdm(
            desc=what,
            total=len(items) if isinstance(items, Sized) else None,
            leave=False,
            delay=2,
            mininterval=drawing_interval(),
            miniters=0,
            disable=not self.progress,
        )
        try:
            while self._top_up(calls, jobs):
                if not calls[0].future.done():
                    unfinished = [call.future for call in calls if not call.future.done()]
                    self.workers.wait(unfinished, WAIT_SECONDS)
                    interrupts.check()
                    bar.update(0)
                elif isinstance(death := calls[0].future.exception(), WorkerDied):
                    calls[0] = self._retry(calls[0], death)
                else:
                    bar.update()
                    answer, warned = calls.popleft().future.result()
                    self.warned.update(warned)
                    yield answer
        finally:
            bar.close()
            for call in calls:
                call.future.cancel()

    def _top_up(self, calls: deque[_Call], jobs: Iterator[Callable[[Any], Any]]) -> bool:
        """Keep a job waiting behind each running one. Returns whether any call is left."""
        room = 2 * self.workers.slots() - sum(not call.future.done() for call in calls)
        calls.extend(_Call(job, self.workers.submit(job)) for job in islice(jobs, max(room, 0)))
        return bool(calls)

    def _retry(self, call: _Call, death: WorkerDied) -> _Call:
        if call.is_retry:
            raise MethodFailed(death.twice("A fit")) from None
        return _Call(call.job, self.workers.submit(call.job), is_retry=True)


@contextmanager
def pool(shared: Any, jobs: int | None, *, plugins: bool, progress: bool = True) -> Iterator[Pool]:
    """Workers that are sent `shared` once. `plugins` says whether they will run a user's code."""
    with interrupts.interruptible(), closing(local_workers(shared, jobs, plugins)) as workers:
        yield (fits := Pool(workers, progress))
        interrupts.check()
    if fits.warned:
        log.warning("%s", warnings_text(fits.warned.total(), fits.warned.most_common(1)[0][0]))


def _guarded(
    function: Callable[[Any, Item], Returned], item: Item, shared: Any
) -> tuple[Returned, Counter[str]]:
    try:
        with counted_warnings() as warned:
            return function(shared, item), warned
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a plug-in may raise anything, picklable or not
        raise MethodFailed(f"A fit failed:\n{traceback.format_exc().rstrip()}") from error
