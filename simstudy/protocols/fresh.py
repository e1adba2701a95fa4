"""Fresh samples from a simulated study's population."""

from collections.abc import Iterator

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.machines import NEAR
from simstudy.generators.population import FRESH_SAMPLES
from simstudy.generators.study import Study
from simstudy.selection.linear import LinearRule
from simstudy.selection.tuning import Selection

_BLOCK_VALUES = 4_000_000
_BLOCK_GENES = 128


def fresh_blocks(study: Study, genes: Ints) -> Iterator[tuple[Floats, Ints]]:
    """Values (genes × samples) and labels, in blocks that keep memory small."""
    assert study.fresh is not None
    step = max(len(study.y), _BLOCK_VALUES // max(len(genes), 1))
    for start in range(0, FRESH_SAMPLES, step):
        block = slice(start, start + step)
        yield study.fresh.draw(genes, block), study.fresh.y[block]


def true_errors(study: Study, selections: list[Selection]) -> Floats:
    """The error of each selection's classifier on the fresh samples."""
    genes = np.unique(np.concatenate([selection.genes for selection in selections]))
    rules = [selection.rule for selection in selections if isinstance(selection.rule, LinearRule)]
    if len(rules) == len(selections):
        return _linear_errors(study, selections, rules, genes)
    mistakes = np.zeros(len(selections))
    for values, y in fresh_blocks(study, genes):
        for fold, selection in enumerate(selections):
            predictions = selection.predict(values[genes.searchsorted(selection.genes)])
            mistakes[fold] += np.count_nonzero(predictions != y)
    return mistakes / FRESH_SAMPLES


def _linear_errors(
    study: Study, selections: list[Selection], rules: list[LinearRule], genes: Ints
) -> Floats:
    """Decisions are sums over genes, so a few genes at a time serve all the rules at once."""
    assert study.fresh is not None
    weights, decisions = np.zeros((len(rules), len(genes))), np.zeros((len(rules), FRESH_SAMPLES))
    for fold, (selection, rule) in enumerate(zip(selections, rules, strict=True)):
        unscaled = rule.weights[0] / selection.sds
        weights[fold, genes.searchsorted(selection.genes)] = unscaled
        decisions[fold] = rule.intercepts[0] - unscaled @ selection.means
    for start in range(0, len(genes), _BLOCK_GENES):
        block = slice(start, start + _BLOCK_GENES)
        values = study.fresh.draw(genes[block])
        decisions += weights[:, block] @ values
    errors: Floats = ((decisions > NEAR) != study.fresh.y).mean(axis=1)
    return errors
