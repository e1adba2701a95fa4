"""Timing a call on one core."""

import time

from threadpoolctl import threadpool_limits


def seconds(function, *arguments, **keywords):
    """The least CPU time of the calls that fit into a second, or of one call if it is longer."""
    times = []
    with threadpool_limits(1):
        while sum(times) < 1:
            start = time.process_time()
            function(*arguments, **keywords)
            times.append(time.process_time() - start)
    return min(times)
