"""The protocol `nested-cv` for two classes, as a scikit-learn user would write it.

At a tight `tol` it is the tests' oracle, and at the default the benchmarks' baseline. It takes
nothing from simstudy: the folds are handed to it.
"""

from decimal import Decimal

import numpy as np
from sklearn.svm import SVC

COSTS = tuple(2.0**power for power in range(-5, 6))
NEAR = 1e-7


def plain_ladder(genes, f):
    sizes = [genes]
    while (k := sizes[-1]) > 1:
        if f == 0:
            sizes.append(2 ** int(np.ceil(np.log2(k)) - 1))
        else:
            sizes.append(max(1, k - max(1, -f if f < 0 else int(Decimal(str(f)) * k))))
    return sizes


def scaler(X):
    mean, sd = X.mean(axis=0), X.std(axis=0, ddof=1)
    sd[np.ptp(X, axis=0) == 0] = np.inf
    return lambda values: (values - mean) / sd


def linear_svm(X, y, cost, tol):
    return SVC(kernel="linear", C=cost, tol=tol).fit(X, y)


def predict(svm, X):
    return (svm.decision_function(X) > NEAR).astype(int)


def svm_rfe(X, y, sizes, cost=1.0, tol=1e-3, visit=None):
    """Every gene, best first. `visit(svm, genes)` sees the SVM of each size."""
    order = np.arange(X.shape[1])
    for size in sizes:
        genes = np.sort(order[:size])
        svm = linear_svm(X[:, genes], y, cost, tol)
        if visit:
            visit(svm, genes)
        weights = svm.coef_
        vanished = np.ptp(X[:, genes] @ weights.T, axis=0).max() <= NEAR
        scores = np.zeros(size) if vanished else (weights**2).sum(axis=0)
        order[:size] = genes[np.argsort(-scores, kind="stable")]
    return order


def error_curve(X, y, train, test, sizes, tol, rank):
    """The ranking on the training samples, and the test mistakes at each size."""
    scale = scaler(X[train])
    X_train, X_test, mistakes = scale(X[train]), scale(X[test]), []

    def count(svm, genes):
        mistakes.append(np.sum(predict(svm, X_test[:, genes]) != y[test]))

    if rank is None:
        return svm_rfe(X_train, y[train], sizes, tol=tol, visit=count), mistakes
    order = rank(X[train], y[train])
    for size in sizes:
        count(linear_svm(X_train[:, order[:size]], y[train], 1.0, tol), order[:size])
    return order, mistakes


def classifier(X, y, train, genes, cost, tol):
    """A function from samples × all genes to classes."""
    scale = scaler(X[train][:, genes])
    svm = linear_svm(scale(X[train][:, genes]), y[train], cost, tol)
    return lambda samples: predict(svm, scale(samples[:, genes]))


def nested_cv(X, y, folds, f, tol=1e-3, rank=None, fresh=None):
    """One dict for each outer fold.

    `folds` lists (train, test, inner), where `inner` lists (train, test). `rank(X, y)`, on
    unscaled genes, takes the place of SVM-RFE. `fresh` is (X, y) of new samples.
    """
    sizes, found = plain_ladder(X.shape[1], f), []
    for train, test, inner in folds:
        curves = [error_curve(X, y, a, b, sizes, tol, rank) for a, b in inner]
        mistakes = np.sum([counts for _, counts in curves], axis=0)
        size = min(zip(mistakes, sizes, strict=True))[1]

        by_cost = dict.fromkeys(COSTS, 0)
        for (a, b), (order, _) in zip(inner, curves, strict=True):
            scale = scaler(X[a][:, order[:size]])
            X_a, X_b = scale(X[a][:, order[:size]]), scale(X[b][:, order[:size]])
            for cost in COSTS:
                by_cost[cost] += np.sum(predict(linear_svm(X_a, y[a], cost, tol), X_b) != y[b])
        cost = min((count, abs(np.log2(cost)), cost) for cost, count in by_cost.items())[2]

        if rank is None:
            genes = svm_rfe(scaler(X[train])(X[train]), y[train], sizes, tol=tol)[:size]
        else:
            genes = rank(X[train], y[train])[:size]
        classify = classifier(X, y, train, genes, cost, tol)
        fold = {"genes": genes, "cost": cost, "mistakes": np.sum(classify(X[test]) != y[test])}
        if fresh is not None:
            fold["true_error"] = np.mean(classify(fresh[0]) != fresh[1])
        found.append(fold)
    return found
