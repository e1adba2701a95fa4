"""The estimates of error of the protocol `error-curves`. Each gives the error at every size."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats

if TYPE_CHECKING:
    from simstudy.protocols.trial import Trial


class Estimate(NamedTuple):
    meaning: str
    compute: Callable[[Trial], Floats]
    biased: bool = False


def _rate(missed: Bools) -> Floats:
    rate: Floats = missed.mean(axis=1)
    return rate


def _apparent(trial: Trial) -> Floats:
    return _rate(trial.training_predictions != trial.study.y[trial.train])


def _internal_cv(trial: Trial) -> Floats:
    splits = trial.design.leave_one_out(trial.train)
    return _rate(np.hstack([trial.retrain(split) for split in splits]))


def _bootstrap_632_plus(trial: Trial) -> Floats:
    y, count = trial.study.y, trial.bootstraps
    mistakes, times_out = np.zeros((len(trial.sizes), len(y))), np.zeros(len(y))
    splits = trial.design.bootstraps(trial.train, count, trial.streams("bootstrap samples"))
    for number, split in enumerate(splits):
        mistakes[:, split.held_out] += trial.refit(split, f"selector, bootstrap {number}")
        times_out[split.held_out] += 1
    scored = times_out > 0
    if not scored.any():
        return np.full(len(trial.sizes), np.nan)
    left_out = (mistakes[:, scored] / times_out[scored]).mean(axis=1)
    # Σ p(1 − q): the error if labels and predictions had nothing to do with each other.
    class_shares = np.bincount(y[trial.train]) / len(trial.train)
    uninformed = 1 - class_shares[trial.training_predictions].mean(axis=1)
    return weigh_632_plus(_apparent(trial), left_out, uninformed)


def weigh_632_plus(apparent: Floats, left_out: Floats, uninformed: Floats) -> Floats:
    """Efron and Tibshirani (1997)."""
    excess = np.minimum(left_out, uninformed) - apparent
    overfit = np.divide(excess, uninformed - apparent, out=np.zeros_like(excess), where=excess > 0)
    correction = excess * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
    estimate: Floats = 0.368 * apparent + 0.632 * left_out + correction
    return estimate


ESTIMATES = {
    "apparent": Estimate("fitted and scored on the training samples", _apparent, biased=True),
    "internal-cv": Estimate(
        "genes ranked once on all training samples, then leave-one-out", _internal_cv, biased=True
    ),
    "fixed-prefilter-cv": Estimate(
        "genes prefiltered once, before the folds are made, and ranked in each fold",
        lambda trial: _rate(trial.cross_validate(np.sort(trial.ranking))),
        biased=True,
    ),
    "external-cv": Estimate(
        "everything refitted in each fold", lambda trial: _rate(trial.cross_validate())
    ),
    "bootstrap-632+": Estimate(
        "everything refitted on bootstrap samples, weighted by .632+", _bootstrap_632_plus
    ),
    "test": Estimate(
        "scored on samples that played no part in the fit",
        lambda trial: trial.test_errors(),
    ),
}
