"""The checks that a scenario passes before any work: first of its settings, then with its data."""

from __future__ import annotations

import logging
import math
from typing import TYPE_CHECKING

from simstudy import limits
from simstudy.errors import InputError
from simstudy.protocols.settings import CURVES_ONLY, ValidationSettings
from simstudy.scenario.model import Scenario
from simstudy.wording import listed, nearest

if TYPE_CHECKING:
    from simstudy.generators.source import Source

log = logging.getLogger("simstudy")


def check_result_count(origin: str, cells: int, replicates: int) -> None:
    if cells * replicates > limits.RESULTS:
        raise InputError(
            f"{origin}: {cells:,} cells × {replicates:,} replicates pass the limit of "
            f"{limits.RESULTS:,} results. Lower replicates, or sweep fewer levels."
        )


def check_settings(scenario: Scenario) -> None:
    """Refuse settings that do not go together. No data are read."""
    if len({dataset is None for dataset in scenario.values("dataset")}) > 1:
        raise scenario.refusal("dataset mixes real and simulated cells. Run two scenarios.")
    _check_targets(scenario)
    if scenario.protocol == "nested-cv":
        # Before the cells are built, which takes long if there are millions.
        _check_cube(scenario, max(scenario.values("total_genes")) if scenario.simulated else 1)
    _ = scenario.cells  # building them checks each


def load_sources(scenario: Scenario) -> dict[str, Source]:
    """Load each source once, by its `source_key`, and check every cell against its source."""
    from simstudy.generators.source import load_source, source_key
    from simstudy.generators.study import check_data, outline
    from simstudy.protocols.checks import check_cell
    from simstudy.protocols.protocols import subset_sizes

    sources: dict[str, Source] = {}
    keys = {data: source_key(data) for data in dict.fromkeys(cell.data for cell in scenario.cells)}
    for data, key in keys.items():
        if key not in sources:
            sources[key] = load_source(data)
    for data, key in keys.items():
        try:
            check_data(data, sources[key])
        except InputError as error:
            place = [cell.data for cell in scenario.cells].index(data)
            raise scenario.refusal(error, scenario.where(place)) from error
    if scenario.protocol == "nested-cv":
        _check_cube(scenario, max(outline(data, sources[keys[data]]).genes for data in keys))

    sizes: set[int] = set()
    for place, cell in enumerate(scenario.cells):
        source = sources[keys[cell.data]]
        try:
            check_cell(cell, source)
        except InputError as error:
            read = "" if scenario.simulated else f" The data are {source.describe()}."
            raise scenario.refusal(f"{error}{read}", scenario.where(place)) from error
        if scenario.protocol == "error-curves":
            sizes.update(subset_sizes(cell, source))
            _check_cube(scenario, len(sizes))

    if scenario.protocol == "nested-cv":
        for name in CURVES_ONLY:
            if scenario.values(name) != [ValidationSettings.model_fields[name].default]:
                log.warning('%s has no effect unless protocol = "error-curves".', name)
    for key, source in sources.items():
        banked = [data for data in keys if keys[data] == key and "total_genes" not in data.foreign]
        warn_of_repeats(source, max((data.total_genes for data in banked), default=0))
    return sources


def warn_of_repeats(bank: Source, total_genes: int) -> None:
    if total_genes > len(bank.values):
        log.warning(
            f"{bank.name} has {len(bank.values):,} usable genes, fewer than total_genes = "
            f"{total_genes:,}, so the draw starts over and genes are used more than once."
        )


def _check_targets(scenario: Scenario) -> None:
    if not scenario.target_mcse:
        return
    measures = _variables(scenario, per_gene=False)
    for name in scenario.target_mcse:
        if name not in measures:
            raise scenario.refusal(
                f'target_mcse names "{name}", which this study does not measure. Give '
                f"{listed(measures, 'or')}.{nearest(name, measures)}"
            )


def _check_cube(scenario: Scenario, length: int) -> None:
    """Refuse too large a cube. `length` is that of its last dimension: genes, or subset sizes."""
    results = math.prod(scenario.shape) * scenario.replicates
    if scenario.protocol == "error-curves":
        each = len(scenario.estimators) * length
        cure = "Choose an f that gives fewer sizes, or fewer replicates, levels or estimators."
    else:
        each = len(_variables(scenario, per_gene=False))
        if scenario.per_gene:
            each += len(_variables(scenario, per_gene=True)) * length
        cure = "Set per_gene = false, or run fewer replicates or levels."
    values = results * (each + len(("status", "seconds")))
    if values > limits.CUBE_VALUES:
        raise scenario.refusal(
            f"the cube would hold {values:,} values, and the limit is {limits.CUBE_VALUES:,}. "
            + cure
        )


def _variables(scenario: Scenario, per_gene: bool) -> list[str]:
    from simstudy.protocols.measures import variables

    measures = variables(scenario.protocol, scenario.simulated)
    return [name for name, measure in measures.items() if measure.per_gene == per_gene]
