"""The arrays that a sweep fills: cells along the first axis, replicates along the second."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.arrays import Ints
from simstudy.cube import DONE, FAILED, NOT_RUN, blank_of
from simstudy.runner.records import Fields, messages, unpack
from simstudy.runner.work import Work

# A cell is given up when this many of its replicates, from 0, have all failed.
TRIAL_REPLICATES = 5


@dataclass(frozen=True)
class Tally:
    computed: int
    reused: int
    failed: int
    not_run: int

    def __str__(self) -> str:
        total = self.computed + self.reused + self.failed + self.not_run
        return (
            f"{total} results: {self.computed} computed, {self.reused} reused, {self.failed} failed"
            + (f", {self.not_run} not run" if self.not_run else "")
        )


class Results:
    def __init__(self, work: Work) -> None:
        self.work = work
        shape = (len(work.recipes), work.scenario.replicates)
        self.status = np.full(shape, NOT_RUN, np.int8)
        self.reused = np.zeros(shape, bool)
        self.tracebacks: dict[tuple[int, int], str] = {}
        self.messages: dict[tuple[int, int], dict[str, int]] = {}  # of the results that warned
        self.lacking: Counter[tuple[str, ...]] = Counter()  # results stored before some variables

        # Zeros take no memory until they are written, and `target_mcse` may stop long before that.
        self.values = {
            name: np.zeros((*shape, *(len(work.axes[dim]) for dim in variable.dims)), variable.kind)
            for name, variable in work.variables.items()
            if work.scenario.per_gene or "gene" not in variable.dims
        }
        self.values |= {"seconds": np.zeros(shape), "warnings": np.zeros(shape)}

    def store(
        self, index: int, records: Mapping[int, bytes], fields: Fields, reused: bool = False
    ) -> None:
        """Take finished replicates of one cell."""
        if not records:
            return
        replicates, unpacked = np.array(list(records)), unpack(fields, records.values())
        wanted = self.work.recipes[index].fields
        if fields != wanted and (lost := {*wanted} - {*fields}):
            self.lacking[tuple(sorted(name for name, _, _ in lost))] += len(records)
        held = unpacked.dtype.fields or ()
        for name, array in self.values.items():
            if name not in held:
                array[index][replicates] = blank_of(array.dtype)
            elif (own := unpacked[name]).shape[1:] == array.shape[2:]:
                array[index][replicates] = own
            else:
                padded = np.full((len(own), *array.shape[2:]), blank_of(array.dtype), array.dtype)
                places: Any = (slice(None), *self.work.places(index, name))
                padded[places] = own
                array[index][replicates] = padded
        for replicate in replicates[self.values["warnings"][index, replicates] > 0].tolist():
            self.messages[index, replicate] = messages(records[replicate])
        self.reused[index, replicates] = reused
        self.status[index, replicates] = DONE  # last, since Ctrl-C may come between any two lines

    def fail(self, index: int, tracebacks: Mapping[int, str]) -> None:
        for replicate, text in tracebacks.items():
            self.tracebacks[index, replicate] = text
            self.status[index, replicate] = FAILED

    def given_up(self, index: int) -> bool:
        return bool((self.status[index, :TRIAL_REPLICATES] == FAILED).all())

    def missing(self, index: int, replicates: range) -> Ints:
        """Those of the replicates that are still to be computed."""
        found = np.flatnonzero(self.status[index, replicates.start : replicates.stop] == NOT_RUN)
        return found[:0] if self.given_up(index) else found + replicates.start

    def close(self, replicates: int) -> None:
        """Keep this many replicates, and blank whatever is not done."""
        self.status, self.reused = self.status[:, :replicates], self.reused[:, :replicates]
        # How far workers got in a cell before it was given up is chance, and must not show.
        given_up = (self.status[:, :TRIAL_REPLICATES] == FAILED).all(axis=1)
        self.status[given_up, TRIAL_REPLICATES:] = NOT_RUN
        blank = self.status != DONE
        for name, array in self.values.items():
            self.values[name] = array[:, :replicates]
            self.values[name][blank] = blank_of(array.dtype)

    def nbytes(self, replicates: int) -> int:
        return sum(array[:, :replicates].nbytes for array in (self.status, *self.values.values()))

    def tally(self, replicates: int) -> Tally:
        status, reused = self.status[:, :replicates], self.reused[:, :replicates]
        return Tally(
            computed=int(((status == DONE) & ~reused).sum()),
            reused=int(((status == DONE) & reused).sum()),
            failed=int((status == FAILED).sum()),
            not_run=int((status == NOT_RUN).sum()),
        )
