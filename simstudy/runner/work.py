"""What a sweep has to compute, and when two results are the same."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from simstudy.arrays import Ints
from simstudy.cube import Label
from simstudy.generators.source import source_key
from simstudy.generators.study import Outline, Source
from simstudy.protocols import protocols
from simstudy.protocols.cell import Cell, shared_layout
from simstudy.protocols.variables import Axes, Variable
from simstudy.runner.records import Fields
from simstudy.scenario.checks import load_sources
from simstudy.scenario.model import Scenario


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs, besides the source itself, to compute any replicate of one cell."""

    cell: Cell
    source: str
    seed: int
    fields: Fields  # the layout of one result's record


@dataclass(frozen=True)
class Work:
    """A checked scenario with its data. The lists hold one entry for each cell."""

    scenario: Scenario
    sources: Mapping[str, Source]
    variables: Mapping[str, Variable]  # of any cell
    axes: Axes  # of all cells together
    recipes: list[Recipe]
    outlines: list[Outline]
    keys: list[str | None]  # None where results are never reused

    def identity(self, index: int) -> dict[str, Any] | None:
        """All that can affect a cell's results. Its hash is the cell's key."""
        return _identity(self.recipes[index], self.outlines[index], self.sources)

    def places(self, index: int, name: str) -> tuple[Ints, ...]:
        """An index of where one cell's values of a variable lie along the shared axes."""
        cell = self.recipes[index].cell
        own = cell.protocol.axes(self.outlines[index], cell.selection)
        return np.ix_(*(_places(own[dim], self.axes[dim]) for dim in self.variables[name].dims))


def make_work(
    scenario: Scenario,
    sources: Mapping[str, Source] | None = None,
    cells: Sequence[Cell] | None = None,
) -> Work:
    """`sources` is what `load_sources` returned, if it has run. `cells` replace the scenario's."""
    sources, cells = sources or load_sources(scenario), cells or scenario.cells
    known: dict[object, tuple[str, Outline]] = {}
    recipes, outlines = [], []
    for cell in cells:
        if cell.data not in known:
            name = source_key(cell.data)
            known[cell.data] = name, sources[name].outline(cell.data)
        name, data = known[cell.data]
        own, axes = cell.variables(data), cell.protocol.axes(data, cell.selection)
        lengths = tuple((dim, len(along)) for dim, along in axes.items())
        recipes.append(Recipe(cell, name, scenario.seed, _fields(tuple(own.items()), lengths)))
        outlines.append(data)
    identities = (_identity(*pair, sources) for pair in zip(recipes, outlines, strict=True))
    keys = [None if identity is None else key_of(identity) for identity in identities]
    variables, shared = shared_layout(cells, outlines)
    return Work(scenario, sources, variables, shared, recipes, outlines, keys)


def _places(own: Sequence[Label], shared: Sequence[Label]) -> Ints:
    if isinstance(own, range) or own == shared:
        return np.arange(len(own))
    return np.searchsorted(np.array(shared), np.array(own))


def method() -> dict[str, int | str]:
    """The versions that every result depends on."""
    return {"method": protocols.METHOD_VERSION, "numpy": ".".join(np.__version__.split(".")[:2])}


def _identity(
    recipe: Recipe, data: Outline, sources: Mapping[str, Source]
) -> dict[str, Any] | None:
    settings = recipe.cell.identity(data)
    if settings is None:
        return None
    inputs = sources[recipe.source].fingerprint
    return {"settings": settings, "inputs": inputs, "seed": recipe.seed, **method()}


def key_of(identity: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:32]


@cache
def _fields(
    variables: tuple[tuple[str, Variable], ...], lengths: tuple[tuple[str, int], ...]
) -> Fields:
    fields = [
        (name, variable.kind, tuple(dict(lengths)[dim] for dim in variable.dims))
        for name, variable in sorted(variables)
    ]
    return (("seconds", "<f8", ()), *fields, ("warnings", "<f8", ()))
