"""The built-in noise bank. docs/generator.md sets its model beside real arrays."""

from functools import cache

import numpy as np

from simstudy.arrays import Floats

GENES, ARRAYS = 20_000, 8
SEED = 2002

# Gene variances follow a scaled inverse χ², as in limma's prior.
PRIOR_SD, PRIOR_DF = 0.08, 3.9
# Each gene has an offset on every array, as dye bias gives it.
DYE_BIAS_SD = 0.2
# How a gene's variance is shared between the seven patterns across arrays. Unequal shares are what
# makes genes correlated.
SHARES = (0.345, 0.18, 0.145, 0.11, 0.09, 0.075, 0.055)


@cache
def synthetic_arrays() -> Floats:
    """Log ratios of self-self hybridizations, genes × arrays."""
    rng = np.random.default_rng(SEED)
    # Orthonormal patterns that each sum to zero over the arrays.
    directions = np.column_stack([np.ones(ARRAYS), rng.standard_normal((ARRAYS, ARRAYS - 1))])
    patterns = np.linalg.qr(directions)[0][:, 1:].T
    loadings = rng.standard_normal((GENES, ARRAYS - 1)) * np.sqrt(np.multiply(SHARES, ARRAYS - 1))
    sds = PRIOR_SD * np.sqrt(PRIOR_DF / rng.chisquare(PRIOR_DF, (GENES, 1)))
    offsets = rng.normal(0, DYE_BIAS_SD, (GENES, 1))
    # Rounding hides the last bits, in which one machine's linear algebra differs from another's.
    values: Floats = np.round(offsets + sds * (loadings @ patterns), 6) + 0.0
    values.flags.writeable = False
    return values
