"""One ranking: `SVMRFE.fit` beside an expert's Gram loop and scikit-learn's `RFE`."""

import sys
import tracemalloc

import numpy as np
from sklearn.feature_selection import RFE
from sklearn.svm import SVC

import simstudy
from benchmarks.plain_protocol import plain_ladder
from benchmarks.timing import print_table, seconds

SHAPES = [(20, 200), (50, 1_500), (200, 200), (150, 3_000), (100, 20_000), (200, 50_000)]
NAMED = ["golub", "colon", "vantveer"]
POLICIES = [-1, 0.05, 0.2, 0.5]
RFE_VALUES = 400_000  # on more, RFE takes from minutes to hours


def gram_loop(X, y, f, X_test=None):
    """SVM-RFE on one downdated Gram matrix, with one matrix-vector product a step.

    Gives the genes, best first, and the predictions of `X_test` at each size.
    """
    rows = np.array((X if X_test is None else np.vstack([X, X_test])).T, order="C")
    samples, genes, removed, predictions = len(X), np.arange(X.shape[1]), [], []
    gram = rows.T @ rows
    svm, sizes = SVC(kernel="precomputed"), plain_ladder(len(genes), f)
    for size, following in zip(sizes, [*sizes[1:], 0], strict=True):
        svm.fit(gram[:samples, :samples], y)
        beta = np.zeros(rows.shape[1])
        beta[svm.support_] = svm.dual_coef_[0]
        if X_test is not None:
            predictions.append(gram[samples:] @ beta + svm.intercept_ > 0)
        weights = (rows @ beta) ** 2
        if size - following == 1:  # the last row fills the gap, so nothing is copied
            worst = weights.argmin()
            removed.append(genes[worst])
            gram -= np.outer(rows[worst], rows[worst])
            rows[worst], genes[worst] = rows[-1], genes[-1]
            rows, genes = rows[:-1], genes[:-1]
        else:
            order = weights.argsort()
            worst, kept = order[: size - following], order[size - following :]
            removed.extend(genes[worst])
            leaving = rows[worst]
            gram -= leaving.T @ leaving
            rows, genes = rows[kept], genes[kept]
    return np.array(removed[::-1]), np.array(predictions)


def standardized(X):
    X = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    return np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0, ddof=1))


def data_sets():
    for samples, genes in SHAPES:
        X, y, _ = simstudy.generate(seed=1, samples_per_class=samples // 2, total_genes=genes)
        yield "simulated", standardized(X), y
    for name in NAMED:
        try:
            X, y = simstudy.read_expression(name)
        except simstudy.InputError as error:
            print(f"{name} is left out: {error}", file=sys.stderr)
        else:
            yield name, standardized(X.to_numpy()), y.factorize()[0]


def copies_of_data(X, y):
    """Peak memory of a fit, as a multiple of X. numba's arrays are traced too."""
    tracemalloc.start()
    simstudy.SVMRFE(f=-1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / X.nbytes


def row(name, X, y):
    ours = {f: seconds(simstudy.SVMRFE(f=f).fit, X, y) for f in POLICIES}
    ratios = [f"{seconds(gram_loop, X, y, f) / ours[f]:.1f}" for f in POLICIES]
    plain = RFE(SVC(kernel="linear"), n_features_to_select=1)
    rfe = f"{seconds(plain.fit, X, y) / ours[-1]:.0f}" if X.size <= RFE_VALUES else "not run"
    shape = f"{X.shape[0]} × {X.shape[1]:,}"
    return [name, shape, f"{ours[-1]:.4f}", *ratios, rfe, f"{copies_of_data(X, y):.1f}"]


def main():
    print_table(
        "Times as fast as the Gram loop at each f, and as RFE at f = -1; memory in copies of X",
        ["data", "shape", "seconds at f = -1", *(f"f = {f}" for f in POLICIES), "RFE", "memory"],
        (row(*data_set) for data_set in data_sets()),
    )


if __name__ == "__main__":
    main()
