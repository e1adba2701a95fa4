"""A user's own measures: `measures = ["mine.py:name"]`."""

import inspect
from numbers import Real
from types import SimpleNamespace

import numpy as np

from simstudy.plugins import Plugin
from simstudy.protocols.outcome import Outcome
from simstudy.protocols.variables import Variable


def variable_of(measure: Plugin) -> Variable:
    """Described by the first line of the function's docstring, if it has one."""
    said = (inspect.getdoc(measure.target.get()) or "").partition("\n")[0].rstrip(".")
    long_name = said or f"the study's own measure, {measure.short_name}"
    return Variable(long_name, measure.bare_name.replace("_", " "), own=True)


def measured(measure: Plugin, outcome: Outcome) -> float:
    """The plug-in gets copies, which it may change."""
    from simstudy.selection.plugged import InvalidAnswer  # loads the kernels

    is_true = outcome.is_true.copy() if len(outcome.is_true) else None
    fits = [_copy(outcome, place) for place in range(len(outcome.fits))]
    answer = measure(SimpleNamespace(is_true=is_true, fits=fits))
    if not isinstance(answer, Real | np.bool_):
        raise InvalidAnswer("measure", measure.name, answer, "one number")
    return float(answer)


def _copy(outcome: Outcome, place: int) -> SimpleNamespace:
    fit = outcome.fits[place]
    y, _, decisions = fit.held_out
    if outcome.fresh and not len(y):
        y, decisions = outcome.fresh.y, outcome.fresh.decisions[:, place]
    scores = decisions[0] if len(decisions) == 1 else decisions.T
    return SimpleNamespace(
        ranking=fit.ranking.copy(), selected=fit.selected.copy(), y=y.copy(), scores=scores.copy()
    )
