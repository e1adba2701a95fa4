"""Ranking genes by their order of entry on the lasso's path."""

from functools import reduce

import numpy as np

from simstudy.arrays import Ints
from simstudy.engine.lasso_path import entry_penalties
from simstudy.engine.ordering import best_first
from simstudy.selection.training import Answer, Training

_ROUNDING = 1e-11


def by_entry(training: Training, sizes: Ints) -> Answer:
    """By the penalty at which a gene first enters any class's path, and then by F ratio."""
    data, counts = training.data, np.bincount(training.data.y).tolist()
    labels = range(len(counts)) if len(counts) > 2 else [1]  # two classes share one path
    responses = ((data.y == label) - counts[label] / len(data.y) for label in labels)
    entries = reduce(np.maximum, (entry_penalties(data.matrix, y) for y in responses))
    entered, by_f_ratio = entries.nonzero()[0], data.by_f_ratio()
    if len(entered):
        entered = entered[best_first(entries[entered], _ROUNDING)]
    return Answer(np.concatenate([entered, by_f_ratio[entries[by_f_ratio] == 0]]))
