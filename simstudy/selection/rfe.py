"""Ranking genes by their weights in a linear SVM, and that SVM's curve along any ranking."""

from simstudy.arrays import Ints
from simstudy.selection import svm
from simstudy.selection.ladder import ladder
from simstudy.selection.scaled import Scaled
from simstudy.selection.training import Answer, Training


def by_elimination(training: Training, sizes: Ints) -> Answer:
    order, predictions, _ = svm.eliminate(training.data, sizes, training.cost)
    return Answer(order, svm_curve=predictions)


def by_weight(training: Training, sizes: Ints) -> Answer:
    genes = len(training.data.genes)  # genes that leave together keep their order
    return Answer(by_elimination(training, ladder(genes, -genes)).order)


def svm_curve(data: Scaled, order: Ints, sizes: Ints, cost: float) -> Ints:
    return svm.eliminate(data, sizes, cost, order).predictions
