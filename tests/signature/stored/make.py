"""Made the files here, with simstudy 0.1.0 (commit e0d42ff). They must never be made again."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

import simstudy

rng = np.random.default_rng(0)
names = [f"GENE{number}" for number in range(50)]
y = np.arange(24) % 3
counts = rng.poisson(np.exp(rng.normal(5, 0.5, (64, 50)) + np.eye(50)[np.arange(64) % 3]))
counts[1] = counts[4] + 1  # twins, which a verdict of that version names
table = pd.DataFrame(counts, [f"s{number}" for number in range(64)], names)
X, new = table[:24], table[24:].mask(rng.random((40, 50)) < 0.05)


def nothing(X, y, rng):
    return np.zeros(X.shape[1], bool)


Path("mine.py").write_text("""
from sklearn.naive_bayes import GaussianNB
class Mine(GaussianNB): pass
def make(): return Mine(priors=[0.8, 0.1, 0.1])
""")
runs = {
    "svm": (X, np.where(y, "ill", "well"), {"size_rule": 4}),
    "three-classes": (X, y, {"size_rule": 4, "transform": "log-cpm", "classifier": "lda"}),
    "no-genes": (X, y > 0, {"selector": nothing}),
    "plug-in": (X, y, {"size_rule": 4, "classifier": GaussianNB()}),
    "plug-in-file": (X, y, {"size_rule": 4, "classifier": "mine.py:make"}),
}
for name, (values, labels, settings) in runs.items():
    found = simstudy.select(values, labels, repeats=2, jobs=1, progress=False, **settings)
    Path(f"{name}.pickle").write_bytes(pickle.dumps(found.model))
    new = new.assign(**{name: found.model.predict(new[names])})
    if name == "svm":
        simstudy.cube.write(found.cube, Path("cube.nc"))
new.to_csv("new.csv", float_format="%.0f")
