"""What a table of arrays looks like, in the respects that a referee would ask about."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats

_LEAST_GENES = 3
_PARTNERS = 10  # each gene's, since all the pairs would be a genes × genes matrix


class Feature(NamedTuple):
    label: str  # of its values
    values: Callable[[Floats, Floats], Floats]  # from the standardized genes and their SDs
    summary_label: str
    summary: Callable[[Floats], float]


def _between_genes(table: Floats, sds: Floats) -> Floats:
    """The genes are in a random order, so a gene's neighbours are a random sample."""
    lags = range(1, min(_PARTNERS + 1, len(table)))
    return np.concatenate([(table[lag:] * table[:-lag]).mean(axis=1) for lag in lags])


def _between_samples(table: Floats, sds: Floats) -> Floats:
    return np.atleast_2d(np.corrcoef(table.T))[np.triu_indices(table.shape[1], 1)]


def _spectrum(table: Floats, sds: Floats) -> Floats:
    shares: Floats = np.linalg.eigvalsh(table.T @ table)[::-1] / table.size
    return shares


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


FEATURES = {
    "sds": Feature(
        "A gene's SD", lambda _, sds: sds, "Genes' median SD", lambda sds: float(np.median(sds))
    ),
    "tails": Feature(
        "A value, in its gene's SDs",
        lambda table, _: table.ravel(),
        "Genes' mean kurtosis",
        lambda values: float(np.mean(values**4)),
    ),
    "genes": Feature(
        "Correlation of two genes", _between_genes, "RMS correlation of genes", _root_mean_square
    ),
    "samples": Feature(
        "Correlation of two samples",
        _between_samples,
        "RMS correlation of samples",
        _root_mean_square,
    ),
    "spectrum": Feature("Share of variance", _spectrum, "First component's share", max),
}


def features_of(centred: Floats) -> dict[str, Floats] | None:
    """Each feature's values for genes × samples; None if too few genes vary."""
    centred = centred[varying(centred)]
    if len(centred) < _LEAST_GENES:
        return None
    sds = centred.std(axis=1)
    table = centred / sds[:, None]
    return {name: feature.values(table, sds) for name, feature in FEATURES.items()}


def varying(centred: Floats) -> Bools:
    """Subtracting means leaves rounding errors in a constant gene."""
    spreads = np.ptp(centred, axis=1)
    varies: Bools = spreads > max(1e-9 * spreads.max(initial=0), 1e-12)
    return varies
