"""How often `select` says that pure noise predicts the classes. It should be 5% at most.

Usage: python benchmarks/false_positives.py [DATA_SETS [REPEATS]]
"""

import math
import sys

import numpy as np

import simstudy
from simstudy.analysis.verdict import MARGIN

GENES = 100


def samples(*class_sizes):
    return np.repeat(np.arange(len(class_sizes)), class_sizes), None


def patients(*arrays):
    """Patients of one class each, with so many arrays."""
    groups = np.repeat(np.arange(len(arrays)), arrays)
    return groups % 2, groups


def pairs(count, copies=1):
    """Patients who each give both classes, with so many arrays of either."""
    return np.tile(np.repeat([0, 1], copies), count), np.repeat(np.arange(count), 2 * copies)


DESIGNS = {
    "4 + 4 samples": samples(4, 4),
    "6 + 6 samples": samples(6, 6),
    "9 + 9 samples": samples(9, 9),
    "10 + 10 samples": samples(10, 10),
    "20 + 10 samples": samples(20, 10),
    "20 + 20 samples": samples(20, 20),
    "7 + 7 + 7 samples": samples(7, 7, 7),
    "10 patients, twin arrays": patients(*[2] * 10),
    "20 patients, 1 or 5 arrays": patients(*[1] * 16, *[5] * 4),
    "8 patients in both classes, twin arrays": pairs(8, copies=2),
    "20 patients in both classes": pairs(20),
    "10 patients, 1 to 10 arrays": patients(*range(1, 11)),
}


def noise(y, groups, rng):
    """Each patient has a profile, and a patient's arrays of one class are near-identical."""
    groups = np.arange(len(y)) if groups is None else groups
    profiles = rng.normal(size=(groups.max() + 1, GENES))
    tissues = rng.normal(size=(groups.max() + 1, y.max() + 1, GENES))
    return profiles[groups] + tissues[groups, y] + 0.05 * rng.normal(size=(len(y), GENES))


def passes_margin_alone(verdict):
    b = verdict.baseline
    return verdict.error < b - MARGIN * math.sqrt(b * (1 - b) / verdict.n)


def main(data_sets=200, repeats=10):
    print(f"{data_sets} data sets of {GENES} noise genes for each design, {repeats} repeats")
    print(f"{'design':42}{'verdict':>8}{'±':>6}{'margin alone':>14}")
    for number, (name, (y, groups)) in enumerate(DESIGNS.items()):
        rng = np.random.default_rng(number)
        options = {"repeats": repeats, "jobs": 1, "progress": False}
        verdicts = [
            simstudy.select(noise(y, groups, rng), y, groups, seed=seed, **options).verdict
            for seed in range(data_sets)
        ]
        rate = np.mean([verdict.shown for verdict in verdicts])
        alone = np.mean([passes_margin_alone(verdict) for verdict in verdicts])
        error = math.sqrt(rate * (1 - rate) / data_sets)
        print(f"{name:42}{rate:8.1%}{error:6.1%}{alone:14.1%}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
