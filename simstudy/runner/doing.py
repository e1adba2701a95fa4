"""Which result a worker is computing, written where the sweep can see it while the worker hangs."""

import struct
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_NOTE = struct.Struct("qqd")
BYTES = _NOTE.size

_thread = threading.local()


class Doing(NamedTuple):
    seconds: float  # so far
    cell: int
    replicate: int


@contextmanager
def noted_in(memory: Any) -> Iterator[None]:
    """Have this thread's notes go to these BYTES, which may be shared with another process."""
    _thread.memory = memory
    try:
        yield
    finally:
        clear(memory)


def clear(memory: Any) -> None:
    memory[:BYTES] = bytes(BYTES)


def note(cell: int, replicate: int) -> None:
    _NOTE.pack_into(_thread.memory, 0, cell, replicate, time.monotonic())


def read(memories: Iterable[Any]) -> list[Doing]:
    notes, now = map(_NOTE.unpack_from, memories), time.monotonic()
    return [Doing(now - start, cell, replicate) for cell, replicate, start in notes if start]
