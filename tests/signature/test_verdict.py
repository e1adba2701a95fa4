from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import simstudy
from simstudy.analysis.verdict import Verdict
from simstudy.signature.permutations import permuted_labels

NOT_SHOWN = "have not been shown to predict"


def verdict(error, n, baseline=0.5, **more):
    return replace(Verdict(error, baseline, "a", n, "samples", n, 10, 10), **more)


@given(st.integers(4, 500), st.floats(0, 1))
def test_the_interval_is_wilsons(n, share):
    mistakes = round(share * n)
    expected = binomtest(mistakes, n).proportion_ci(method="wilson")
    assert verdict(mistakes / n, n).interval == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("found", "needs_test", "shown"),
    [
        # At n = 100 a standard error is 0.05, so the margins lie at 0.418 and 0.35.
        (verdict(0.42, 100), False, False),
        (verdict(0.42, 100, p=0.01), False, False),
        (verdict(0.41, 100, p=0.05), True, True),
        (verdict(0.36, 100, p=0.06), True, False),
        (verdict(0.34, 100), False, True),
        (verdict(0.34, 100, effective_n=30), True, False),
        (verdict(0.0, 20), False, True),
        (verdict(0.0, 19), True, False),
        (verdict(0.45, 19, p=0.05), True, True),
        (verdict(0.5, 19), False, False),
        (verdict(0.0, 40, baseline=0.05), False, False),
    ],
)
def test_what_decides(found, needs_test, shown):
    assert (found.needs_test, found.shown) == (needs_test, shown)
    assert (NOT_SHOWN in str(found)) != shown
    assert ("approximate" in str(found)) == (found.n < 20)


def divisions(labellings):
    return {frozenset(frozenset(np.flatnonzero(y == c)) for c in set(y)) for y in labellings}


@pytest.mark.parametrize(
    ("y", "groups", "ways"),
    [
        ([0, 0, 0, 1, 1, 1], None, 10),
        ([0, 0, 0, 1, 1, 1, 1, 1], None, 56),
        ([0, 0, 1, 1, 2, 2], None, 15),
        ([0, 1] * 6, np.repeat(range(6), 2), 32),
        ([0, 0, 1, 1] * 5, np.repeat(range(5), 4), 16),
        (np.repeat([0, 1], 8), np.repeat(range(8), 2), 35),
        ([0, 1] * 10, None, 100),
    ],
)
def test_each_division_of_the_samples_comes_once(y, groups, ways):
    others = permuted_labels(np.array(y), groups, np.random.default_rng(0))
    assert len(others) + 1 == len(divisions([np.array(y), *others])) == ways


def test_groups_trade_with_those_of_their_own_size_if_they_can():
    def sizes_of_second_class(arrays):
        groups = np.repeat(range(len(arrays)), arrays)
        return [y.sum() for y in permuted_labels(groups % 2, groups, np.random.default_rng(0))]

    assert sizes_of_second_class([1] * 8 + [5] * 4) == [14] * 99
    assert len(sizes_of_second_class(range(1, 9))) == 34


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 2)), min_size=12, max_size=20))
def test_permuting_respects_the_groups(samples):
    groups, y = (np.unique(column, return_inverse=True)[1] for column in zip(*samples, strict=True))

    def classes_of_groups(labels):
        return [sorted(set(labels[groups == group])) for group in range(groups.max() + 1)]

    before = classes_of_groups(y)
    for labels in permuted_labels(y, groups, np.random.default_rng(0))[:10]:
        after = classes_of_groups(labels)
        assert sorted(after) == sorted(before)
        assert all(new == old for new, old in zip(after, before, strict=True) if len(old) > 1)
        assert len(set(zip(groups, y, labels, strict=True))) == len(set(samples))


def test_p_is_the_rank_among_whole_runs_on_every_labelling(select):
    """And so, of all the labellings of any data, at most 5% can pass."""
    X = np.random.default_rng(3).normal(size=(8, 12))
    labellings = [np.isin(range(8), chosen) for chosen in combinations(range(8), 3)]
    method = {"size_rule": 2, "c_grid": []}
    verdicts = [select(X, y, **method).verdict for y in labellings]
    errors = np.array([found.error for found in verdicts])
    complete = [found for found in verdicts if found.permutations == 55]
    assert complete
    for found in complete:
        assert found.p == pytest.approx(np.mean(errors <= found.error))
    assert sum(found.shown for found in verdicts) <= 0.05 * len(labellings)


def test_a_small_study_with_a_strong_signal_passes(select, cohort):
    found = select(*cohort(samples=12, genes=20, effect=6)).verdict
    assert (found.shown, found.permutations, found.error) == (True, 99, 0)
    assert found.p == (found.as_good + 1) / 100


def test_three_against_three_can_show_nothing(select, cohort):
    found = select(*cohort(samples=6, effect=20))
    assert (found.verdict.error, found.verdict.shown, found.verdict.p) == (0, False, None)
    assert "only 10 ways" in str(found.verdict)


def test_paired_samples_are_tested_within_patients(select, cohort):
    found = select(*cohort(samples=14, genes=20, effect=8), np.arange(14) // 2).verdict
    assert (found.n, found.unit, found.labellings, found.shown) == (7, "groups", 64, True)


@pytest.mark.parametrize(
    ("samples", "settings", "run"),
    [
        (8, {}, 1),
        (8, {"inner_folds": 7}, 1),
        (8, {"inner_folds": 6}, 3),
        (8, {"inner_folds": 2, "size_rule": 2, "c_grid": []}, 1),
        (8, {"selector": "random"}, 3),
        (11, {}, 3),
        (22, {"folds": 22, "size_rule": 2, "c_grid": []}, 1),
    ],
)
def test_identical_repeats_are_not_run(select, cohort, samples, settings, run):
    X, y = cohort(samples, genes=10, effect=0)
    cube = select(X, y, repeats=3, **settings).cube
    assert cube.sizes["replicate"] == run

    scenario = {"replicates": 3, "data": {"dataset": X, "labels": y}}
    overrides = [f"{name}={value}" for name, value in settings.items()]
    counts = simstudy.sweep(scenario, jobs=1, overrides=overrides, progress=False).selection_count
    assert (counts[0] == cube.selection_count[0]).all()
    if run == 1:
        assert (counts == counts[0]).all()


def test_twin_arrays_fool_nobody_who_names_the_groups(select, cohort):
    X, y = cohort(samples=24, genes=200, effect=0)
    patients = np.repeat(range(24), 2)
    arrays = X.to_numpy()[patients] + np.random.default_rng(1).normal(0, 0.05, (48, 200))
    labels = y.to_numpy()[patients]

    fooled = select(arrays, labels, repeats=1).verdict
    assert fooled.error < 0.2
    assert len(fooled.twins) == 48
    assert "such as sample 1 and sample 2." in fooled.caution()
    assert "only if the samples are unrelated" in fooled.conclusion()
    honest = select(arrays, labels, patients, repeats=1).verdict
    assert (honest.shown, honest.n, honest.twins) == (False, 24, [])


def test_golub_predicts_until_its_labels_are_shuffled(select, reference_data):
    X, y = simstudy.read_expression("golub")
    real = select(X, y).verdict
    assert (real.shown, real.twins, real.baseline) == (True, [], 11 / 38)
    shuffled = select(X, np.random.default_rng(0).permutation(y))
    assert NOT_SHOWN in repr(shuffled)
