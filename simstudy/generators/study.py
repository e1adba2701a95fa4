"""The data that one replicate works on."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from simstudy.arrays import Bools, Floats, Ints
from simstudy.generators.population import Population, given_labels
from simstudy.generators.settings import DataSettings
from simstudy.generators.source import NoiseBank, RealData, Source


class Fresh(Protocol):
    """Samples from the study's population that no fit sees."""

    @property
    def y(self) -> Ints:
        """Their true labels."""

    def draw(self, genes: Ints, samples: slice = slice(None)) -> Floats:
        """Genes × samples. A value does not depend on which others are drawn."""


class Outline(NamedTuple):
    """What every replicate of a cell shares, known before any is drawn."""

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


def draw_study(settings: DataSettings, source: Source, seed: int, replicate: int) -> Study:
    """A simulated study, or the real data as they are."""
    if isinstance(source, RealData):
        return Study(source.values, source.y, source.groups)
    assert isinstance(source, NoiseBank)
    population = Population(settings, source, seed, replicate)
    labels = given_labels(settings)
    return Study(population.study(), labels, None, population.is_true, population.fresh)


def outline(settings: DataSettings, source: Source) -> Outline:
    if isinstance(source, RealData):
        return Outline(source.y, source.groups, len(source.values), False, False)
    return Outline(given_labels(settings), None, settings.total_genes, True, True)
