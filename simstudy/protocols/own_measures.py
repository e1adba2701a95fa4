"""A user's own measures: `measures = ["mine.py:name"]`."""

import inspect
from numbers import Real
from types import SimpleNamespace

import numpy as np

from simstudy.plugins import Plugin
from simstudy.protocols.outcome import Outcome, ScoredFit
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
    answer = measure(SimpleNamespace(is_true=is_true, fits=list(map(_copy, outcome.fits))))
    if not isinstance(answer, Real | np.bool_):
        raise InvalidAnswer("measure", measure.name, answer, "one number")
    return float(answer)


def _copy(fit: ScoredFit) -> SimpleNamespace:
    y, _, decisions = fit.held_out if len(fit.held_out.y) or not fit.fresh else fit.fresh
    scores = decisions[0] if len(decisions) == 1 else decisions.T
    return SimpleNamespace(
        ranking=fit.ranking.copy(), selected=fit.selected.copy(), y=y.copy(), scores=scores.copy()
    )
