"""Noticing near-copies among the samples, which flatter any cross-validation that parts them."""

import numpy as np

from simstudy.generators.source import RealData
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split

# A twin lies at less than this share of a sample's median distance to the rest of its class.
_NEAR = 0.4
_FEWEST_GENES = 50  # with fewer, unrelated samples come that near by chance


def find_twins(source: RealData) -> list[tuple[str, str]]:
    """Each sample that has a near-copy in its class but not in its group, and that copy."""
    (genes, samples), y, names = source.values.shape, source.y, source.sample_names
    if genes < _FEWEST_GENES:
        return []
    values = Scaled.of(source.values, y, Split.whole(samples)).training_values
    values -= values.mean(axis=0)  # or two samples would be alike just for being bright
    products = values.T @ values
    squares = np.diag(products)[:, None] + np.diag(products) - 2 * products
    groups = np.arange(samples) if source.groups is None else source.groups
    twins = []
    for sample, row in enumerate(squares):
        others = np.flatnonzero((y == y[sample]) & (groups != groups[sample]))
        if len(others) and row[others].min() < _NEAR**2 * np.median(row[others]):
            twins.append((names[sample], names[others[row[others].argmin()]]))
    return twins
