"""Ranking genes by their order of entry on the lasso's path."""

import numpy as np

from simstudy.arrays import Ints
from simstudy.engine.lasso_path import entry_penalties
from simstudy.engine.ordering import best_first
from simstudy.selection.training import Answer, Training

_ROUNDING = 1e-11


def by_entry(training: Training, sizes: Ints) -> Answer:
    """By the penalty at which a gene first enters any class's path, and then by F ratio."""
    data = training.data
    classes, entries = int(data.y.max()) + 1, np.zeros(len(data.genes))
    for label in range(classes) if classes > 2 else [1]:  # two classes share one path
        indicator = data.y == label
        np.maximum(entries, entry_penalties(data.matrix, indicator - indicator.mean()), out=entries)
    entered, by_f_ratio = np.flatnonzero(entries), data.by_f_ratio()
    if len(entered):
        entered = entered[best_first(entries[entered], _ROUNDING)]
    return Answer(np.concatenate([entered, by_f_ratio[entries[by_f_ratio] == 0]]))
