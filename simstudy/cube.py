"""The stored form of a study: one netCDF-4 file. docs/formats.md describes it."""

from __future__ import annotations

import json
import math
import mmap
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

FORMAT_VERSION = 1

# The values of the variable `status`.
DONE, FAILED, NOT_RUN = 0, 1, 2

_CHUNK_VALUES = 2**16

Label = str | int | float


@dataclass(frozen=True)
class Failure:
    """A result that raised an exception."""

    where: dict[str, Label]  # dimension -> label, `replicate` included
    traceback: str


def blank_of(dtype: np.dtype[Any]) -> float:
    """What a variable holds where there is no result."""
    return math.nan if dtype.kind == "f" else 0


def load(path: str | os.PathLike[str]) -> xr.Dataset:
    """Read a cube into memory and close its file."""
    with opened(path) as cube:
        # A stale encoding would cut longer labels short when the caller saves an edited cube.
        return cube.load().drop_encoding()


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[xr.Dataset]:
    """A cube whose values are read on demand."""
    try:
        with _open(path) as cube:
            yield cube
    except (AttributeError, RuntimeError) as error:
        if not str(error).startswith("NetCDF: "):
            raise
        raise InputError(
            f"{path} is damaged ({error}). Copy it again, or run its sweep again, which rebuilds "
            "it from the journal."
        ) from error


def _open(path: str | os.PathLike[str]) -> xr.Dataset:
    file = Path(path).expanduser()
    cure = "Give the .nc file that `simstudy sweep` or `simstudy select` wrote."
    if not file.is_file():
        meant = (Path(f"{file}.nc"), file / "cube.nc", Path("results", f"{file.stem}.nc"))
        hint = next((f" Did you mean {near}?" for near in meant if os.path.isfile(near)), "")  # noqa: PTH113
        problem = " is a folder" if file.is_dir() else ": no such file"
        raise InputError(f"{path}{problem}. {cure}{hint}")

    import netCDF4
    import xarray as xr

    try:
        # Not by its path: if a notebook has that open, xarray shares its handle, even after a sweep
        # has replaced the file. Nor by a second handle, whose closing can crash netCDF.
        with file.open("rb") as stream:
            mapped = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        store = xr.backends.NetCDF4DataStore(netCDF4.Dataset("cube", memory=mapped))
        cube = xr.open_dataset(store)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read as a cube ({reason}). {cure}") from error
    if "status" not in cube or not {"format_version", "provenance"} <= cube.attrs.keys():
        cube.close()
        raise InputError(f"{path} is a netCDF file, but no simstudy cube. {cure}")
    if (version := cube.attrs["format_version"]) != FORMAT_VERSION:
        cube.close()
        raise InputError(
            f"{path} has format {version}, and this simstudy reads format {FORMAT_VERSION}. "
            "Upgrade simstudy."
        )
    return cube


def write(cube: xr.Dataset, path: Path) -> None:
    """Write a cube to a new file, such as the one that `files.replacing` gives."""
    import netCDF4

    cube = cube.drop_encoding()
    for name, variable in list(cube.data_vars.items()):
        if variable.dtype == bool:  # as xarray would store it, but without making a copy
            cube[name] = variable.copy(data=variable.values.view("i1")).assign_attrs(dtype="bool")
    # Without checksums, a damaged block would give other numbers in silence.
    numbers = {
        name: {"fletcher32": True, "chunksizes": _chunk(variable.shape)}
        | ({"zlib": True, "complevel": 1} if variable.size > 1000 else {})
        for name, variable in cube.variables.items()
        if variable.ndim and variable.size and variable.dtype.kind in "iuf"
    }
    # With netCDF's own strings, a notebook crashes when it opens the file for the third time.
    characters = {
        name: {"dtype": "S1", "fletcher32": True}
        for name, text in cube.variables.items()
        if text.dtype.kind in "OU"
    }
    usual = netCDF4.get_chunk_cache()
    netCDF4.set_chunk_cache(8 * _CHUNK_VALUES)  # by default, it holds 64 MB of each variable
    try:
        cube.to_netcdf(path, engine="netcdf4", encoding={**numbers, **characters})
    except RuntimeError as error:  # how netCDF reports a full disk
        raise OSError(f"{error}; the disk may be full") from error
    finally:
        netCDF4.set_chunk_cache(*usual)


def _chunk(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A block of neighbouring results, so that reading one result unpacks little else."""
    sizes, room = [], _CHUNK_VALUES
    for length in reversed(shape):
        sizes.append(min(length, room))
        room //= sizes[-1]
    return tuple(reversed(sizes))


def provenance(cube: xr.Dataset) -> dict[str, Any]:
    """How the cube was made: every setting, the inputs' hashes, library versions and the date."""
    record: dict[str, Any] = json.loads(cube.attrs["provenance"])
    return record


def is_of_first_release(record: Mapping[str, Any]) -> bool:
    """Whether version 0.1.0 computed the results. It did not record which settings can act."""
    return "effective" not in record


def seed_and_replicate(record: Mapping[str, Any], replicate: int) -> tuple[int, int]:
    """What a label of `replicate` was drawn from. A merged cube counts on from seed to seed."""
    *earlier, last = record.get("seeds") or [record["scenario"]]
    for part in earlier:
        if replicate < part["replicates"]:
            return part["seed"], replicate
        replicate -= part["replicates"]
    return last["seed"], replicate


def failures(cube: xr.Dataset) -> list[Failure]:
    """The failed results that lie within this cube, or this selection from one."""
    labels = {name: set(cube[name].values.flat) for name in cube["status"].coords}
    return [
        Failure(where, group["traceback"])
        for group in json.loads(cube.attrs.get("failures", "[]"))
        for where in group["results"]
        if all(label in labels[name] for name, label in where.items() if name in labels)
    ]


def warning_messages(cube: xr.Dataset) -> list[dict[str, Any]]:
    """The study's commonest warnings: each `message`, its `count`, and in how many `results`."""
    messages: list[dict[str, Any]] = json.loads(cube.attrs.get("warning_messages", "[]"))
    return messages


def by_traceback(failed: Iterable[Failure]) -> dict[str, list[dict[str, Label]]]:
    """The places of the results that each distinct traceback ended."""
    places = defaultdict(list)
    for failure in failed:
        places[failure.traceback].append(failure.where)
    return places


def attributes(
    title: str, record: Mapping[str, Any], failed: Iterable[Failure], warned: list[dict[str, Any]]
) -> dict[str, Any]:
    """A cube's own, from which `provenance`, `failures` and `warning_messages` read."""
    groups = [{"traceback": text, "results": at} for text, at in by_traceback(failed).items()]
    stored = {"provenance": record, "failures": groups, "warning_messages": warned}
    texts = {name: json.dumps(value) for name, value in stored.items() if value}
    return {"title": title, "format_version": FORMAT_VERSION, **texts}
