"""Counting a method's warnings, which would otherwise be printed for every fit."""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

# Python hides these by default: they are for the authors of libraries.
_HIDDEN = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
_LONGEST_MESSAGE = 300

# Python's filters are the whole process's, and a Dask worker may have several threads.
_lock, _filters = threading.Lock(), ExitStack()
_counters: dict[int, Counter[str]] = {}


@contextmanager
def counted_warnings() -> Iterator[Counter[str]]:
    """Each message that this thread warns of in the block, whatever the filters were."""
    thread = threading.get_ident()
    try:
        with _lock:
            if not _counters:
                _filters.enter_context(warnings.catch_warnings(action="always"))
                warnings.showwarning = _count
            counter = _counters[thread] = Counter()
        yield counter
    finally:
        with _lock:
            _counters.pop(thread, None)
            if not _counters:
                _filters.close()


def _count(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    # A thread that a method starts has no counter of its own.
    counter = _counters.get(threading.get_ident(), next(iter(_counters.values()), Counter()))
    if not issubclass(category, _HIDDEN):
        counter[f"{category.__name__}: {' '.join(str(message).split())}"[:_LONGEST_MESSAGE]] += 1
