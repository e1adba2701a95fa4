"""Calling plug-ins. They get copies to work on, and what they return is checked."""

import reprlib
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.plugins import Plugin
from simstudy.selection.classifiers import Classifier
from simstudy.selection.ladder import Policy
from simstudy.selection.linear import by_pairs
from simstudy.selection.scaled import Scaled
from simstudy.selection.training import Answer, Training
from simstudy.selection.weighing import Cost


class InvalidAnswer(ValueError):
    def __init__(self, kind: str, name: str, answer: Any, expected: str) -> None:
        shown = reprlib.repr(answer.tolist() if isinstance(answer, np.ndarray) else answer)
        if shape := getattr(answer, "shape", None):
            shown += f" (shape {shape})"
        super().__init__(f"the {kind} {name} gave {shown}, but must give {expected}")


def _as_array(answer: Any) -> Any:
    try:
        return np.array(answer)
    except ValueError:  # ragged
        return np.array(None)


def rank(plugin: Plugin, training: Training, sizes: Ints) -> Answer:
    answer = plugin(training.unscaled().T, training.data.y.copy(), training.rng)
    array, genes = _as_array(answer), len(training.data.genes)
    kind = array.dtype.kind if array.shape == (genes,) else ""
    if kind == "f" and np.isnan(array).all():
        kind = ""
    if plugin.returns == "p-values":
        if kind == "f" and not ((array < 0) | (array > 1)).any():
            return Answer(training.by_score(-array), p_values=lambda: np.nan_to_num(array, nan=1))
        raise InvalidAnswer(
            "selector", plugin.name, answer, f"{genes} p-values: floats from 0 to 1"
        )
    if kind == "f":
        return Answer(training.by_score(array))
    if kind == "b":
        return Answer(training.by_score(array), own_size=int(array.sum()))
    if kind in ("i", "u") and np.array_equal(np.sort(array), np.arange(genes)):
        return Answer(array.astype(np.int64))
    expected = (
        f"each whole number from 0 to {genes - 1} once, best gene first; or {genes} scores as "
        f"floats, highest for the best gene; or a boolean mask of length {genes}"
    )
    raise InvalidAnswer("selector", plugin.name, answer, expected)


def choose_size(plugin: Plugin, sizes: Ints, errors: Floats, f: Policy) -> int:
    answer = plugin(sizes.copy(), errors, f)
    if isinstance(answer, Real) and not isinstance(answer, bool) and float(answer) in sizes:
        return int(float(answer))
    expected = f"one of the sizes {reprlib.repr(sizes.tolist())}"
    raise InvalidAnswer("size rule", plugin.name, answer, expected)


class FittedModel(NamedTuple):
    name: str
    model: Any
    classes: int

    def predict(self, scaled: Floats) -> Ints:
        samples = scaled.shape[1]
        if samples == 0:
            return np.empty(0, np.int64)
        answer = self.model.predict(scaled.T.copy())
        array = _as_array(answer)
        if array.shape != (samples,) or not np.isin(array, np.arange(self.classes)).all():
            expected = f"a class from 0 to {self.classes - 1} for each of {samples} samples"
            raise InvalidAnswer("classifier", self.name, answer, expected)
        return np.asarray(array, dtype=np.int64)

    def decisions(self, scaled: Floats) -> Floats:
        samples = scaled.shape[1]
        # With "ovo", an SVC's columns are pairs of classes, which three classes would disguise.
        by_pair = self.classes > 2 and _is_one_versus_one(self.model)
        method = getattr(self.model, "decision_function", None)
        method = method or getattr(self.model, "predict_proba", None)
        if method is None or samples == 0:
            return by_pairs(np.eye(self.classes)[:, self.predict(scaled)])
        answer = method(scaled.T.copy())
        array = _as_array(answer)
        if array.dtype.kind in "biuf" and not np.isnan(array).any():
            scores: Floats = np.nan_to_num(array.astype(float).T, posinf=1e300, neginf=-1e300)
            if by_pair:
                return -scores
            if scores.shape == (self.classes, samples):
                return by_pairs(scores)
            if self.classes == 2 and scores.shape in ((samples,), (1, samples)):
                return scores.reshape(1, samples)
        expected = f"a score for each of {samples} samples and {self.classes} classes"
        raise InvalidAnswer("classifier", self.name, answer, expected)


def _is_one_versus_one(model: Any) -> bool:
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    shapes = (value for name, value in parameters.items() if name.endswith("function_shape"))
    return "ovo" in shapes


def classifier(plugin: Plugin) -> Classifier:
    def train(data: Scaled, cost: Cost) -> FittedModel:
        from sklearn.base import clone

        model = plugin()
        if isinstance(model, type) or not (hasattr(model, "fit") and hasattr(model, "predict")):
            raise InvalidAnswer(
                "classifier", plugin.name, model, "an unfitted scikit-learn classifier"
            )
        model = clone(model, safe=False)  # the plug-in may hand out one object again and again
        model.fit(data.training_values.T.copy(), data.y.copy())
        return FittedModel(plugin.name, model, int(data.y.max()) + 1)

    def curve(data: Scaled, order: Ints, sizes: Ints, cost: Cost) -> Ints:
        tops = (data.take(order[:size]) for size in sizes)
        return np.array([train(top, cost).predict(top.held_out_values) for top in tops])

    return Classifier(plugin.name, train, curve)
