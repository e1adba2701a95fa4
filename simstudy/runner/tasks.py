"""The unit of work: some replicates of one cell, computed wherever a worker is."""

import traceback
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from simstudy.engine import clock
from simstudy.generators.source import Source
from simstudy.protocols import protocols
from simstudy.runner.work import Recipe

# A task hands back what it has after this long, so that little is lost if it is then killed.
LONGEST_SECONDS = 2.0


@dataclass
class Answer:
    """What became of a task's replicates. Any that are in neither table were not reached."""

    records: dict[int, bytes] = field(default_factory=dict)
    tracebacks: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    index: int  # of the cell in its work
    recipe: Recipe
    replicates: list[int]
    is_retry: bool = False  # its first worker died

    def run(self, sources: Mapping[str, Source]) -> Answer:
        recipe, answer = self.recipe, Answer()
        deadline = clock.now() + LONGEST_SECONDS
        for replicate in self.replicates:
            start = clock.now()
            try:
                result = protocols.evaluate(
                    recipe.cell, sources[recipe.source], recipe.seed, replicate
                )
                seconds = clock.now() - start
                answer.records[replicate] = pack(recipe, {**result.values, "seconds": seconds})
            except (Exception, SystemExit):  # a plug-in may call sys.exit
                answer.tracebacks[replicate] = traceback.format_exc()
            if clock.now() > deadline:
                break
        return answer


def pack(recipe: Recipe, values: Mapping[str, object]) -> bytes:
    """One result in the form that it travels in and that the journal keeps."""
    record = np.array(tuple(values[name] for name, _, _ in recipe.fields), recipe.record)
    return zlib.compress(record.tobytes(), level=1)


def unpack(recipe: Recipe, records: Sequence[bytes]) -> NDArray[np.void]:
    """A structured array with one entry for each packed result."""
    return np.frombuffer(b"".join(map(zlib.decompress, records)), recipe.record)
