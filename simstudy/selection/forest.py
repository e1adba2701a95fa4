"""Ranking genes by their impurity importance in a random forest.

The trees are scikit-learn's. Its own forest would draw related samples apart.
"""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from simstudy.arrays import Floats, Ints
from simstudy.selection.scaled import Scaled
from simstudy.selection.training import Answer, Training

# As in R. On few samples a tree uses only a few genes, so 100 trees rank largely by chance.
TREES = 500


def by_importance(training: Training, sizes: Ints) -> Answer:
    return Answer(training.by_score(importances(training.data, training.groups, training.rng)))


def importances(data: Scaled, groups: Ints | None, rng: np.random.Generator) -> Floats:
    """Each gene's mean decrease in Gini impurity."""
    unit_of = np.arange(len(data.y)) if groups is None else np.unique_inverse(groups)[1]
    units = int(unit_of.max()) + 1
    times_drawn = rng.multinomial(units, np.full(units, 1 / units), TREES).astype(float)

    X = np.asfortranarray(data.training_values.T, np.float32)  # what the trees work on
    # Gini impurity is the summed variance of the class indicators, so a regression tree on them is
    # the classification tree. It skips checks of the labels that take most of a small tree's time.
    classes = int(data.y.max()) + 1
    indicators = np.eye(classes)[data.y]
    seeds = np.random.RandomState(rng.bit_generator)
    tree = DecisionTreeRegressor(max_features="sqrt", random_state=seeds)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        grown = [
            tree.fit(X, indicators, sample_weight=weights, check_input=False).tree_
            for weights in times_drawn.take(unit_of, axis=1)
        ]
    return _mean_decreases(grown, len(data.genes)) * classes  # scikit-learn averages by class


def _mean_decreases(trees: list[Any], genes: int) -> Floats:
    """Over all nodes at once: a tree's `feature_importances_` takes a pass over every gene."""

    def joined(attribute: str) -> Any:
        return np.concatenate([getattr(tree, attribute) for tree in trees])

    counts = np.array([tree.node_count for tree in trees])
    root = np.repeat(counts.cumsum() - counts, counts)
    weight, gene = joined("weighted_n_node_samples"), joined("feature")
    impurity = joined("impurity") * weight / weight[root]
    left, right = root + joined("children_left"), root + joined("children_right")
    splits = gene >= 0
    decreases = impurity[splits] - impurity[left[splits]] - impurity[right[splits]]
    return np.bincount(gene[splits], decreases, genes) / len(trees)
