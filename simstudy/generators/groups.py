"""Taking related samples together."""

import numpy as np

from simstudy.arrays import Bools, Ints


def class_counts(group_of: Ints, y: Ints, classes: int) -> Ints:
    """Groups × classes: how many samples each has."""
    members = np.zeros((group_of.max() + 1, classes), np.int64)
    np.add.at(members, (group_of, y), 1)
    return members


def fitting(members: Ints, room: Ints, rng: np.random.Generator) -> Bools:
    """In a random order, each group for which every class still has room."""
    taken = np.zeros(len(members), bool)
    for group in rng.permutation(len(members)):
        if (members[group] <= room).all():
            taken[group], room = True, room - members[group]
            if not room.any():
                break
    return taken
