"""The fit on all samples, and what a cube keeps of it."""

from dataclasses import dataclass
from typing import Self, cast

import numpy as np
import xarray as xr

from simstudy.arrays import Floats, Ints
from simstudy.generators.source import RealData
from simstudy.generators.study import Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.nested import NestedCV
from simstudy.protocols.protocols import seeded_for
from simstudy.seeds import stream
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split
from simstudy.selection.tuning import Selection, select_genes

# The figure shows the selected genes, but no fewer and no more rows than this.
FEWEST_SHOWN, MOST_SHOWN = 15, 30


@dataclass(frozen=True)
class FinalFit:
    study: Study
    selection: Selection
    may_be_random: bool  # whether the method could give another answer on the same splits

    @classmethod
    def of(cls, study: Study, cell: Cell, seed: int) -> Self:
        purposes = set()

        def streams(purpose: str) -> np.random.Generator:
            purposes.add(purpose)
            return stream(seed, 0, f"all samples: {purpose}")

        with seeded_for(cell, streams):
            selection = select_genes(
                study,
                Split.whole(len(study.y)),
                cell.selection,
                cast(NestedCV, cell.protocol).inner_folds,
                streams,
            )
        return cls(study, selection, bool(purposes - {"inner folds"}))

    def added_to(self, cube: xr.Dataset, source: RealData, folds: int) -> xr.Dataset:
        """The cube with the gene list, and the top genes' values. `folds` is that of one repeat."""
        genes = self.selection.genes
        frequency = cube["selection_count"].values.sum(axis=0) / (folds * cube.sizes["replicate"])
        scaled = Scaled.of(self.study.values, self.study.y, Split.whole(len(self.study.y)))
        order = self._order(scaled, frequency)
        rank = np.argsort(order) + 1
        weight = np.full(len(order), np.nan)
        weight[genes] = self._weights()

        top = order[: np.clip(len(genes), FEWEST_SHOWN, MOST_SHOWN)]
        expression = np.where(np.isnan(self.study.values[top]), np.nan, scaled.training_values[top])
        variables = {
            "rank": ("gene", rank, "rank in the fit on all samples, from 1"),
            "selected": ("gene", rank <= len(genes), "whether the fit on all samples kept it"),
            "frequency": ("gene", frequency, "share of all outer folds that selected the gene"),
            "weight": ("gene", weight, "the final classifier's weight on the scaled gene"),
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

    def _order(self, scaled: Scaled, frequency: Floats) -> Ints:
        """Every gene, best first. Those that the prefilter dropped come last, in its order."""
        ranked = self.selection.ranking
        if self.selection.own_size:  # a mask has no order, so the folds' votes lend it one
            unselected = np.arange(len(ranked)) >= len(self.selection.genes)
            ranked = ranked[np.lexsort((-frequency[ranked], unselected))]
        by_f_ratio = scaled.by_f_ratio()
        return np.concatenate([ranked, by_f_ratio[~np.isin(by_f_ratio, ranked)]])

    def _weights(self) -> Floats | float:
        """Of the selected genes; NaN unless the classifier is linear."""
        rule = self.selection.rule
        fitted = getattr(rule, "model", None)  # a plug-in's
        weights = rule.weights if isinstance(rule, LinearRule) else getattr(fitted, "coef_", None)
        rows = np.atleast_2d(np.nan if weights is None else weights)
        if rows.shape[1] != len(self.selection.genes):
            return np.nan
        return np.asarray(rows[0] if len(rows) == 1 else np.linalg.norm(rows, axis=0), np.float64)
