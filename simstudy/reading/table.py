"""One reader for every expression table. docs/data.md tells what it takes and what it refuses."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from simstudy.errors import InputError
from simstudy.reading import classes as design
from simstudy.reading.joining import join, share_labelled
from simstudy.reading.labels import read_labels
from simstudy.reading.matrix import AUTO, ORIENTATIONS, Request
from simstudy.reading.sources import file_hash, read_matrix
from simstudy.reading.tidying import kept_values, tidy
from simstudy.reading.words import a_few, as_text, is_path, key, name_of, texts


@dataclass(frozen=True)
class Expression:
    """An expression table as read: samples × genes, untransformed."""

    values: pd.DataFrame  # float64, NaN where missing; gene names may repeat
    labels: "pd.Series[str] | None"
    groups: "pd.Series[str] | None"
    batches: "pd.Series[str] | None"
    sources: tuple[Any, Any]  # of the values and of the labels
    notes: tuple[str, ...]  # what was left out or decided, without samples' names; already logged
    ignored_samples: tuple[str, ...]  # the entries of `ignore` that may name samples

    @property
    def hashes(self) -> dict[str, str]:
        """The SHA-256 of each file read."""
        return {name_of(file): file_hash(file) for file in self.sources if is_path(file)}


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
    """Read a table as samples × genes, untransformed, and its samples' classes as text.

    `source` is a file (CSV, TSV, Excel, GEO series matrix, GCT, h5ad or ARFF), a data set's name
    such as "golub", a DataFrame, an array or AnnData. `labels` is a file, Series or DataFrame; its
    `sample_column` names the samples. The classes are in `label_column`, there or in the table, and
    only `classes` are kept. They are None if none were asked for and no one column holds them.

    `orientation` is "genes-in-rows" or "samples-in-rows". `columns` are shell-style patterns for
    the columns of values, such as "LFQ intensity *", and `ignore` are columns to leave out.
    `missing` are further values that mean "not measured", such as 0.
    """
    table = read_table(**locals())
    return table.values, table.labels


def read_new_samples(source: Any, genes: Sequence[str], **settings: Any) -> pd.DataFrame:
    """Samples × genes, for a model that knows these genes: their names settle the orientation."""
    request = replace(_request(source, **settings), genes=frozenset(genes))
    matrix = read_matrix(source, request)
    return kept_values(matrix, tidy(matrix, request), request, labelled=False)


def read_table(
    source: Any,
    labels: Any = None,
    label_column: str | None = None,
    sample_column: str | None = None,
    classes: Any = None,
    groups: Any = None,
    batch: Any = None,
    need_labels: bool = False,
    **settings: Any,
) -> Expression:
    """`read_expression`, with groups and batches: a column's name, or values like the labels."""
    if sample_column is not None and labels is None:
        raise InputError("`sample_column` names a column of the labels. Give `labels` too.")
    given = {"groups": groups, "batch": batch, "label_column": as_text(label_column) or None}
    asked = {role: name for role, name in given.items() if isinstance(name, str)}
    request = replace(_request(source, **settings), wanted=frozenset(map(key, asked.values())))
    tables = [] if labels is None else read_labels(labels, "labels", request)
    # A column of the labels' own, such as a gene's mutation status, leaves that gene a gene.
    wanted = request.wanted - {key(heading) for table in tables for heading in table.rows[0]}
    count = len(tables[0].rows) - 1 if len({table.origin for table in tables}) == 1 else None
    informed = replace(
        request, wanted=wanted, label_count=count, share_labelled=partial(share_labelled, tables)
    )
    matrix = read_matrix(source, informed)
    keep = tidy(matrix, informed)

    # All that is known of the samples, and the part of it that may hold their classes.
    known, offered, home = matrix.annotation, matrix.annotation, request.name
    suggested, classes = matrix.suggested, _several(classes)
    if tables:
        table, offered = join(matrix, tables, request, as_text(sample_column) or None)
        own = known.loc[:, ~known.columns.map(key).isin(offered.columns.map(key))]
        known, suggested, home = (
            pd.concat([offered, own], axis=1),
            table.suggested,
            table.origin.name,
        )
    chosen = {role: design.column_named(known, name, role, home) for role, name in asked.items()}
    if "label_column" not in chosen:
        offered = offered if suggested is None else offered.filter(list(suggested))
        offered = offered.drop(columns=list(chosen.values()), errors="ignore")
        if name := design.only_candidate(
            offered, home, bool(need_labels or tables or classes), request
        ):
            chosen["label_column"] = name
    found = {role: design.merged(known[name], classes) for role, name in chosen.items()}
    for role in (role for role in given if given[role] is not None and role not in found):
        _, joined = join(matrix, read_labels(given[role], role, request), request)
        found[role] = design.merged(joined.iloc[:, -1])
    if "label_column" in found:
        keep = design.labelled(found["label_column"], keep, classes, home, request)
    values = kept_values(matrix, keep, request, labelled=bool(tables) and not tables[0].nameless)
    found = {role: cells[keep].set_axis(values.index) for role, cells in found.items()}
    design.check_design(found, request.name, need_labels)

    for level, _, said in request.notes:
        logging.getLogger("simstudy").log(level, "%s", said)
    samples = {*map(key, (*matrix.values.index, *dict(matrix.about_genes)))}
    y, related, batches = map(found.get, ("label_column", "groups", "batch"))
    notes = tuple(note for _, note, _ in request.notes)
    ignored = tuple(name for name in request.ignore if key(name) in samples)
    return Expression(values, y, related, batches, (source, labels), notes, ignored)


def _request(source: Any, orientation: str = AUTO, **lists: Any) -> Request:
    """`lists` are `ignore`, `columns` and `missing`."""
    if orientation not in ORIENTATIONS:
        raise InputError(f"orientation is {orientation!r}. Choose among {a_few(ORIENTATIONS)}.")
    return Request(name_of(source), orientation, **{k: _several(v) for k, v in lists.items()})


def _several(given: Any) -> Any:
    return [] if given is None else texts(given if pd.api.types.is_list_like(given) else [given])
