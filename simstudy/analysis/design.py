"""What a cube says of its own design: its dimensions, their levels and the settings behind them.

Everything is looked up by label, so a selection such as `cube.sel(snr="low")` serves as a cube.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import xarray as xr

from simstudy.cube import Label
from simstudy.errors import InputError
from simstudy.protocols.curves import ESTIMATORS

SECTIONS = ("data", "selection", "validation")


def record(cube: xr.Dataset) -> Mapping[str, Any]:
    """The cube's provenance. It is parsed once and shared, so it must not be changed."""
    if not isinstance(cube, xr.Dataset) or "provenance" not in cube.attrs:
        raise InputError(
            f"this {type(cube).__name__} is no cube, as it has no provenance. Pass what "
            "simstudy.sweep or simstudy.load returned, or a selection such as cube.sel(snr='low')."
        )
    return _parsed(cube.attrs["provenance"])


@lru_cache(maxsize=4)
def _parsed(provenance: str) -> Mapping[str, Any]:
    return dict(json.loads(provenance))


def is_curves(cube: xr.Dataset) -> bool:
    return "estimator" in cube.coords


def dimensions(cube: xr.Dataset) -> list[str]:
    """The swept settings in the scenario's order, then those of the error curves."""
    return [name for name in _factors(cube) if name in cube.dims]


def fixed_levels(cube: xr.Dataset) -> dict[str, Label]:
    """The dimensions that a selection has narrowed to one level."""
    narrowed = [name for name in _factors(cube) if name in cube.coords and name not in cube.dims]
    return {name: cube[name].item() for name in narrowed}


def _factors(cube: xr.Dataset) -> list[str]:
    return [*record(cube)["levels"], "estimator", "subset_size"]


def labels(cube: xr.Dataset | xr.DataArray, dimension: str) -> list[Label]:
    return list(cube[dimension].values.ravel().tolist())


def level_values(cube: xr.Dataset, setting: str) -> dict[Label, Any]:
    """The value behind each label of a swept setting; empty if the setting was not swept."""
    swept = {level["label"]: level["value"] for level in record(cube)["levels"].get(setting, [])}
    if swept and setting in cube.coords:
        return {label: swept.get(label, label) for label in labels(cube, setting)}
    return swept


def setting_values(cube: xr.Dataset, setting: str) -> list[Any]:
    """Every value that a setting takes in the cube, whether it was swept or not."""
    scenario = record(cube)["scenario"]
    unswept = [scenario[part][setting] for part in SECTIONS if setting in scenario[part]]
    return list(level_values(cube, setting).values()) or unswept


def find_level(cube: xr.Dataset, dimension: str, wanted: object) -> Label:
    """The label that the user means by a label or a value, typed as text or not."""
    if dimension not in dimensions(cube):
        raise unknown("dimension", dimension, dimensions(cube))
    known = labels(cube, dimension)
    for meanings in (zip(known, known, strict=True), level_values(cube, dimension).items()):
        for label, meaning in meanings:
            if meaning == wanted or _comparable(meaning) == _comparable(wanted):
                return label
    raise unknown(f"level of {dimension} called", value_text(wanted), map(value_text, known))


def _comparable(value: object) -> object:
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value)
        with suppress(ValueError):
            return json.loads(value)
    return list(value) if isinstance(value, tuple) else value


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    listed = ", ".join(names[:30]) + (" …" if len(names) > 30 else "")
    cure = f"Choose from: {listed}." if names else "It has none; sweep a setting to get one."
    return InputError(f"the cube has no {kind} {name!r}. {cure}")


def value_text(value: object) -> str:
    """A label or a setting's value on one line, much as a scenario file has it."""
    match value:
        case None:
            return "none"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.12g}"
        case list() | tuple():
            return f"[{', '.join(map(value_text, value))}]"
        case dict():
            return ", ".join(f"{key} = {value_text(item)}" for key, item in value.items())
    return "".join(letter if letter.isprintable() else " " for letter in str(value))


def is_biased(estimator: Label) -> bool:
    return estimator in ESTIMATORS and ESTIMATORS[str(estimator)].biased


def level_text(dimension: str, label: Label) -> str:
    """A level as every table and figure names it."""
    return value_text(label) + (
        " (biased)" if dimension == "estimator" and is_biased(label) else ""
    )


def place_text(place: Mapping[str, Label]) -> str:
    return ", ".join(f"{name} = {level_text(name, label)}" for name, label in place.items())


def title(cube: xr.Dataset) -> str:
    """The study's title, with the levels that a selection is narrowed to."""
    place = place_text(fixed_levels(cube))
    return value_text(cube.attrs.get("title", "")) + (f": {place}" if place else "")
