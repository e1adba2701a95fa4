"""Cells into numbers. Arrow does the work on whole blocks, and rounds as Python's `float` does.

An array of cells is one buffer of text and one of offsets into it. Some steps work on those
directly, so they take whole arrays with no nulls, never slices.
"""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.arrays import Bools, Floats, Ints
from simstudy.errors import InputError
from simstudy.reading.words import MISSING, quoted

_MISSING = pa.array(sorted(MISSING))
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# What was meant as a number, even if it cannot be read as one: "1,234.5", "<0.01", "12 %", "-Inf".
_NUMERAL = (
    r"^[<>~(]?\s*[-+−]?([.,]?\p{Nd}[\p{Nd}.,;．'\s\p{Zs}]*([eE][+-]?[0-9]+)?[-%)]?|[Ii]nf(inity)?)$"
)
# Beside decimal commas a point would mark thousands or be a slip: either way, it must not pass.
_COMMA_FOR_POINT = bytes.maketrans(b",.", b".,")
_WITH_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_WITH_POINT = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def strings(cells: Sequence[str]) -> pa.Array:
    return pa.array(cells, pa.string())


def split_cells(rows: Sequence[str]) -> tuple[pa.Array, Ints]:
    """The cells of all the rows, without padding, and how many each row has."""
    whole = strings([row + "\t" for row in rows])
    _, row_offsets, buffer = whole.buffers()
    text = buffer.to_pybytes()
    # Arrow's own `split_pattern` would take longer than all the rest of the reading.
    tabs = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\t"))
    counts = np.diff(np.searchsorted(tabs, np.frombuffer(row_offsets, np.int32, len(rows) + 1)))
    offsets = np.zeros(tabs.size + 1, np.int32)
    offsets[1:] = tabs - np.arange(tabs.size)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text.translate(None, b"\t"))]
    cells = pa.Array.from_buffers(pa.string(), tabs.size, buffers)
    # Looking is much cheaper than trimming, and few tables are padded.
    padded = b" " in text or not text.isascii()
    return pc.utf8_trim_whitespace(cells) if padded else cells, counts


def to_numbers(cells: pa.Array, decimal: str = ".", skip: Bools | None = None) -> Floats:
    """NaN for a missing or skipped cell, and infinity for any other that is no finite number."""
    absent = _missing(cells) if skip is None else _missing(cells) | skip
    if decimal == ",":
        _, offsets, text = cells.buffers()
        swapped = pa.py_buffer(text.to_pybytes().translate(_COMMA_FOR_POINT))
        cells = pa.Array.from_buffers(cells.type, len(cells), [None, offsets, swapped])
    try:
        return _cast(cells, absent)
    except pa.ArrowInvalid:
        is_word = ~absent & ~_matches(cells, _NUMBER)
        return np.where(is_word, np.inf, _cast(cells, absent | is_word))


def numerals_and_words(cells: pa.Array) -> tuple[Bools, Bools]:
    """Which cells are meant as numbers, and which are words. The rest are missing."""
    is_numeral = _matches(cells, _NUMERAL)
    return is_numeral, ~is_numeral & ~_missing(cells)


def decimal_mark(numerals: Sequence[str], separator: str) -> str:
    """The decimal mark that these cells show. In doubt the point, so that "1,234" is refused."""
    with_comma = [cell for cell in numerals if "," in cell and _WITH_COMMA.fullmatch(cell)]
    with_point = sum(bool(_WITH_POINT.fullmatch(cell)) for cell in numerals)
    if with_point > len(with_comma):
        return "."
    if separator == ";" or not all(map(_THOUSANDS.fullmatch, with_comma)):
        return ","
    # Counts would not all lie between a thousand and a million.
    return "," if len(with_comma) == len(numerals) >= 50 else "."


def not_a_number(where: str, cell: str, decimal: str = ".") -> InputError:
    if re.fullmatch(r"[+-]?(inf(inity)?|[\d.]+e\+?\d+)", cell, re.IGNORECASE):
        problem = "is infinite. Write a finite number there, or NA for a missing value"
    elif _matches(strings([cell]), _NUMERAL)[0]:
        problem = (
            f"is not a plain number. Write the numbers like 1234{decimal}5, with one kind of "
            "decimal mark and nothing between the thousands"
        )
    else:
        problem = (
            "is not a number. Correct it, write NA for a missing value, or name the column in "
            "`ignore` if it holds no measurements"
        )
    return InputError(f"{where}: {quoted(cell)} {problem}.")


def _missing(cells: pa.Array) -> Bools:
    # A look-up costs as much as the conversion, so cells that end in a digit are spared it.
    _, offsets, text = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1)
    last_bytes = np.frombuffer(b" " + text.to_pybytes(), np.uint8).take(bounds[1:])
    missing: Bools = (last_bytes - ord("0") > 9) | (bounds[1:] == bounds[:-1])
    doubtful = np.flatnonzero(missing)
    missing[doubtful] = np.asarray(pc.is_in(cells.take(doubtful), _MISSING))
    return missing


def _matches(cells: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(cells, pattern), dtype=bool)


def _cast(cells: pa.Array, absent: Bools) -> Floats:
    # The same cells under a new validity mask, which spares a copy of their text.
    valid = pa.py_buffer(np.packbits(~absent, bitorder="little"))
    masked = pa.Array.from_buffers(cells.type, len(cells), [valid, *cells.buffers()[1:]])
    numbers: Floats = masked.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return numbers
