"""The protocol `error-curves`: the error at each size of the ladder, by each estimator."""

from typing import NamedTuple


class Estimator(NamedTuple):
    meaning: str
    biased: bool = False


ESTIMATORS = {
    "apparent": Estimator("fitted and scored on the training samples", biased=True),
    "internal-cv": Estimator(
        "genes ranked once on all training samples, then leave-one-out", biased=True
    ),
    "fixed-prefilter-cv": Estimator(
        "the prefilter applied once on all training samples, the rest in each fold", biased=True
    ),
    "external-cv": Estimator("everything refitted in each fold"),
    "bootstrap-632+": Estimator("everything refitted on bootstrap samples, weighted by .632+"),
    "test": Estimator("scored on samples that played no part in the fit"),
}
