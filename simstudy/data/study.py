"""The data that one replicate works on."""

from collections.abc import Callable
from dataclasses import dataclass

from simstudy.arrays import Bools, Floats, Ints
from simstudy.data.generator import FRESH_SAMPLES as FRESH_SAMPLES
from simstudy.data.generator import Population, given_labels
from simstudy.data.settings import DataSettings
from simstudy.data.source import NoiseBank, RealData, Source


@dataclass(frozen=True)
class Study:
    values: Floats  # genes × samples, C-contiguous; NaN where missing
    y: Ints  # the labels as given, from 0
    groups: Ints | None = None
    is_true: Bools | None = None  # which genes have an effect; unknown for real data
    # fresh(genes, samples) gives (values, true labels) for a slice of FRESH_SAMPLES new samples.
    fresh: Callable[[Ints, slice], tuple[Floats, Ints]] | None = None


def draw_study(settings: DataSettings, source: Source, seed: int, replicate: int) -> Study:
    """A simulated study, or the real data as they are."""
    if isinstance(source, RealData):
        return Study(source.values, source.y, source.groups)
    assert isinstance(source, NoiseBank)
    population = Population(settings, source, seed, replicate)
    labels = given_labels(settings)
    return Study(population.study(), labels, None, population.is_true, population.fresh)


def study_design(settings: DataSettings, source: Source) -> tuple[Ints, Ints | None, int]:
    """The labels, the groups and the number of genes, which every replicate shares."""
    if isinstance(source, RealData):
        return source.y, source.groups, len(source.values)
    return given_labels(settings), None, settings.total_genes
