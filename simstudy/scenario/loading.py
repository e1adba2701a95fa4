"""From a file, a shipped scenario's name or a dict to a checked Scenario."""

import logging
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from simstudy.errors import InputError
from simstudy.protocols.measures import MEASURES
from simstudy.scenario.checks import check_result_count, check_settings
from simstudy.scenario.dimensions import read_dimensions, read_setting
from simstudy.scenario.draft import Given, read_draft
from simstudy.scenario.levels import count_levels
from simstudy.scenario.model import Scenario
from simstudy.scenario.overrides import apply_overrides
from simstudy.scenario.settings import StudySettings, home_of

log = logging.getLogger("simstudy")

_MANY_CELLS = 20_000  # which take seconds to check


def load_scenario(
    scenario: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    overrides: Iterable[str] = (),
    replicates: int | None = None,
    folder: Path | None = None,
    name: str = "scenario",
    origin: str = "scenario",
) -> Scenario:
    """Read a scenario and check all that can be checked without its data.

    `overrides` are the KEY=VALUE of `--set`. `folder` is where the paths in a dict start. A dict
    has no file to go by, so `name` names its results, and `origin` starts its messages.
    """
    if isinstance(overrides, Mapping):
        raise InputError('overrides must be a list of KEY=VALUE texts, such as ["f=0.5"].')
    overrides = (overrides,) if isinstance(overrides, str) else tuple(overrides)
    draft = read_draft(scenario, folder or Path(), name, origin)
    apply_overrides(draft, overrides)
    if replicates is not None:
        draft.fixed["replicates"] = Given(replicates, Path(), draft.origin)

    top = {name: given.read(name) for name, given in draft.fixed.items() if not home_of(name)}
    study = StudySettings(**top)
    cells = math.prod(count_levels(name, given) for name, given in draft.swept.items())
    check_result_count(draft.origin, cells, study.replicates)
    if cells >= _MANY_CELLS:
        log.info("Checking %s cells ...", f"{cells:,}")

    loaded = Scenario(
        name=draft.name,
        origin=draft.origin,
        text=draft.text,
        overrides=overrides,
        title=study.title or draft.name,
        description=study.description,
        seed=study.seed,
        replicates=study.replicates,
        per_gene=study.per_gene,
        target_mcse=study.target_mcse or {},
        measures=study.measures,
        fixed={
            name: read_setting(draft, name, given)
            for name, given in draft.fixed.items()
            if home_of(name)
        },
        levels=read_dimensions(draft, [*MEASURES, *(own.bare_name for own in study.measures)]),
    )
    check_settings(loaded)
    return loaded
