"""The scenario file that makes a cube again."""

from typing import Any

import xarray as xr

from simstudy.analysis import design
from simstudy.writing import toml_line


def scenario_toml(cube: xr.Dataset) -> str:
    """The whole study, with every default written out."""
    scenario = design.record(cube)["scenario"]
    tables = [*design.SECTIONS, "sweep"]
    lines = _lines({key: value for key, value in scenario.items() if key not in tables})
    for table in tables:
        lines += ["", f"[{table}]", *_lines(scenario[table])]
    return "\n".join(lines)


def _lines(settings: dict[str, Any]) -> list[str]:
    return [toml_line(key, value) for key, value in settings.items() if value is not None]
