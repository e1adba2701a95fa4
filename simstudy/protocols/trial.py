"""One replicate of `error-curves`: its training set, and the fits that the estimators score."""

from functools import cached_property

import numpy as np

from simstudy.arrays import Bools, Ints
from simstudy.generators.study import Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.fresh import fresh_blocks
from simstudy.selection.fit import Fit, Streams, classifier_of
from simstudy.selection.ladder import ladder
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Design, Split


class Trial:
    """Predictions and mistakes are arrays of sizes (descending) × samples."""

    def __init__(self, study: Study, cell: Cell, streams: Streams) -> None:
        self.study, self.streams = study, streams
        self.settings, self.validation = cell.selection, cell.validation
        self.design = Design(study.y, study.groups)
        parts = self.design.set_aside(cell.validation.test_fraction, streams("test samples"))
        self.train, self.test = parts.train, parts.held_out
        self.sizes = ladder(self.settings.genes_ranked(len(study.values)), self.settings.f)

    @cached_property
    def _whole_fit(self) -> tuple[Ints, Ints]:
        split = Split.of(self.train, np.concatenate([self.train, self.test]))
        fit = Fit(self.study, split, self.settings, self.streams, "selector")
        ranking, predictions = fit.curve(self.sizes)
        return ranking.genes, predictions

    @property
    def ranking(self) -> Ints:
        """From all the training samples."""
        return self._whole_fit[0]

    @property
    def training_predictions(self) -> Ints:
        return self._whole_fit[1][:, : len(self.train)]

    def test_mistakes(self) -> Bools:
        if self.study.fresh is None:
            return self._missed(self._whole_fit[1][:, len(self.train) :], self.test)
        training, blocks = self.study.values[np.ix_(self.ranking, self.train)], []
        for values, y in fresh_blocks(self.study, self.ranking):
            split = Split(np.arange(len(self.train) + len(y)), len(self.train))
            data = Scaled.of(np.hstack([training, values]), self.study.y[self.train], split)
            blocks.append(self._classify(data) != y)
        return np.hstack(blocks)

    def refit(self, split: Split, purpose: str, genes: Ints | None = None) -> Bools:
        """Held-out mistakes when everything is fitted again, on all genes or on those given."""
        fit = Fit(self.study, split, self.settings, self.streams, purpose, genes)
        return self._missed(fit.curve(self.sizes)[1], split.held_out)

    def retrain(self, split: Split) -> Bools:
        """Held-out mistakes when `ranking` is kept, and only scaling and classifier are fitted."""
        data = Scaled.of(self.study.values, self.study.y, split, self.ranking)
        return self._missed(self._classify(data), split.held_out)

    def cross_validate(self, genes: Ints | None = None) -> Bools:
        folds = self.design.folds(self.train, self.validation.folds, self.streams("outer folds"))
        missed = [self.refit(split, f"selector {fold}", genes) for fold, split in enumerate(folds)]
        return np.hstack(missed)

    def _classify(self, best_first: Scaled) -> Ints:
        order = np.arange(len(best_first.genes))
        return classifier_of(self.settings).curve(best_first, order, self.sizes, self.settings.C)

    def _missed(self, predictions: Ints, samples: Ints) -> Bools:
        missed: Bools = predictions != self.study.y[samples]
        return missed
