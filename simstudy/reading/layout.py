"""Making sense of a sheet: which columns are values, and whether its rows are genes or samples."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading import words
from simstudy.reading.header import NUMBER, WORD, kinds_of
from simstudy.reading.matrix import AUTO, GENES_IN_ROWS, Matrix
from simstudy.reading.sheet import Sheet
from simstudy.reading.words import a_few, counts_rows, key, looks_like_classes

_GENE_NAME = re.compile(r"(g|gene|probe|spot|ens[a-z]*[gt]|fbgn|ilmn)[ _.-]?\d+.*|.*_at", re.I)
_SAMPLE_NAME = re.compile(r"(s|sample|array|gsm|srr|patient|rep)[ _.-]?\d+|tcga[.-].*", re.I)
_Columns = dict[int, list[str]]


def arrange(sheet: Sheet, index: int | None = None) -> Matrix:
    """The sheet as samples × genes. `index` is the column that holds a DataFrame's index."""
    request, name, header = sheet.request, sheet.origin.name, sheet.header
    if len(sheet.lines) >= 5:  # row numbers may stand anywhere; fewer could count by chance
        for column in np.flatnonzero(np.isin(sheet.numbers[0], (0, 1))).tolist():
            if (np.diff(sheet.numbers[:, column]) == 1).all():
                sheet.texts[column] = words.texts(sheet.numbers[:, column])
    texts = {column: cells for column, cells in sheet.texts.items() if _is_text(sheet, column)}
    genes_in_rows = request.orientation == GENES_IN_ROWS
    if request.orientation == AUTO:
        _refuse_long(sheet, texts)
        genes_in_rows = next(a > b for a, b in _evidence(sheet, texts) if a != b)
    for column in sorted(sheet.texts.keys() - texts.keys()):
        if key(header[column]) not in (words.GENE_FACTS if genes_in_rows else words.SAMPLE_FACTS):
            sheet.measure(column)

    name_column = _name_column(sheet, genes_in_rows, index)
    if not any(header):
        request.say(f"{name} has no header, so its first row is read as values")
    aside = [header[c] for c in sheet.texts if c != name_column] + [r[0] for r in sheet.word_rows]
    if headings := a_few(h for h in aside if h and key(h) not in request.ignored):
        tell = request.warn if sheet.texts.keys() - texts.keys() else request.say  # if numeric
        tell(f"{name}: read as annotation, not as values: {headings}")
    return replace(sheet.matrix(genes_in_rows, name_column), free_form=True)


def _is_text(sheet: Sheet, column: int) -> bool:
    """Whether a column holds names or annotation, whichever way the genes run."""
    cells, heading, request = sheet.texts[column], key(sheet.header[column]), sheet.request
    named_so = words.IDS | words.TOTALS | request.wanted | request.ignored
    is_first = not any(any(sheet.texts.get(left, "x")) for left in range(column))
    row_names = is_first and not heading and any(sheet.header)  # as R and pandas write them
    if column in sheet.declared or heading in named_so or row_names or counts_rows(cells):
        return True
    kinds = kinds_of(cells, request)
    numbers, others = (set(np.array(cells, object)[kinds == kind]) for kind in (NUMBER, WORD))
    if others:  # a word or two, such as "ND", among many different numbers is a fault in values
        return (kinds.sum() < 0 and not len(others) <= 2 < len(numbers)) or (
            is_first and len(others) > 2
        )
    if not numbers or not is_first:
        return not (numbers or heading)
    # Numbers in the first column are names, such as Entrez IDs, if they are unlike the others.
    if re.search(r"[ _.](?i:id)$|[a-z]I[Dd]$", sheet.header[column]):
        return True
    if len(numbers) < len(cells) or not all(map(str.isdecimal, cells)):
        return False
    rest = pd.DataFrame(sheet.numbers[:1000, :50]).dropna(axis=1, how="all")
    unlike = (rest % 1 > 0).mean().mean() > 0.5 or (rest.count() - rest.nunique()).median() >= 10
    known = request.share_labelled(cells) > 0.5 or any(cell[0] == "0" != cell for cell in cells)
    return known or (len(cells) >= 10 and bool(unlike or sorted(cells, key=float) == cells))


def _refuse_long(sheet: Sheet, texts: _Columns) -> None:
    """A long table has few columns of numbers, and two of names that differ only in pairs."""
    rows, measured = len(sheet.lines), len(sheet.header) - len(texts)
    levels = {column: len(set(cells)) for column, cells in list(texts.items())[:20]}
    for a, b in combinations([c for c in levels if measured < levels[c] <= rows / 2], 2):
        if len({*zip(texts[a], texts[b], strict=True)}) > max(
            0.9 * rows, levels[a] * levels[b] / 2
        ):
            raise InputError(
                f"{sheet.origin.name} is a long table, with a row for each {sheet.header[a]!r} and "
                f"{sheet.header[b]!r}. Pivot it, or set `orientation` if it is not long."
            )


def _evidence(sheet: Sheet, texts: _Columns) -> Iterator[tuple[float, float]]:
    """Pairs of (for genes in rows, for samples in rows). The first unequal pair decides."""
    request = sheet.request
    across = [heading for column, heading in enumerate(sheet.header) if column not in texts]
    short = request.chosen(across)
    across = list(short) or across
    texts = {c: v for c, v in texts.items() if key(sheet.header[c]) not in request.ignored}
    headings = {key(sheet.header[column]) for column in texts}
    rows, columns = len(sheet.lines), len(across)
    # What a model or the labels know.
    genes_down = max(map(request.share_of_genes, texts.values()), default=0.0)
    yield genes_down, request.share_of_genes(across)
    yield False, genes_down > 0
    labelled_down = max(map(request.share_labelled, texts.values()), default=0.0)
    yield max(map(request.share_labelled, (across, [*short.values()]))), labelled_down
    yield request.label_count == columns != rows, request.label_count == rows
    # The table's headings and shape.
    yield (
        False,
        bool(
            headings & request.wanted or (headings & words.SAMPLE_IDS and headings & words.CLASSES)
        ),
    )
    yield rows > limits.SAMPLES, columns > limits.SAMPLES
    down = next((cells for cells in texts.values() if not counts_rows(cells)), [])
    word_rows = {key(row[0]) for row in sheet.word_rows}
    yield bool({*map(key, down), *word_rows} & (request.wanted or words.CLASSES)), False
    yield bool(headings & words.GENE_IDS), bool(word_rows & words.GENE_IDS)
    yield 2 * (rows > max(500, 50 * columns)), bool(headings & words.CLASSES)
    # What its names and its other cells look like.
    for_genes = _mostly(_GENE_NAME, down) or _mostly(_SAMPLE_NAME, across)
    yield for_genes, _mostly(_GENE_NAME, across) or _mostly(_SAMPLE_NAME, down)
    unexplained = [v for c, v in texts.items() if key(sheet.header[c]) not in words.GENE_FACTS]
    for_genes = any(looks_like_classes(row[1:]) for row in sheet.word_rows)
    yield for_genes, any(map(looks_like_classes, unexplained))
    yield False, bool(headings & (words.SAMPLE_IDS | words.SUBJECTS))
    # Genes in rows is the custom, and few studies have more samples than genes.
    for_genes = columns <= max(rows, 50)
    if rows < 10 * columns:
        taken = f"its {rows:,} rows are taken for {'genes' if for_genes else 'samples'}"
        request.warn(
            f"{sheet.origin.name}: {taken}, on no evidence. Set `orientation` to settle it"
        )
    yield for_genes, not for_genes


def _mostly(pattern: re.Pattern[str], names: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names[:20]) > 0.8 * len(names[:20])


def _name_column(sheet: Sheet, genes_in_rows: bool, index: int | None) -> int | None:
    """The text column that best names the rows."""
    request, ranks = sheet.request, {}
    facts = (words.HEADINGS - words.IDS) | request.wanted | request.ignored
    for column, cells in sheet.texts.items():
        heading, distinct = key(sheet.header[column]), len(set(filter(None, cells)))
        is_id = column == index or heading in words.IDS or (not heading and any(sheet.header))
        if distinct and heading not in facts and (is_id or 2 * distinct > len(cells)):
            # Joining labels by row numbers would be joining them by position.
            counts = counts_rows(cells) or (
                is_id and heading not in words.NAMES and words.whole_numbers(cells)
            )
            unique = distinct == len(cells)
            ranks[column] = (
                heading in (words.GENE_IDS if genes_in_rows else words.SAMPLE_IDS) or not counts,
                request.share_of_genes(cells) if genes_in_rows else request.share_labelled(cells),
                (genes_in_rows or unique, is_id or (column == 0 and unique), column == index),
                (is_id or unique, -column),
            )
    return max(ranks, key=ranks.__getitem__, default=None)
