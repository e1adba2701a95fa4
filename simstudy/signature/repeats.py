"""Nested cross-validation that also keeps each sample's scores, and the error at other sizes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from simstudy.arrays import Ints
from simstudy.generators.study import Outline, Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.nested import NestedCV
from simstudy.protocols.outcome import weighted_error
from simstudy.protocols.protocol import Result
from simstudy.protocols.variables import Axes, Variable
from simstudy.selection.fit import curve_along
from simstudy.selection.ladder import AUTO_POLICIES, ladder
from simstudy.selection.scaled import Scaled
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.tuning import Selection

_AT_A_SIZE = "with the number of genes fixed, and the genes chosen in each fold"
CURVES = {
    "error_by_size": Variable(f"error {_AT_A_SIZE}", "Error", ("list_size",)),
    "balanced_error_by_size": Variable(
        f"balanced error {_AT_A_SIZE}", "Balanced error", ("list_size",)
    ),
}
_BY_SAMPLE = {
    "fold": Variable("the outer fold that held the sample out", "Fold", ("sample",), "<i2"),
    "missed": Variable("whether it was missed when held out", "Missed", ("sample",), "|b1"),
    "score": Variable(
        "held-out score, positive for the pair's second class", "Score", ("class_pair", "sample")
    ),
}
_LONGEST_CURVE = 128  # genes, unless the list is longer than half of that


def nested(cell: Cell) -> NestedCV:
    """The protocol of a cell that `request` has let through."""
    assert isinstance(cell.protocol, NestedCV)
    return cell.protocol


@dataclass(frozen=True)
class Repeat(NestedCV):
    sizes: tuple[int, ...]  # of the curve, ascending

    @classmethod
    def of(cls, plain: NestedCV, method: SelectionSettings, genes: int) -> Self:
        ranked = method.genes_ranked(genes)
        if method.needs_curves:  # inner folds walk the whole ladder, so once more costs little
            sizes = ladder(ranked, AUTO_POLICIES[0] if method.f == "auto" else method.f).tolist()
        else:
            size = method.size_rule if isinstance(method.size_rule, int) else 1
            sizes = [size, *ladder(min(ranked, max(_LONGEST_CURVE, 2 * size)), 0).tolist()]
        return cls(**vars(plain), sizes=tuple(sorted(set(sizes))))

    @classmethod
    @cache
    def variables(cls, offered: frozenset[str]) -> dict[str, Variable]:
        return NestedCV.variables(offered) | _BY_SAMPLE | CURVES

    def axes(self, data: Outline, method: SelectionSettings) -> Axes:
        classes = int(data.y.max()) + 1
        return {
            **super().axes(data, method),
            "sample": range(len(data.y)),
            "class_pair": range(classes * (classes - 1) // 2),
            "list_size": self.sizes,
        }

    def measured(
        self, study: Study, method: SelectionSettings, selections: Sequence[Selection]
    ) -> Result:
        y, held_out = study.y, [found.split.held_out for found in selections]
        places = np.argsort(np.concatenate(held_out))

        def by_sample(parts: list[np.ndarray]) -> np.ndarray:
            return np.concatenate(parts, axis=-1)[..., places]

        missed = np.full((len(self.sizes), len(y)), np.nan)
        if not any(found.own_size for found in selections):  # a mask has no order to cut
            missed[:] = by_sample([self._curve(study, method, found) for found in selections]) != y
        result = super().measured(study, method, selections)
        result.values.update(
            fold=by_sample([np.full(len(samples), n) for n, samples in enumerate(held_out)]),
            missed=by_sample([found.predictions for found in selections]) != y,
            score=by_sample([found.held_out_decisions for found in selections]),
            error_by_size=missed.mean(axis=1),
            balanced_error_by_size=weighted_error(missed, y, np.ones(y.max() + 1, np.int64)),
        )
        return result

    def _curve(self, study: Study, method: SelectionSettings, found: Selection) -> Ints:
        """Predictions, sizes × held-out samples, from the ranking that the fold already has."""
        top, descending = found.ranking[: self.sizes[-1]], np.array(self.sizes[::-1])
        data = Scaled.of(study.values, study.y, found.split, top)
        return curve_along(data, descending, method)[::-1]
