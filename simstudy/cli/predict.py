"""Classify new samples with the model that select trained."""

import argparse
import logging
import sys
from pathlib import Path

from simstudy.errors import InputError

log = logging.getLogger("simstudy")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="select's folder or its cube.nc, or a pickled model")
    add("data", metavar="DATA", help="an expression table, on the scale that select was given")
    add("--out", metavar="FILE", help="a .csv file (default: print the table)")
    add("--columns", action="append", metavar="PATTERN", help="the columns that hold values")
    add("--ignore", action="append", metavar="NAME", help="a column to leave out; may be repeated")
    add("--trust", action="store_true", help="load a plug-in classifier, which can run any code")


def run(args: argparse.Namespace) -> int:
    from simstudy.analysis.gene_list import csv_text
    from simstudy.files import check_suffix, write_text
    from simstudy.signature.storing import load_model

    out = Path(args.out).expanduser() if args.out else None
    if out:
        check_suffix(args.out, "a table", ".csv")
        if out.is_file() and not _holds_predictions(out):
            raise InputError(f"{args.out} holds something else. Give --out another name.")
    model = load_model(args.model, trust=args.trust)
    table = model.table(args.data, ignore=args.ignore or (), columns=args.columns or ())
    text = csv_text(table.reset_index(names="sample"))
    if out is None:
        sys.stdout.write(text)
        return 0
    write_text(out, text)
    log.info("Wrote %s.", out)
    return 0


def _holds_predictions(file: Path) -> bool:
    header = b"sample,predicted,"
    with file.open("rb") as stream:
        return stream.read(len(header)) in (header, b"")
