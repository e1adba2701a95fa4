"""Write a cube's design, methods, tables and figures as one HTML page."""

import argparse

from simstudy.cli import views


def add_arguments(parser: argparse.ArgumentParser) -> None:
    views.add_view_arguments(parser)
    parser.add_argument("--out", metavar="FILE", help="an .html file (default: beside the cube)")


def run(args: argparse.Namespace) -> int:
    measures, versus = views.measures(args), views.versus(args)
    with views.chosen_part(args) as cube:
        from simstudy.analysis.report import write_report

        path = views.output_path(args, ".html")
        write_report(cube, path, measures, versus, cube_path=args.cube)
    print(path)
    return 0
