"""The fit on all samples, and what a cube keeps of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import xarray as xr

from simstudy.arrays import Floats, Ints
from simstudy.engine import clock
from simstudy.generators.real import RealData
from simstudy.generators.study import Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.protocols import seeded_for
from simstudy.protocols.scoring import whole_ranking
from simstudy.seeds import stream, within
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split
from simstudy.selection.tuning import Selection, select_genes
from simstudy.signature.differences import differences
from simstudy.signature.repeats import nested
from simstudy.signature.samples import units_of
from simstudy.signature.storing import stored_model

# The figure shows the selected genes, but no fewer and no more rows than this.
FEWEST_SHOWN, MOST_SHOWN = 15, 30


@dataclass(frozen=True)
class FinalFit:
    """Plain data, so that no plug-in's code need run outside a worker."""

    ranking: Ints  # every gene, best first
    genes: Ints  # the selected ones
    ordered: bool  # False if the selector gave a mask
    weights: Floats | float  # of the selected genes; NaN unless the classifier is linear
    model: dict[str, Any]
    may_be_random: bool  # whether the method could give another answer on the same splits
    seconds: float

    @classmethod
    def of(cls, seed: int, sources: Mapping[str, RealData], cell: Cell) -> Self:
        (source,), purposes, start = sources.values(), set(), clock.now()
        study, whole = Study(source.values, source.y, source.groups), Split.whole(len(source.y))
        all_samples = within(partial(stream, seed, 0), "all samples")

        def streams(purpose: str) -> np.random.Generator:
            purposes.add(purpose)
            return all_samples(purpose)

        with seeded_for(cell, streams):
            found = select_genes(study, whole, cell.selection, nested(cell).inner_folds, streams)
        return cls(
            ranking=whole_ranking(study, found),
            genes=found.genes,
            ordered=not found.own_size,
            weights=_weights(found),
            model=stored_model(found, source, cell.data),
            may_be_random=bool(purposes - {"inner folds"}),
            seconds=clock.now() - start,
        )

    def added_to(self, cube: xr.Dataset, source: RealData) -> xr.Dataset:
        """The cube with the gene list, and the top genes' values."""
        folds = int((cube["fold"].max("sample") + 1).sum())
        frequency = cube["selection_count"].values.sum(axis=0) / folds
        order, size = self.ranking, len(self.genes)
        if not self.ordered:  # the folds' votes lend a mask an order
            order = order[np.lexsort((-frequency[order], np.arange(len(order)) >= size))]
        rank = np.argsort(order) + 1
        weight = np.full(len(order), np.nan)
        weight[self.genes] = self.weights
        change, p_values, q_values = differences(source.values, source.y, units_of(source))

        top = order[: np.clip(size, FEWEST_SHOWN, MOST_SHOWN)]
        scaled = Scaled.of(source.values, source.y, Split.whole(len(source.y)), top)
        expression = np.where(np.isnan(source.values[top]), np.nan, scaled.training_values)
        variables = {
            "rank": ("gene", rank, "rank in the fit on all samples, from 1"),
            "selected": ("gene", rank <= size, "whether the fit on all samples kept it"),
            "frequency": ("gene", frequency, "share of all outer folds that selected the gene"),
            "weight": ("gene", weight, "the final classifier's weight on the scaled gene"),
            "log_fold_change": ("gene", change, "difference of class means, after the transform"),
            "p_value": ("gene", p_values, "of the moderated t, or F for more classes"),
            "q_value": ("gene", q_values, "Benjamini and Hochberg's, over all genes"),
            "expression": (("top_gene", "sample"), expression, "SDs from the gene's mean"),
        }
        classes = np.array(source.class_names, dtype=object)[source.y]
        return cube.assign(
            {
                name: (dims, data, {"long_name": text})
                for name, (dims, data, text) in variables.items()
            }
        ).assign_coords(
            top_gene=("top_gene", cube["gene"].values[top], {"long_name": "gene, best first"}),
            sample_class=("sample", classes, {"long_name": "class of the sample"}),
        )


def _weights(selection: Selection) -> Floats | float:
    rule = selection.rule
    fitted = getattr(rule, "model", None)  # a plug-in's
    weights = rule.weights if isinstance(rule, LinearRule) else getattr(fitted, "coef_", None)
    rows = np.atleast_2d(np.nan if weights is None else weights)
    if rows.shape[1] != len(selection.genes):
        return np.nan
    return np.asarray(rows[0] if len(rows) == 1 else np.linalg.norm(rows, axis=0), np.float64)
