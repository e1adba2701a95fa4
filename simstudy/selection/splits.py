"""Stratified folds, test sets and bootstrap samples. Related samples always stay together."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from simstudy.arrays import Ints
from simstudy.errors import InputError
from simstudy.generators.groups import class_counts, fitting


class Split(NamedTuple):
    columns: Ints  # the training samples, then the held-out ones
    samples: int  # how many are for training

    @classmethod
    def of(cls, train: Ints, held_out: Ints) -> "Split":
        return cls(np.concatenate([train, held_out]), len(train))

    @classmethod
    def whole(cls, samples: int) -> "Split":
        """Every sample is for training."""
        return cls(np.arange(samples), samples)

    @property
    def train(self) -> Ints:
        return self.columns[: self.samples]

    @property
    def held_out(self) -> Ints:
        return self.columns[self.samples :]


class Design(NamedTuple):
    """The labels (from 0) and groups of all the samples. Each method splits some of them."""

    y: Ints
    groups: Ints | None = None

    def folds(self, samples: Ints, count: int, rng: np.random.Generator) -> Iterator[Split]:
        """`count` folds, or one for each sample or group if those are fewer."""
        y = self.y[samples]
        if self.groups is None:
            shuffled = rng.permutation(len(y))
            fold_of = np.empty(len(y), np.int64)
            fold_of[shuffled[y[shuffled].argsort(kind="stable")]] = np.arange(len(y)) % count
        else:
            unit_of, members = self._units(samples)
            fold_of = _spread_groups(members, count, rng)[unit_of]
        return self._held_out_in_turn(samples, fold_of)

    def leave_one_out(self, samples: Ints) -> Iterator[Split]:
        return self._held_out_in_turn(samples, self._units(samples)[0])

    def set_aside(self, share: float, rng: np.random.Generator) -> Split:
        """Hold out this share of each class, rounded down, or as near below as the groups allow."""
        samples = np.arange(len(self.y))
        unit_of, members = self._units(samples)
        room = np.array([int(Fraction(str(share)) * int(size)) for size in members.sum(axis=0)])
        aside = fitting(members, room, rng)
        return Split.of(samples[~aside[unit_of]], samples[aside[unit_of]])

    def bootstraps(self, samples: Ints, count: int, rng: np.random.Generator) -> Iterator[Split]:
        """Draws with replacement within each class; those not drawn are held out.

        Groups are drawn whole, from among the groups that hold the same classes.
        """
        unit_of, members = self._units(samples)
        stratum_of = np.unique(members > 0, axis=0, return_inverse=True)[1].ravel()
        strata = [np.flatnonzero(stratum_of == stratum) for stratum in np.unique(stratum_of)]
        for _ in range(count):
            drawn = np.concatenate([rng.choice(units, len(units)) for units in strata])
            times = np.bincount(drawn, minlength=len(members))[unit_of]
            yield Split.of(np.repeat(samples, times), samples[times == 0])

    def shuffled(self, samples: Ints, rng: np.random.Generator) -> Ints:
        """The samples in each other's places, with no tie to the classes left.

        A group's samples of one class move as a block. A group of several classes trades places
        within itself, and the others among themselves.
        """
        if self.groups is None:
            return rng.permutation(samples)
        y, (unit_of, members) = self.y[samples], self._units(samples)
        block_of = unit_of * members.shape[1] + y
        pool = np.where(np.count_nonzero(members, axis=1)[unit_of] > 1, unit_of, -1)
        moved = np.empty_like(samples)
        in_turn = np.lexsort((rng.permutation(members.size)[block_of], pool))
        moved[np.lexsort((block_of, y, pool))] = samples[in_turn]
        return moved

    def _units(self, samples: Ints) -> tuple[Ints, Ints]:
        """Each sample's group, from 0, and the count of each class in each group."""
        groups = np.arange(len(samples)) if self.groups is None else self.groups[samples]
        unit_of = np.unique(groups, return_inverse=True)[1]
        return unit_of, class_counts(unit_of, self.y[samples], self.y.max() + 1)

    def _held_out_in_turn(self, samples: Ints, fold_of: Ints) -> Iterator[Split]:
        y = self.y[samples]
        folds, classes = len(np.bincount(fold_of)), len(np.bincount(self.y))  # quicker than max
        held = np.bincount(fold_of * classes + y, minlength=folds * classes).reshape(folds, classes)
        if (held == held.sum(axis=0)).any():
            unit = "samples" if self.groups is None else "groups"
            raise InputError(f"a class has too few {unit} to be in every training set")
        columns = samples[(fold_of == np.arange(folds)[:, None]).argsort(kind="stable")]
        return map(Split, columns, (len(samples) - held.sum(axis=1)).tolist())


def _spread_groups(members: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Each group's fold: the one that so far has least of its classes, and then fewest samples."""
    totals = np.maximum(members.sum(axis=0), 1)
    shares = members / totals
    shuffled = rng.permutation(len(members))
    held = np.zeros((min(count, len(members)), members.shape[1]), np.int64)
    fold_of = np.empty(len(members), np.int64)
    # Groups that hold most of a class go first, while there is still room to even them out.
    for unit in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        crowding = (held * (shares[unit] / totals)).sum(axis=1)
        fold_of[unit] = np.lexsort((held.sum(axis=1), crowding))[0]
        held[fold_of[unit]] += members[unit]
    return fold_of
