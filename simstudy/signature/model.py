"""The classifier that `select` trained, for use on a second cohort."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Floats, Ints
from simstudy.errors import InputError
from simstudy.generators.source import RealData
from simstudy.reading.loaded import unique_names
from simstudy.reading.matrix import AUTO, GENES_IN_ROWS, SAMPLES_IN_ROWS, Request
from simstudy.reading.sources import is_path, name_of, read_matrix
from simstudy.reading.tidying import tidied
from simstudy.reading.transforms import apply_transform, choose_transform
from simstudy.reading.words import a_few, as_text, class_key, key
from simstudy.selection.tuning import Selection

log = logging.getLogger("simstudy")

# The median distance of a cohort's values from the training means, in training SDs. It is about
# 0.7 for samples like the training ones.
_FAR = 3.0


class Model:
    """Predicts the class of new samples from the selected genes. It can be pickled.

    Attributes
    ----------
    genes : the selected genes' names.
    classes : the classes that it can predict.
    transform : "none", "log2" or "log-cpm", as applied to the training samples.
    """

    def __init__(
        self, source: RealData, selection: Selection, standardize: bool, labels: Any = None
    ) -> None:
        self.genes = [source.gene_names[gene] for gene in selection.genes]
        self.classes = _as_given(source.class_names, labels)
        self.transform, self._standardize = source.transform, standardize
        self._all_genes = source.gene_names
        self._selection = replace(selection, ranking=selection.genes)
        known = pd.DataFrame(source.values[selection.genes]).median(axis=1)
        self._medians = known.fillna(0).to_numpy()  # as a fit fills a gene that has no values

    def __repr__(self) -> str:
        return f"<Model of {self.classes} on {len(self.genes)} genes, transform {self.transform}>"

    def predict(self, X: Any, *, ignore: Sequence[str] = ()) -> pd.Series:
        """Each sample's class, indexed by the samples' names.

        `X` is anything that `read_expression` takes, on the scale that `select` was given: the
        same transform is applied here. Genes are matched by name, and a missing value becomes the
        gene's training median. An array has no names, so it needs every gene, in the same order.
        `ignore` names columns to leave out.
        """
        X = X.to_frame().T if isinstance(X, pd.Series) else X
        name, table = name_of(X), self._read(X, ignore)
        # Counts per million and a sample's SD depend on every gene, so they need the same ones.
        whole = self.transform == "log-cpm" or self._standardize
        raw = table.to_numpy(np.float64)
        if is_path(X) or hasattr(X, "columns") or hasattr(X, "var_names"):
            columns = self._find(self._all_genes if whole else self.genes, table.columns, name)
        elif raw.shape[1] == len(self._all_genes):
            columns = np.arange(raw.shape[1]) if whole else self._selection.genes
        else:
            raise InputError(
                f"{name} has {raw.shape[1]:,} genes and no names, and the model was trained on "
                f"{len(self._all_genes):,}. Give them all in the same order, or give a DataFrame."
            )
        try:
            values = apply_transform(raw[:, columns], self.transform, self._standardize)
        except InputError as error:
            raise self._wrong_scale(name, str(error).partition(". ")[0]) from error
        if whole:
            values = values[:, self._selection.genes]
        if self.genes:
            self._check(values, raw, table.index, name)
        filled = np.where(np.isnan(values), self._medians, values)
        predicted = self._selection.predict(np.ascontiguousarray(filled.T))
        own_index = isinstance(X, pd.DataFrame) and list(table.index) == [*map(as_text, X.index)]
        index = X.index if own_index else table.index
        return pd.Series([self.classes[label] for label in predicted], index, name="predicted")

    def _read(self, X: Any, ignore: Sequence[str]) -> pd.DataFrame:
        """Samples × genes, which the genes' names tell apart. Any labels play no part."""
        known = set(self._all_genes)

        def share_known(axis: pd.Index) -> float:
            return sum(as_text(name) in known for name in axis) / max(len(axis), 1)

        def read(orientation: str) -> pd.DataFrame:
            request = Request(orientation, ignored=frozenset(map(key, ignore)))
            matrix = tidied(read_matrix(X, request), name_of(X), list(ignore), request)
            return matrix.values if matrix.usable is None else matrix.values[matrix.usable]

        if isinstance(X, pd.DataFrame):
            down, across = map(share_known, X.axes)
            return read(GENES_IN_ROWS if down > across else SAMPLES_IN_ROWS if across else AUTO)
        table = read(AUTO)
        return table.T if share_known(table.index) > share_known(table.columns) else table

    def _find(self, wanted: Sequence[str], header: pd.Index, name: str) -> Ints:
        """The columns of these genes."""
        given = [str(gene) for gene in header]
        unique = unique_names(given)
        if unique != self._all_genes:  # only the same order tells namesakes apart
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
        distance = float(np.nanmedian(np.abs(values - self._selection.means) / self._selection.sds))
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


def _as_given(class_names: Sequence[str], labels: Any) -> list[Any]:
    """Numbers and booleans where the labels were such, so that predictions can equal them."""
    values = labels.values() if isinstance(labels, dict) else np.ravel(np.asarray(labels, object))
    given = {class_key(as_text(label)): label for label in values if not isinstance(label, str)}
    return [given.get(class_key(name), name) for name in class_names]
