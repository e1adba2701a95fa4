"""Which of a study's genes differ, in which class, and by how much."""

from typing import NamedTuple

import numpy as np

from simstudy.arrays import Bools, Floats, Ints
from simstudy.generators.noise.model import Bank
from simstudy.generators.settings import DataSettings
from simstudy.seeds import Streams


class Effects(NamedTuple):
    """One entry for each of the study's genes."""

    sizes: Floats  # signed, on the bank's scale
    classes: Ints  # the class in which the gene differs; 0 for a null gene

    @property
    def is_true(self) -> Bools:
        return self.classes > 0


def draw_effects(settings: DataSettings, bank: Bank, rows: Ints, streams: Streams) -> Effects:
    count, treated = settings.true_genes, len(settings.class_sizes) - 1
    order = streams("true genes").permutation(len(rows))
    quantiles, coins = streams("effects").random((count, 2)).T
    signs = np.where((coins < 0.5) & (settings.direction == "both"), -1, 1)
    if settings.modules and count:
        true, signs = _modules(bank.standardized[rows], order, signs, settings.modules)
        dealt = np.arange(count) * treated // count  # in runs, to keep modules in one class
    else:
        true, dealt = order[:count], np.arange(count) % treated

    low, high = settings.snr
    effects = Effects(np.zeros(len(rows)), np.zeros(len(rows), np.int64))
    effects.sizes[true] = signs * (low + quantiles * (high - low)) * bank.sds[rows[true]]
    effects.classes[true] = 1 + dealt
    return effects


def _modules(standardized: Floats, order: Ints, signs: Ints, count: int) -> tuple[Ints, Ints]:
    """The true genes, module by module, and their signs. The first gene's is that in `signs`."""
    free = np.ones(len(order), bool)
    genes, directions = [], []
    for wanted in np.array_split(signs, count):
        first = order[free[order].argmax()]
        # Rounded, so that ties fall the same way on every machine.
        likeness = (standardized @ standardized[first]).round(9)
        closeness = np.where(free, np.abs(likeness), -1)
        closeness[first] = np.inf
        members = np.argsort(-closeness, kind="stable")[: len(wanted)]
        free[members] = False
        genes.append(members)
        directions.append(np.where(likeness[members] < 0, -wanted[0], wanted[0]))
    return np.concatenate(genes), np.concatenate(directions)
