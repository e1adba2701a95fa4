"""Ranking by |difference of class means| / (spread + s₀), on the genes before scaling.

The spread weighs the classes equally. A pooled one is mostly the larger class's, and so favours
genes in which a few samples of the smaller class are extreme.
"""

import numpy as np

from simstudy.arrays import Floats, Ints
from simstudy.engine.ordering import best_first
from simstudy.selection.balanced import spreads_of, steadied
from simstudy.selection.linear import by_pairs
from simstudy.selection.training import Answer, Training

# s₀ over the median spread. It holds back genes that look steady only by luck.
_DAMPING = 0.2
_PICKED_ONE_BY_ONE = 100
_ROUNDING = 1e-10


def rank(training: Training, sizes: Ints) -> Answer:
    moments = training.data.moments()
    means, sds = moments.means, moments.sds
    if not sds.any():
        return Answer(np.arange(len(sds)))
    spreads = spreads_of(moments) * sds
    usual = float(np.median(spreads[sds > 0]))
    noise = steadied(spreads, usual, moments.freedom) + _DAMPING * usual
    ratios = by_pairs(means * (sds / noise))
    if len(ratios) == 1:
        return Answer(best_first(np.abs(ratios[0]), _ROUNDING))
    return Answer(_serving_every_pair(np.square(ratios, out=ratios)))


def _serving_every_pair(squares: Floats) -> Ints:
    """Each next gene does most to raise the harmonic mean of the pairs' squared distances.

    By their plain mean, the whole list could go to the one class that is easiest to tell apart.
    """
    distances, left = np.ones(len(squares)), np.ones(squares.shape[1], bool)
    picked = np.empty(min(_PICKED_ONE_BY_ONE, len(left)), np.int64)
    for place in range(len(picked)):
        gains = np.where(left, distances**-2 @ squares, -1)
        picked[place] = gene = (gains >= gains.max() * (1 - _ROUNDING)).argmax()
        left[gene] = False
        distances += squares[:, gene]
    rest = best_first(np.sqrt(distances**-2 @ squares), _ROUNDING)
    return np.concatenate([picked, rest[left[rest]]])
