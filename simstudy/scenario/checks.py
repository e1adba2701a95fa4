"""The checks that a scenario passes before any work: first of its settings, then with its data."""

import logging
import math
from collections.abc import Mapping, Sequence

from simstudy import limits
from simstudy.cube import Label
from simstudy.errors import InputError
from simstudy.generators.settings import DataSettings
from simstudy.generators.source import load_source, source_key
from simstudy.generators.study import Outline, Source, check_data, outline
from simstudy.protocols.measures import MEASURES
from simstudy.protocols.settings import ValidationSettings, settings_of
from simstudy.protocols.variables import FRESH, TRUTH, TWO_CLASSES, Variable, union
from simstudy.scenario.dimensions import RESERVED
from simstudy.scenario.model import Scenario
from simstudy.scenario.settings import HOMES, SOURCE_SETTINGS
from simstudy.wording import listed, nearest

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
    _check_own_measures(scenario)
    # Before the cells are built, which takes long if there are millions.
    genes = max(scenario.values("total_genes")) if scenario.simulated else 1
    at_most = frozenset({FRESH, TWO_CLASSES} | ({TRUTH} if scenario.simulated else set()))
    _check_cube(scenario, scenario.protocol.variables(at_most), {"gene": genes})
    _ = scenario.cells  # building them checks each


def load_sources(
    scenario: Scenario, loaded: Mapping[str, Source] | None = None
) -> dict[str, Source]:
    """Load each source once, by its `source_key`, and check every cell against its source."""
    sources = dict(loaded or {})
    known: dict[DataSettings, tuple[Source, Outline]] = {}
    variables: dict[str, Variable] = {}
    acting: set[str] = set()
    labels: dict[str, set[Sequence[Label]]] = {}
    for place, cell in enumerate(scenario.cells):
        if cell.data not in known and (key := source_key(cell.data)) not in sources:
            sources[key] = load_source(cell.data)
        source, data = known.get(cell.data) or (sources[key], None)
        try:
            if data is None:
                check_data(cell.data, source)
                known[cell.data] = source, (data := outline(cell.data, source))
            cell.check(data, source)
        except InputError as error:
            read = "" if scenario.simulated else f" The data are {source.describe()}."
            raise scenario.refusal(f"{error}{read}", scenario.where(place)) from error
        acting.update(cell.acting(data))
        variables |= cell.variables(data)
        for dim, along in cell.protocol.axes(data, cell.selection).items():
            labels.setdefault(dim, set()).add(along)

    _check_cube(scenario, variables, {dim: len(union(along)) for dim, along in labels.items()})
    _check_targets(scenario, variables)
    _check_idle(scenario, acting)
    for source in sources.values():
        drawn = [
            d for d, (of, _) in known.items() if of is source and "total_genes" not in d.foreign
        ]
        warn_of_repeats(source, max((data.total_genes for data in drawn), default=0))
    return sources


def warn_of_repeats(bank: Source, total_genes: int) -> None:
    if total_genes > len(bank.values):
        log.warning(
            f"{bank.name} has {len(bank.values):,} usable genes, fewer than total_genes = "
            f"{total_genes:,}, so the draw starts over and genes are used more than once."
        )


def _check_own_measures(scenario: Scenario) -> None:
    if scenario.measures and not scenario.protocol.chooses_lists:
        raise scenario.refusal(
            f'measures are of gene lists, and "{scenario.protocol.name}" chooses none. Remove '
            "them, or choose another protocol."
        )
    taken = {*MEASURES, *RESERVED, *HOMES}
    for measure in scenario.measures:
        if measure.bare_name in taken or not measure.bare_name.isidentifier():
            raise scenario.refusal(
                f'measures: a variable is named for its function, and "{measure.bare_name}" is '
                "taken, or is no name. Give the function a name of its own."
            )
        taken.add(measure.bare_name)


def _check_idle(scenario: Scenario, acting: set[str]) -> None:
    """Sweeping a setting that acts in no cell would give a dimension of copies."""
    why = scenario.cells[0].data.idle
    for name, field in ValidationSettings.model_fields.items():
        if name not in ("protocol", *settings_of(scenario.protocol)):
            why[name] = f'under protocol = "{scenario.protocol.name}"'
            if name not in scenario.levels and scenario.values(name) != [field.default]:
                log.warning("%s has no effect %s.", name, why[name])
    for name in (first.key for first, *others in scenario.levels.values() if others):
        if name in HOMES and name not in {*acting, *SOURCE_SETTINGS}:
            reason = why.get(name, "with these settings")
            raise scenario.refusal(f"{name} is swept, but has no effect {reason}. Remove it.")


def _check_targets(scenario: Scenario, variables: Mapping[str, Variable]) -> None:
    measures = [name for name, variable in variables.items() if "gene" not in variable.dims]
    for name in scenario.target_mcse:
        if name not in measures:
            raise scenario.refusal(
                f'target_mcse names "{name}", which this study does not measure. Give '
                f"{listed(measures, 'or')}.{nearest(name, measures)}"
            )


def _check_cube(
    scenario: Scenario, variables: Mapping[str, Variable], lengths: Mapping[str, int]
) -> None:
    """Refuse too large a cube. A dimension whose length is not yet known counts as 1."""
    kept = [v.dims for v in variables.values() if scenario.per_gene or "gene" not in v.dims]
    each = sum(math.prod(lengths.get(dim, 1) for dim in dims) for dims in kept)
    values = math.prod(scenario.shape) * scenario.replicates * (each + len(("status", "seconds")))
    if values > limits.CUBE_VALUES:
        cure = (
            "Set per_gene = false, or run fewer replicates or levels."
            if ("gene",) in kept
            else "Choose an f that gives fewer sizes, or fewer replicates, levels or estimators."
        )
        raise scenario.refusal(
            f"the cube would hold {values:,} values, and the limit is {limits.CUBE_VALUES:,}. "
            + cure
        )
