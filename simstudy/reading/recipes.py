"""How the R objects of each named data set become a table."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from simstudy.reading.matrix import Matrix
from simstudy.reading.named import Dataset, fetch
from simstudy.reading.words import texts


def read_named(dataset: Dataset) -> Matrix:
    import rdata

    path = fetch(dataset)
    with warnings.catch_warnings():
        # Bioconductor's classes come back as plain namespaces, which is all that is needed.
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        (stored,) = rdata.read_rda(path, default_encoding="ascii").values()
    return _RECIPES[dataset.name](stored)


def _yeast(stored: Any) -> Matrix:
    spots = stored.maGnames.maInfo
    is_gene = (spots["reporterGroup"] == "gene").to_numpy(dtype=bool)
    reporters = spots["reporterId"].to_numpy(dtype=str)[is_gene]
    means = pd.DataFrame(np.asarray(stored.maM)[is_gene]).groupby(reporters).mean()
    return _matrix(means.T, _numbered("array", means.shape[1]), means.index)


def _kidney(stored: Any) -> Matrix:
    unflagged = np.flatnonzero((stored["flag"] == 0).all(axis=1))
    channels = stored["data"][unflagged]  # log2 of Cy5 and of Cy3, for each array in turn
    ratios = channels[:, ::2] - channels[:, 1::2]
    differences = (ratios[:, ::2] - ratios[:, 1::2]) / np.sqrt(2)
    differences -= np.median(differences, axis=0)
    genes = [f"spot{spot + 1}" for spot in unflagged]
    return _matrix(differences.T, _numbered("pair", differences.shape[1]), genes)


def _vantveer(stored: Any) -> Matrix:
    values = stored.assayData.frame["exprs"].to_pandas().T
    outcomes = stored.phenoData.data["class"].loc[values.index]
    classes = [{"DM": "poor", "NODM": "good"}[outcome] for outcome in outcomes]
    return _matrix(values, values.index, values.columns, classes)


def _breast(stored: Any) -> Matrix:
    # Of a patient who was followed for less than three years, without a relapse, nothing is known.
    early = stored["time"] <= 3
    known = stored[~early | (stored["status"] == 1)]
    values = known.drop(columns=["status", "time", "treat"])
    classes = np.where(known["time"] <= 3, "relapse", "relapse-free").tolist()
    return _matrix(values, values.index, values.columns, classes)


def _neuroblastoma(stored: Any) -> Matrix:
    values = stored["counts"].to_pandas().T
    classes = np.where(stored["MYCN.status"] == 1, "amplified-MYCN", "normal-MYCN").tolist()
    return _matrix(values, values.index, values.columns, classes)


def _plsgenomics(stored: Any, genes: Iterable[str], class_names: str) -> Matrix:
    classes = [class_names.split()[int(code) - 1] for code in stored["Y"]]
    return _matrix(stored["X"], _numbered("s", len(classes)), genes, classes)


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def _matrix(
    values: Any, samples: Iterable[str], genes: Iterable[str], classes: list[str] | None = None
) -> Matrix:
    about = [("class", classes)] if classes else []
    return Matrix.of(np.asarray(values, dtype=np.float64), texts(samples), texts(genes), about)


_RECIPES: dict[str, Callable[[Any], Matrix]] = {
    "yeast-self-self": _yeast,
    "kidney-duplicates": _kidney,
    "colon": lambda stored: _plsgenomics(stored, stored["gene.names"], "normal tumor"),
    # The names are the third column of an R matrix, which arrives flattened column by column.
    "golub": lambda stored: _plsgenomics(stored, stored["gene.names"][-3051:], "ALL AML"),
    "srbct": lambda stored: _plsgenomics(stored, _numbered("g", 2308), "EWS BL NB RMS"),
    "vantveer": _vantveer,
    "breast-relapse": _breast,
    "neuroblastoma": _neuroblastoma,
}
