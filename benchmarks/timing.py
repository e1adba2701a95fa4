"""Timing a call on one core, and printing what was measured."""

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


def print_table(title, header, rows):
    """As Markdown, each row as soon as it is measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
