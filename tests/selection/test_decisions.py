from functools import partial

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from simstudy.generators.study import Study
from simstudy.seeds import stream
from simstudy.selection.settings import SelectionSettings
from simstudy.selection.splits import Split
from simstudy.selection.tuning import select_genes

SPLIT = Split(np.arange(36), 24)


class OnlyPredicts:
    def fit(self, X, y):
        self.model = KNeighborsClassifier(1).fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


def selected(classes, **settings):
    y = np.arange(36) % classes
    values = np.random.default_rng(0).normal(size=(9, 36)) + 6 * (np.arange(9)[:, None] % 3 == y)
    values[0, [1, 30]] = np.nan
    study, settings = Study(values, y), {"size_rule": 9, "c_grid": []} | settings
    return study, select_genes(
        study, SPLIT, SelectionSettings(**settings), 3, partial(stream, 0, 0)
    )


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "classifier",
    [
        *("svm", "lda", "nearest-centroid", LogisticRegression(), KNeighborsClassifier(3)),
        *(make_pipeline(SVC(decision_function_shape="ovo")), SVC(), OnlyPredicts),
    ],
    ids=str,
)
def test_decisions_favour_the_second_class_of_each_pair(classifier, classes):
    study, selection = selected(classes, classifier=classifier)
    decisions, y = selection.held_out_decisions, study.y[24:]
    pairs = [(0, 1), (0, 2), (1, 2)] if classes == 3 else [(0, 1)]
    assert decisions.shape == (len(pairs), 12)
    for row, (first, second) in zip(decisions, pairs, strict=True):
        assert row[y == first].mean() < 0 < row[y == second].mean()
    scaled = selection.scaled(study.values[selection.genes, 24:])
    assert np.allclose(selection.rule.decisions(scaled), decisions)


def test_missing_values_become_training_medians():
    study, selection = selected(2)
    medians = np.nanmedian(study.values[selection.genes, :24], axis=1)
    assert np.array_equal(selection.medians, medians)
    blank = np.full((9, 1), np.nan)
    assert np.array_equal(selection.scaled(blank), selection.scaled(medians[:, None]))


def test_an_empty_list_gives_every_sample_one_score_and_the_largest_class():
    study, selection = selected(5, selector=lambda X, y, rng: np.zeros(X.shape[1], bool))
    assert selection.held_out_decisions.shape == (10, 12)
    assert not np.ptp(selection.held_out_decisions, axis=1).any()
    assert set(selection.predictions) == {np.bincount(study.y[:24]).argmax()}
