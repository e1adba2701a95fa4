"""One reader for every expression table. docs/data.md tells what it takes and what it refuses."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.reading.classes import (
    check_design,
    column_named,
    labelled,
    merged,
    only_candidate,
)
from simstudy.reading.joining import join, share_labelled
from simstudy.reading.label_sheets import LabelSheet, read_label_sheets
from simstudy.reading.matrix import AUTO, ORIENTATIONS, Matrix, Request
from simstudy.reading.sources import file_hash, is_path, name_of, read_matrix
from simstudy.reading.tidying import tidied
from simstudy.reading.words import a_few, as_text, key


@dataclass(frozen=True)
class Table:
    """An expression table as read: samples × genes, untransformed."""

    values: pd.DataFrame  # float64, NaN where missing; gene names may repeat
    labels: "pd.Series[str] | None"
    groups: "pd.Series[str] | None"
    batches: "pd.Series[str] | None"
    hashes: dict[str, str]  # the SHA-256 of each file read, the values first
    notes: tuple[str, ...]  # what was left out or decided; already logged


def read_expression(
    source: Any,
    labels: Any = None,
    label_column: str | None = None,
    *,
    classes: Sequence[object] | None = None,
    orientation: str = AUTO,
    ignore: Sequence[str] | None = None,
) -> "tuple[pd.DataFrame, pd.Series[str] | None]":
    """Read an expression table and, if it has any, its samples' classes.

    Parameters
    ----------
    source
        A file (CSV, TSV, Excel, GEO series matrix, GCT, h5ad or ARFF), the name of a data set
        such as "golub", a DataFrame, an array or AnnData.
    labels
        A file, Series or DataFrame that gives each sample's class. They are joined by name.
    label_column
        The column of classes, in `labels` or else in the table itself or its metadata.
    classes
        The classes to keep.
    orientation
        "genes-in-rows" or "samples-in-rows", for a table that does not show which it is.
    ignore
        Columns to leave out.

    Returns
    -------
    The values as a DataFrame of samples × genes, untransformed, and the classes as a Series of
    text. The classes are None if none were asked for and no single column clearly holds them.
    """
    table = read_table(
        source,
        labels=labels,
        label_column=label_column,
        classes=classes,
        orientation=orientation,
        ignore=ignore,
    )
    return table.values, table.labels


def read_table(
    source: Any,
    *,
    labels: Any = None,
    label_column: str | None = None,
    classes: Any = None,
    groups: Any = None,
    batch: Any = None,
    orientation: str = AUTO,
    ignore: Any = (),
    need_labels: bool = False,
) -> Table:
    """`read_expression`, with hashes and groups: a column's name, or values like the labels."""
    if orientation not in ORIENTATIONS:
        raise InputError(f"orientation is {orientation!r}. Choose among {a_few(ORIENTATIONS)}.")
    name, ignore, classes = name_of(source), _several(ignore), _several(classes)
    label_column = None if label_column is None else as_text(label_column)
    group_column = groups if isinstance(groups, str) else None
    batch_column = batch if isinstance(batch, str) else None

    request = Request(orientation, ignored=frozenset(map(key, ignore)))
    sheets = [] if labels is None else read_label_sheets(labels, "labels", request)
    asked = frozenset(
        key(column) for column in (label_column, group_column, batch_column) if column
    )
    # A column of the labels' own, such as a gene's mutation status, leaves that gene a gene.
    in_labels = {key(cell) for sheet in sheets for row in sheet.rows[:10] for cell in row}
    table_request = replace(
        request,
        wanted=asked - in_labels,
        share_labelled=partial(share_labelled, sheets),
        label_count=len(sheets[0].rows) - 1 if sheets else None,
    )
    matrix = tidied(read_matrix(source, table_request), name, ignore, table_request)
    request = replace(request, wanted=asked)

    annotation, suggested, home = _annotation(matrix, name, sheets, request)
    if group_column is not None:
        group_column = column_named(annotation, group_column, "groups", home)
    batches = None
    if batch_column is not None:
        batches = merged(annotation.pop(column_named(annotation, batch_column, "batch", home)))
        suggested = suggested and [column for column in suggested if column in annotation]
    elif batch is not None:
        _, given = join(matrix, name, read_label_sheets(batch, "batch", request), request)
        batches = merged(given.iloc[:, -1])
    if label_column is not None:
        label_column = column_named(annotation, label_column, "label_column", home)
    else:
        needed = need_labels or bool(sheets) or bool(classes)
        label_column = only_candidate(annotation, suggested, group_column, home, needed, request)

    related = None
    if group_column is not None:
        related = merged(annotation[group_column])
    elif groups is not None:
        _, given = join(matrix, name, read_label_sheets(groups, "groups", request), request)
        related = merged(given.iloc[:, -1])

    keep = np.ones(len(annotation), dtype=bool) if matrix.usable is None else matrix.usable
    found = None
    if label_column is not None:
        found = merged(annotation[label_column])
        keep = labelled(found, keep, classes, home, request)
        found = found[keep]
    values = matrix.values if keep.all() else matrix.values[keep]
    related = None if related is None else related[keep]
    batches = None if batches is None else batches[keep]
    check_design(found, related, name, need_labels)

    hashes = {name_of(file): file_hash(file) for file in (source, labels) if is_path(file)}
    for level, note in request.notes:
        logging.getLogger("simstudy").log(level, "%s", note)
    return Table(values, found, related, batches, hashes, tuple(note for _, note in request.notes))


def _several(given: Any) -> list[str]:
    if given is None:
        return []
    return [as_text(item) for item in (given if pd.api.types.is_list_like(given) else [given])]


def _annotation(
    matrix: Matrix, name: str, sheets: list[LabelSheet], request: Request
) -> tuple[pd.DataFrame, Sequence[str] | None, str]:
    """All that is known of the samples, the columns that may be classes, and whose those are."""
    if not sheets:
        return matrix.annotation, matrix.suggested, name
    sheet, joined = join(matrix, name, sheets, request)
    suggested = [c for c in joined.columns if sheet.suggested is None or c in sheet.suggested]
    taken = set(map(key, joined.columns))
    own = {
        c: cells.to_numpy() for c, cells in matrix.annotation.items() if key(str(c)) not in taken
    }
    return (
        pd.concat([joined, pd.DataFrame(own, joined.index)], axis=1),
        suggested,
        sheet.origin.name,
    )


def read_new_samples(
    source: Any, genes: Sequence[str], *, ignore: Sequence[str] | None = None
) -> pd.DataFrame:
    """Samples × genes, for a model that knows these genes: their names settle the orientation."""
    known, ignore = set(genes), _several(ignore)

    def share_known(axis: pd.Index) -> float:
        return sum(as_text(name) in known for name in axis) / max(len(axis), 1)

    def read(orientation: str) -> pd.DataFrame:
        request = Request(orientation, ignored=frozenset(map(key, ignore)))
        matrix = tidied(read_matrix(source, request), name_of(source), ignore, request)
        return matrix.values if matrix.usable is None else matrix.values[matrix.usable]

    if isinstance(source, pd.DataFrame):
        down, across = map(share_known, source.axes)
        return read("genes-in-rows" if down > across else "samples-in-rows" if across else AUTO)
    table = read(AUTO)
    return table.T if share_known(table.index) > share_known(table.columns) else table
