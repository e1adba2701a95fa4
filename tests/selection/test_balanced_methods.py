"""`signal-to-noise` and `shrinkage-lda`, against their formulas written out plainly."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.generators.study import Study
from simstudy.seeds import stream
from simstudy.selection import shrinkage_lda
from simstudy.selection.ladder import ladder
from simstudy.selection.scaled import Scaled
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Split
from simstudy.selection.tuning import select_genes
from simstudy.signature.defaults import DEFAULTS


def draw(genes, counts, seed=0, held_out=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    labels = np.concatenate([y, rng.integers(len(counts), size=held_out)])
    values = rng.normal(size=(genes, len(labels))) + 2 * rng.normal(size=len(labels))
    values += 0.5 * rng.normal(size=(genes, len(counts)))[:, labels]
    return values * rng.lognormal(size=(genes, 1)) + 5, y


def selected(values, y):
    study, settings = Study(values, y), SelectionSettings(**DEFAULTS)
    return select_genes(study, Split.whole(len(y)), settings, 2, lambda why: stream(0, 0, why))


def test_two_classes_are_ranked_by_the_formula():
    values, y = draw(3000, [7, 30])
    first, second = values[:, y == 0], values[:, y == 1]
    spreads = np.sqrt((first.var(axis=1) + second.var(axis=1)) / 2)
    scores = abs(first.mean(axis=1) - second.mean(axis=1)) / (spreads + np.median(spreads) / 5)
    with_constants = np.vstack([values, np.ones((4000, len(y)))])
    assert selected(with_constants, y).ranking[:3000].tolist() == np.argsort(-scores).tolist()


def test_a_list_serves_the_classes_that_are_harder_to_tell_apart():
    y = np.repeat([0, 1, 2], 30)
    values = np.random.default_rng(0).normal(size=(500, 90))
    values[:200] += 6 * (y == 0)
    values[200:220] += 1.5 * (y == 2)
    genes = selected(values, y).genes
    assert (genes < 200).sum() >= 3
    assert ((genes >= 200) & (genes < 220)).sum() >= 10


@given(
    genes=st.sampled_from([1, 2, 9, 101, 230]),
    counts=st.lists(st.integers(2, 25), min_size=2, max_size=4),
    seed=st.integers(0, 1000),
)
def test_the_rule_and_its_curve_follow_the_shrunken_covariance(genes, counts, seed):
    values, y = draw(genes, counts, seed, held_out=20)
    data = Scaled.of(values, y, Split(np.arange(values.shape[1]), len(y)))
    order, sizes = np.random.default_rng(seed).permutation(genes), ladder(genes, 0.5)
    for size, along_curve in zip(sizes, shrinkage_lda.curve(data, order, sizes, 1), strict=True):
        train, new = np.split(values[order[:size]], [len(y)], axis=1)
        classes = [train[:, y == label] for label in range(len(counts))]
        covariance = np.mean([np.atleast_2d(np.cov(each, ddof=0)) for each in classes], axis=0)
        own = min((len(y) - len(counts)) / 8, 1)
        variances = own * covariance.diagonal() + (1 - own) * train.var(axis=1, ddof=1)
        covariance = covariance * len(y) / 500 + np.diag(variances)
        covariance /= 1 + len(y) / 500
        gaps = [new - each.mean(axis=1, keepdims=True) for each in classes]
        squares = np.array([(gap * np.linalg.solve(covariance, gap)).sum(axis=0) for gap in gaps])

        top = data.take(order[:size])
        decisions = shrinkage_lda.train(top, 1).decisions(top.held_out_values)
        assert decisions[0] == pytest.approx((squares[0] - squares[1]) / 2, rel=1e-6, abs=1e-8)
        assert along_curve.tolist() == squares.argmin(axis=0).tolist()


@pytest.mark.filterwarnings("error")
def test_a_clean_split_decides_and_a_constant_gene_is_ignored():
    values, y = draw(8, [4, 9])
    values[0], values[1] = 3.0, y
    selection = selected(values, y)
    assert selection.ranking[[0, -1]].tolist() == [1, 0]
    values[0], values[1] = 100.0, 1 - y
    scaled = selection.scaled(values[selection.genes])
    assert selection.rule.predict(scaled).tolist() == (1 - y).tolist()


def test_in_a_tiny_study_genes_that_are_steady_by_luck_do_not_decide():
    y, new = np.repeat([0, 1], 2), np.repeat([0, 1], 50)
    values = np.random.default_rng(0).normal(size=(5000, 104))
    values[:50] += 4 * np.concatenate([y, new])
    selection = selected(values[:, :4].copy(), y)
    assert (selection.genes < 50).sum() >= 20
    assert np.abs(selection.rule.weights).max() < 3
    scaled = selection.scaled(values[selection.genes, 4:])
    assert selection.rule.predict(scaled).tolist() == new.tolist()
