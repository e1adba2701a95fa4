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
from simstudy.wording import value_text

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


def check_dimension(cube: xr.Dataset, name: str) -> None:
    if name not in dimensions(cube):
        raise unknown("dimension", name, dimensions(cube))


def find_level(cube: xr.Dataset, coordinate: str, wanted: object) -> Label:
    """The label that the user means by a label or a value, typed as text or not."""
    known = labels(cube, coordinate)
    names = {str(label): label for label in known}
    if str(wanted) in names:  # to the letter first, since "1.0" and "1" may name two levels
        return names[str(wanted)]
    for label, value in (*zip(known, known, strict=True), *level_values(cube, coordinate).items()):
        if _comparable(value) == _comparable(wanted):
            return label
    raise unknown(f"level of {coordinate} called", value_text(wanted), map(value_text, known))


def _comparable(value: object) -> str:
    """One spelling for 0.2, ".20" and 0.20000000000000004, or for "[2,4]" and (2.0, 4.0)."""
    if isinstance(value, str):
        with suppress(ValueError):
            return value_text(float(value))
        with suppress(ValueError):
            return value_text(json.loads(value))
    return value_text(value)


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    names = list(known)
    listed = ", ".join(names[:30]) + (" …" if len(names) > 30 else "")
    cure = f"Choose from: {listed}." if names else "It has none; sweep a setting to get one."
    return InputError(f"the cube has no {kind} {name!r}. {cure}")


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
