"""The progress bar."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from simstudy.arrays import Ints
from simstudy.runner.schedule import Costs

log = logging.getLogger("simstudy")

_LONGER = 4  # a slow result is told of when it has run so many times as long as the last one told


def drawing_interval() -> float:
    """The seconds between drawings of a bar. A log file keeps every one, so it gets few."""
    return 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10


class Progress:
    """Counts results, but reckons the time left from each cell's own cost.

    The rate so far would mislead wherever cheap cells finish first.
    """

    def __init__(self, costs: Costs, left: Ints, total: int, at_most: bool, shown: bool) -> None:
        self._costs, self._left, self._total, self._at_most = costs, left, total, at_most
        self._started = time.monotonic()
        self._worked = 0.0
        self._bar = tqdm(
            total=total,
            initial=total - int(left.sum()),
            bar_format="{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} results [{elapsed}{postfix}]",
            dynamic_ncols=True,
            disable=not shown,
        )

    def advance(self, seconds: float) -> None:
        """Note that workers spent this long on results."""
        self._worked += seconds

    @contextmanager
    def drawn(self, slowest: Callable[[], tuple[str, float] | None]) -> Iterator[None]:
        """Draw from another thread, since this one may be computing a result that hangs."""
        ended, interval = threading.Event(), drawing_interval()

        def draw() -> None:
            told = 0.0
            while not ended.wait(interval):
                left, how = self.seconds_left(), "at most" if self._at_most else "about"
                note = "" if left is None else f"{how} {tqdm.format_interval(left + 0.5)} left"
                if slow := slowest():
                    note = f"{slow[0]} has run for {tqdm.format_interval(slow[1])}"
                    if slow[1] > _LONGER * told:  # the bar may be hidden, or too narrow
                        log.info("Still computing: %s.", note)
                        told = slow[1]
                self._set(note)
                self._bar.refresh()

        thread = threading.Thread(target=draw, name="simstudy progress", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            self._set("")
            self._bar.close()

    def seconds_left(self) -> float | None:
        work = self._costs.total(self._left)
        if work is None or not self._worked:
            return None
        return work * (time.monotonic() - self._started) / self._worked

    def _set(self, note: str) -> None:
        self._bar.n = self._total - int(self._left.sum())
        self._bar.set_postfix_str(note, refresh=False)
