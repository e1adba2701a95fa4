"""The classifier that `select` trained, for use on a second cohort."""

import base64
import logging
import pickle
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.reading.loaded import unique_names
from simstudy.reading.table import read_new_samples
from simstudy.reading.transforms import apply_transform, choose_transform
from simstudy.reading.words import a_few, as_text, is_path, name_of
from simstudy.selection.classifiers import Rule
from simstudy.selection.linear import LinearRule
from simstudy.selection.plugged import FittedModel

log = logging.getLogger("simstudy")

# The median distance of a cohort's values from the training means, in training SDs. It is about
# 0.7 for samples like the training ones.
_FAR = 3.0


class Model:
    """Predicts the class of new samples from the selected genes. It can be pickled.

    It is built from plain data, which docs/own-data.md describes.

    Attributes
    ----------
    genes : the selected genes' names.
    classes : the classes that it can predict.
    transform : "none", "log2" or "log-cpm", as applied to the training samples.
    """

    def __init__(self, stored: dict[str, Any], training_genes: Sequence[str]) -> None:
        self._stored, self._training_genes = stored, tuple(training_genes)
        self.genes: list[str] = list(stored["genes"])
        self.classes: list[Any] = list(stored["classes"])
        self.transform: str = stored["transform"]
        places = {gene: place for place, gene in enumerate(self._training_genes)}
        self._places = np.array([places[gene] for gene in self.genes], np.int64)
        self._medians, self._means, sds = (
            np.array(stored[name], np.float64).reshape(len(self.genes))
            for name in ("medians", "means", "sds")
        )
        self._sds = np.where(sds > 0, sds, np.inf)  # a constant gene counts for nothing
        self._rule = self._read_rule()

    def _read_rule(self) -> Rule:
        stored, classes = self._stored, len(self.classes)
        if "pickle" in stored:
            fitted = pickle.loads(base64.b64decode(stored["pickle"]))
            return FittedModel(stored["plugin"], fitted, classes)
        pairs = classes * (classes - 1) // 2
        return LinearRule(
            np.array(stored["weights"], np.float64).reshape(pairs, len(self.genes)),
            np.array(stored["intercepts"], np.float64).reshape(pairs),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._stored, self._training_genes)

    def __repr__(self) -> str:
        return f"<Model of {self.classes} on {len(self.genes)} genes, transform {self.transform}>"

    def predict(
        self, X: Any, *, ignore: Sequence[str] = (), columns: Sequence[str] = ()
    ) -> pd.Series:
        """Each sample's class, indexed by the samples' names.

        `X` is anything that `read_expression` takes, on the scale that `select` was given: the
        same transform is applied here. Genes are matched by name, and a missing value becomes the
        gene's training median. An array has no names, so it needs every gene, in the same order.
        `ignore` and `columns` are as for `read_expression`.
        """
        return self._classes(*self._prepared(X, ignore, columns))

    def decision_function(
        self, X: Any, *, ignore: Sequence[str] = (), columns: Sequence[str] = ()
    ) -> pd.Series | pd.DataFrame:
        """Each sample's score, which is positive for the last class. It is no probability.

        With more than two classes there is a column for each pair, such as "b over a".
        """
        scores = self._scores(*self._prepared(X, ignore, columns))
        return scores["score"] if len(self.classes) == 2 else scores

    def table(
        self, X: Any, *, ignore: Sequence[str] = (), columns: Sequence[str] = ()
    ) -> pd.DataFrame:
        """The predictions beside their scores."""
        prepared = self._prepared(X, ignore, columns)
        table = self._scores(*prepared)
        table.insert(0, "predicted", self._classes(*prepared).to_numpy())
        return table

    def _classes(self, scaled: Floats, samples: pd.Index) -> pd.Series:
        predicted = [self.classes[label] for label in self._rule.predict(scaled)]
        return pd.Series(predicted, samples, name="predicted")

    def _scores(self, scaled: Floats, samples: pd.Index) -> pd.DataFrame:
        pairs = [f"{second} over {first}" for first, second in combinations(self.classes, 2)]
        names = pairs if len(pairs) > 1 else ["score"]
        return pd.DataFrame(self._rule.decisions(scaled).T, samples, names)

    def _prepared(
        self, X: Any, ignore: Sequence[str], columns: Sequence[str]
    ) -> tuple[Floats, pd.Index]:
        """The selected genes × samples, treated as in training, and the samples' names."""
        X = X.to_frame().T if isinstance(X, pd.Series) else X
        name, stored, known = name_of(X), self._stored, self._training_genes
        table = read_new_samples(
            X, known, ignore=ignore, columns=columns, missing=stored["missing"]
        )
        # Counts per million and a sample's SD depend on every gene, so they need the same ones.
        whole = self.transform == "log-cpm" or stored["standardize_samples"]
        raw = table.to_numpy(np.float64)
        if is_path(X) or hasattr(X, "columns") or hasattr(X, "var_names"):
            places = self._find(known if whole else self.genes, table.columns, name)
        elif raw.shape[1] == len(known):
            places = np.arange(len(known)) if whole else self._places
        else:
            raise InputError(
                f"{name} has {raw.shape[1]:,} genes and no names, and the model was trained on "
                f"{len(known):,}. Give them all in the same order, or give a DataFrame."
            )
        try:
            values = apply_transform(
                raw[:, places], self.transform, stored["standardize_samples"], stored["floor"]
            )
        except InputError as error:
            raise self._wrong_scale(name, str(error).partition(". ")[0]) from error
        if whole:
            values = values[:, self._places]
        if self.genes:
            self._check(values, raw, table.index, name)
        scaled = (np.where(np.isnan(values), self._medians, values) - self._means) / self._sds
        own_index = isinstance(X, pd.DataFrame) and list(table.index) == [*map(as_text, X.index)]
        return np.ascontiguousarray(scaled.T), X.index if own_index else table.index

    def _find(self, wanted: Sequence[str], header: pd.Index, name: str) -> Ints:
        """The columns of these genes."""
        given = [str(gene) for gene in header]
        unique = unique_names(given)
        if unique != self._training_genes:  # only the same order tells namesakes apart
            counts, original = Counter(given), dict(zip(unique, given, strict=True))
            if unclear := [gene for gene in self.genes if counts[original.get(gene, gene)] > 1]:
                raise InputError(
                    f"{name} has more than one gene that could be {a_few(unclear)}. Name them as "
                    "the gene list does, or give all the training genes in their original order."
                )
        columns = {gene: column for column, gene in enumerate(unique)}
        if missing := [gene for gene in wanted if gene not in columns]:
            why = "" if wanted is self.genes else " to scale each sample as in training"
            raise InputError(
                f"{name} lacks {len(missing):,} of the {len(wanted):,} genes that the model needs"
                f"{why}: {a_few(missing)}. Its own genes are {a_few(given, 3)}. Use the same "
                "gene names, or select again on the genes that both cohorts have."
            )
        return np.array([columns[gene] for gene in wanted], np.int64)

    def _check(self, values: Floats, raw: Floats, samples: pd.Index, name: str) -> None:
        """Refuse values that could only give a guess. Both arrays are samples × genes."""
        blank = np.flatnonzero(np.isnan(values).all(axis=1))
        if len(blank) == len(values):
            raise InputError(f"{name} has no value for any selected gene: {a_few(self.genes)}.")
        if len(blank):
            log.warning(
                "%s: no selected gene has a value in %s, so the prediction there is a guess.",
                name,
                a_few(samples[blank]),
            )
        distance = float(np.nanmedian(np.abs(values - self._means) / self._sds))
        if distance > _FAR:
            far = f"its values lie about {distance:,.0f} SDs from the training samples'"
            if (choose_transform(raw) == "none") != (self.transform == "none"):
                raise self._wrong_scale(name, far)
            log.warning("%s: %s. Another platform or batch can void the predictions.", name, far)

    def _wrong_scale(self, name: str, sign: str) -> InputError:
        cure = "logarithms, if those were" if self.transform == "none" else "raw, not logarithms"
        return InputError(
            f"{name} does not suit the model: {sign}. Give values on the scale that `select` was "
            f"given ({cure})."
        )
