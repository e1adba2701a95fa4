"""Set a scenario's simulated arrays beside its noise bank's own."""

import argparse
import logging
import sys
from pathlib import Path

from simstudy.cli import SOME_FAILED

log = logging.getLogger("simstudy")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "scenario",
        nargs="?",
        default="tapia",
        metavar="SCENARIO",
        help="a scenario file, or the name of a shipped scenario (default: tapia)",
    )
    add("--out", metavar="FILE", help="a .png, .svg or .pdf (default: results/NAME-realism.png)")
    add("--arrays", type=int, metavar="N", help="the bank's arrays that models see (default: half)")
    add("--replicates", type=int, metavar="N", help="studies, if the bank is large enough for any")
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, as in noise=pilot.csv; may be repeated",
    )
    add("--jobs", type=int, metavar="N", help="local workers (default: every usable core)")
    add("--quiet", action="store_true", help="show no progress bar")


def run(args: argparse.Namespace) -> int:
    from simstudy.scenario.loading import load_scenario

    scenario = load_scenario(args.scenario, args.set, args.replicates)

    from simstudy.analysis import formats
    from simstudy.analysis.figures import image_format, write_figure
    from simstudy.files import check_writable, replacing
    from simstudy.realism.comparison import compare
    from simstudy.realism.display import figure_of, table_of
    from simstudy.runner.pool import MethodFailed
    from simstudy.runner.sweep import check_workers

    out = Path("results", f"{scenario.name}-realism.png") if args.out is None else args.out
    file_format = image_format(out)
    check_writable(out)
    check_workers(args.jobs, None)
    try:
        found = compare(scenario, args.arrays, args.jobs, not args.quiet)
    except MethodFailed as failure:
        print(failure, file=sys.stderr)
        return SOME_FAILED
    print(formats.text(table_of(found)), flush=True)
    with replacing(out) as temporary:
        write_figure(figure_of(found), temporary, file_format)
    log.info("Wrote %s.", out)
    return 0
