"""The progress bar."""

import sys
import time

from tqdm import tqdm

from simstudy.arrays import Ints
from simstudy.runner.schedule import Costs


def drawing_interval() -> float:
    """The seconds between drawings of a bar. A log file keeps every one, so it gets few."""
    return 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10


class Progress:
    """Counts results, but reckons the time left from each cell's own cost.

    The rate so far would mislead wherever cheap cells finish first.
    """

    def __init__(self, costs: Costs, left: Ints, total: int, at_most: bool, shown: bool) -> None:
        self._costs, self._left, self._total, self._at_most = costs, left, total, at_most
        self._started = self._drawn = time.monotonic()
        self._worked = 0.0
        self._interval = drawing_interval()
        self._bar = tqdm(
            total=total,
            initial=total - int(left.sum()),
            bar_format="{percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} results [{elapsed}{postfix}]",
            dynamic_ncols=True,
            disable=not shown,
        )

    def advance(self, seconds: float) -> None:
        """Note that workers spent this long on results, and draw the bar if that is due."""
        self._worked += seconds
        if time.monotonic() - self._drawn > self._interval:
            left = self.seconds_left()
            how = "at most" if self._at_most else "about"
            self._set("" if left is None else f"{how} {tqdm.format_interval(left + 0.5)} left")
            self._bar.refresh()
            self._drawn = time.monotonic()

    def seconds_left(self) -> float | None:
        work = self._costs.total(self._left)
        if work is None or not self._worked:
            return None
        return work * (time.monotonic() - self._started) / self._worked

    def close(self) -> None:
        self._set("")
        self._bar.close()

    def _set(self, note: str) -> None:
        self._bar.n = self._total - int(self._left.sum())
        self._bar.set_postfix_str(note, refresh=False)
