"""Making sense of a sheet: which columns are values, and which name or describe the rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from simstudy.reading import words
from simstudy.reading.matrix import Matrix, Request, new_matrix
from simstudy.reading.numbers import numerals_and_words, strings
from simstudy.reading.orientation import has_genes_in_rows
from simstudy.reading.sheet import Sheet
from simstudy.reading.words import a_few, counts_rows, key, whole_numbers
from simstudy.wording import counted


def arrange(sheet: Sheet, request: Request) -> Matrix:
    """The sheet as samples × genes, with names and annotation set apart from the values."""
    _find_row_numbers(sheet)
    texts = {c: cells for c, cells in sheet.texts.items() if _is_text(sheet, c, request)}
    genes_in_rows = has_genes_in_rows(sheet, texts, request)
    facts = words.GENE_FACTS if genes_in_rows else words.SAMPLE_FACTS
    for column in list(sheet.texts):
        if column not in texts and key(sheet.header[column]) not in facts:
            sheet.measure(column)

    name_column = _name_column(sheet, request, genes_in_rows)
    row_names = None if name_column is None else sheet.texts[name_column]
    measured = [column for column in range(len(sheet.header)) if column not in sheet.texts]
    column_names = [sheet.header[column] for column in measured] if any(sheet.header) else None
    # A run of columns is a view, which spares a copy of the whole table.
    in_a_run = measured and measured[-1] - measured[0] + 1 == len(measured)
    values = sheet.numbers[:, slice(measured[0], measured[-1] + 1) if in_a_run else measured]
    others = [
        (sheet.header[column], cells)
        for column, cells in sheet.texts.items()
        if column != name_column and (sheet.header[column] or any(cells))
    ]
    if column_names is None:
        request.say(f"{sheet.origin.name} has no header, so its first row is read as values.")
    if others:
        headings = a_few(heading or "(no heading)" for heading, _ in others)
        tell = request.warn if sheet.texts.keys() - texts.keys() else request.say  # if numeric
        tell(f"{sheet.origin.name}: read as annotation, not as values: {headings}.")
    if sheet.word_rows:
        rows = counted(len(sheet.word_rows), "row")
        request.say(f"{sheet.origin.name}: read {rows} of words as annotation, not as values.")

    if not genes_in_rows:
        return new_matrix(values, row_names, column_names, others)
    annotation = [
        (cells[name_column or 0], [cells[column] for column in measured])
        for cells in sheet.word_rows
    ]
    matrix = new_matrix(values.T, column_names, row_names, annotation)
    return replace(matrix, left_out=[heading for heading, _ in others])


def _find_row_numbers(sheet: Sheet) -> None:
    """Turn into text any column that only numbers the rows, wherever it stands."""
    count = len(sheet.lines)
    if count < 5:  # so few values could run 1, 2, 3 by chance
        return
    first, last = sheet.numbers[0], sheet.numbers[-1]
    for column in np.flatnonzero(np.isin(first, (0, 1)) & (last - first == count - 1)).tolist():
        if (np.diff(sheet.numbers[:, column]) == 1).all():
            sheet.texts[column] = [f"{number:.0f}" for number in sheet.numbers[:, column]]


def _is_text(sheet: Sheet, column: int, request: Request) -> bool:
    """Whether a column holds names or annotation, whichever way the genes run."""
    cells, heading = sheet.texts[column], key(sheet.header[column])
    if column in sheet.categorical or heading in request.wanted | request.ignored | words.TOTALS:
        return True
    if heading in words.IDS or counts_rows(cells):
        return True
    is_numeral, is_word = numerals_and_words(strings(cells))
    if not is_numeral.any():
        return bool(is_word.any()) or not heading
    is_first = all(not any(sheet.texts.get(left, "x")) for left in range(column))
    if is_first and not heading and any(sheet.header):
        return True  # row names, as R and pandas write them
    if is_word.any():
        distinct_words = len({cells[row] for row in np.flatnonzero(is_word)})
        distinct_numbers = len({cells[row] for row in np.flatnonzero(is_numeral)})
        # A word or two, such as "ND", among many different numbers: those are measurements.
        if is_first and distinct_words > 2:
            return True
        return is_word.sum() > is_numeral.sum() and not distinct_words <= 2 < distinct_numbers
    return is_first and _are_identifiers(sheet, column, request)


def _are_identifiers(sheet: Sheet, column: int, request: Request) -> bool:
    """Whether the numbers in the first column are names, such as Entrez IDs, and not counts."""
    cells = sheet.texts[column]
    if re.search(r"[ _.](?i:id)$|[a-z]I[Dd]$", sheet.header[column]):
        return True
    if len(set(cells)) < len(cells) or not all(map(str.isdecimal, cells)):
        return False
    if request.share_labelled(cells) > 0.5 or any(c[0] == "0" and c != "0" for c in cells):
        return True
    ascending = sorted(cells, key=lambda cell: (len(cell), cell)) == cells
    others = pd.DataFrame(sheet.numbers[:1000, :50]).dropna(axis=1, how="all")
    fractional = (others % 1 > 0).mean().mean() > 0.5
    tied = (others.count() - others.nunique()).median() >= 10  # as counts are, and this is not
    return len(cells) >= 10 and bool(ascending or fractional or tied)


def _name_column(sheet: Sheet, request: Request, genes_in_rows: bool) -> int | None:
    """The text column that best names the rows."""
    own_ids = words.GENE_IDS if genes_in_rows else words.SAMPLE_IDS
    no_names = request.wanted | request.ignored | words.TOTALS | words.CLASSES | words.REMARKS
    ranks = {}
    for column, cells in sheet.texts.items():
        heading, distinct = key(sheet.header[column]), len(set(cells) - {""})
        is_index = column == sheet.index_column or (not heading and any(sheet.header))
        if heading in no_names or not distinct:
            continue
        if not (is_index or heading in words.IDS) and (
            2 * distinct <= len(cells) or (heading in words.HEADINGS and _has_numbers(cells))
        ):
            continue
        # Joining labels by row numbers would be joining them by position.
        numbers_rows = heading not in own_ids and (
            counts_rows(cells)
            or ((is_index or heading in words.ROW_NUMBERS) and whole_numbers(cells))
        )
        ranks[column] = (
            not numbers_rows,
            0 if genes_in_rows else request.share_labelled(cells),
            genes_in_rows or distinct == len(cells),
            is_index or heading in words.IDS or (column == 0 and distinct == len(cells)),
            column == sheet.index_column,
            -column,
        )
    return max(ranks, key=ranks.__getitem__, default=None)


def _has_numbers(cells: list[str]) -> bool:
    return bool(numerals_and_words(strings(cells))[0].any())
