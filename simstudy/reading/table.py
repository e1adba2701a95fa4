"""One reader for every expression table. docs/data.md tells what it takes and what it refuses."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd

from simstudy.errors import InputError
from simstudy.reading.classes import check_design, column_named, labelled, merged, only_candidate
from simstudy.reading.joining import goes_by_position, join
from simstudy.reading.labels import read_labels, share_labelled
from simstudy.reading.matrix import AUTO, ORIENTATIONS, Request
from simstudy.reading.sources import file_hash, read_matrix
from simstudy.reading.tidying import kept_values, tidy
from simstudy.reading.words import a_few, as_text, is_path, key, name_of, texts


@dataclass(frozen=True)
class Table:
    """An expression table as read: samples × genes, untransformed."""

    values: pd.DataFrame  # float64, NaN where missing; gene names may repeat
    labels: "pd.Series[str] | None"
    groups: "pd.Series[str] | None"
    batches: "pd.Series[str] | None"
    files: tuple[Any, ...]  # the values first
    notes: tuple[str, ...]  # what was left out or decided, without samples' names; already logged
    ignored_samples: tuple[str, ...]  # the entries of `ignore` that may name samples

    @cached_property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file read."""
        return {name_of(file): file_hash(file) for file in self.files}


def read_expression(
    source: Any,
    labels: Any = None,
    label_column: str | None = None,
    *,
    classes: Sequence[object] | None = None,
    orientation: str = AUTO,
    ignore: Sequence[str] | None = None,
    columns: Sequence[str] | None = None,
    sample_column: str | None = None,
    missing: Any = None,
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
    columns
        Shell-style patterns for the columns that hold values, such as "LFQ intensity *". With
        one `*`, what it matches names the sample.
    sample_column
        The column of `labels` that names the samples.
    missing
        Further values that mean "not measured", such as 0.

    Returns
    -------
    The values as a DataFrame of samples × genes, untransformed, and the classes as a Series of
    text. The classes are None if none were asked for and no single column clearly holds them.
    """
    table = read_table(
        source,
        labels=labels,
        label_column=label_column,
        sample_column=sample_column,
        classes=classes,
        orientation=orientation,
        ignore=ignore,
        columns=columns,
        missing=missing,
    )
    return table.values, table.labels


def read_new_samples(
    source: Any, genes: Sequence[str], *, ignore: Any = (), columns: Any = (), missing: Any = ()
) -> pd.DataFrame:
    """Samples × genes, for a model that knows these genes: their names settle the orientation."""
    request = Request(name_of(source), AUTO, _several(ignore), _several(columns), _several(missing))
    request = replace(request, genes=frozenset(genes))
    matrix = read_matrix(source, request)
    return kept_values(matrix, tidy(matrix, request), request, labelled=False)


def read_table(
    source: Any,
    *,
    labels: Any = None,
    label_column: str | None = None,
    sample_column: str | None = None,
    classes: Any = None,
    groups: Any = None,
    batch: Any = None,
    orientation: str = AUTO,
    ignore: Any = (),
    columns: Any = (),
    missing: Any = (),
    need_labels: bool = False,
) -> Table:
    """`read_expression`, with groups and batches: a column's name, or values like the labels."""
    if orientation not in ORIENTATIONS:
        raise InputError(f"orientation is {orientation!r}. Choose among {a_few(ORIENTATIONS)}.")
    if sample_column is not None and labels is None:
        raise InputError("`sample_column` names a column of the labels. Give `labels` too.")
    name, classes = name_of(source), _several(classes)
    design = {"groups": groups, "batch": batch}
    asked = {setting: given for setting, given in design.items() if isinstance(given, str)}
    if label_column is not None:
        asked["label_column"] = as_text(label_column)
    request = Request(name, orientation, _several(ignore), _several(columns), _several(missing))
    request = replace(request, wanted=frozenset(map(key, asked.values())))

    sheets = [] if labels is None else read_labels(labels, "labels", request)
    # A column of the labels' own, such as a gene's mutation status, leaves that gene a gene.
    in_labels = {key(cell) for sheet in sheets for row in sheet.rows[:10] for cell in row}
    for_values = replace(
        request,
        wanted=request.wanted - in_labels,
        share_labelled=partial(share_labelled, sheets),
        label_count=len(sheets[0].rows) - 1 if len({s.origin for s in sheets}) == 1 else None,
    )
    matrix = read_matrix(source, for_values)
    keep = tidy(matrix, for_values)

    # All that is known of the samples, and the columns of it that may hold their classes.
    annotation, offered, home = matrix.annotation, matrix.suggested, name
    if sheets:
        named = None if sample_column is None else as_text(sample_column)
        sheet, joined = join(matrix, sheets, request, named)
        offered = [c for c in joined.columns if sheet.suggested is None or c in sheet.suggested]
        own = ~annotation.columns.map(key).isin(joined.columns.map(key))
        annotation, home = pd.concat([joined, annotation.loc[:, own]], axis=1), sheet.origin.name
    chosen = {role: column_named(annotation, given, role, home) for role, given in asked.items()}
    if "label_column" not in chosen:
        offered = [
            c
            for c in (annotation.columns if offered is None else offered)
            if c not in chosen.values()
        ]
        needed = need_labels or bool(sheets) or bool(classes)
        if column := only_candidate(annotation, offered, home, needed, request):
            chosen["label_column"] = column
    found = {role: merged(annotation[column], classes) for role, column in chosen.items()}
    for role, given in design.items():
        if given is not None and role not in found:
            _, joined = join(matrix, read_labels(given, role, request), request)
            found[role] = merged(joined.iloc[:, -1])

    if "label_column" in found:
        keep = labelled(found["label_column"], keep, classes, home, request)
    values = kept_values(
        matrix, keep, request, bool(sheets) and not goes_by_position(matrix, sheets)
    )
    kept = {role: cells[keep].set_axis(values.index) for role, cells in found.items()}
    check_design(kept, name, need_labels)

    for level, _, said in request.notes:
        logging.getLogger("simstudy").log(level, "%s", said)
    samples = {*matrix.values.index, *(h for h, _ in matrix.about_genes if matrix.genes_in_rows)}
    return Table(
        values,
        kept.get("label_column"),
        kept.get("groups"),
        kept.get("batch"),
        files=tuple(file for file in (source, labels) if is_path(file)),
        notes=tuple(note for _, note, _ in request.notes),
        ignored_samples=tuple(c for c in request.ignore if key(c) in map(key, samples)),
    )


def _several(given: Any) -> list[str]:
    return [] if given is None else texts(given if pd.api.types.is_list_like(given) else [given])
