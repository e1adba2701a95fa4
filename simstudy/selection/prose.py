"""The sentences in which a report describes the method."""

from collections.abc import Callable, Mapping
from typing import Any

from simstudy.plugins import Plugin
from simstudy.prose import Say
from simstudy.selection.classifiers import CLASSIFIERS
from simstudy.selection.fdr import DEALS, DECOYS
from simstudy.selection.ladder import AUTO_POLICIES, Policy
from simstudy.selection.selectors import SELECTORS, selector_of
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.wording import listed, value_text

_NAMED_POLICIES = {
    "sqrt": "the square root of the number remaining",
    "annealing": "1/(i + 1) of those remaining at step i",
    "auto": f"as many as whichever of f = {listed(map(str, AUTO_POLICIES))} had the least inner "
    "error",
}


def fit_sentences(say: Say) -> list[str]:
    """What any fit does, under every protocol."""
    sentences = [
        "Every fit filled missing values with the median and scaled each gene to mean 0 and SD 1, "
        "using its training samples alone."
    ]
    if any(say.values("prefilter")):
        kept = say("prefilter", lambda size: value_text(size or "all"))
        sentences.append(f"It then kept {kept} genes, those of highest F ratio.")
    sentences.append(f"Genes were ranked by {say('selector', _method(SELECTORS))}.")
    sentences.append(f"The classifier was {say('classifier', _method(CLASSIFIERS))}.")
    if _uses(say, "svm", "selector") or _uses(say, "svm", "classifier"):
        sentences.append(f"SVMs had cost C = {say('C')}.")
    if "balanced" in (weights := say.values("class_weight")):
        where = "Where class_weight is balanced, each" if "none" in weights else "Each"
        sentences.append(f"{where} class counted equally in any SVM's costs and inner error.")
    return sentences


def ladder_sentence(say: Say, subject: str = "The list sizes tried") -> str:
    return f"{subject} ran from all the genes down to one, each step removing {say('f', _policy)}."


def list_sentences(say: Say) -> list[str]:
    """How a list's size and its classifier's cost are chosen."""
    sentences = []
    rates = [rate for rate in say.values("target_fdr") if rate]
    by_rule = len(rates) < len(say.values("target_fdr"))
    chosen = by_rule and not all(isinstance(rule, int) for rule in say.values("size_rule"))
    if chosen:
        sentences.append(ladder_sentence(say))
    elif _uses(say, "svm-rfe", "selector"):
        sentences.append(ladder_sentence(say, "The elimination"))
    if by_rule:
        sentences.append(f"The number of genes was {say('size_rule', _size_rule)}.")
    if rates:
        sentences += _rate_sentences(say, rates, only_some=by_rule)
    tuned = "svm" in say.values("classifier") and any(say.values("c_grid"))
    if tuned:
        costs = say("c_grid", lambda grid: listed(map(value_text, grid)) if grid else "C alone")
        sentences.append(f"The final SVM's cost was the one of least inner error among {costs}.")
    if tuned or chosen:
        sentences.append(f"Inner errors came from {say('inner_folds')} folds of a training set.")
    if by_rule and any(isinstance(selector, Plugin) for selector in say.values("selector")):
        sentences.append("A plug-in that returns a set of genes, not a ranking, sets its own size.")
    return sentences


def _rate_sentences(say: Say, rates: list[float], only_some: bool) -> list[str]:
    targets = listed(dict.fromkeys(map(value_text, rates)), "or")
    sentences = [
        f"{'Where target_fdr is set, the list was instead' if only_some else 'The list was'} cut "
        f"at a false discovery rate of {targets} by Benjamini and Hochberg's procedure."
    ]
    tests = all(selector_of(selector).gives_p_values for selector in say.values("selector"))
    if not tests or any(say.values("groups")) or any(say.values("twins")):
        sentences.append(
            f"Where the selector gave no p-values or samples were related, each gene was joined by "
            f"{DECOYS} decoys with shuffled samples. All were dealt {DEALS} times into tables of "
            "the study's size and ordered by their mean log rank, and a gene's p-value was the "
            "share of decoys that did as well."
        )
    return sentences


def _uses(say: Say, part: str, setting: str) -> bool:
    return any(isinstance(name, str) and part in name for name in say.values(setting))


def _policy(f: Policy) -> str:
    if isinstance(f, str):
        return _NAMED_POLICIES[f]
    if f == 0:
        return "enough to reach the next power of two"
    return "one gene" if f == -1 else f"{-f:g} genes" if f < 0 else f"{100 * f:g}% of those left"


def _method(table: Mapping[str, Any]) -> Callable[[str | Plugin], str]:
    return lambda name: f"{name} ({table[name].meaning})" if isinstance(name, str) else _own(name)


def _size_rule(rule: int | str | Plugin) -> str:
    if isinstance(rule, int):
        return f"fixed at {rule}"
    return SIZE_RULES[rule].meaning if isinstance(rule, str) else f"chosen by {_own(rule)}"


def _own(plugin: Plugin) -> str:
    return f"the plug-in {plugin.short_name}"
