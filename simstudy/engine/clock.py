"""A clock that stands still while its thread waits for a kernel to be compiled or loaded."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class _Lost(threading.local):
    seconds = 0.0


_lost = _Lost()


def now() -> float:
    """Seconds. Compare only readings from one thread."""
    return time.perf_counter() - _lost.seconds


@contextmanager
def stopped() -> Iterator[None]:
    start = time.perf_counter()
    try:
        yield
    finally:
        _lost.seconds += time.perf_counter() - start
