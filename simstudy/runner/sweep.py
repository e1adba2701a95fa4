"""Running a scenario from start to cube."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

from simstudy import interrupts
from simstudy.cube import Failure, warning_messages
from simstudy.errors import InputError
from simstudy.runner import journal as journals
from simstudy.runner.filling import Filling
from simstudy.runner.output import Output, holds_cube, rehearse_saving, save
from simstudy.runner.precision import Miss, Rounds
from simstudy.runner.results import Results, Tally
from simstudy.runner.stored import Stored
from simstudy.runner.wording import failure_text, lacking_text, miss_text, warnings_text
from simstudy.runner.work import Work, make_work
from simstudy.runner.workers import Workers, local_workers
from simstudy.scenario.loading import load_scenario

if TYPE_CHECKING:
    import xarray as xr
    from distributed import Client

log = logging.getLogger("simstudy")

# After an interrupt, a larger cube would take too long to write. The journal has its results.
_MOST_BYTES_AT_ONCE, _MOST_CELLS_AT_ONCE = 100e6, 10_000


@dataclass(frozen=True)
class Run:
    """How a sweep ended."""

    cube: xr.Dataset  # empty after an interrupt, unless it was saved
    tally: Tally
    failures: list[Failure]
    misses: list[Miss] | None  # None without `target_mcse`, or when interrupted
    interrupted: bool
    saved: bool


@interrupts.interruptible()
def sweep(
    scenario: str | os.PathLike[str] | Mapping[str, Any] = "tapia",
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    *,
    replicates: int | None = None,
    overrides: Sequence[str] = (),
    client: Client | str | None = None,
    fresh: bool = False,
    overwrite: bool = False,
    progress: bool = True,
) -> xr.Dataset:
    """Run a simulation study and return its cube.

    Parameters
    ----------
    scenario : a scenario file, a shipped scenario's name, or a dict shaped like a scenario file.
    out : where to write the cube. Finished results are kept in a journal beside it, and a later
        sweep to the same path reuses them. With None, no file is written.
    jobs : how many results to compute at once; by default, one for each usable core.
    replicates, overrides : as the options `--replicates` and `--set`, e.g. ``["f=0.5"]``.
    client : a `dask.distributed.Client`, or a scheduler's address, to compute on a cluster.
    fresh : drop the journal's results of these cells, and compute them again.
    overwrite : replace the file at `out` even if it holds results that the new cube lacks.
    progress : whether to show a progress bar.

    Failed results and a missed `target_mcse` give a RuntimeWarning; bad input, an InputError.
    """
    check_workers(jobs, client)
    loaded = load_scenario(scenario, overrides, replicates)
    output = None if out is None else Output.checked(out)
    work = make_work(loaded)
    run = run_work(
        work, output, jobs, client=client, fresh=fresh, overwrite=overwrite, progress=progress
    )
    if run.interrupted:
        raise KeyboardInterrupt
    interrupts.check()
    if run.failures:
        text = failure_text(run.failures, output.cube if output else None)
        warnings.warn(text, RuntimeWarning, stacklevel=2)
    if run.misses:
        warnings.warn(miss_text(run.misses, loaded.replicates), RuntimeWarning, stacklevel=2)
    return run.cube


def run_work(
    work: Work,
    output: Output | None = None,
    jobs: int | None = None,
    *,
    client: Client | str | None = None,
    fresh: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    command: str | None = None,
    write: bool = True,  # False leaves saving the cube to the caller
    workers: Workers | None = None,  # a pool's, in place of `jobs`; they are left running
) -> Run:
    """Compute what the journal lacks, and save the cube. Ctrl-C gives a Run with what there is."""
    # xarray is slow to import, so not before the input is checked, nor after an interrupt.
    import xarray as xr

    from simstudy.runner.assembly import assemble, describe_run, failures

    results = Results(work)
    rounds = Rounds(results)
    with ExitStack() as stack:
        cluster = None if client is None else stack.enter_context(_cluster().connected(client))
        journal = stack.enter_context(journals.writing(output.journal)) if output else None
        stored = Stored(work, journal) if journal else None
        if stored and fresh:
            stored.forget()
        saved = write and output is not None
        is_first = output is not None and saved and not holds_cube(output.cube)
        if is_first:
            rehearse_saving()
        interrupted = False
        try:
            with (
                nullcontext(workers) if workers else closing(_workers(work, jobs, cluster)) as used
            ):
                Filling(results, stored, used, progress).run(rounds)
        except KeyboardInterrupt:
            interrupts.acknowledge()
            interrupted = True
        if journal:
            journal.commit()

        if interrupted and not (is_first and _is_small(results, rounds.stop)):
            return Run(xr.Dataset(), results.tally(rounds.stop), [], None, True, False)
        results.close(rounds.stop)
        misses = rounds.misses() if rounds.targets and not interrupted else None
        folder = output.cube.parent if output else None
        cube = assemble(results, describe_run(results, misses, folder, command))
        if output and saved:
            save(cube, output.cube, overwrite, work)
    _remark(results, cube)
    return Run(cube, results.tally(rounds.stop), failures(results), misses, interrupted, saved)


def _is_small(results: Results, replicates: int) -> bool:
    size, cells = results.nbytes(replicates), len(results.status)
    return size <= _MOST_BYTES_AT_ONCE and cells <= _MOST_CELLS_AT_ONCE


def _remark(results: Results, cube: xr.Dataset) -> None:
    if results.lacking:
        log.warning("%s", lacking_text(results.lacking))
    if messages := warning_messages(cube):
        counts, commonest = cube["warnings"], messages[0]["message"]
        log.warning("%s", warnings_text(int(counts.sum()), commonest, int((counts > 0).sum())))


def check_workers(jobs: int | None, client: object = None) -> None:
    if isinstance(client, str) and not client.strip():  # most likely an unset shell variable
        raise InputError("the scheduler's address is empty. Give one such as tcp://HOST:8786.")
    if jobs is None:
        return
    if not isinstance(jobs, Integral) or jobs < 1:
        raise InputError(
            f"jobs must be a whole number, 1 or more, not {jobs!r}. Leave it out to use every core."
        )
    if client is not None:
        raise InputError(
            "jobs counts local workers, and a Dask cluster brings its own. Leave out one of them."
        )


def _workers(work: Work, jobs: int | None, client: Client | None) -> Workers:
    if client is not None:
        workers: Workers = _cluster().ClusterWorkers(work.sources, client)
        return workers
    plugins = any(cell.plugins for cell in work.scenario.cells)
    return local_workers(work.sources, jobs, plugins)


def _cluster() -> Any:
    try:
        from simstudy.runner import cluster
    except ModuleNotFoundError as error:
        raise InputError(
            f"a cluster needs Dask ({error}). Install it: pip install 'dask[distributed]'"
        ) from error
    return cluster
