"""The protocol `nested-cv`."""

from collections.abc import Iterator

import numpy as np

from simstudy.generators.study import Study
from simstudy.protocols.cell import Cell
from simstudy.protocols.fresh import true_errors
from simstudy.protocols.measures import Outcome, variables
from simstudy.protocols.result import OuterFold, Result
from simstudy.selection.fit import Streams
from simstudy.selection.splits import Design, Split
from simstudy.selection.tuning import Selection, select_genes


def outer_folds(study: Study, cell: Cell, streams: Streams) -> Iterator[tuple[Split, Selection]]:
    design, samples = Design(study.y, study.groups), np.arange(len(study.y))
    splits = design.folds(samples, cell.validation.folds, streams("outer folds"))
    for fold, split in enumerate(splits):
        own = _streams_of_fold(streams, fold)
        yield split, select_genes(study, split, cell.selection, cell.validation.inner_folds, own)


def _streams_of_fold(streams: Streams, fold: int) -> Streams:
    return lambda purpose: streams(f"outer fold {fold}: {purpose}")


def nested_cv(study: Study, cell: Cell, streams: Streams) -> Result:
    missed = np.zeros(len(study.y), bool)
    counts = np.zeros(len(study.values), np.int64)
    folds, selections = [], []
    for split, selection in outer_folds(study, cell, streams):
        held_out, genes = split.held_out.copy(), selection.genes.copy()
        missed[held_out] = selection.predictions != study.y[held_out]
        counts[genes] += 1
        mistakes = int(missed[held_out].sum())
        folds.append(OuterFold(held_out, mistakes, genes, selection.cost, selection.f))
        if study.is_true is not None:
            selections.append(selection)

    is_true = np.zeros(0, bool) if study.is_true is None else study.is_true
    outcome = Outcome(
        y=study.y,
        missed=missed,
        sizes=np.array([fold.size for fold in folds]),
        counts=counts,
        is_true=is_true,
        hits=np.array([is_true[selection.genes].sum() for selection in selections], np.int64),
        true_errors=true_errors(study, selections) if selections else np.zeros(0),
    )
    measures = variables("nested-cv", simulated=study.is_true is not None)
    return Result({name: measure.compute(outcome) for name, measure in measures.items()}, folds)
