"""A fit: prepare the training samples of one split, prefilter, and rank."""

from itertools import count
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.study import Study
from simstudy.seeds import Streams
from simstudy.selection import fdr, plugged
from simstudy.selection.classifiers import CLASSIFIERS, Classifier
from simstudy.selection.scaled import Scaled
from simstudy.selection.selectors import selector_of
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Design, Split
from simstudy.selection.training import Answer, Training


class Ranking(NamedTuple):
    genes: Ints  # indices in the study, best first, of the genes that the prefilter left
    own_size: int | None = None  # if the selector gave a mask

    def top(self, size: int) -> Ints:
        """So many of the best genes; or a mask's own, which have no order but the table's."""
        return self.genes[:size] if self.own_size is None else np.sort(self.genes[: self.own_size])


def classifier_of(settings: SelectionSettings) -> Classifier:
    chosen = settings.classifier
    return CLASSIFIERS[chosen] if isinstance(chosen, str) else plugged.classifier(chosen)


def curve_along(best_first: Scaled, sizes: Ints, settings: SelectionSettings) -> Ints:
    """The classifier's predictions (sizes × held-out samples) from genes that are in order."""
    order = np.arange(len(best_first.genes))
    return classifier_of(settings).curve(best_first, order, sizes, settings.cost)


class Fit(Training):
    """`genes`, ascending, limits the fit to those."""

    def __init__(
        self,
        study: Study,
        split: Split,
        settings: SelectionSettings,
        streams: Streams,
        purpose: str,
        genes: Ints | None = None,
    ) -> None:
        data = Scaled.of(study.values, study.y, split, genes)
        if settings.prefilter is not None and settings.prefilter < len(data.genes):
            data = data.take(np.sort(data.by_f_ratio()[: settings.prefilter]))
        super().__init__(study, split, data, settings.cost, streams, purpose)
        self.settings, self._selector = settings, selector_of(settings.selector)
        self._last: tuple[Ints, Answer] | None = None

    def ranking(self, sizes: Ints) -> Ranking:
        answer = self._answer(sizes)
        return Ranking(self.data.genes[answer.order], answer.own_size)

    def curve(self, sizes: Ints, sibling: SelectionSettings | None = None) -> tuple[Ranking, Ints]:
        """The ranking, and the predictions (sizes × held-out samples) of the classifier.

        That is the fit's own, or else that of a sibling.
        """
        answer, settings = self.ordered(sizes), sibling or self.settings
        order, predictions = answer.order, answer.svm_curve
        if predictions is None or settings.classifier != "svm":
            predictions = classifier_of(settings).curve(self.data, order, sizes, self.cost)
        return Ranking(self.data.genes[order]), predictions

    def ordered(self, sizes: Ints) -> Answer:
        answer = self._answer(sizes)
        if answer.own_size is not None:
            raise ValueError(
                "the selector gave a mask where a ranking is needed: a mask works only in "
                "nested-cv and holdout, without target_fdr, and only if the selector always "
                "gives one"
            )
        return answer

    def _answer(self, sizes: Ints) -> Answer:
        """It serves every classifier, and every ladder unless the selector is recursive."""
        if self._last is None or (self._selector.recursive and self._last[0] is not sizes):
            self._last = sizes, self._selector.rank(self, sizes)
        return self._last[1]


def rank_with_q_values(
    study: Study, split: Split, settings: SelectionSettings, sizes: Ints, streams: Streams
) -> tuple[Ranking, Floats]:
    """A ranking, and the false discovery rate of a list that ends at each of its genes.

    The rates are found among all the genes: those that a prefilter leaves were picked to look true.
    """
    y, groups = study.y[split.train], None if study.groups is None else study.groups[split.train]
    independent = groups is None or len(np.unique(groups)) == len(groups)  # as a test assumes
    if selector_of(settings.selector).gives_p_values and independent:
        unfiltered = settings.model_copy(update={"prefilter": None})
        answer = Fit(study, split, unfiltered, streams, "selector").ordered(sizes)
        assert answer.p_values is not None
        order, p_values = answer.order, answer.p_values()
    else:
        whole, tables = Split.whole(len(y)), count()

        def rank(table: Floats) -> Ints:
            fit = Fit(Study(table, y, groups), whole, settings, streams, f"table {next(tables)}")
            return fit.data.genes[fit.ordered(sizes).order]

        design, rng = Design(study.y, study.groups), streams("decoys")
        order, p_values = fdr.rank_among_decoys(study.values, split.train, design, rank, rng)
    if settings.prefilter:
        order = order[np.isin(order, Fit(study, split, settings, streams, "selector").data.genes)]
    return Ranking(order), fdr.q_values(p_values)[order]
