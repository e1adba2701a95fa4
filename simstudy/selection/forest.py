"""Ranking genes by their impurity importance in a random forest.

The trees are scikit-learn's. Its own forest would draw related samples apart.
"""

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from simstudy.arrays import Floats, Ints
from simstudy.engine.ordering import best_first
from simstudy.selection.scaled import Scaled

TREES = 100
_LEAF = -2  # a leaf's gene, in scikit-learn


def by_importance(data: Scaled, groups: Ints | None, rng: np.random.Generator) -> Ints:
    return best_first(importances(data, groups, rng))


def importances(data: Scaled, groups: Ints | None, rng: np.random.Generator) -> Floats:
    """Each gene's share of a tree's decrease in Gini impurity, summed over the trees."""
    unit_of = np.arange(len(data.y)) if groups is None else np.unique_inverse(groups)[1]
    units = int(unit_of.max()) + 1
    times_drawn = rng.multinomial(units, np.full(units, 1 / units), TREES).astype(float)

    X = np.asfortranarray(data.training_values.T, np.float32)  # what the trees work on
    seeds = np.random.RandomState(rng.bit_generator)
    tree, total = (
        DecisionTreeClassifier(max_features="sqrt", random_state=seeds),
        np.zeros(X.shape[1]),
    )
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for weights in times_drawn.take(unit_of, axis=1):
            tree.fit(X, data.y, sample_weight=weights, check_input=False)
            # Dividing and adding whole rows would take a tenth as long as growing the tree.
            used = np.array(list(set(tree.tree_.feature.tolist()) - {_LEAF}), np.int64)
            decreases = tree.tree_.compute_feature_importances(normalize=False)[used]
            total[used] += decreases / (decreases.sum() or 1)
    return total
