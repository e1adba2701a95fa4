"""Set a scenario's simulated arrays beside its noise bank's own."""

import argparse
import logging
import sys
from pathlib import Path

from simstudy.cli import SOME_FAILED
from simstudy.cli.sweep import add_scenario_arguments

log = logging.getLogger("simstudy")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_scenario_arguments(parser)
    add = parser.add_argument
    add("--out", metavar="FILE", help="a .png, .svg or .pdf (default: results/NAME-realism.png)")
    add("--arrays", type=int, metavar="N", help="the bank's arrays that models see (default: half)")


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

    out = Path(args.out or f"results/{scenario.name}-realism.png").expanduser()
    file_format = image_format(out)
    check_writable(out)
    check_workers(args.jobs)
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
