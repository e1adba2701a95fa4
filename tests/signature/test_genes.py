import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import simstudy
from simstudy import InputError


def scaled(X):
    return (X - X.mean()) / X.std()


def test_every_gene_is_listed_best_first(select, cohort):
    X, y = cohort()
    found = select(X, y, selector="f-ratio", size_rule=3)
    genes = found.genes
    assert list(genes) == ["gene", "rank", "selected", "frequency", "weight"]
    assert sorted(genes.gene) == sorted(X.columns)
    assert genes["rank"].tolist() == list(range(1, 61))
    assert set(genes.gene[genes.selected]) == {"GENE0", "GENE1", "GENE2"} == set(found.model.genes)
    assert genes.weight.notna().equals(genes.selected)
    assert genes.frequency.sum() == pytest.approx(3)


def test_frequency_counts_the_folds_that_there_were(select, cohort):
    found = select(*cohort(samples=12, effect=0), np.arange(12) // 2, size_rule=4)
    assert found.genes.frequency.sum() == pytest.approx(4)


@pytest.mark.parametrize("classes", [2, 3])
def test_weights_are_libsvms_on_scaled_genes(select, cohort, classes):
    X, y = cohort(effect=1)
    if classes == 3:
        y[:8] = "unsure"
    top = select(X, y, size_rule=5, c_grid=[], repeats=1).genes[:5]
    weights = SVC(kernel="linear", tol=1e-9).fit(scaled(X[top.gene]), y).coef_
    expected = weights[0] if classes == 2 else np.linalg.norm(weights, axis=0)
    assert top.weight.to_numpy() == pytest.approx(expected, abs=1e-4)


def test_genes_that_the_prefilter_dropped_follow_by_f_ratio(select, cohort):
    X, y = cohort()
    genes = select(X, y, prefilter=10).genes.gene.tolist()
    by_f = X.columns[np.argsort(-f_classif(X, y)[0])].tolist()
    assert (set(genes[:10]), genes[10:]) == (set(by_f[:10]), by_f[10:])


def test_the_cross_validation_and_the_curve_are_a_sweeps(select, cohort):
    X, y = cohort(effect=1.5)
    found = select(X, y, seed=5)
    scenario = {"seed": 5, "replicates": 2, "data": {"dataset": X, "labels": y}}
    nested = simstudy.sweep(scenario, jobs=1, progress=False)
    assert found.verdict.error == nested.error.mean()
    curves = simstudy.sweep(scenario, jobs=1, overrides=["protocol=error-curves"], progress=False)
    assert np.array_equal(found.cube.error_by_size, curves.error.squeeze())
    assert np.array_equal(found.cube.list_size, curves.subset_size)


def test_threads_change_nothing(select, cohort):
    X, y = cohort(samples=12, genes=10, effect=1.5)
    one, several = (select(X, y, jobs=jobs) for jobs in (1, None))
    assert one.verdict.permutations
    assert one.verdict == several.verdict
    assert one.cube.error_by_size.equals(several.cube.error_by_size)


def test_scikit_learn_models_as_selector_and_classifier(select, cohort):
    X, y = cohort()
    few = {"repeats": 1, "folds": 3, "selector": SelectKBest(k=3)}
    found = select(X, y, classifier=LogisticRegression(), **few)
    top = found.genes[found.genes.selected]
    assert set(top.gene) == {"GENE0", "GENE1", "GENE2"}
    expected = LogisticRegression().fit(scaled(X[top.gene]), y).coef_[0]
    assert top.weight.to_numpy() == pytest.approx(expected, abs=1e-4)
    assert found.genes.frequency[3:].is_monotonic_decreasing
    assert "error_by_size" not in found.cube
    assert select(X, y, classifier=KNeighborsClassifier(), **few).genes.weight.isna().all()


def test_a_selector_may_find_nothing(select, cohort):
    X, y = cohort(samples=25)
    found = select(X, y, selector=lambda X, y, rng: np.zeros(X.shape[1], bool), out="none")
    assert not found.genes.selected.any()
    assert not found.verdict.shown
    assert set(found.model.predict(X)) == {"healthy"}


def test_f_auto_draws_the_ladder_that_was_chosen(select, cohort):
    cube = select(*cohort(genes=16), f="auto", repeats=1).cube
    assert cube.list_size.values.tolist() == [1, 2, 4, 8, 16]


def test_labels_left_among_the_genes_are_refused(select, cohort):
    X, y = cohort(effect=0)
    X["relapsed_5y"] = (y == "ill").astype(int)
    with pytest.raises(InputError, match=r'ignore = \["relapsed_5y"\]'):
        select(X, X["relapsed_5y"])
    assert len(select(X, X["relapsed_5y"], ignore=["relapsed_5y"]).genes) == 60


def test_a_low_count_that_fits_the_classes_by_chance_is_a_gene(select):
    counts = np.random.default_rng(0).poisson(0.7, (6, 300))
    counts[:, 0] = y = [0, 0, 0, 1, 1, 1]
    assert len(select(counts, y).genes) == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeats": 0}, "repeats must be a whole number"),
        ({"jobs": 0}, "jobs must be"),
        ({"selecter": "f-ratio"}, 'unknown key "selecter".*selector'),
        ({"protocol": "error-curves"}, "protocol does not apply"),
        ({"per_gene": False}, "per_gene does not apply"),
        ({"size_rule": 61}, "more than the 60 genes"),
    ],
)
def test_refusals(select, cohort, options, message):
    with pytest.raises(InputError, match=message):
        select(*cohort(), **options)


def test_a_class_of_one_is_named(select, cohort):
    X, y = cohort()
    y.iloc[0] = "pool"
    with pytest.raises(InputError, match=r'lack "pool".*leave that class out with `classes`'):
        select(X, y)
