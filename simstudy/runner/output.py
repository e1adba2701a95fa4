"""Where a sweep's files go, and the rule that a new cube never destroys results."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy import cube as cubes
from simstudy.arrays import Bools
from simstudy.errors import InputError
from simstudy.files import (
    OTHER_FORMATS,
    cannot_write,
    check_writable,
    copy_aside,
    free_number,
    remove_partial,
    replacing,
)
from simstudy.wording import counted

if TYPE_CHECKING:
    import xarray as xr

log = logging.getLogger("simstudy")


@dataclass(frozen=True)
class Output:
    cube: Path

    @classmethod
    def checked(cls, path: str | os.PathLike[str]) -> Output:
        if os.fspath(path).endswith(("/", os.sep)):
            raise cannot_write(path, "it names a folder, not a file such as results/study.nc")
        cube = Path(path).expanduser()
        if cube.suffix.lower() in OTHER_FORMATS:
            raise InputError(
                f"{path} is no name for a cube. End it in .nc; the commands summary, plot and "
                "report make tables, figures and pages from that file."
            )
        check_writable(cube)
        # All names of one cube must share one journal, since that is what holds the lock.
        output = cls(cube.resolve() if cube.is_symlink() else cube)
        check_writable(output.journal)
        return output

    @property
    def journal(self) -> Path:
        return self._beside(".journal")

    @property
    def figure(self) -> Path:
        return self._beside(".png")

    def _beside(self, suffix: str) -> Path:
        return self.cube.with_name(self.cube.name.removesuffix(".nc") + suffix)


def save(cube: xr.Dataset, path: Path, overwrite: bool) -> None:
    """Put a cube at `path`, first copying aside a file that holds anything it lacks."""
    remove_partial(path)
    with replacing(path) as temporary:
        cubes.write(cube, temporary)
        if not overwrite and path.exists() and (reason := _reason_to_keep(path, cube)):
            kept = copy_aside(path, free_number(path))
            log.info("Kept the earlier %s as %s: %s.", path, kept, reason)


def holds_cube(path: Path) -> bool:
    try:
        cubes.opened(path).close()
    except InputError:
        return False
    return True


def _reason_to_keep(path: Path, new: xr.Dataset) -> str | None:
    try:
        with cubes.opened(path) as old:
            lost = _lost_results(old, new)
            # Coordinates count too, for a user may have added one, such as the genes' symbols.
            lacking = [
                str(name) for name in old.variables if name not in {*new.variables, *old.dims}
            ]
    except InputError:
        return "it is no cube that this version reads"
    except (LookupError, OSError, RuntimeError, TypeError, ValueError):
        return "it has been edited or damaged"
    if lost:
        return f"it holds {counted(lost, 'finished result')} that the new cube lacks"
    return f"the new cube lacks {', '.join(lacking)}" if lacking else None


def _lost_results(old: xr.Dataset, new: xr.Dataset) -> int:
    kept: dict[str | None, Bools] = {}
    new_keys, new_done = _finished(new)
    for key, done in zip(new_keys, new_done, strict=True):
        kept[key] = kept.get(key, False) | done
    kept.pop(None, None)  # results with no key are never the same as any other

    old_keys, old_done = _finished(old)
    shared = min(old_done.shape[1], new_done.shape[1])
    for key, done in zip(old_keys, old_done, strict=True):
        if key in kept:
            done[:shared] &= ~kept[key][:shared]
    return int(old_done.sum())


def _finished(cube: xr.Dataset) -> tuple[list[str | None], Bools]:
    """Each cell's key, and which of its replicates are done."""
    record = cubes.provenance(cube)
    axes = {name: [level["label"] for level in levels] for name, levels in record["levels"].items()}
    axes["replicate"] = list(range(cube.sizes["replicate"]))
    status = cube["status"]
    if [(name, status[name].values.tolist()) for name in status.dims] != list(axes.items()):
        raise ValueError("the cube's labels are not those that its keys were listed for")
    return record["cells"], (status.values == cubes.DONE).reshape(len(record["cells"]), -1)
