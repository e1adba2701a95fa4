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
from simstudy.reading.matrix import AUTO, GENES_IN_ROWS, Matrix, Request
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import Origin, Row
from simstudy.reading.words import a_few, counts_rows, key, looks_like_classes, whole_numbers
from simstudy.wording import counted

_GENE_NAME = re.compile(r"(g|gene|probe|spot|ens[a-z]*[gt]|fbgn|ilmn)[ _.-]?\d+.*|.*_at", re.I)
_SAMPLE_NAME = re.compile(r"(s|sample|array|gsm|srr|patient|rep)[ _.-]?\d+|tcga[.-].*", re.I)
_Columns = dict[int, list[str]]


def arrange(sheet: Sheet, index: int | None = None) -> Matrix:
    """The sheet as samples × genes. `index` is the column that holds a DataFrame's index."""
    request, name, header = sheet.request, sheet.origin.name, sheet.header
    _find_row_numbers(sheet)
    texts = {column: cells for column, cells in sheet.texts.items() if _is_text(sheet, column)}
    genes_in_rows = request.orientation == GENES_IN_ROWS
    if request.orientation == AUTO:
        _refuse_long(sheet, texts)
        genes_in_rows = _has_genes_in_rows(sheet, texts)
    facts = words.GENE_FACTS if genes_in_rows else words.SAMPLE_FACTS
    for column in sorted(sheet.texts.keys() - texts.keys()):
        if key(header[column]) not in facts:
            sheet.measure(column)

    name_column = _name_column(sheet, genes_in_rows, index)
    if not any(header):
        request.say(f"{name} has no header, so its first row is read as values")
    aside = [header[c] for c in sheet.texts if c != name_column and header[c]]
    if headings := a_few(heading for heading in aside if key(heading) not in request.ignored):
        tell = request.warn if sheet.texts.keys() - texts.keys() else request.say  # if numeric
        tell(f"{name}: read as annotation, not as values: {headings}")
    if sheet.word_rows:
        request.say(f"{name}: read {counted(len(sheet.word_rows), 'row')} of words as annotation")
    return replace(_matrix(sheet, genes_in_rows, name_column), free_form=True)


def read_gene_rows(
    origin: Origin,
    header: list[str],
    start: int,
    about: list[list[str]],
    rows: Iterator[Row],
    request: Request,
) -> tuple[Matrix, list[int]]:
    """A format's table with genes' names first and values from column `start`; and its lines."""
    request = replace(request, orientation=GENES_IN_ROWS)
    sheet = Sheet(origin, request, header, {column: [] for column in range(start)}, (), about)
    sheet.fill(rows)
    return _matrix(sheet, True, 0), sheet.lines


def _matrix(sheet: Sheet, genes_in_rows: bool, name_column: int | None) -> Matrix:
    header = sheet.header
    measured = [column for column in range(len(header)) if column not in sheet.texts]
    # A run of columns is a view, which spares a copy of the whole table.
    in_a_run = measured and measured[-1] - measured[0] + 1 == len(measured)
    values = sheet.numbers[:, slice(measured[0], measured[-1] + 1) if in_a_run else measured]
    down = None if name_column is None else sheet.texts[name_column]
    across = [header[column] for column in measured] if any(header) else None
    others = [
        c for c, cells in sheet.texts.items() if c != name_column and (header[c] or any(cells))
    ]
    about_rows = [(header[column], sheet.texts[column]) for column in others]
    about_columns = [(row[name_column or 0], [row[c] for c in measured]) for row in sheet.word_rows]
    if genes_in_rows:
        matrix = replace(Matrix.of(values.T, across, down, about_columns), about_genes=about_rows)
    else:
        matrix = replace(Matrix.of(values, down, across, about_rows), about_genes=about_columns)
    names = dict(zip(measured, matrix.values.axes[not genes_in_rows], strict=True))
    faults = {names[column]: fault for column, fault in sheet.faults.items() if column in names}
    return replace(matrix, genes_in_rows=genes_in_rows, faults=faults)


def _find_row_numbers(sheet: Sheet) -> None:
    """Turn into text any column that only numbers the rows, wherever it stands."""
    if (count := len(sheet.lines)) >= 5:  # fewer could run 1, 2, 3 by chance
        first, last = sheet.numbers[0], sheet.numbers[-1]
        for column in np.flatnonzero(np.isin(first, (0, 1)) & (last == first + count - 1)).tolist():
            if (np.diff(sheet.numbers[:, column]) == 1).all():
                sheet.texts[column] = words.texts(sheet.numbers[:, column])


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
    if not numbers:
        return bool(others) or not heading
    if others:  # a word or two, such as "ND", among many different numbers is a fault in values
        mostly_words = kinds.sum() < 0 and not len(others) <= 2 < len(numbers)
        return bool(mostly_words) or (is_first and len(others) > 2)
    return is_first and _are_identifiers(sheet, column)


def _are_identifiers(sheet: Sheet, column: int) -> bool:
    """Whether the numbers in the first column are names, such as Entrez IDs, and not counts."""
    cells = sheet.texts[column]
    if re.search(r"[ _.](?i:id)$|[a-z]I[Dd]$", sheet.header[column]):
        return True
    if len(set(cells)) < len(cells) or not all(map(str.isdecimal, cells)):
        return False
    if sheet.request.share_labelled(cells) > 0.5 or any(c[0] == "0" != c for c in cells):
        return True
    ascending = sorted(cells, key=float) == cells
    others = pd.DataFrame(sheet.numbers[:1000, :50]).dropna(axis=1, how="all")
    fractional = (others % 1 > 0).mean().mean() > 0.5
    tied = (others.count() - others.nunique()).median() >= 10  # as counts are, and this is not
    return len(cells) >= 10 and bool(ascending or fractional or tied)


def _refuse_long(sheet: Sheet, texts: _Columns) -> None:
    """A long table has few columns of numbers, and two of names that differ only in pairs."""
    rows, measured = len(sheet.lines), len(sheet.header) - len(texts)
    levels = {column: len(set(cells)) for column, cells in list(texts.items())[:20]}
    repeating = [column for column, count in levels.items() if measured < count <= rows / 2]
    for a, b in combinations(repeating, 2):
        pairs = len(set(zip(texts[a], texts[b], strict=True)))
        if pairs > 0.9 * rows and pairs > 0.5 * levels[a] * levels[b]:
            raise InputError(
                f"{sheet.origin.name} is a long table, with a row for each pair of "
                f"{a_few([sheet.header[a]])} and {a_few([sheet.header[b]])}. Pivot it, so that one "
                "of the two runs across. If it is not long, set `orientation`."
            )


def _has_genes_in_rows(sheet: Sheet, texts: _Columns) -> bool:
    """The orientation, by the first evidence that points one way. `texts` hold no values."""
    across = [heading for column, heading in enumerate(sheet.header) if column not in texts]
    if sheet.request.columns:
        across = list(sheet.request.chosen(across))
    texts = {c: v for c, v in texts.items() if key(sheet.header[c]) not in sheet.request.ignored}
    for for_genes, for_samples in _evidence(sheet, texts, across):
        if for_genes != for_samples:
            return for_genes > for_samples
    # Genes in rows is the custom, and few studies have more samples than genes.
    rows = len(sheet.lines)
    genes_in_rows = len(across) <= max(rows, 50)
    if rows < 10 * len(across):
        sheet.request.warn(
            f"{sheet.origin.name}: nothing shows which way the table runs, so its {rows:,} rows "
            f"are taken for {'genes' if genes_in_rows else 'samples'}. Set `orientation` to "
            "settle it"
        )
    return genes_in_rows


def _evidence(sheet: Sheet, texts: _Columns, across: list[str]) -> Iterator[tuple[float, float]]:
    """Pairs of (for genes in rows, for samples in rows), the most telling first."""
    request, rows, columns = sheet.request, len(sheet.lines), len(across)
    headings = {key(sheet.header[column]) for column in texts}
    # What a model or the labels know.
    genes_down = max((_share_known(sheet, cells) for cells in texts.values()), default=0.0)
    genes_across = _share_known(sheet, across)
    yield genes_down > genes_across, genes_across >= genes_down and genes_across > 0
    labelled_across = map(request.share_labelled, (across, [*request.chosen(across).values()]))
    yield max(labelled_across), max(map(request.share_labelled, texts.values()), default=0.0)
    yield request.label_count == columns != rows, request.label_count == rows
    # The table's headings and shape.
    yield False, bool(headings & request.wanted)
    yield False, bool(headings & words.SAMPLE_IDS and headings & words.CLASSES)
    yield rows > limits.SAMPLES, columns > limits.SAMPLES
    down = next((cells for cells in texts.values() if not counts_rows(cells)), [])
    word_rows = {key(row[0]) for row in sheet.word_rows}
    yield bool({*map(key, down), *word_rows} & (request.wanted or words.CLASSES)), False
    yield bool(headings & words.GENE_IDS), bool(word_rows & words.GENE_IDS)
    yield rows > max(500, 50 * columns), False
    yield False, bool(headings & words.CLASSES)
    # What its names and its other cells look like.
    yield (
        _mostly(_GENE_NAME, down) or _mostly(_SAMPLE_NAME, across),
        _mostly(_GENE_NAME, across) or _mostly(_SAMPLE_NAME, down),
    )
    unexplained = [v for c, v in texts.items() if key(sheet.header[c]) not in words.GENE_FACTS]
    yield (
        any(looks_like_classes(row[1:]) for row in sheet.word_rows),
        any(map(looks_like_classes, unexplained)),
    )
    yield False, bool(headings & (words.SAMPLE_IDS | words.SUBJECTS))


def _share_known(sheet: Sheet, names: list[str]) -> float:
    """The share of these names that are a model's genes."""
    genes = sheet.request.genes
    return sum(name in genes for name in names) / len(names) if genes and names else 0.0


def _mostly(pattern: re.Pattern[str], names: list[str]) -> bool:
    return sum(bool(pattern.fullmatch(name)) for name in names[:20]) > 0.8 * len(names[:20])


def _name_column(sheet: Sheet, genes_in_rows: bool, index: int | None) -> int | None:
    """The text column that best names the rows."""
    request = sheet.request
    facts = (words.HEADINGS - words.IDS) | request.wanted | request.ignored
    own_ids = words.GENE_IDS if genes_in_rows else words.SAMPLE_IDS
    ranks = {}
    for column, cells in sheet.texts.items():
        heading, distinct = key(sheet.header[column]), len(set(filter(None, cells)))
        is_index = column == index or (not heading and any(sheet.header))
        is_id, unique = is_index or heading in words.IDS, distinct == len(cells)
        if not distinct or heading in facts or not (is_id or 2 * distinct > len(cells)):
            continue
        # Joining labels by row numbers would be joining them by position.
        numbers_rows = heading not in own_ids and (
            counts_rows(cells) or (is_id and heading not in words.NAMES and whole_numbers(cells))
        )
        known = _share_known(sheet, cells) if genes_in_rows else request.share_labelled(cells)
        ranks[column] = (
            not numbers_rows,
            known,
            genes_in_rows or unique,
            is_id or (column == 0 and unique),
            column == index,
            is_id or unique,
            -column,
        )
    return max(ranks, key=ranks.__getitem__, default=None)
