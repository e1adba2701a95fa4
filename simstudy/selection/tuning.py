"""Selecting genes on one training set, with the size and the cost chosen by inner folds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.study import Study
from simstudy.plugins import Plugin
from simstudy.seeds import Streams
from simstudy.selection import plugged, svm
from simstudy.selection.classifiers import Rule
from simstudy.selection.fit import Fit, Ranking, classifier_of, rank_with_q_values
from simstudy.selection.ladder import AUTO_POLICIES, Policy, ladder
from simstudy.selection.linear import largest_class
from simstudy.selection.scaled import Scaled
from simstudy.selection.selectors import selector_of
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.selection.splits import Design, Split
from simstudy.selection.weighing import effective_samples, mistake_weights


class _InnerCurve(NamedTuple):
    f: Policy
    sizes: Ints  # descending
    mistakes: Ints  # weighted, and summed over the inner folds


@dataclass(frozen=True)
class Selection:
    ranking: Ints  # best first, of the genes that the prefilter left
    genes: Ints  # the selected ones: the first of the ranking
    own_size: bool  # whether the selector gave a mask, and so chose the size
    f: Policy
    cost: float | None  # None unless an SVM was trained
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


class Siblings:
    """The settings of one `family`, which are about to select on the same study and splits.

    The first to come to a split selects for all, while each fit's data are at hand, and the
    others collect. So only selections are kept, and no fit.
    """

    def __init__(self, members: Sequence[SelectionSettings]) -> None:
        self.members = members
        self.made: dict[bytes, list[Selection]] = {}


def select_genes(
    study: Study,
    split: Split,
    settings: SelectionSettings,
    inner_folds: int,
    streams: Streams,
    siblings: Siblings | None = None,
) -> Selection:
    """Choose the size and the cost, rank and train, all on the split's training samples."""
    siblings, key = siblings or Siblings([settings]), split.train.tobytes()
    if key not in siblings.made:
        tuner = _Tuner(study, split, siblings.members, inner_folds, streams)
        siblings.made[key] = [tuner.select(member) for member in siblings.members]
    return siblings.made[key][siblings.members.index(settings)]


class _Tuner:
    """One split's fits, each made once for a whole family.

    Each fit is dropped before the next is made, so one copy of the data is enough.
    """

    def __init__(
        self,
        study: Study,
        split: Split,
        family: Sequence[SelectionSettings],
        inner_folds: int,
        streams: Streams,
    ) -> None:
        self.study, self.split, self.family = study, split, family
        self.inner_folds, self.streams, self.shared = inner_folds, streams, family[0]
        self.recursive = selector_of(self.shared.selector).recursive
        self.policies = AUTO_POLICIES if self.shared.f == "auto" else (self.shared.f,)
        self._rankings: dict[tuple[int | None, Policy | None], Ranking] = {}
        self._tested: dict[Policy, tuple[Ranking, Floats]] = {}
        self._costs: dict[tuple[tuple[float, ...], Policy, int], float] = {}

    def select(self, settings: SelectionSettings) -> Selection:
        f, ranking, size = self._list(settings)
        genes, cost = ranking.top(size), settings.cost
        if settings.tunes_cost and size > 0:
            if (search := (settings.c_grid, f, size)) not in self._costs:
                self._costs[search] = self._best_cost(settings, f, size)
            cost = cost._replace(C=self._costs[search])
        data = Scaled.of(self.study.values, self.study.y, self.split, genes)
        rule = classifier_of(settings).train(data, cost) if size else largest_class(data.y)
        held_out = data.held_out_values
        return Selection(
            ranking=ranking.genes,
            genes=genes,
            own_size=ranking.own_size is not None,
            f=f,
            cost=cost.C if size and settings.classifier == "svm" else None,
            rule=rule,
            medians=_medians(self.study.values[genes[:, None], self.split.train]),
            means=data.means,
            sds=np.where(data.sds > 0, data.sds, np.inf),
            predictions=rule.predict(held_out),
            held_out_decisions=rule.decisions(held_out),
        )

    def _list(self, settings: SelectionSettings) -> tuple[Policy, Ranking, int]:
        """The policy, its ranking of all the training samples, and how many genes to keep."""
        f, size = self.policies[0], settings.size_rule
        if not (self.recursive or settings.target_fdr):
            ranking = self._ranking(None, f)
            if ranking.own_size is not None:  # only its answer tells that a selector gives masks
                return f, ranking, ranking.own_size
        if settings.needs_curves:
            curves = self._curves[settings.classifier]
            curve = min(curves, key=lambda curve: int(curve.mistakes.min()))
            f = curve.f
        if settings.target_fdr:
            if f not in self._tested:
                arguments = self.study, self.split, self.shared, self._ladder(f), self.streams
                self._tested[f] = rank_with_q_values(*arguments)
            ranking, q_values = self._tested[f]
            return f, ranking, int(np.count_nonzero(q_values <= settings.target_fdr))
        if not isinstance(size, int):
            size = self._choose_size(size, curve)
        return f, self._ranking(None, f), size

    @cached_property
    def _inner(self) -> list[Split]:
        design = Design(self.study.y, self.study.groups)
        return list(design.folds(self.split.train, self.inner_folds, self.streams("inner folds")))

    def _ladder(self, f: Policy) -> Ints:
        return ladder(self.shared.genes_ranked(len(self.study.values)), f)

    def _fit(self, fold: int | None) -> Fit:
        """That of an inner fold, or with None, of all the training samples."""
        if fold is None:
            return Fit(self.study, self.split, self.shared, self.streams, "selector")
        return Fit(self.study, self._inner[fold], self.shared, self.streams, f"selector {fold}")

    def _key(self, fold: int | None, f: Policy) -> tuple[int | None, Policy | None]:
        return fold, f if self.recursive else None

    def _ranking(self, fold: int | None, f: Policy) -> Ranking:
        if (key := self._key(fold, f)) not in self._rankings:
            self._rankings[key] = self._fit(fold).ranking(self._ladder(f))
        return self._rankings[key]

    @cached_property
    def _curves(self) -> dict[str | Plugin, list[_InnerCurve]]:
        """For each classifier that needs them, a curve for each policy."""
        members = {member.classifier: member for member in self.family if member.needs_curves}
        ladders = {f: self._ladder(f) for f in self.policies}
        if not (self.recursive or self.shared.plugins):
            return {
                name: [self._bounded_curve(member, f) for f in ladders]
                for name, member in members.items()
            }
        predictions = defaultdict(list)
        for fold in range(len(self._inner)):
            fit = self._fit(fold)
            for (f, sizes), (name, member) in product(ladders.items(), members.items()):
                self._rankings[self._key(fold, f)], curve = fit.curve(sizes, member)
                predictions[name, f].append(curve)
            del fit
        return {
            name: [
                _InnerCurve(f, ladders[f], self._mistakes(predictions[name, f])) for f in ladders
            ]
            for name in members
        }

    def _bounded_curve(self, settings: SelectionSettings, f: Policy) -> _InnerCurve:
        """A fixed ranking's curve, as far as a built-in size rule can tell.

        Large sizes cost most, so they are tried last. One that has made more mistakes than a
        smaller one did in all the folds cannot be chosen, and its count stops there.
        """
        sizes, classify = self._ladder(f), classifier_of(settings).curve
        mistakes, most = np.zeros(len(sizes), np.int64), self._weights.sum()
        ties_win = any(member.size_rule == "largest" for member in self.family)
        weights = np.split(self._weights, np.cumsum([len(split.held_out) for split in self._inner]))
        for stage in _stages(sizes):
            for fold, split in enumerate(self._inner):
                if not len(rungs := stage[mistakes[stage] <= most]):
                    break
                top = self._ranking(fold, f).genes[: sizes[rungs[0]]]
                data = Scaled.of(self.study.values, self.study.y, split, top)
                predictions = classify(data, np.arange(len(top)), sizes[rungs], self.shared.cost)
                mistakes[rungs] += (predictions != self.study.y[split.held_out]) @ weights[fold]
            most = mistakes[stage[0] :].min() - (not ties_win)
        return _InnerCurve(f, sizes, mistakes)

    def _choose_size(self, rule: str | Plugin, curve: _InnerCurve) -> int:
        total = int(self._weights.sum())
        if isinstance(rule, str):
            samples = effective_samples(self._weights)
            return SIZE_RULES[rule].choose(curve.sizes, curve.mistakes, total, samples)
        return plugged.choose_size(rule, curve.sizes, curve.mistakes / total, curve.f)

    def _best_cost(self, settings: SelectionSettings, f: Policy, size: int) -> float:
        by_curve = settings.tunes_size and self._ranking(None, f).own_size is None
        if by_curve and _nearest_to_one(settings.c_grid) == settings.C:
            _, sizes, mistakes = self._curves["svm"][self.policies.index(f)]
            if 0 in mistakes[sizes == size]:  # C made no mistake there, and wins any tie
                return settings.C
        costs, predictions = np.array(settings.c_grid), []
        for fold, split in enumerate(self._inner):
            top = self._ranking(fold, f).top(size)
            data = Scaled.of(self.study.values, self.study.y, split, top)
            if len(top):
                predictions.append(svm.try_costs(data, costs, settings.cost.class_weights(data.y)))
            else:  # the same guess at every cost, so it cannot sway the choice
                predictions.append(np.zeros((len(costs), data.held_out), np.int64))
        mistakes = self._mistakes(predictions)
        return _nearest_to_one(tuple(costs[mistakes == mistakes.min()].tolist()))

    @cached_property
    def _labels(self) -> Ints:
        """Of the inner folds' held-out samples, in turn."""
        held_out: Ints = np.concatenate([split.held_out for split in self._inner])
        return self.study.y[held_out]

    @cached_property
    def _weights(self) -> Ints:
        return mistake_weights(self._labels, self.shared.cost.balanced)

    def _mistakes(self, predictions: Sequence[Ints]) -> Ints:
        mistakes: Ints = (np.concatenate(predictions, axis=1) != self._labels).dot(self._weights)
        return mistakes


def _stages(sizes: Ints) -> list[Ints]:
    """The ladder's positions in runs, from the small sizes up, each reaching eight times as far."""
    limits = [limit for power in (1, 2, 3) if (limit := sizes[0] // 8**power) >= 128]
    runs = np.split(np.arange(len(sizes)), [np.count_nonzero(sizes > limit) for limit in limits])
    return [run for run in reversed(runs) if len(run)]


@lru_cache(maxsize=1024)
def _nearest_to_one(costs: tuple[float, ...]) -> float:
    return min(costs, key=lambda cost: (round(abs(math.log(cost)), 9), cost))


def _medians(values: Floats) -> Floats:
    """Of each row's known values, or 0. Sorts in place: numpy.nanmedian is far slower."""
    values.sort()  # NaN goes last
    rows, known = np.arange(len(values)), np.count_nonzero(values == values, axis=1)
    middles = values[rows, (known - 1) // 2] + values[rows, known // 2]
    medians: Floats = np.where(known, middles / 2, 0.0)
    return medians
