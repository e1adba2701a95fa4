"""The floor and the ceiling of a comparison."""

import numpy as np

from simstudy.arrays import Ints
from simstudy.selection.training import Answer, Training


def by_chance(training: Training, sizes: Ints) -> Answer:
    return Answer(training.rng.permutation(len(training.data.genes)))


def by_truth(training: Training, sizes: Ints) -> Answer:
    assert training.study.is_true is not None
    is_true = training.study.is_true[training.data.genes]
    true = np.flatnonzero(is_true)
    if len(true):
        true = true[training.data.take(true).by_f_ratio()]
    # In order of position, every fold would pick the same null genes, and look stable.
    return Answer(np.concatenate([true, training.rng.permutation(np.flatnonzero(~is_true))]))
