"""A fit: prepare the training samples of one split, prefilter, and rank."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats, Ints
from simstudy.generators.study import Study
from simstudy.selection import plugged, svm
from simstudy.selection.classifiers import CLASSIFIERS, Classifier
from simstudy.selection.scaled import Scaled
from simstudy.selection.selectors import SELECTORS
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Split

# The random numbers for a named purpose.
Streams = Callable[[str], np.random.Generator]


class Ranking(NamedTuple):
    genes: Ints  # indices in the study, best first, of the genes that the prefilter left
    own_size: int | None = None  # if the selector chose one


def classifier_of(settings: SelectionSettings) -> Classifier:
    chosen = settings.classifier
    return CLASSIFIERS[chosen] if isinstance(chosen, str) else plugged.classifier(chosen)


class Fit:
    """`purpose` names the fit's random numbers. `genes`, ascending, limits it to those."""

    def __init__(
        self,
        study: Study,
        split: Split,
        settings: SelectionSettings,
        streams: Streams,
        purpose: str,
        genes: Ints | None = None,
    ) -> None:
        self.study, self.split, self.settings = study, split, settings
        self._streams, self._purpose = streams, purpose
        self._one_pass: Ints | Bools | None = None
        self.data = Scaled.of(study.values, study.y, split, genes)
        if settings.prefilter is not None and settings.prefilter < len(self.data.genes):
            self.data = self.data.take(np.sort(self.data.by_f_ratio()[: settings.prefilter]))

    @cached_property
    def rng(self) -> np.random.Generator:
        return self._streams(self._purpose)

    def unscaled(self) -> Floats:
        """A new copy of the training values, genes × samples, filled but not scaled."""
        values = self.study.values[np.ix_(self.data.genes, self.split.train)]
        np.copyto(values, self.data.medians[:, None], where=np.isnan(values))
        return values

    def ranking(self, sizes: Ints) -> Ranking:
        chosen = self._select(sizes)
        if chosen.dtype == bool:
            return Ranking(self.data.genes[np.argsort(~chosen, kind="stable")], int(chosen.sum()))
        return Ranking(self.data.genes[chosen])

    def curve(self, sizes: Ints) -> tuple[Ranking, Ints]:
        """The ranking, and the classifier's predictions: sizes × held-out samples."""
        settings = self.settings
        if settings.selector == "svm-rfe" and settings.classifier == "svm":
            order, predictions, _ = svm.eliminate(self.data, sizes, settings.C)  # the same SVMs
        else:
            chosen = self._select(sizes)
            if chosen.dtype == bool:
                raise ValueError(
                    "the selector gave a mask where a ranking is needed: a mask works only in "
                    "nested-cv, and only if the selector always gives one"
                )
            order = chosen.astype(np.int64, copy=False)
            predictions = classifier_of(settings).curve(self.data, order, sizes, settings.C)
        return Ranking(self.data.genes[order]), predictions

    def _select(self, sizes: Ints) -> Ints | Bools:
        selector = self.settings.selector
        if isinstance(selector, str) and SELECTORS[selector].recursive:
            return SELECTORS[selector].rank(self, sizes)
        if self._one_pass is None:  # it serves every ladder that f = "auto" tries
            self._one_pass = (
                SELECTORS[selector].rank(self, sizes)
                if isinstance(selector, str)
                else plugged.rank(selector, self.unscaled(), self.data.y, self.rng)
            )
        return self._one_pass
