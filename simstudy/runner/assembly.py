"""From the filled arrays to the labelled cube, with the record of how it was made."""

import platform
from collections import Counter
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from simstudy.cube import DONE, FAILED, NOT_RUN, Failure, attributes
from simstudy.generators.study import Source
from simstudy.protocols import protocols
from simstudy.protocols.variables import Variable
from simstudy.runner.precision import Miss
from simstudy.runner.results import Results
from simstudy.runner.work import Work
from simstudy.scenario.prose import prose
from simstudy.settings import plain

RUN_VARIABLES = {
    "status": Variable(f"{DONE} done, {FAILED} failed, {NOT_RUN} not run", "Status"),
    "seconds": Variable("compute time in seconds", "Seconds"),
    "warnings": Variable("warnings that the method gave", "Warnings"),
}
_MOST_MESSAGES = 50
_LIBRARIES = ("simstudy", "numpy", "scipy", "numba", "scikit-learn", "xarray")


def assemble(results: Results, provenance: dict[str, Any]) -> xr.Dataset:
    """The cube of closed results. It shares their memory."""
    work, scenario = results.work, results.work.scenario
    dims = (*scenario.dimensions, "replicate")
    coords = {name: _axis(name, np.array(labels)) for name, labels in scenario.dimensions.items()}
    coords["replicate"] = _axis("replicate", np.arange(results.status.shape[1]))
    arrays, variables = results.values | {"status": results.status}, {}
    for name, variable in {**work.variables, **RUN_VARIABLES}.items():
        if (array := arrays.get(name)) is None:
            continue
        about = {"long_name": variable.long_name, "label": variable.label}
        shaped = array.reshape(*scenario.shape, *array.shape[1:])
        variables[name] = (
            dims + variable.dims,
            shaped,
            about | ({"own": 1} if variable.own else {}),
        )
        coords |= {dim: _inner_axis(work, dim) for dim in variable.dims if dim not in coords}
    attrs = attributes(scenario.title, provenance, failures(results), _warning_messages(results))
    return xr.Dataset(variables, coords, attrs)


def failures(results: Results) -> list[Failure]:
    return [
        Failure(results.work.scenario.where(index) | {"replicate": replicate}, text)
        for (index, replicate), text in sorted(results.tracebacks.items())
        if results.status[index, replicate] == FAILED
    ]


def _warning_messages(results: Results) -> list[dict[str, Any]]:
    times, results_with = Counter[str](), Counter[str]()
    for place, messages in sorted(results.messages.items()):
        if results.status[place] == DONE:
            times.update(messages)
            results_with.update(messages.keys())
    return [
        {"message": message, "count": count, "results": results_with[message]}
        for message, count in times.most_common(_MOST_MESSAGES)
    ]


def describe_run(
    results: Results, misses: list[Miss] | None, folder: Path | None, command: str | None
) -> dict[str, Any]:
    """The provenance. Its paths are relative to `folder`, the cube's, so that both can move."""
    work, scenario = results.work, results.work.scenario
    precision = {"replicates": results.status.shape[1], "missed": list(map(asdict, misses or []))}
    return {
        "name": scenario.name,
        "command": command,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "method_version": protocols.METHOD_VERSION,
        "versions": {"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
        "simulated": scenario.simulated,
        "text": scenario.text,
        "overrides": list(scenario.overrides),
        "scenario": scenario.resolved(folder),
        "levels": {
            name: [level.written(folder) for level in levels]
            for name, levels in scenario.levels.items()
        },
        "prose": prose(scenario),
        "plugins": [[plain(plugin, folder), plugin.fingerprint] for plugin in scenario.plugins],
        "effective": sorted(work.effective),
        "factors": list(scenario.protocol.factors),
        "biased": work.recipes[0].cell.protocol.biased(),
        "class_sizes": sorted({tuple(np.bincount(data.y).tolist()) for data in work.outlines}),
        "sources": [_describe_source(source, folder) for source in work.sources.values()],
        "target_mcse": None if misses is None else precision,
        "cells": work.keys,
    }


def _describe_source(source: Source, folder: Path | None) -> dict[str, Any]:
    def portable(text: str) -> str:
        for file in map(Path, source.hashes):
            if file.is_absolute():
                text = text.replace(str(file), plain(file, folder))
        return text

    return {
        "name": source.name,
        "description": source.describe(),
        "synthetic": source.synthetic,
        "fingerprint": source.fingerprint,
        "transform": source.transform,
        "hashes": {portable(file): digest for file, digest in source.hashes.items()},
        "notes": list(map(portable, source.notes)),
        "class_names": list(source.class_names),
    }


def _axis(name: str, labels: Any, long_name: str | None = None) -> tuple[str, Any, dict[str, str]]:
    return name, labels, {"long_name": long_name or name}


def _inner_axis(work: Work, dim: str) -> tuple[str, Any, dict[str, str]]:
    if dim != "gene":
        return _axis(dim, np.array(work.axes[dim]), work.scenario.protocol.factors.get(dim))
    names, *others = {source.gene_names for source in work.sources.values()}
    if names and not others:
        # As objects: fixed-width text would give every gene the room of the longest name.
        return _axis(dim, np.array(names, dtype=object))
    return _axis(dim, np.arange(len(work.axes[dim])), "position of the gene")
