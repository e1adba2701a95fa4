"""What a sweep has to compute, and when two results are the same."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from simstudy.generators.source import Source, source_key
from simstudy.generators.study import outline
from simstudy.protocols import protocols
from simstudy.protocols.cell import Cell
from simstudy.protocols.measures import Measure, variables
from simstudy.scenario.model import Scenario

Field = tuple[str, str, tuple[int, ...]]  # name, numpy type, shape


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs, besides the source itself, to compute any replicate of one cell."""

    cell: Cell
    source: str
    seed: int
    fields: tuple[Field, ...]  # the layout of one result's record

    @property
    def record(self) -> "np.dtype[np.void]":
        return _record_type(self.fields)


@dataclass(frozen=True)
class Work:
    """A checked scenario with its data. The lists hold one entry for each cell."""

    scenario: Scenario
    sources: Mapping[str, Source]
    measures: Mapping[str, Measure]
    recipes: list[Recipe]
    sizes: list[tuple[int, ...]]  # the subset sizes of an error curve; empty for nested-cv
    gene_count: int  # of the cell that has most
    keys: list[str | None]  # None where results are never reused

    def identity(self, index: int) -> str | None:
        """The text whose hash is a cell's key."""
        return _identity(self.recipes[index], self.sources)


def make_work(scenario: Scenario, sources: Mapping[str, Source]) -> Work:
    """`sources` is what `scenario.checks.load_sources` returned."""
    measures = variables(scenario.protocol, scenario.simulated)
    curves = scenario.protocol == "error-curves"
    designs = {}
    recipes, sizes = [], []
    for cell in scenario.cells:
        if cell.data not in designs:
            name = source_key(cell.data)
            designs[cell.data] = name, outline(cell.data, sources[name]).genes
        name, genes = designs[cell.data]
        ladder = tuple(map(int, protocols.subset_sizes(cell, sources[name]))) if curves else ()
        shape = (len(scenario.estimators), len(ladder)) if curves else ()
        fields = _fields(scenario.protocol, scenario.simulated, genes, shape)
        recipes.append(Recipe(cell, name, scenario.seed, fields))
        sizes.append(ladder)
    keys = [_key(_identity(recipe, sources)) for recipe in recipes]
    most_genes = max(genes for _, genes in designs.values())
    return Work(scenario, sources, measures, recipes, sizes, most_genes, keys)


def method() -> dict[str, int | str]:
    """The versions that every result depends on."""
    return {"method": protocols.METHOD_VERSION, "numpy": ".".join(np.__version__.split(".")[:2])}


def _identity(recipe: Recipe, sources: Mapping[str, Source]) -> str | None:
    settings = recipe.cell.identity()
    if settings is None:
        return None
    parts = {
        "settings": settings,
        "inputs": sources[recipe.source].fingerprint,
        "seed": recipe.seed,
        "fields": recipe.fields,
    }
    return json.dumps(parts | method(), sort_keys=True)


def _key(identity: str | None) -> str | None:
    return None if identity is None else hashlib.sha256(identity.encode()).hexdigest()[:32]


@cache
def _fields(
    protocol: str, simulated: bool, genes: int, shape: tuple[int, ...]
) -> tuple[Field, ...]:
    fields: list[Field] = [
        (name, "|b1" if name == "is_true" else "<i2", (genes,))
        if measure.per_gene
        else (name, "<f8", shape)
        for name, measure in sorted(variables(protocol, simulated).items())
    ]
    return (("seconds", "<f8", ()), *fields)


@cache
def _record_type(fields: tuple[Field, ...]) -> "np.dtype[np.void]":
    return np.dtype(list(fields))
