"""The table `[validation]`: how the error is estimated."""

from typing import Annotated

from pydantic import Field

from simstudy import limits
from simstudy.protocols.curves import ESTIMATORS
from simstudy.settings import Settings, choice, number, several, whole

_FOLDS = whole(2, 1_000_000)
_ESTIMATOR = choice(ESTIMATORS)
_ESTIMATORS = several(_ESTIMATOR, f"a list, each {_ESTIMATOR.allowed}", least=1, ordered=True)
_FRACTION = number("a number from 0 to below 1", lambda value: 0 <= value < 1)


class ValidationSettings(Settings):
    """The protocol and its design."""

    protocol: Annotated[str, choice(["nested-cv", "error-curves"])] = Field(
        default="nested-cv",
        description='"nested-cv" chooses a gene list and scores it; "error-curves" gives the error '
        "at every size of the ladder.",
    )
    folds: Annotated[int, _FOLDS] = Field(
        default=10, description="The outer folds. More folds than samples means leave-one-out."
    )
    inner_folds: Annotated[int, _FOLDS] = Field(
        default=10, description="The folds that choose the size and the cost in a training set."
    )
    estimators: Annotated[tuple[str, ...], _ESTIMATORS] = Field(
        default=("external-cv",), description='For "error-curves": the estimates of error to make.'
    )
    test_fraction: Annotated[float, _FRACTION] = Field(
        default=0.0,
        description='For "error-curves" on real data: the share of each class that each replicate '
        "sets aside as a test set.",
    )
    bootstraps: Annotated[int, whole(1, limits.BOOTSTRAPS)] = Field(
        default=30, description='For "error-curves": the samples that "bootstrap-632+" draws.'
    )


CURVES_ONLY = ("estimators", "test_fraction", "bootstraps")
