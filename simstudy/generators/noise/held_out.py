"""Real arrays, each used once: the truth that the other models are judged by."""

import numpy as np

from simstudy.arrays import Ints
from simstudy.errors import InputError
from simstudy.generators.noise.model import Bank, Part, WholeArrays

LEAST_LEFT_OVER = 20


class HeldOut(WholeArrays):
    meaning = "taking a whole array of the bank that no other sample used"
    fresh = "the arrays left over, each once in every class"

    def __init__(self, bank: Bank, rows: Ints, part: Part) -> None:
        super().__init__(bank, rows, part)
        order = part.streams("held-out arrays").permutation(bank.arrays)
        used, left_over = np.split(order, [part.study_size])
        self.arrays = used if part.name == "study" else np.resize(left_over, len(part.y))

    @classmethod
    def fresh_per_class(cls, bank: Bank, study_size: int) -> int:
        if bank.arrays < study_size + LEAST_LEFT_OVER:
            raise InputError(
                f'resample = "held-out" needs {study_size + LEAST_LEFT_OVER:,} arrays: one for '
                f"each of {study_size:,} samples, and {LEAST_LEFT_OVER} to test on. The bank has "
                f'{bank.arrays:,}. Lower samples_per_class, give a larger bank, or use "factor".'
            )
        return bank.arrays - study_size
