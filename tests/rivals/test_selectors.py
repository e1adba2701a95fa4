"""Each selector against a reference result, another library, or its definition in numpy."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.linear_model import lars_path, lasso_path
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

import simstudy
from benchmarks import plain_protocol
from simstudy.engine.lasso_path import entry_penalties
from simstudy.generators.study import Study
from simstudy.selection import filters, forest
from simstudy.selection.fit import Fit
from simstudy.selection.ladder import ladder
from simstudy.selection.selectors import SELECTORS
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Design, Split

CLASS_SIZES = pytest.mark.parametrize("counts", [[11, 7], [6, 9, 5, 7]])


def draw(genes, counts, seed=0):
    """Samples × genes of unequal spread, of which every fifth differs between the classes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    X = rng.normal(size=(len(y), genes))
    X[:, ::5] += rng.normal(size=(len(counts), genes))[y, ::5]
    return X * rng.lognormal(sigma=0.6, size=genes) + 7, y


def fit_of(X, y, selector="svm-rfe", held_out=0, seed=0, groups=None, is_true=None, **settings):
    study = Study(np.ascontiguousarray(X.T), y, groups, is_true)
    split = Split(np.arange(len(y)), len(y) - held_out)
    chosen = SelectionSettings(selector=selector, **settings)
    return Fit(study, split, chosen, lambda purpose: np.random.default_rng(seed), "selector")


def ranking(selector, X, y, **options):
    fit = fit_of(X, y, selector, **options)
    return fit.ranking(ladder(len(fit.data.genes), 0.5)).genes.tolist()


def falling(scores):
    return np.argsort(-scores, kind="stable").tolist()


def standardized(X):
    return plain_protocol.scaler(X)(X)


def f_ratios(X, y):
    return stats.f_oneway(*(X[y == label] for label in np.unique(y))).statistic


@CLASS_SIZES
def test_f_ratio_is_the_analysis_of_variance(counts):
    X, y = draw(300, counts)
    assert ranking("f-ratio", X, y) == falling(f_ratios(X, y))


@CLASS_SIZES
@pytest.mark.parametrize("cost", [0.003, 1.0])
def test_svm_weights_are_libsvms(counts, cost):
    X, y = draw(60, counts)
    weights = SVC(kernel="linear", C=cost, tol=1e-9).fit(standardized(X), y).coef_
    assert ranking("svm-weights", X, y, C=cost) == falling((weights**2).sum(axis=0))


def test_moderated_t_is_limmas_on_the_golub_data(reference_data):
    expected = pd.read_csv(reference_data / "expected" / "golub-moderated-t.csv")
    table, labels = simstudy.read_expression("golub")
    X, y = table.to_numpy(), labels.factorize()[0]
    top = ranking("moderated-t", X, y)[:100]
    assert table.columns[top].tolist() == expected["gene"].tolist()

    data = fit_of(X, y).data
    assert filters.moderated_t(data)[0][top] == pytest.approx(expected["t"].abs(), rel=1e-6)
    prior = filters.variance_prior(data.moments().variances * data.sds**2, 36)
    assert prior == pytest.approx((5.802035, 0.2017214), rel=1e-6)


@CLASS_SIZES
@pytest.mark.parametrize("flat_genes", [0, 30])
def test_moderated_t_follows_smyths_equations(counts, flat_genes):
    X, y = draw(200, counts)
    X[:, :flat_genes] = 0.01 * y[:, None]
    means = np.array([X[y == label].mean(axis=0) for label in range(len(counts))])[y]
    freedom = len(y) - len(counts)
    between = ((means - X.mean(axis=0)) ** 2).sum(axis=0) / (len(counts) - 1)
    variances = ((X - means) ** 2).sum(axis=0) / freedom

    logs = np.log(np.maximum(variances, 1e-5 * np.median(variances)))
    logs += np.log(freedom / 2) - special.digamma(freedom / 2)
    excess = logs.var(ddof=1) - special.polygamma(1, freedom / 2)
    half = optimize.brentq(lambda x: special.polygamma(1, x) - excess, 1e-3, 1e6)
    prior = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    expected = between * (freedom + 2 * half) / (freedom * variances + 2 * half * prior)
    assert filters.moderated_t(fit_of(X, y).data)[0] ** 2 == pytest.approx(expected, rel=1e-8)


def test_moderated_t_ranks_genes_of_one_variance_by_their_difference():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 6)
    differences = rng.normal(size=40)
    X = np.tile([-1.0, 1.0], 6)[:, None] * rng.uniform(1, 1.2, 40) + np.outer(y, differences)
    assert ranking("moderated-t", X, y) == falling(np.abs(differences))


@pytest.mark.parametrize(("genes", "counts"), [(40, [11, 7]), (41, [6, 9, 5, 7])])
def test_shrunken_centroids_drop_out_in_order(genes, counts):
    X, y = draw(genes, counts)
    order, thresholds = (
        ranking("shrunken-centroids", X, y),
        filters.dropout_thresholds(fit_of(X, y).data),
    )
    for size, gene in enumerate(order):
        for factor, left in ((1 + 1e-9, size), (1 - 1e-9, size + 1)):
            model = NearestCentroid(shrink_threshold=factor * thresholds[gene]).fit(X, y)
            assert set(np.flatnonzero(model.deviations_.any(axis=0))) == set(order[:left])


@pytest.mark.parametrize(("genes", "counts"), [(60, [8, 6]), (40, [5, 4, 5]), (6, [20, 15])])
def test_lasso_genes_enter_as_in_coordinate_descent(genes, counts):
    X, y = draw(genes, counts)
    penalties, entry = np.geomspace(0.6, 1e-5, 400), np.zeros(genes)
    for label in range(len(counts)):
        response = (y == label) - np.mean(y == label)
        path = lasso_path(standardized(X), response, alphas=penalties, tol=1e-11, max_iter=10**6)[1]
        entry = np.maximum(entry, ((path != 0) * penalties).max(axis=1))

    order, entered = ranking("lasso", X, y), np.count_nonzero(entry)
    assert entered >= min(genes, len(y) - 1)
    assert (np.diff(entry[order]) <= 0).all()
    assert order[entered:] == [gene for gene in falling(f_ratios(X, y)) if not entry[gene]]


@pytest.mark.parametrize("resample", ["genes", "arrays", "correlated"])
@pytest.mark.parametrize(("genes", "per_class"), [(200, 8), (3000, 30), (20, 50)])
def test_the_lassos_kinks_are_those_of_least_angle_regression(resample, genes, per_class):
    X, y, _ = simstudy.generate(resample=resample, total_genes=genes, samples_per_class=per_class)
    penalties, _, path = lars_path(standardized(X), y - 0.5, method="lasso", alpha_min=1e-7)
    expected = ((path[:, 1:] != 0) * penalties[:-1]).max(axis=1) * len(y)
    assert entry_penalties(fit_of(X, y).data.matrix, y - 0.5) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_lasso_keeps_to_its_path_through_ties(seed):
    """The residual is unique even where β is not, and a gene enters with its product at ±λ."""
    X, y = np.random.default_rng(seed).poisson(0.3, (12, 80)).astype(float), np.arange(12) % 2
    entries, X = entry_penalties(fit_of(X, y).data.matrix, y - 0.5), standardized(X)
    penalties = np.geomspace(entries.max(), 0.02, 30)
    path = lasso_path(X, y - 0.5, alphas=penalties / 12, tol=1e-12, max_iter=10**6)[1]
    for penalty, beta in zip(penalties, path.T, strict=True):
        so_far = X[:, entries >= penalty - 1e-9]  # these alone must give the whole lasso's fit
        own = lasso_path(so_far, y - 0.5, alphas=[penalty / 12], tol=1e-12, max_iter=10**6)[1]
        assert so_far @ own[:, 0] == pytest.approx(X @ beta, abs=1e-5)
    for gene in np.flatnonzero(entries > 0.02):
        beta = lasso_path(X, y - 0.5, alphas=[entries[gene] / 12], tol=1e-12, max_iter=10**6)[1]
        assert abs(X[:, gene] @ (y - 0.5 - X @ beta[:, 0])) == pytest.approx(
            entries[gene], abs=1e-5
        )


def test_copies_of_a_gene_leave_the_lassos_path_alone():
    X, y = draw(50, [8, 6])
    alone, twice = ranking("lasso", X, y), ranking("lasso", np.hstack([X, 3 - 2 * X]), y)
    assert twice[:13] == alone[:13]
    assert [gene for gene in twice if gene < 50] == alone


def test_the_lasso_stops_when_a_few_repeated_arrays_are_fitted():
    X, y = draw(80, [3, 3])
    assert ranking("lasso", np.tile(X, (3, 1)), np.tile(y, 3)) == ranking("lasso", X, y)


def test_a_forest_finds_a_gene_that_only_spreads_wider():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 20)
    X = rng.normal(size=(40, 30))
    X[20:, 17] += np.tile([-8, 8], 10)
    assert ranking("random-forest", X, y)[0] == 17


@pytest.mark.parametrize("counts", [[9, 7], [5, 6, 5]])
@pytest.mark.parametrize("groups", [None, np.arange(16) // 2])
def test_bagging_averages_plain_rankings(counts, groups):
    X, y = draw(24, counts)
    sizes, ranks = plain_protocol.plain_ladder(24, 0.5), []
    for drawn in Design(y, groups).bootstraps(np.arange(16), 20, np.random.default_rng(0)):
        order = plain_protocol.svm_rfe(
            standardized(X[drawn.train]), y[drawn.train], sizes, 0.1, 1e-9
        )
        ranks.append(np.argsort(order))
    expected = falling(-np.sum(ranks, axis=0))
    assert ranking("bagged-svm-rfe", X, y, groups=groups, C=0.1) == expected


def test_bagging_gives_every_ladder_the_same_samples():
    X, y = draw(30, [8, 8])
    fit = fit_of(X, y, "bagged-svm-rfe")
    fit.ranking(ladder(30, 0.2))
    assert fit.ranking(ladder(30, 0.5)).genes.tolist() == ranking("bagged-svm-rfe", X, y)


def test_random_favours_no_gene():
    X, y = draw(5, [4, 4])
    firsts = [ranking("random", X, y, seed=seed)[0] for seed in range(300)]
    assert stats.chisquare(np.bincount(firsts, minlength=5)).pvalue > 0.01


@pytest.mark.parametrize("prefilter", [None, 20])
def test_the_oracle_puts_true_genes_first_and_favours_no_null_gene(prefilter):
    X, y = draw(30, [8, 8])
    is_true = np.arange(30) % 4 == 1
    left = falling(f_ratios(X, y))[:prefilter]
    true, null = [g for g in left if is_true[g]], [g for g in left if not is_true[g]]
    orders = np.array(
        [ranking("oracle", X, y, is_true=is_true, prefilter=prefilter, seed=s) for s in range(200)]
    )
    assert (orders[:, : len(true)] == true).all()
    assert stats.chisquare(np.bincount(orders[:, len(true)], minlength=30)[null]).pvalue > 0.01


@pytest.mark.parametrize("selector", ["svm-weights", "moderated-t", "shrunken-centroids", "lasso"])
def test_of_equal_genes_the_lower_index_comes_first(selector):
    X, y = draw(40, [7, 9])
    place = np.argsort(ranking(selector, np.hstack([X, 0.1 - X, X + 1 / 3]), y)).reshape(3, 40)
    assert (np.diff(place, axis=0) > 0).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("selector", sorted(set(SELECTORS) - {"random", "oracle", "random-forest"}))
def test_constant_genes_come_last_in_order_and_a_clean_split_first(selector):
    X, y = np.full((10, 12), 0.3), np.repeat([0, 1], 5)
    assert ranking(selector, X, y) == list(range(12))
    X[:, 8] += y
    assert ranking(selector, X, y) == [8, *range(8), 9, 10, 11]


@pytest.mark.parametrize("selector", SELECTORS)
def test_held_out_samples_sway_no_ranking(selector):
    X, y = draw(40, [9, 9])
    X[2, 5] = np.nan
    other_X, other_y = X.copy(), y.copy()
    other_X[-4:], other_y[-4:] = 100 * X[:4], 1 - y[-4:]
    options = {"held_out": 4, "is_true": np.arange(40) % 5 == 0, "prefilter": 30}
    assert ranking(selector, X, y, **options) == ranking(selector, other_X, other_y, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("selector", SELECTORS)
@given(
    genes=st.integers(1, 25),
    counts=st.lists(st.integers(1, 5), min_size=2, max_size=4),
    levels=st.sampled_from([2, 3, 1000]),
    seed=st.integers(0, 1000),
)
def test_any_small_table_is_ranked_without_complaint(selector, genes, counts, levels, seed):
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(counts)), counts)
    X = rng.integers(levels, size=(len(y), genes)).astype(float)
    with mock.patch.object(forest, "TREES", 10):
        order = ranking(selector, X, y, is_true=rng.random(genes) < 0.3)
    assert sorted(order) == list(range(genes))


def test_every_pairing_learns_three_classes_with_groups_and_gaps_in_the_data(monkeypatch):
    monkeypatch.setattr(forest, "TREES", 30)
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], 12)
    X = rng.normal(size=(36, 24))
    X[:, -3:] += 6 * np.eye(3)[y]
    X[rng.integers(36, size=9), np.arange(9)] = np.nan
    scenario = {
        "data": {"dataset": X, "labels": y, "groups": np.arange(36) // 2},
        "selection": {"f": 0.5},
        "validation": {"folds": 3, "inner_folds": 2},
        "sweep": {
            "selector": sorted(set(SELECTORS) - {"random", "oracle"}),
            "classifier": ["svm", "nearest-centroid", "lda"],
        },
    }
    cube = simstudy.sweep(scenario, jobs=1, replicates=1, progress=False)
    assert (cube["error"] < 0.15).all()
    assert (cube["selection_count"][..., -3:].sum("gene") >= 6).all()  # two of them in each fold
