"""The protocol `nested-cv` through `sweep`, on one core, beside loops around scikit-learn."""

import os
import subprocess
import sys
import tempfile
import time

import simstudy
from benchmarks import plain_protocol
from benchmarks.ranking import gram_loop
from benchmarks.same_work import first_replicates
from benchmarks.timing import print_table, seconds

REPLICATES = 20
LARGE = {"data": {"samples_per_class": 50, "total_genes": 20_000}, "selection": {"f": -1}}


def sweep_seconds(scenario, replicates, overrides=()):
    """For one replicate of every cell, with its share of drawing data and building the cube."""
    options = {"jobs": 1, "replicates": replicates, "overrides": overrides, "progress": False}
    return seconds(simstudy.sweep, scenario, **options) / replicates


def rows():
    sweep_seconds("tapia", 1)  # loads the kernels and the libraries
    for resample in ("arrays", "genes"):
        overrides = [f"resample={resample}"]
        cells = first_replicates("tapia", overrides)
        plain = sum(seconds(plain_protocol.nested_cv, **inputs) for inputs in cells)
        ours = sweep_seconds("tapia", REPLICATES, overrides)
        yield f"tapia, {resample}: 8 cells", "plain loop", plain, ours

    # All 110 of the Gram loop's rankings would take most of an hour, so one stands for them. It
    # is an inner one, which is the smaller kind, and the choice of cost is left out.
    (inputs,) = first_replicates(LARGE)
    X, y, (train, test) = inputs["X"], inputs["y"], inputs["folds"][0][2][0]
    scale = plain_protocol.scaler(X[train])
    one = seconds(gram_loop, scale(X[train]), y[train], -1, scale(X[test]))
    yield "100 × 20,000, f = -1", "Gram loop", 110 * one, sweep_seconds(LARGE, 1)


def compilation():
    """Seconds to have the kernels ready, with an empty cache and then with a full one."""
    script = "from simstudy.protocols.protocols import prepare; prepare()"
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            start = time.perf_counter()
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run([sys.executable, "-c", script], env=environment, check=True)
            yield time.perf_counter() - start


def main():
    print_table(
        "Seconds for one replicate",
        ["work", "baseline", "its seconds", "simstudy's", "times as fast"],
        (
            [work, baseline, f"{theirs:.1f}", f"{ours:.3f}", f"{theirs / ours:.0f}"]
            for work, baseline, theirs, ours in rows()
        ),
    )
    first, later = compilation()
    print(f"\nThe kernels compile in {first:.0f} s, and later load in {later:.1f} s.")


if __name__ == "__main__":
    main()
