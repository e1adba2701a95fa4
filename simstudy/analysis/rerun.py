"""The scenario file that makes a cube again."""

import re
from typing import Any

import tomli_w
import xarray as xr

from simstudy.analysis import design


def scenario_toml(cube: xr.Dataset) -> str:
    """The whole study, with every default written out."""
    scenario = design.record(cube)["scenario"]
    tables = [*design.SECTIONS, "sweep"]
    lines = _lines({key: value for key, value in scenario.items() if key not in tables})
    for table in tables:
        lines += ["", f"[{table}]", *_lines(scenario[table])]
    return "\n".join(lines)


def _lines(settings: dict[str, Any]) -> list[str]:
    return [_assignment(key, value) for key, value in settings.items() if value is not None]


def _assignment(key: str, value: Any) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _inline(key)} = {_inline(value)}"


def _inline(value: Any) -> str:
    """tomli_w would move named levels below the others, which reorders the cube's dimensions."""
    if isinstance(value, dict):
        return "{ " + ", ".join(_assignment(*item) for item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    # The one level that resolves to no value is the prefilter's "all".
    return tomli_w.dumps({"v": "all" if value is None else value}).removeprefix("v = ").rstrip()
