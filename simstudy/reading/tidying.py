"""The last checks on values from any format, and leaving out what is no gene or no sample."""

from dataclasses import replace

import numpy as np

from simstudy.errors import InputError
from simstudy.reading import words
from simstudy.reading.matrix import SAMPLES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.words import a_few, as_text, key, quoted

# htseq-count and STAR list the reads that they could not assign as if those were genes.
_UNASSIGNED = frozenset(
    key(name)
    for name in (
        *("__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned"),
        *("__alignment_not_unique", "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    )
)


def tidied(matrix: Matrix, name: str, ignore: list[str], request: Request) -> Matrix:
    """The matrix without totals, empty samples and `ignore`, and with labels out of its genes."""
    values, annotation = matrix.values, matrix.annotation.copy()
    gene_keys, sample_keys = ([key(n) for n in axis.tolist()] for axis in values.axes[::-1])
    if ignore:
        known = {*gene_keys, *sample_keys, *map(key, (*annotation.columns, *matrix.left_out))}
        if unknown := [column for column in ignore if key(column) not in known]:
            raise InputError(f"{name} has no column {a_few(unknown)}. Take it out of `ignore`.")
        annotation = annotation.loc[:, [key(c) not in request.ignored for c in annotation.columns]]

    # Classes coded as numbers would be the best gene of all.
    facts = words.SAMPLE_FACTS | request.wanted
    spurious = words.TOTALS | _UNASSIGNED
    telling = facts | spurious | request.ignored | {"y"}
    is_gene = np.ones(len(gene_keys), dtype=bool)
    for position in [n for n, gene in enumerate(gene_keys) if gene in telling]:
        gene, column = values.columns[position], values.iloc[:, position]
        if gene_keys[position] in spurious:
            request.say(f"{name}: left out {quoted(gene)}, which is no gene.")
        elif gene_keys[position] not in request.ignored:
            if gene_keys[position] not in facts and column.nunique() > min(10, len(column) / 2):
                continue  # "y" is also a gene of the fruit fly
            annotation[gene] = [as_text(value) for value in column]
            request.warn(f"{name}: read as annotation, not as values: {quoted(gene)}.")
        is_gene[position] = False
    # In a spreadsheet, a footnote is a row with a name and no values.
    for position in np.flatnonzero(np.isnan(values.to_numpy()).all(axis=0) & is_gene).tolist():
        if " " in values.columns[position]:
            request.say(f"{name}: left out {quoted(values.columns[position])}, which is no gene.")
            is_gene[position] = False
    if not is_gene.all():
        values = values.loc[:, is_gene]

    check_size(name, *values.shape, SAMPLES_IN_ROWS)
    finite = np.isfinite(values.to_numpy())
    if not finite.any():
        raise InputError(f"{name} has no expression values. Give a table of genes and samples.")
    if (infinite := np.isinf(values.to_numpy())).any():
        row, position = np.argwhere(infinite)[0]
        raise InputError(
            f"{name}: the value of gene {quoted(values.columns[position])} in sample "
            f"{quoted(values.index[row])} is infinite. Make it finite, or NaN if it is missing."
        )

    ignored = np.array([sample in request.ignored for sample in sample_keys])
    no_sample = np.array([sample in words.TOTALS for sample in sample_keys]) | ~finite.any(axis=1)
    if (dropped := no_sample & ~ignored).any():
        request.warn(f"{name}: left out as empty or a total: {a_few(values.index[dropped])}.")
    return replace(matrix, values=values, annotation=annotation, usable=~(ignored | no_sample))
