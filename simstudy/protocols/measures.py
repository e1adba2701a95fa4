"""What a result holds. Each measure is declared here and nowhere else."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats, Ints

Value = float | Floats | Ints | Bools


@dataclass(frozen=True)
class Outcome:
    """What the outer folds of one nested cross-validation came to."""

    y: Ints
    missed: Bools  # by sample, when it was held out
    sizes: Ints  # by fold
    counts: Ints  # by gene: the folds that selected it
    # The rest is empty for real data.
    is_true: Bools
    hits: Ints  # by fold: the true genes that it selected
    true_errors: Floats  # by fold

    @property
    def ever(self) -> Bools:
        return self.counts > 0

    @property
    def mostly(self) -> Bools:
        return 10 * self.counts >= 9 * len(self.sizes)


class Measure(NamedTuple):
    long_name: str
    compute: Callable[[Outcome], Value]
    needs_truth: bool = False
    per_gene: bool = False


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan


def _balanced_error(found: Outcome) -> float:
    return float(np.mean(np.bincount(found.y, found.missed) / np.bincount(found.y)))


def _null_share(found: Outcome, chosen: Bools) -> float:
    return _share((chosen & ~found.is_true).sum(), chosen.sum())


def _list_fdr(found: Outcome) -> float:
    # A selector that chooses its own size may report nothing, and so makes no false discovery.
    return float(np.mean((found.sizes - found.hits) / np.maximum(found.sizes, 1)))


def _stability(found: Outcome) -> float:
    """Nogueira, Sechidis and Brown (2018): 1 − the variance of selection over that of chance."""
    folds = len(found.sizes)
    share = found.counts / folds
    variance = np.mean(share * (1 - share)) * folds / (folds - 1)
    overall = found.sizes.sum() / (folds * len(share))
    return 1 - _share(variance, overall * (1 - overall))


MEASURES = {
    "error": Measure("share of held-out samples missed", lambda found: found.missed.mean()),
    "balanced_error": Measure("mean over classes of the share missed", _balanced_error),
    "genes": Measure("mean number of genes selected", lambda found: found.sizes.mean()),
    "ngenes": Measure("genes selected in at least one outer fold", lambda found: found.ever.sum()),
    "te": Measure(
        "true genes selected in at least one outer fold",
        lambda found: found.is_true[found.ever].sum(),
        needs_truth=True,
    ),
    "fdr": Measure(
        "share of null genes among those selected in at least one outer fold",
        lambda found: _null_share(found, found.ever),
        needs_truth=True,
    ),
    "ngenes90": Measure(
        "genes selected in at least 90% of the outer folds", lambda found: found.mostly.sum()
    ),
    "te90": Measure(
        "true genes selected in at least 90% of the outer folds",
        lambda found: found.is_true[found.mostly].sum(),
        needs_truth=True,
    ),
    "fdr90": Measure(
        "share of null genes among those selected in at least 90% of the outer folds",
        lambda found: _null_share(found, found.mostly),
        needs_truth=True,
    ),
    "list_fdr": Measure("mean share of null genes in one list", _list_fdr, needs_truth=True),
    "recall": Measure(
        "mean share of the true genes that one list holds",
        lambda found: _share(found.hits.mean(), found.is_true.sum()),
        needs_truth=True,
    ),
    "true_error": Measure(
        "error on fresh samples, averaged over the outer folds",
        lambda found: found.true_errors.mean(),
        needs_truth=True,
    ),
    "stability": Measure(
        "Nogueira's stability of the outer folds' lists (folds overlap, so pure noise scores "
        "well above 0)",
        _stability,
    ),
    "selection_count": Measure(
        "outer folds that selected the gene", lambda found: found.counts, per_gene=True
    ),
    "is_true": Measure(
        "whether the gene has an effect",
        lambda found: found.is_true,
        needs_truth=True,
        per_gene=True,
    ),
}


def variables(protocol: str, simulated: bool) -> dict[str, Measure]:
    """The measures that a cube holds, by name."""
    if protocol == "error-curves":
        return {"error": MEASURES["error"]._replace(long_name="estimated error rate")}
    return {
        name: measure for name, measure in MEASURES.items() if simulated or not measure.needs_truth
    }
