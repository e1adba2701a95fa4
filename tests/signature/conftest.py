import numpy as np
import pandas as pd
import pytest

import simstudy


@pytest.fixture(scope="session")
def cohort():
    """Log-scale values whose first three genes are higher in the class "ill"."""

    def make(samples=24, genes=60, effect=3.0, seed=0):
        values = np.random.default_rng(seed).normal(8, 1, (samples, genes))
        ill = np.arange(samples) % 2 == 1
        values[ill, :3] += effect
        index = pd.Index([f"s{n}" for n in range(samples)], name="sample")
        X = pd.DataFrame(values, index, [f"GENE{n}" for n in range(genes)])
        return X, pd.Series(np.where(ill, "ill", "healthy"), index, name="state")

    return make


@pytest.fixture(scope="session")
def select():
    def run(*data, **options):
        return simstudy.select(*data, **{"repeats": 2, "jobs": 1, "progress": False} | options)

    return run


@pytest.fixture(scope="session")
def paper():
    """The method that a scenario has by default."""
    return {
        "selector": "svm-rfe",
        "size_rule": "smallest",
        "classifier": "svm",
        "class_weight": "none",
    }
