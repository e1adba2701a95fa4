"""What one replicate of one cell comes to."""

from dataclasses import dataclass, field

from simstudy.arrays import Ints
from simstudy.protocols.measures import Value
from simstudy.selection.ladder import Policy


@dataclass(frozen=True)
class OuterFold:
    held_out: Ints
    mistakes: int
    genes: Ints  # best first
    cost: float | None  # None unless an SVM was trained
    f: Policy

    @property
    def size(self) -> int:
        return len(self.genes)


@dataclass(frozen=True)
class Result:
    values: dict[str, Value]
    folds: list[OuterFold] = field(default_factory=list)
