"""How each gene differs between the classes on its own."""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.selection.fdr import q_values
from simstudy.selection.filters import moderated_p_values
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split

_BLOCK_GENES = 512


def differences(values: Floats, y: Ints, units: Ints) -> tuple[Floats, Floats, Floats]:
    """Each gene's log fold change, p-value and q-value, from genes × samples.

    A unit's samples of one class count as their mean: as so many samples, they would give noise
    small p-values.
    """
    blocks, block_of = np.unique(np.column_stack([units, y]), axis=0, return_inverse=True)
    if len(blocks) < len(y):
        values, y = _means(values, block_of.ravel()), blocks[:, 1].copy()
    means = _means(values, y)
    change = means[:, 1] - means[:, 0] if y.max() == 1 else np.ptp(means, axis=1)
    p_values = moderated_p_values(Scaled.of(values, y, Split.whole(len(y))))
    return change, p_values, q_values(p_values)


def _means(values: Floats, sets: Ints) -> Floats:
    """Genes × sets of samples: the mean of the known values, or NaN."""
    order = np.argsort(sets, kind="stable")
    starts = np.unique(sets[order], return_index=True)[1]
    means = np.full((len(values), len(starts)), np.nan)
    for start in range(0, len(values), _BLOCK_GENES):
        rows = slice(start, start + _BLOCK_GENES)
        block = values[rows].take(order, axis=1)
        missing = np.isnan(block)
        block[missing] = 0
        counts = np.add.reduceat(~missing, starts, axis=1, dtype=np.int32)
        np.divide(np.add.reduceat(block, starts, axis=1), counts, out=means[rows], where=counts > 0)
    return means
