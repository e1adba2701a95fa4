"""Compute one result of a cube again, fold by fold, and compare it with the stored one."""

from __future__ import annotations

import argparse
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.cli import SOME_FAILED

if TYPE_CHECKING:
    from simstudy.protocols.result import Result
    from simstudy.runner.replay import Replay
    from simstudy.runner.work import Work

_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cube", metavar="CUBE", help="the .nc file of a sweep")
    parser.add_argument(
        "where",
        nargs="*",
        metavar="KEY=LEVEL",
        help="the result's place in the cube, as in snr=low f=0.2 replicate=3",
    )


def run(args: argparse.Namespace) -> int:
    from simstudy.runner.replay import replay
    from simstudy.wording import place_words

    found = replay(Path(args.cube).expanduser(), args.where)
    print(f"{args.cube}: {' '.join(place_words(found.where))}\n", flush=True)
    if found.result is None:
        print(found.traceback, file=sys.stderr)
    else:
        lines = _curves if found.work.sizes[0] else _folds
        print(*lines(found.result, found.work), "", sep="\n")
    print(*_verdict(found), sep="\n")
    return SOME_FAILED if found.result is None else 0


def _folds(result: Result, work: Work) -> Iterator[str]:
    (source,) = work.sources.values()
    is_true: Any = result.values.get("is_true")

    def gene_text(gene: int) -> str:
        return source.gene_names[gene] if is_true is None else f"{gene}{'*' * int(is_true[gene])}"

    shows_f = work.recipes[0].cell.selection.f == "auto"
    heading = "fold  missed   size     cost  " + "    f  " * shows_f
    yield heading + "genes" + ("" if is_true is None else " (* has a true effect)")
    for number, fold in enumerate(result.folds):
        missed = f"{fold.mistakes}/{len(fold.held_out)}"
        cost = "-" if fold.cost is None else f"{fold.cost:g}"
        start = f"{number:4}  {missed:>6}  {fold.size:5}  {cost:>7}  " + f"{fold.f:>5}  " * shows_f
        yield textwrap.fill(
            " ".join(map(gene_text, fold.genes)) or "none",
            _WIDTH,
            initial_indent=start,
            subsequent_indent=" " * len(heading),
            break_long_words=False,
            break_on_hyphens=False,
        )
    yield ""
    for name, measure in work.measures.items():
        if not measure.per_gene:
            yield f"{name:16}{result.values[name]:.6g}"


def _curves(result: Result, work: Work) -> Iterator[str]:
    from simstudy.analysis.design import level_text

    names = [level_text("estimator", name) for name in work.scenario.estimators]
    curves: Any = result.values["error"]
    yield "  ".join(["  genes", *(f"{name:>6}" for name in names)])
    for size, errors in zip(work.sizes[0], curves.T, strict=True):
        cells = (f"{error:{len(name)}.4f}" for name, error in zip(names, errors, strict=True))
        yield "  ".join([f"{size:7}", *cells])


def _verdict(found: Replay) -> Iterator[str]:
    from simstudy.cube import DONE, FAILED

    if found.stored_status not in (DONE, FAILED):
        yield "The cube holds nothing to compare with: this result was not run."
    elif found.stored_status == FAILED:
        yield (
            "It failed, as it did in the sweep."
            if found.result is None
            else "It failed in the sweep, but not now. Run the sweep again to store it."
        )
    elif found.result is None:
        yield "It failed now, but the cube holds a finished result."
    elif found.differences:
        yield "It differs from the stored result in:"
        for name, stored in found.differences.items():
            now = found.result.values[name]
            yield f"  {name}" + ("" if stored.ndim else f": {float(now)!r} now, {stored} stored")
    else:
        yield "It matches the stored result."
    if found.changed:
        yield "An input file, a plug-in, numpy or simstudy's method has changed since the sweep."
