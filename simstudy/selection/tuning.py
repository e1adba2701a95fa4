"""Selecting genes on one training set, with the size and the cost chosen by inner folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.study import Study
from simstudy.selection import plugged, svm
from simstudy.selection.classifiers import Rule
from simstudy.selection.fit import Fit, Ranking, Streams, classifier_of
from simstudy.selection.ladder import AUTO_POLICIES, Policy, ladder
from simstudy.selection.linear import LinearRule, by_pairs
from simstudy.selection.scaled import Scaled
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.selection.splits import Design, Split


class _InnerCurve(NamedTuple):
    f: Policy
    sizes: Ints  # descending
    mistakes: Ints  # summed over the inner folds
    rankings: list[Ranking]  # by inner fold


@dataclass(frozen=True)
class Selection:
    ranking: Ints  # best first, of the genes that the prefilter left
    genes: Ints  # the selected ones: the first of the ranking
    own_size: bool  # whether the selector gave a mask, and so chose the size
    f: Policy
    cost: float | None  # None unless an SVM was trained
    inner_errors: Floats | None  # along the ladder of `f`, if they were needed
    rule: Rule
    medians: Floats  # which fill missing values
    means: Floats
    sds: Floats  # infinite for a constant gene, so that dividing makes it 0
    predictions: Ints  # of the held-out samples
    held_out_decisions: Floats

    def predict(self, values: Floats) -> Ints:
        """Classify new samples from their values (selected genes × samples)."""
        return self.rule.predict(self._scaled(values))

    def decisions(self, values: Floats) -> Floats:
        """Pairs of classes × samples. Positive favours the pair's second class."""
        return self.rule.decisions(self._scaled(values))

    def _scaled(self, values: Floats) -> Floats:
        scaled = np.where(np.isnan(values), self.medians[:, None], values)
        scaled -= self.means[:, None]
        scaled /= self.sds[:, None]
        return scaled


def select_genes(
    study: Study, split: Split, settings: SelectionSettings, inner_folds: int, streams: Streams
) -> Selection:
    """Choose the size and the cost, rank and train, all on the split's training samples."""
    inner = _InnerFolds(study, split.train, settings, inner_folds, streams)
    policies = AUTO_POLICIES if settings.f == "auto" else (settings.f,)
    f, size, curve = policies[0], settings.size_rule, None

    def rank(f: Policy) -> Ranking:
        return Fit(study, split, settings, streams, "selector").ranking(inner.ladder(f))

    # Only a plug-in's answer tells whether it chooses its own size.
    ranking = None if isinstance(settings.selector, str) else rank(f)
    if ranking is not None and ranking.own_size is not None:
        size = ranking.own_size
    elif len(policies) > 1 or not isinstance(size, int):
        curve = min(inner.curves(policies), key=lambda curve: int(curve.mistakes.min()))
        f, size = curve.f, _choose_size(curve, settings, split.samples)
    ranking = rank(f) if ranking is None else ranking

    genes, cost = ranking.genes[:size], settings.C
    if settings.tunes_cost and size > 0:
        cost = inner.best_cost(curve.rankings if curve else inner.rankings(f), size)
    data = Scaled.of(study.values, study.y, split, genes)
    rule = classifier_of(settings).train(data, cost) if size else _largest_class(data.y)
    return Selection(
        ranking=ranking.genes,
        genes=genes,
        own_size=ranking.own_size is not None,
        f=f,
        cost=cost if size and settings.classifier == "svm" else None,
        inner_errors=curve.mistakes / split.samples if curve else None,
        rule=rule,
        medians=_medians(study.values[genes[:, None], split.train]),
        means=data.means,
        sds=np.where(data.sds > 0, data.sds, np.inf),
        predictions=rule.predict(data.held_out_values),
        held_out_decisions=rule.decisions(data.held_out_values),
    )


def _largest_class(y: Ints) -> Rule:
    """The rule for no genes: of each pair of classes, the larger wins."""
    intercepts = by_pairs(np.bincount(y) / len(y))
    return LinearRule(np.empty((len(intercepts), 0)), intercepts)


def _medians(values: Floats) -> Floats:
    """Of each row's known values, or 0. Sorts in place: numpy.nanmedian is far slower."""
    values.sort()  # NaN goes last
    rows, known = np.arange(len(values)), np.count_nonzero(values == values, axis=1)
    return np.where(known, (values[rows, (known - 1) // 2] + values[rows, known // 2]) / 2, 0.0)


def _choose_size(curve: _InnerCurve, settings: SelectionSettings, samples: int) -> int:
    rule = settings.size_rule
    if isinstance(rule, int):
        return rule
    if isinstance(rule, str):
        return SIZE_RULES[rule].choose(curve.sizes, curve.mistakes, samples, samples)
    return plugged.choose_size(rule, curve.sizes, curve.mistakes / samples, curve.f)


class _InnerFolds:
    """Each fit is dropped before the next is made, so one copy of the data is enough."""

    def __init__(
        self, study: Study, train: Ints, settings: SelectionSettings, count: int, streams: Streams
    ) -> None:
        self.study, self.settings, self.streams = study, settings, streams
        self.splits: list[Split] = []
        if settings.has_inner_loop:
            design = Design(study.y, study.groups)
            self.splits = list(design.folds(train, count, streams("inner folds")))

    def ladder(self, f: Policy) -> Ints:
        return ladder(self.settings.genes_ranked(len(self.study.values)), f)

    def curves(self, policies: Sequence[Policy]) -> list[_InnerCurve]:
        ladders = [self.ladder(f) for f in policies]
        by_fold = [list(map(self._fit(fold).curve, ladders)) for fold in range(len(self.splits))]
        curves = []
        for f, sizes, folds in zip(policies, ladders, zip(*by_fold, strict=True), strict=True):
            rankings, predictions = zip(*folds, strict=True)
            curves.append(_InnerCurve(f, sizes, self._mistakes(predictions), list(rankings)))
        return curves

    def rankings(self, f: Policy) -> list[Ranking]:
        return [self._fit(fold).ranking(self.ladder(f)) for fold in range(len(self.splits))]

    def best_cost(self, rankings: list[Ranking], size: int) -> float:
        costs, predictions = np.array(self.settings.c_grid), []
        for split, (genes, own_size) in zip(self.splits, rankings, strict=True):
            top = genes[: size if own_size is None else own_size]
            data = Scaled.of(self.study.values, self.study.y, split, top)
            if len(top):
                predictions.append(svm.try_costs(data, costs))
            else:  # the same guess at every cost, so it cannot sway the choice
                predictions.append(np.zeros((len(costs), data.held_out), np.int64))
        mistakes = self._mistakes(predictions)
        best: list[float] = costs[mistakes == mistakes.min()].tolist()
        return min(best, key=lambda cost: (round(abs(math.log(cost)), 9), cost))

    def _fit(self, fold: int) -> Fit:
        return Fit(self.study, self.splits[fold], self.settings, self.streams, f"selector {fold}")

    def _mistakes(self, predictions: Sequence[Ints]) -> Ints:
        labels = self.study.y[np.concatenate([split.held_out for split in self.splits])]
        mistakes: Ints = (np.concatenate(predictions, axis=1) != labels).sum(axis=1)
        return mistakes
