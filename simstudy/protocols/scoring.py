"""Scoring selections on their held-out samples, and on the study's fresh ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.generators.study import Fresh, Study
from simstudy.protocols.outcome import Outcome, Scored, ScoredFit
from simstudy.selection.linear import LinearRule
from simstudy.selection.scaled import Scaled
from simstudy.selection.splits import Split
from simstudy.selection.tuning import Selection

_BLOCK_VALUES = 4_000_000
_BLOCK_GENES = 128


def outcome_of(study: Study, fits: Sequence[tuple[Split, Selection]]) -> Outcome:
    fresh = score_fresh(study.fresh, [selection for _, selection in fits]) if study.fresh else None
    scored = [
        ScoredFit(
            ranking=whole_ranking(study, split, selection),
            selected=selection.genes,
            ordered=not selection.own_size,
            cost=selection.cost,
            f=selection.f,
            held_out=Scored(
                study.y[split.held_out], selection.predictions, selection.held_out_decisions
            ),
            fresh=fresh[place] if fresh else None,
        )
        for place, (split, selection) in enumerate(fits)
    ]
    return Outcome(study.y, np.zeros(0, bool) if study.is_true is None else study.is_true, scored)


def whole_ranking(study: Study, split: Split, selection: Selection) -> Ints:
    """Every gene, best first. Those that the prefilter dropped come last, in its order."""
    if len(selection.ranking) == len(study.values):
        return selection.ranking
    dropped = np.delete(np.arange(len(study.values)), selection.ranking)
    order = Scaled.of(study.values, study.y, split, dropped).by_f_ratio()
    return np.concatenate([selection.ranking, dropped[order]])


def fresh_blocks(fresh: Fresh, genes: Ints, least: int = 1) -> Iterator[Floats]:
    """Genes × samples, a block of at least `least` samples at a time, to keep memory small."""
    step = max(least, _BLOCK_VALUES // max(len(genes), 1))
    for start in range(0, len(fresh.y), step):
        yield fresh.draw(genes, slice(start, start + step))


def score_fresh(fresh: Fresh, selections: list[Selection]) -> list[Scored]:
    genes = np.unique(np.concatenate([selection.genes for selection in selections]))
    rules = [selection.rule for selection in selections if isinstance(selection.rule, LinearRule)]
    if len(rules) == len(selections):
        decisions = _linear_decisions(fresh, selections, rules, genes)
        if not np.isnan(decisions.sum()):  # or else each fit has its own medians to fill in
            pairs = decisions.shape[1]
            vote = LinearRule(np.eye(pairs), np.zeros(pairs)).predict
            return [Scored(fresh.y, vote(rows), rows) for rows in decisions]

    blocks = []
    for values in fresh_blocks(fresh, genes):
        own = ((found, values[genes.searchsorted(found.genes)]) for found in selections)
        blocks.append([(found.predict(rows), found.decisions(rows)) for found, rows in own])
    return [
        Scored(fresh.y, *map(np.hstack, zip(*parts, strict=True)))
        for parts in zip(*blocks, strict=True)
    ]


def _linear_decisions(
    fresh: Fresh, selections: list[Selection], rules: list[LinearRule], genes: Ints
) -> Floats:
    """Fits × pairs of classes × samples. They are sums, so a few genes at a time serve all fits."""
    shape = len(rules), len(rules[0].intercepts)
    weights, decisions = np.zeros((*shape, len(genes))), np.empty((*shape, len(fresh.y)))
    for fit, (selection, rule) in enumerate(zip(selections, rules, strict=True)):
        unscaled = rule.weights / selection.sds
        weights[fit][:, genes.searchsorted(selection.genes)] = unscaled
        decisions[fit] = (rule.intercepts - unscaled @ selection.means)[:, None]
    rows, sums = np.concatenate(weights), decisions.reshape(-1, len(fresh.y))
    for start in range(0, len(genes), _BLOCK_GENES):
        block = slice(start, start + _BLOCK_GENES)
        sums += rows[:, block] @ fresh.draw(genes[block])
    return decisions
