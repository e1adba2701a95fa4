"""Class means and spreads of scaled genes, with each class counting equally whatever its size."""

import numpy as np

from simstudy.arrays import Floats
from simstudy.selection.scaled import Moments, Scaled

# A gene that varies only between classes is the best there is, but needs a finite score.
LEAST_VARIANCE = 1e-6
# On fewer degrees of freedom than 5 + 5 samples have, some of any thousand genes have next to no
# spread by luck. They would head the list and outweigh all the others.
_ENOUGH_FREEDOM = 8


def spreads_of(moments: Moments) -> Floats:
    """For each gene, the root of the mean of its classes' variances."""
    spreads: Floats = np.sqrt(np.maximum(moments.balanced_variances, LEAST_VARIANCE))
    return spreads


def steadied(spreads: Floats, usual: float, freedom: int) -> Floats:
    """With the usual spread making up the degrees of freedom that a tiny study lacks."""
    if freedom >= _ENOUGH_FREEDOM:
        return spreads
    own = freedom / _ENOUGH_FREEDOM
    pooled: Floats = np.sqrt(own * spreads**2 + (1 - own) * usual**2)
    return pooled


def means_and_spreads(data: Scaled) -> tuple[Floats, Floats]:
    """A scaled gene that does not differ between the classes has a spread of about 1."""
    moments = data.moments()
    return moments.means, steadied(spreads_of(moments), 1.0, moments.freedom)
