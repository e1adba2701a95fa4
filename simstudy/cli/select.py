"""Select genes on your own data, with an error estimate that can be trusted."""

import argparse
import csv
import logging
import sys
from pathlib import Path

from simstudy.cli import SOME_FAILED
from simstudy.errors import InputError

log = logging.getLogger("simstudy")

_SETTINGS = ("labels", "label_column", "classes", "groups")  # those with an option of their own


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="an expression table, or a named data set such as golub")
    add("--labels", metavar="FILE", help="a table with each sample's name and class")
    add("--label-column", metavar="NAME", help="the column of classes, in the labels or the data")
    add(
        "--classes",
        action="extend",
        type=lambda text: next(csv.reader([text], skipinitialspace=True)),
        metavar="A,B",
        help='the classes to keep; put "double quotes" around a name that holds a comma',
    )
    add("--groups", metavar="NAME", help="the column that marks related samples, such as patient")
    add("--out", metavar="DIR", help="the folder for the results (default: results/NAME)")
    add("--repeats", type=int, default=10, metavar="N", help="runs of nested-cv (default: 10)")
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a setting, as in selector=f-ratio or size_rule=20; may be repeated",
    )
    add("--jobs", type=int, metavar="N", help="local workers (default: every usable core)")
    add("--fresh", action="store_true", help="reuse nothing from the journal")
    add("--quiet", action="store_true", help="show no progress bar")


def run(args: argparse.Namespace) -> int:
    try:
        return _run(args)
    except InputError as error:
        # The reader's messages name settings as a scenario file or Python has them.
        text = str(error)
        for name in _SETTINGS:
            text = text.replace(f"`{name}`", f"--{name.replace('_', '-')}")
        for name in ("orientation", "ignore"):
            text = text.replace(f"`{name}`", f"{name} (with --set)")
        raise InputError(text) from error


def _run(args: argparse.Namespace) -> int:
    from simstudy.signature.request import scenario_for

    settings = {name: vars(args)[name] for name in _SETTINGS}
    scenario = scenario_for(args.data, args.repeats, settings, args.set)

    from simstudy.runner.sweep import check_workers
    from simstudy.signature.folder import FILES, Folder
    from simstudy.signature.select import MethodFailed, run_selection
    from simstudy.wording import listed

    check_workers(args.jobs, None)
    folder = Folder.checked(args.out or Path("results", scenario.name))
    try:
        found = run_selection(
            scenario, folder, args.jobs, not args.quiet, args.fresh, args.command_line
        )
    except MethodFailed as failure:
        print(f"{failure}\nSo there is no gene list and no verdict.", file=sys.stderr)
        return SOME_FAILED
    print(found, flush=True)
    log.info("Wrote %s in %s.", listed(FILES), folder.path)
    return 0
