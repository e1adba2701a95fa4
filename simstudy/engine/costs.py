"""SVMs on one set of genes, at each of several costs."""

import numpy as np
from numba import types

from simstudy.arrays import Floats, Ints
from simstudy.engine.compiling import FLOATS, INTS, MATRIX, entry_point, kernel
from simstudy.engine.machines import Machines, build_gram, new_machines, predict_held_out, solve_all


@kernel
def _raise_cost(svms: Machines, old: float, new: float) -> None:
    """Start from the last solution, scaled so that samples on their bound stay on it."""
    for pair in range(len(svms.beta)):
        side, beta, residual = svms.side[pair], svms.beta[pair], svms.residual[pair]
        greatest = 0.0
        for sample in range(svms.samples):
            greatest = max(greatest, abs(beta[sample]))
        if greatest > 0.999 * old:  # otherwise the solution stands at any higher cost
            for sample in range(len(beta)):
                beta[sample] = beta[sample] / old * new
                residual[sample] = side[sample] - (side[sample] - residual[sample]) / old * new


@entry_point(MATRIX, INTS, types.int64, FLOATS)
def try_costs(matrix: Floats, y: Ints, held_out: int, costs: Floats) -> tuple[Ints, float]:
    """Train on all the genes of a matrix from `scale_genes`, at each of the ascending costs.

    Gives the predictions (costs × held-out samples), and the tolerance that every SVM met.
    """
    genes = np.zeros(len(matrix), np.int64)
    for gene in range(len(genes)):
        genes[gene] = gene
    svms = new_machines(matrix, y)
    largest = build_gram(svms, matrix, genes)
    predictions = np.zeros((len(costs), held_out), np.int64)
    loosest = 0.0
    for step in range(len(costs)):
        if step:
            _raise_cost(svms, costs[step - 1], costs[step])
        loosest = max(loosest, solve_all(svms, costs[step], largest))
        predict_held_out(svms, predictions[step])
    return predictions, loosest
