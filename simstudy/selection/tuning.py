"""Selecting genes on one training set, with the size and the cost chosen by inner folds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import product

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.study import Study
from simstudy.plugins import Plugin
from simstudy.seeds import Streams
from simstudy.selection import plugged, svm
from simstudy.selection.classifiers import Rule
from simstudy.selection.fit import Fit, Ranking, classifier_of, curve_along, rank_with_q_values
from simstudy.selection.inner import InnerFolds, Mistakes
from simstudy.selection.ladder import AUTO_POLICIES, Policy, ladder
from simstudy.selection.linear import largest_class, settled
from simstudy.selection.scaled import Scaled
from simstudy.selection.selectors import selector_of
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.selection.splits import Design, Split
from simstudy.selection.weighing import effective_samples


@dataclass
class Selection:
    values: Floats  # the study's
    split: Split
    ranking: Ints  # best first, of the genes that the prefilter left
    genes: Ints  # the selected ones: the first of the ranking
    own_size: bool  # whether the selector gave a mask, and so chose the size
    f: Policy
    cost: float | None  # None unless an SVM was trained
    rule: Rule
    means: Floats
    sds: Floats  # infinite for a constant gene, so that dividing makes it 0
    predictions: Ints  # of the held-out samples
    held_out_decisions: Floats

    @cached_property
    def medians(self) -> Floats:
        """Of each gene's known training values, or 0. numpy.nanmedian is far slower."""
        values = np.sort(self.values[self.genes[:, None], self.split.train])  # NaN goes last
        rows, known = np.arange(len(values)), np.count_nonzero(values == values, axis=1)
        middles = values[rows, (known - 1) // 2] + values[rows, known // 2]
        medians: Floats = np.where(known, middles / 2, 0.0)
        return medians

    def scaled(self, values: Floats) -> Floats:
        """New samples' values (selected genes × samples), as the rule takes them."""
        scaled = values - self.means[:, None]
        if (missing := np.isnan(scaled)).any():
            np.copyto(scaled, (self.medians - self.means)[:, None], where=missing)
        scaled /= self.sds[:, None]
        return scaled


def select_genes(
    study: Study, split: Split, settings: SelectionSettings, inner_folds: int, streams: Streams
) -> Selection:
    """Choose the size and the cost, rank and train, all on the split's training samples."""
    return Tuner(study, split, [settings], inner_folds, streams).select(settings)


class Tuner:
    """One split's fits, each made once for all the settings of a `family`.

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
            values=self.study.values,
            split=self.split,
            ranking=ranking.genes,
            genes=genes,
            own_size=ranking.own_size is not None,
            f=f,
            cost=cost.C if size and settings.classifier == "svm" else None,
            rule=rule,
            means=data.means,
            sds=np.where(data.sds > 0, data.sds, np.inf),
            predictions=rule.predict(held_out),
            held_out_decisions=settled(rule, rule.decisions(held_out)),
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
            if len(curves) > 1:
                f = min(curves, key=lambda f: int(curves[f].counts.min()))
        if settings.target_fdr:
            if f not in self._tested:
                arguments = self.study, self.split, self.shared, self._ladder(f), self.streams
                self._tested[f] = rank_with_q_values(*arguments)
            ranking, q_values = self._tested[f]
            return f, ranking, int(np.count_nonzero(q_values <= settings.target_fdr))
        if not isinstance(size, int):
            size = self._choose_size(size, f, curves[f].counts)
        return f, self._ranking(None, f), size

    @cached_property
    def _inner(self) -> InnerFolds:
        design, rng = Design(self.study.y, self.study.groups), self.streams("inner folds")
        splits = design.folds(self.split.train, self.inner_folds, rng)
        return InnerFolds(self.study.y, splits, self.shared.balanced)

    def _ladder(self, f: Policy) -> Ints:
        return ladder(self.shared.genes_ranked(len(self.study.values)), f)

    def _fit(self, fold: int | None) -> Fit:
        """That of an inner fold, or with None, of all the training samples."""
        if fold is None:
            return Fit(self.study, self.split, self.shared, self.streams, "selector")
        return Fit(
            self.study, self._inner.splits[fold], self.shared, self.streams, f"selector {fold}"
        )

    def _key(self, fold: int | None, f: Policy) -> tuple[int | None, Policy | None]:
        return fold, f if self.recursive else None

    def _ranking(self, fold: int | None, f: Policy) -> Ranking:
        if (key := self._key(fold, f)) not in self._rankings:
            self._rankings[key] = self._fit(fold).ranking(self._ladder(f))
        return self._rankings[key]

    @cached_property
    def _curves(self) -> dict[str | Plugin, dict[Policy, Mistakes]]:
        """For each classifier that needs them, a curve for each policy."""
        members = {member.classifier: member for member in self.family if member.needs_curves}
        inner, ladders = self._inner, {f: self._ladder(f) for f in self.policies}
        if not (self.recursive or self.shared.plugins):
            ties_win = any(member.size_rule == "largest" for member in self.family)
            return {
                name: {
                    f: inner.along(sizes, partial(self._predict, member, f), ties_win)
                    for f, sizes in ladders.items()
                }
                for name, member in members.items()
            }
        predictions = defaultdict(list)
        for fold in range(len(inner.splits)):
            fit = self._fit(fold)
            for (f, sizes), (name, member) in product(ladders.items(), members.items()):
                self._rankings[self._key(fold, f)], curve = fit.curve(sizes, member)
                predictions[name, f].append(curve)
            del fit
        return {
            name: {f: inner.mistakes(predictions[name, f]) for f in ladders} for name in members
        }

    def _top(self, fold: int, f: Policy, size: int) -> Scaled:
        genes = self._ranking(fold, f).top(size)
        return Scaled.of(self.study.values, self.study.y, self._inner.splits[fold], genes)

    def _predict(self, settings: SelectionSettings, f: Policy, fold: int, sizes: Ints) -> Ints:
        return curve_along(self._top(fold, f, sizes[0]), sizes, settings)

    def _choose_size(self, rule: str | Plugin, f: Policy, mistakes: Ints) -> int:
        sizes, weights = self._ladder(f), self._inner.weights
        total = int(weights.sum())
        if isinstance(rule, str):
            return SIZE_RULES[rule].choose(
                sizes, mistakes, total, round(effective_samples(weights))
            )
        return plugged.choose_size(rule, sizes, mistakes / total, f)

    def _best_cost(self, settings: SelectionSettings, f: Policy, size: int) -> float:
        costs, cost, holder = np.array(settings.c_grid), settings.cost, None
        by_curve = settings.tunes_size and self._ranking(None, f).own_size is None
        if by_curve and _nearest_to_one(settings.c_grid) == cost.C:  # so it wins any tie
            holder = self._curves["svm"][f].missed[(self._ladder(f) == size).argmax()]

        def predict(fold: int) -> Ints:
            if len((data := self._top(fold, f, size)).genes):
                return svm.try_costs(data, costs, cost)
            return np.zeros(data.held_out, np.int64)  # the same guess at every cost

        best = self._inner.least_wrong(costs, predict, holder)
        return _nearest_to_one(tuple(best)) if best else cost.C


@lru_cache(maxsize=1024)
def _nearest_to_one(costs: tuple[float, ...]) -> float:
    return min(costs, key=lambda cost: (round(abs(math.log(cost)), 9), cost))
