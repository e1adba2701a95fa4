"""Noticing samples that are near-copies of each other but free to fall in different folds."""

import numpy as np

from simstudy.data.study import Study
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split

# A twin lies at less than this share of a sample's median distance to the rest of its class.
_NEAR = 0.4
_FEWEST_GENES = 50  # with fewer, unrelated samples come that near by chance


def count_twins(study: Study) -> int:
    """How many samples have a twin in their class that is not in their group."""
    genes, samples = study.values.shape
    if genes < _FEWEST_GENES:
        return 0
    values = Scaled.of(study.values, study.y, Split(np.arange(samples), samples)).training_values
    products = values.T @ values
    squares = np.diag(products)[:, None] + np.diag(products) - 2 * products
    groups = np.arange(samples) if study.groups is None else study.groups
    others = (study.y[:, None] == study.y) & (groups[:, None] != groups)
    distances = (row[among] for row, among in zip(squares, others, strict=True) if among.any())
    return sum(bool(row.min() < _NEAR**2 * np.median(row)) for row in distances)
