"""Write a cube as CSV, with one row for each result, for R or a spreadsheet."""

import argparse

from simstudy.cli import views
from simstudy.files import check_suffix, write_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    views.add_view_arguments(parser, contrasts=False)
    parser.add_argument("--out", metavar="FILE", help="a .csv file (default: standard output)")


def run(args: argparse.Namespace) -> int:
    measures = views.measures(args)
    if args.out is not None:
        check_suffix(args.out, "a table", ".csv")
    with views.chosen_part(args) as cube:
        from simstudy.analysis.spreadsheet import results_csv

        text = results_csv(cube, measures)
        if args.out is None:
            print(text, end="")
        else:
            write_text(path := views.output_path(args, ".csv"), text)
            print(path)
    return 0
