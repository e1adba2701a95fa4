"""Ranking genes by their impurity importance in a random forest."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.trees import add_decreases
from simstudy.selection.scaled import Scaled
from simstudy.selection.training import Answer, Training

# As in R. On few samples a tree uses only a few genes, so 100 trees rank largely by chance.
TREES = 500


def by_importance(training: Training, sizes: Ints) -> Answer:
    return Answer(training.by_score(importances(training.data, training.groups, training.rng)))


def importances(data: Scaled, groups: Ints | None, rng: np.random.Generator) -> Floats:
    """Each gene's mean decrease in Gini impurity."""
    times_drawn, decreases = bootstraps(len(data.y), groups, rng), np.zeros(len(data.genes))
    classes, seed = int(data.y.max()) + 1, int(rng.integers(2**63))
    add_decreases(data.matrix, data.y, classes, times_drawn, seed, decreases)
    return decreases / TREES


def bootstraps(samples: int, groups: Ints | None, rng: np.random.Generator) -> Ints:
    """How often each tree draws each sample. Related samples are drawn together."""
    unit_of = np.arange(samples) if groups is None else np.unique_inverse(groups)[1]
    units = int(unit_of.max()) + 1
    drawn = rng.integers(units, size=(TREES, units)) + units * np.arange(TREES)[:, None]
    times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
    return times.take(unit_of, axis=1)
