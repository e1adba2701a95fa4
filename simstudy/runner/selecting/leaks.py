"""Noticing two ways in which a table gives the answer away to any cross-validation."""

import numpy as np

from simstudy.data.source import RealData
from simstudy.errors import InputError
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split
from simstudy.wording import shown

# A twin lies at less than this share of a sample's median distance to the rest of its class.
_NEAR = 0.4
_FEWEST_GENES = 50  # with fewer, unrelated samples come that near by chance


def refuse_labels_among_genes(source: RealData) -> None:
    """Classes coded as numbers, and left in the table, would be the best gene of all."""
    values, first_of_class = source.values, np.unique(source.y, return_index=True)[1]
    codes = values[:, first_of_class]
    suspects = np.flatnonzero(np.ptp(codes, axis=1) > 0)
    for sample, label in enumerate(source.y):
        suspects = suspects[values[suspects, sample] == codes[suspects, label]]
    if not len(suspects):
        return
    # Where many genes have only a few values, as low counts do, one can fit the classes by chance.
    distinct = 1 + np.count_nonzero(np.diff(np.sort(values, axis=1), axis=1), axis=1)
    if np.count_nonzero(distinct <= len(first_of_class)) <= len(suspects) + 10:
        gene = shown(source.gene_names[suspects[0]])
        raise InputError(
            f"{source.name}: {gene} has one value in each class, so it is the classes in code and "
            f"no gene. Remove it from the table, or set ignore = [{gene}]."
        )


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
