"""What a sweep has to compute, and when two results are the same."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from simstudy.arrays import Ints
from simstudy.cube import Label
from simstudy.generators.study import Outline, Source
from simstudy.protocols import protocols
from simstudy.protocols.cell import Cell
from simstudy.protocols.protocol import Protocol
from simstudy.protocols.variables import Axes, Variable
from simstudy.runner.records import Fields
from simstudy.scenario.checks import check_layout, load_sources
from simstudy.scenario.model import Scenario
from simstudy.scenario.settings import SOURCE_SETTINGS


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
    # As JSON, all that can affect a cell's results; None if a plug-in has no source to compare.
    identities: list[str | None]
    effective: set[str]  # the settings that act in any cell

    @cached_property
    def keys(self) -> list[str | None]:
        """None where results are never reused."""
        return [identity and _hash(identity) for identity in self.identities]

    def with_protocol(self, protocol: Protocol) -> "Work":
        cells = [replace(recipe.cell, protocol=protocol) for recipe in self.recipes]
        data = zip((recipe.source for recipe in self.recipes), self.outlines, strict=True)
        return _laid_out(self.scenario, cells, self.sources, list(data))

    def places(self, index: int, name: str) -> tuple[Ints, ...]:
        """An index of where one cell's values of a variable lie along the shared axes."""
        cell = self.recipes[index].cell
        own = cell.protocol.axes(self.outlines[index], cell.selection)
        return np.ix_(*(_places(own[dim], self.axes[dim]) for dim in self.variables[name].dims))


def make_work(scenario: Scenario, loaded: Source | None = None) -> Work:
    """Read the data, unless they are `loaded`, and make the checks that need them."""
    work = _laid_out(scenario, scenario.cells, *load_sources(scenario, loaded))
    check_layout(scenario, work.variables, work.axes, work.effective)
    return work


def _laid_out(
    scenario: Scenario,
    cells: Sequence[Cell],
    sources: Mapping[str, Source],
    data: list[tuple[str, Outline]],
) -> Work:
    variables: dict[str, Variable] = {}
    labels: dict[str, set[Sequence[Label]]] = defaultdict(set)
    recipes, identities, effective = [], [], set(SOURCE_SETTINGS)
    common = {"seed": scenario.seed, **method()}
    for cell, (source, outline) in zip(cells, data, strict=True):
        own, axes = cell.variables(outline), cell.protocol.axes(outline, cell.selection)
        variables |= own
        for dim, along in axes.items():
            labels[dim].add(along)
        lengths = tuple((dim, len(along)) for dim, along in axes.items())
        recipes.append(Recipe(cell, source, scenario.seed, _fields(tuple(own.items()), lengths)))
        effective.update(settings := cell.identity(outline))
        identity = {"settings": settings, "inputs": sources[source].fingerprint, **common}
        comparable = all(plugin.fingerprint for plugin in cell.plugins)
        identities.append(_written(identity) if comparable else None)
    shared = {dim: _union(along) for dim, along in labels.items()}
    outlines = [outline for _, outline in data]
    return Work(scenario, sources, variables, shared, recipes, outlines, identities, effective)


def _union(axes: set[Sequence[Label]]) -> Sequence[Label]:
    if len(axes) == 1 or all(isinstance(axis, range) for axis in axes):
        return max(axes, key=len)
    return tuple(sorted(set().union(*axes)))


def _places(own: Sequence[Label], shared: Sequence[Label]) -> Ints:
    if isinstance(own, range) or own == shared:
        return np.arange(len(own))
    return np.searchsorted(np.array(shared), np.array(own))


def method() -> dict[str, int | str]:
    """The versions that every result depends on."""
    return {"method": protocols.METHOD_VERSION, "numpy": ".".join(np.__version__.split(".")[:2])}


_written = json.JSONEncoder(sort_keys=True).encode


def key_of(identity: Mapping[str, Any]) -> str:
    return _hash(_written(identity))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@cache
def _fields(
    variables: tuple[tuple[str, Variable], ...], lengths: tuple[tuple[str, int], ...]
) -> Fields:
    fields = [
        (name, variable.kind, tuple(dict(lengths)[dim] for dim in variable.dims))
        for name, variable in sorted(variables)
    ]
    return (("seconds", "<f8", ()), *fields, ("warnings", "<f8", ()))
