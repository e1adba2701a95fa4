"""The inner folds' short cuts never change a choice."""

from functools import partial

import numpy as np
import pytest

from simstudy.generators.study import Study
from simstudy.seeds import stream
from simstudy.selection import svm
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Split
from simstudy.selection.tuning import Tuner

Y = np.repeat([0, 1], [9, 15])


def tuner_of(values, settings, seed):
    return Tuner(Study(values, Y), Split.whole(24), [settings], 4, partial(stream, seed, 0))


@pytest.mark.parametrize("rule", ["smallest", "largest", "one-se"])
@pytest.mark.parametrize(("true_genes", "shift"), [(0, 0), (3, 4), (600, 0.25), (600, 2)])
def test_giving_up_on_hopeless_sizes(rule, true_genes, shift):
    rng = np.random.default_rng(true_genes)
    settings = SelectionSettings(selector="f-ratio", size_rule=rule, class_weight="balanced")
    for seed in range(3):
        values = rng.normal(size=(9000, 24))
        values[:true_genes] += shift * Y
        tuner = tuner_of(values, settings, seed)
        bounded, sizes = tuner._curves["svm"][0.2], tuner._ladder(0.2)
        whole = tuner._inner.mistakes([tuner._fit(fold).curve(sizes)[1] for fold in range(4)])
        size = tuner._choose_size(rule, 0.2, whole.counts)
        assert tuner._choose_size(rule, 0.2, bounded.counts) == size
        assert np.array_equal(bounded.missed[sizes == size], whole.missed[sizes == size])
        if true_genes == 3:
            assert bounded.counts.sum() < whole.counts.sum()


@pytest.mark.parametrize("selector", ["svm-rfe", "f-ratio"])
@pytest.mark.parametrize("weight", ["none", "balanced"])
def test_giving_up_on_costs_that_cannot_beat_c(selector, weight, monkeypatch):
    settings = SelectionSettings(selector=selector, class_weight=weight, c_grid=[0.03, 0.25, 1, 16])
    tried, try_costs, chosen = [], svm.try_costs, set()
    monkeypatch.setattr(svm, "try_costs", lambda *given: tried.append(1) or try_costs(*given))
    for seed in range(25):
        values = np.random.default_rng(seed).normal(size=(30, 24)) + 0.3 * Y
        found = (tuner := tuner_of(values, settings, seed)).select(settings)
        mistakes = dict.fromkeys([1, 0.25, 16, 0.03], 0)  # the nearest to 1 wins a tie
        for fold, split in enumerate(tuner._inner.splits):
            data, y = tuner._top(fold, 0.2, len(found.genes)), Y[split.held_out]
            for cost in mistakes:
                rule = svm.train(data, settings.cost._replace(C=cost))
                wrong = rule.predict(data.held_out_values) != y
                mistakes[cost] += wrong @ np.where(y, 3, 5 if settings.balanced else 3)
        assert found.cost == min(mistakes, key=mistakes.get)
        chosen.add(found.cost)
    assert len(chosen) > 1
    assert len(tried) < 4 * 25
