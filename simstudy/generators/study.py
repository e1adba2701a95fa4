"""The data that one replicate works on, and what every source of such data offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from simstudy.arrays import Bools, Floats, Ints
from simstudy.generators.settings import DataSettings


class Fresh(Protocol):
    """Samples from the study's population that no fit sees."""

    @property
    def y(self) -> Ints:
        """Their true labels."""

    def draw(self, genes: Ints, samples: slice = slice(None)) -> Floats:
        """Genes × samples. A value does not depend on which others are drawn."""


@dataclass(frozen=True)
class Columns:
    """Fresh samples that are some columns of a table."""

    table: Floats
    columns: Ints
    y: Ints

    def draw(self, genes: Ints, samples: slice = slice(None)) -> Floats:
        return self.table[genes[:, None], self.columns[samples]]


class Outline(NamedTuple):
    """What a cell's replicates are like, known before any is drawn.

    Where labels or groups vary between replicates, these are those of one draw.
    """

    y: Ints
    groups: Ints | None
    genes: int
    has_truth: bool
    has_fresh: bool


@dataclass(frozen=True)
class Study:
    values: Floats  # genes × samples, C-contiguous; NaN where missing
    y: Ints  # the labels as given, from 0
    groups: Ints | None = None
    is_true: Bools | None = None  # which genes have an effect; unknown for real data
    fresh: Fresh | None = None

    @property
    def outline(self) -> Outline:
        has_truth, has_fresh = self.is_true is not None, self.fresh is not None
        return Outline(self.y, self.groups, len(self.values), has_truth, has_fresh)


@dataclass(frozen=True, eq=False)
class Source(ABC):
    """What studies are drawn from. It is loaded once, and serves many cells."""

    name: str
    values: Floats  # genes × samples, transformed
    fingerprint: str  # a hash of the contents
    hashes: dict[str, str]  # the SHA-256 of each file read
    notes: tuple[str, ...]  # what was dropped or assumed; they were logged too
    transform: str  # as chosen, so never "auto"
    synthetic: bool
    gene_names: tuple[str, ...]  # unique; none where genes are drawn anew each time
    class_names: tuple[str, ...]  # of the first values of y; see `class_name`

    def class_name(self, label: int) -> str:
        return self.class_names[label] if label < len(self.class_names) else f"class {label}"

    @abstractmethod
    def describe(self) -> str:
        """One line for the user: what was read."""

    @abstractmethod
    def check(self, settings: DataSettings) -> None:
        """Refuse a design that this source cannot give."""

    @abstractmethod
    def outline(self, settings: DataSettings) -> Outline: ...

    @abstractmethod
    def draw(self, settings: DataSettings, seed: int, replicate: int) -> Study: ...
