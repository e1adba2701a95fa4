"""Leaving out what is no gene or no sample, and refusing what may be none. For every format."""

from dataclasses import replace

import numpy as np
import pandas as pd

from simstudy.arrays import Bools
from simstudy.errors import InputError
from simstudy.reading import words
from simstudy.reading.matrix import SAMPLES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.transforms import choose_transform
from simstudy.reading.words import a_few, key, quoted, texts, words_of
from simstudy.wording import counted

_EDGE = 50  # a sample's other traits are put before its genes or after them, not among them


def tidied(matrix: Matrix, name: str, request: Request) -> Matrix:
    """The matrix as `columns`, `ignore` and `missing` leave it, with only genes for genes."""
    values, annotation = matrix.values, matrix.annotation.copy()
    samples, genes = values.index.tolist(), values.columns.tolist()
    sample_keys, gene_keys = list(map(key, samples)), list(map(key, genes))
    if request.ignore:
        described = (*annotation.columns, *(heading for heading, _ in matrix.about_genes))
        known = {*gene_keys, *sample_keys, *map(key, described)}
        if unknown := [column for column in request.ignore if key(column) not in known]:
            raise InputError(f"{name} has no column {a_few(unknown)}. Take it out of `ignore`.")
        annotation = annotation.loc[:, [key(c) not in request.ignored for c in annotation.columns]]

    is_gene = ~_controls(matrix, genes, name, request)
    # Classes coded as numbers would be the best gene of all.
    facts = words.SAMPLE_FACTS | request.wanted
    telling = facts | words.TOTALS | request.ignored | {"y"}
    for position in [n for n, gene in enumerate(gene_keys) if gene in telling]:
        gene, column = gene_keys[position], values.iloc[:, position]
        if gene == "y" not in facts | request.ignored and column.nunique() > min(
            10, len(column) / 2
        ):
            continue  # "y" is also a gene of the fruit fly
        is_gene[position] = False
        if gene not in request.ignored:
            if gene not in words.TOTALS:
                annotation[genes[position]] = texts(column)
            request.warn(f"{name}: read as annotation, not as values: {quoted(genes[position])}")
    # In a spreadsheet, a footnote is a row with a name and no values.
    for position in np.flatnonzero(np.isnan(values.to_numpy()[:1]).all(axis=0)).tolist():
        is_sentence = " " in genes[position] and genes[position] not in matrix.faults
        if is_sentence and values.iloc[:, position].isna().all():
            request.say(f"{name}: left out {quoted(genes[position])}, which has no values")
            is_gene[position] = False

    if request.columns:
        is_chosen = _chosen(samples if matrix.genes_in_rows else genes, name, request)
        if matrix.genes_in_rows:
            values, annotation = values[is_chosen], annotation[is_chosen]
        else:
            is_gene &= is_chosen
    if not is_gene.all():
        values = values.loc[:, is_gene]
    check_size(name, *values.shape, SAMPLES_IN_ROWS)
    if numbers := pd.to_numeric(pd.Series(request.missing), errors="coerce").dropna().tolist():
        values = values.mask(np.isin(values.to_numpy(), numbers))
    matrix = replace(matrix, values=values, annotation=annotation)
    return replace(matrix, usable=_usable(matrix, name, request))


def _controls(matrix: Matrix, genes: list[str], name: str, request: Request) -> Bools:
    """Which genes are none, by their names or by a mark beside them."""
    found = np.fromiter(map(bool, map(words.NO_GENE.fullmatch, genes)), bool, len(genes))
    for heading, cells in matrix.about_genes:
        if key(heading) in words.CONTROL_FLAGS - request.ignored:
            found |= [bool(words.CONTROL_MARK.fullmatch(cell)) for cell in cells]
    if request.genes:  # a model needs all that it was trained on
        found &= [gene not in request.genes for gene in genes]
    if found.any():
        count, names = counted(int(found.sum()), "feature"), a_few(matrix.values.columns[found], 3)
        request.say(f"{name}: left out {count} marked as controls, decoys or tallies: {names}")
    return found


def _chosen(headings: list[str], name: str, request: Request) -> Bools:
    for pattern in request.columns:
        if not replace(request, columns=[pattern]).chosen(headings):
            raise InputError(
                f"{name} has no column of numbers like {quoted(pattern)}. They are "
                f"{a_few(headings, 8)}. Correct `columns`."
            )
    chosen = request.chosen(headings)
    return np.array([heading in chosen for heading in headings])


def _usable(matrix: Matrix, name: str, request: Request) -> Bools:
    """The samples that have values, and are neither totals nor ignored."""
    values = matrix.values
    if not matrix.genes_in_rows:
        refuse_faults(matrix, values.columns.tolist())
    if values.empty or np.isnan(largest := np.fmax.reduce(values.to_numpy(), axis=1)).all():
        refuse_faults(matrix, values.index.tolist())
        raise InputError(f"{name} has no expression values. Give a table of genes and samples.")
    if np.isinf(values.to_numpy()).any():
        row, column = np.argwhere(np.isinf(values.to_numpy()))[0]
        raise InputError(
            f"{name}: the value of gene {quoted(values.columns[column])} in sample "
            f"{quoted(values.index[row])} is infinite. Make it finite, or NaN if it is missing."
        )
    keys = values.index.map(key)
    ignored = keys.isin(request.ignored)
    is_empty = np.isnan(largest) & ~values.index.isin(matrix.faults)
    dropped = (is_empty | keys.isin(words.TOTALS)) & ~ignored
    if dropped.any():
        count = counted(int(dropped.sum()), "sample")
        request.warn(f"{name}: left out {count} as empty or a summary", values.index[dropped])
    return np.asarray(~(ignored | dropped))


def refuse_faults(matrix: Matrix, needed: list[str]) -> None:
    """Refuse the first cell that is no number, in these columns of the source."""
    for column in filter(set(needed).__contains__, matrix.faults):
        raise InputError(matrix.faults[column])


def refuse_statistics(samples: list[str], name: str) -> None:
    """Refuse samples whose headings say that they are statistics."""
    if doubted := [sample for sample in samples if words_of(sample) & words.STATISTICS]:
        raise InputError(
            f"{name}: {a_few(doubted)} may be statistics rather than samples. Name the samples in "
            '`columns`, as in columns = "*.AVG_Signal", or give `labels` that name them.'
        )


def refuse_traits(matrix: Matrix, name: str) -> None:
    """Refuse genes that look like age or survival time, by their headings or by their values."""
    values = matrix.values
    count = values.shape[1]
    edge = values.iloc[:, [*range(count)] if count < 2 * _EDGE else np.r_[:_EDGE, -_EDGE:0]]
    doubted = np.array([bool(words_of(gene) & words.CLINICAL) for gene in edge.columns])
    if not matrix.genes_in_rows and len(edge) >= 10:
        cells = edge.to_numpy()
        whole = ~(cells % 1 > 0).any(axis=0) & (edge.nunique().to_numpy() > 5)
        rest = cells[:, ~whole & ~doubted]
        # No gene's logarithms are all whole numbers.
        if 2 * np.count_nonzero(rest % 1 > 0) > cells.size and choose_transform(rest) == "none":
            doubted |= whole
    if doubted.any():
        raise InputError(
            f"{name}: {a_few(edge.columns[doubted], 20)} may describe the samples rather than be "
            'genes. Name any that do in `ignore`, and set columns = "*" to keep the others.'
        )
