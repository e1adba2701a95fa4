"""Run a scenario: write its cube and figure, and print the summary."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.cli import INTERRUPTED, SOME_FAILED, add_run_arguments

if TYPE_CHECKING:
    from simstudy.runner.output import Output
    from simstudy.runner.sweep import Run
    from simstudy.runner.work import Work

log = logging.getLogger("simstudy")


def add_scenario_arguments(parser: argparse.ArgumentParser) -> None:
    """Those of any command that runs a scenario."""
    add = parser.add_argument
    add(
        "scenario",
        nargs="?",
        default="tapia",
        metavar="SCENARIO",
        help="a scenario file, or the name of a shipped scenario (default: tapia)",
    )
    add("--replicates", type=int, metavar="N", help="replicates of each cell")
    add_run_arguments(parser, "snr=high, f=0.5 or 'sweep.f=[0.2,0.5]'")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenario_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="FILE", help="where the cube goes (default: results/NAME.nc)")
    add("--scheduler", metavar="ADDRESS", help="compute on the Dask cluster at this address")
    add("--dry-run", action="store_true", help="estimate the work, time and size; write nothing")
    add("--fresh", action="store_true", help="compute again what the journal holds")
    add(
        "--overwrite",
        action="store_true",
        help="keep no copy of the old cube, even if it holds results that the new one lacks",
    )
    add("--no-plot", action="store_true", help="draw no figure")


def run(args: argparse.Namespace) -> int:
    from simstudy.scenario.loading import load_scenario

    scenario = load_scenario(args.scenario, args.set, args.replicates)

    from simstudy.files import check_writable
    from simstudy.runner.output import Output
    from simstudy.runner.sweep import check_workers, run_work
    from simstudy.runner.wording import work_text
    from simstudy.runner.work import make_work

    check_workers(args.jobs, args.scheduler)
    output = Output.checked(
        Path("results", f"{scenario.name}.nc") if args.out is None else args.out
    )
    if not args.no_plot:
        check_writable(output.figure)
    work = make_work(scenario)
    if args.dry_run:
        from simstudy.runner.dry_run import dry_run

        print(work_text(work), flush=True)
        print(dry_run(work, output, args.fresh, 1 if args.scheduler else args.jobs))
        return 0

    log.info("%s", work_text(work))
    ended = run_work(
        work,
        output,
        args.jobs,
        client=args.scheduler,
        fresh=args.fresh,
        overwrite=args.overwrite,
        progress=not args.quiet,
        command=args.command_line,
    )
    if ended.interrupted:
        _report_interruption(ended, work, output, args.fresh)
    else:
        _report(ended, work, output, plot=not args.no_plot)
    log.info("%s", ended.tally)
    return INTERRUPTED if ended.interrupted else SOME_FAILED if ended.failures else 0


def _report(ended: Run, work: Work, output: Output, plot: bool) -> None:
    from simstudy.runner.wording import failure_text, miss_text

    written = str(output.cube)
    if ended.tally.computed or ended.tally.reused:
        from simstudy.analysis.tables import summary_text

        if plot:
            from simstudy.analysis.figures import save_figure

            save_figure(ended.cube, output.figure)
            written += f" and {output.figure}"
        print(summary_text(ended.cube).rstrip("\n"), flush=True)
    log.info("Wrote %s.", written)
    if ended.misses:
        log.warning("%s", miss_text(ended.misses, work.scenario.replicates))
    elif ended.misses is not None:
        log.info("Every cell met target_mcse with %d replicates.", ended.cube.sizes["replicate"])
    if ended.failures:
        log.warning("%s", failure_text(ended.failures, output.cube))


def _report_interruption(ended: Run, work: Work, output: Output, fresh: bool) -> None:
    unsaved = "is as it was" if output.cube.exists() else "was not written"
    cube = "holds what was finished" if ended.saved else unsaved
    log.info("Interrupted. %s %s.", output.cube, cube)
    if any(work.keys):
        again = "the command without --fresh" if fresh else "the same command"
        log.info("Run %s to go on from the results in %s.", again, output.journal)
