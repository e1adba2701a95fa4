"""Selecting genes on one data set: a fit on all samples, and a sweep that says what it is worth."""

import logging
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from simstudy.analysis.gene_list import gene_table, selection_text
from simstudy.analysis.verdict import ATTRIBUTE, Verdict
from simstudy.errors import InputError
from simstudy.generators.source import RealData
from simstudy.generators.study import draw_study
from simstudy.protocols import protocols
from simstudy.protocols.cell import Cell
from simstudy.protocols.curves import ErrorCurves
from simstudy.protocols.nested import NestedCV
from simstudy.runner.progress import drawing_interval
from simstudy.runner.sweep import check_workers, run_work
from simstudy.runner.wording import failure_text
from simstudy.runner.work import make_work
from simstudy.runner.workers import worker_count
from simstudy.scenario.checks import load_sources
from simstudy.scenario.model import Scenario
from simstudy.signature.final import FinalFit
from simstudy.signature.folder import Folder
from simstudy.signature.model import Model
from simstudy.signature.permutations import tested
from simstudy.signature.request import REPEATS, scenario_for
from simstudy.signature.twins import find_twins

log = logging.getLogger("simstudy")

_MOST_THREADS = 8  # more would only wait for Python's lock, each with a copy of the data


class MethodFailed(RuntimeError):
    """A fit raised an exception. The fits that did not could be a biased few, so nothing stands."""


@dataclass(frozen=True, eq=False, repr=False)
class Found:
    """What `select` returns. Printing it gives the verdict and the top genes."""

    genes: pd.DataFrame  # gene, rank, selected, frequency, weight: every gene, best first
    cube: xr.Dataset
    model: Model
    verdict: Verdict

    def __repr__(self) -> str:
        return selection_text(self.cube, self.verdict)


def select(
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    repeats: int = REPEATS,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Found:
    """Select genes on all samples, and estimate the error by repeated nested cross-validation.

    Parameters
    ----------
    X : a DataFrame or array of samples × genes, AnnData, a file or a named data set; untransformed.
    y : each sample's class, or a file of them. Leave it out if `X` holds the classes.
    groups : what marks related samples, such as one patient's: values like `y`, or a column's name.
    repeats : how many times the cross-validation is run, each time with new folds.
    jobs : how many fits to compute at once; by default, one for each usable core.
    out : a folder for cube.nc, genes.csv, figure.png and report.html; with None, no files.
    progress : whether to show progress bars.
    settings : any scenario setting by its bare name, as in ``selector="f-ratio", seed=1``.

    Returns
    -------
    An object with `genes` (a DataFrame, best first), `verdict` (with `error`, `interval` and
    `shown`), `cube`, and `model`, whose `predict` classifies a second cohort.
    """
    check_workers(jobs, None)
    given = {"labels": y, "groups": groups}
    scenario = scenario_for(
        X, repeats, settings | {k: v for k, v in given.items() if v is not None}
    )
    return run_selection(scenario, None if out is None else Folder.checked(out), jobs, progress)


def run_selection(
    scenario: Scenario,
    folder: Folder | None,
    jobs: int | None,
    progress: bool,
    fresh: bool = False,
    command: str | None = None,
) -> Found:
    sources = load_sources(scenario)
    (source,), (cell,), seed = sources.values(), scenario.cells, scenario.seed
    assert isinstance(source, RealData)
    log.info("Read %s.", source.describe())
    study = draw_study(cell.data, source, seed, 0)
    sizes = np.bincount(np.arange(len(study.y)) if study.groups is None else study.groups)
    with _fitting():
        final, twins = FinalFit.of(study, cell, seed), find_twins(source)
    identical = _splits_are_fixed(cell, len(sizes)) and not final.may_be_random
    repeats = 1 if identical else scenario.replicates

    work = make_work(replace(scenario, replicates=repeats), sources)
    output = folder.output if folder else None
    run = run_work(work, output, jobs, fresh=fresh, progress=progress, command=command, write=False)
    if run.interrupted:
        raise KeyboardInterrupt
    if run.failures:
        raise MethodFailed(failure_text(run.failures, None))

    errors, counts = run.cube["error"].values, np.bincount(study.y)
    verdict = Verdict(
        error=float(errors.mean()),
        baseline=float((counts.sum() - counts.max()) / counts.sum()),
        largest_class=source.class_names[counts.argmax()],
        n=len(sizes),
        unit="samples" if study.groups is None else "groups",
        effective_n=float(sizes.sum() ** 2 / (sizes**2).sum()),
        repeats=repeats,
        repeats_asked=scenario.replicates,
        twins=twins,
    )
    cube = final.added_to(
        run.cube, source, folds=min(cast(NestedCV, cell.protocol).folds, len(sizes))
    )
    with _fitting(), _threads(jobs, progress) as each:
        if not final.selection.own_size:
            cube = _with_error_curve(cube, cell, source, seed, final, partial(each, "curves"))
        if verdict.needs_test:
            verdict = tested(verdict, study, cell, seed, errors[0], partial(each, "permutations"))
    cube.attrs[ATTRIBUTE] = verdict.attribute()
    if folder:
        folder.write(cube)
    labels = getattr(cell.data.labels, "contents", None)
    model = Model(source, final.selection, cell.data.standardize_samples, labels)
    return Found(gene_table(cube), cube, model, verdict)


def _splits_are_fixed(cell: Cell, n: int) -> bool:
    """Whether every loop is leave-one-out, whose folds no repeat can draw anew."""
    validation, selection = cast(NestedCV, cell.protocol), cell.selection
    inner_is_fixed = not selection.has_inner_loop or validation.inner_folds >= n - 1
    return validation.folds >= n and inner_is_fixed


def _with_error_curve(
    cube: xr.Dataset,
    cell: Cell,
    source: RealData,
    seed: int,
    final: FinalFit,
    each: Callable[..., Iterator[Any]],
) -> xr.Dataset:
    """Add each repeat's error at every size, from `external-cv` on its own outer folds."""
    curves = ErrorCurves(cast(NestedCV, cell.protocol).folds, ("external-cv",), 0, 0)
    cell = Cell(
        cell.data,
        cell.selection.model_copy(update={"f": final.selection.f}),  # in place of "auto"
        curves,
    )
    results = each(partial(protocols.evaluate, cell, source, seed), range(cube.sizes["replicate"]))
    errors = np.concatenate([result.values["error"] for result in results])
    meaning = {
        "long_name": "error with the number of genes fixed, and the genes chosen in each fold"
    }
    sizes = (
        "list_size",
        list(curves.axes(source.outline(cell.data), cell.selection)["subset_size"]),
        {"long_name": "number of genes"},
    )
    return cube.assign(error_by_size=(("replicate", "list_size"), errors, meaning)).assign_coords(
        list_size=sizes
    )


@contextmanager
def _fitting() -> Iterator[None]:
    """Fits made in this process round as a worker's do, and fail in the same words."""
    try:
        with threadpool_limits(1):
            yield
    except InputError:
        raise
    except (Exception, SystemExit) as error:  # a plug-in may raise anything
        raise MethodFailed(f"A fit failed:\n{traceback.format_exc().rstrip()}") from error


@contextmanager
def _threads(jobs: int | None, progress: bool) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` with a progress bar. Kernels release Python's lock, and threads start at once."""

    def each(what: str, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        results = pool.map(function, items)
        yield from tqdm(
            results,
            what,
            len(items),
            leave=False,
            delay=2,
            mininterval=drawing_interval(),
            disable=not progress,
        )

    pool = ThreadPoolExecutor(min(worker_count(jobs), _MOST_THREADS))
    try:
        yield each
    finally:
        pool.shutdown(cancel_futures=True)
