"""Keeping what one result's plug-ins do to the global random generators from any other result."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# The threads of a worker share those generators, and `sys.modules`, so they take turns.
TURN = threading.RLock()


@contextmanager
def seeded_globals(rng: np.random.Generator) -> Iterator[None]:
    """Seed numpy's and Python's global generators from `rng`, and restore them afterwards.

    This also makes a scikit-learn model with `random_state=None` repeatable.
    """
    seed = int(rng.integers(2**32))
    with TURN:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)
