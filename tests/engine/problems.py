"""Awkward training sets, drawn from a seed."""

import numpy as np
from hypothesis import strategies as st

seeds = st.integers(0, 2**32)
costs = st.integers(-10, 10).map(lambda power: 2.0**power)
policies = st.sampled_from([-1, -3, 0.2, 0.5, 0])

KINDS = [
    "plain",
    "twins",
    "twins with opposite labels",
    "repeated and constant genes",
    "more samples than genes",
    "a class of two",
    "inseparable",
    "few values",
]


def problem(kind, seed):
    """X (samples × genes) and y."""
    rng = np.random.default_rng(seed)
    samples, genes = rng.integers(8, 40), rng.integers(10, 120)
    if kind in ("more samples than genes", "inseparable"):
        samples, genes = rng.integers(30, 90), rng.integers(2, 7)
    y = np.arange(samples) % 2
    if kind == "a class of two":
        y = (np.arange(samples) < 2).astype(int)
    X = rng.normal(size=(samples, genes))
    if kind == "few values":
        X = rng.integers(0, 3, X.shape).astype(float)
    if kind != "inseparable":
        X[:, :2] += y[:, None]
    if kind.startswith("twins"):
        originals = rng.integers(0, samples, samples // 2)
        twin_labels = y[originals] if kind == "twins" else 1 - y[originals]
        X, y = np.vstack([X, X[originals]]), np.concatenate([y, twin_labels])
    if kind == "repeated and constant genes":
        X[:, rng.integers(0, genes, 4)] = X[:, rng.integers(0, genes, 4)]
        X[:, rng.integers(0, genes, 3)] = 0.1
    return X, y
