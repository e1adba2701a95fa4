"""Ranking genes by their weights in a linear SVM, and that SVM as a classifier."""

from simstudy.arrays import Ints
from simstudy.selection import svm
from simstudy.selection.ladder import ladder
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled
from simstudy.selection.training import Answer, Training
from simstudy.selection.weighing import Cost


def by_elimination(training: Training, sizes: Ints) -> Answer:
    order, predictions, _ = descend(training.data, sizes, training.cost)
    return Answer(order, svm_curve=predictions)


def by_weight(training: Training, sizes: Ints) -> Answer:
    genes = len(training.data.genes)  # genes that leave together keep their order
    return Answer(descend(training.data, ladder(genes, -genes), training.cost).order)


def train_svm(data: Scaled, cost: Cost) -> LinearRule:
    return svm.train(data, cost.C, cost.class_weights(data.y))


def svm_curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
    return svm.curve(data, order, sizes, cost.C, cost.class_weights(data.y))


def descend(data: Scaled, sizes: Ints, cost: Cost) -> svm.Descent:
    return svm.eliminate(data, sizes, cost.C, class_weights=cost.class_weights(data.y))
