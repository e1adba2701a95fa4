"""Text files as numbered rows, whatever their compression, encoding and separator."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import chardet

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading.matrix import Request
from simstudy.reading.words import MISSING, NUMERAL, cleaned, quoted

Row = tuple[int, str]  # its number in the file, and its text
REFETCH = "Fetch the file again if it is truncated"

_OPENERS: dict[bytes, Callable[..., Any]]
_OPENERS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open, b"": open}
# Among so many digits, a few letters are too little to tell other code pages apart.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


@dataclass(frozen=True)
class Origin:
    """Where rows come from, and how they fall into cells."""

    name: str
    unit: str = "line"
    separator: str = "\t"

    def at(self, line: int, column: int | None = None, heading: str = "") -> str:
        """A place in the file. `column` counts from 0."""
        across = "" if column is None else f", column {column + 1}"
        return f"{self.name}, {self.unit} {line}{across}" + (heading and f" ({quoted(heading)})")

    def cells(self, row: Row, following: Iterable[str] = ()) -> list[str]:
        """A row's cells. One in quotes may run on over the lines `following`."""
        lines = chain([row[1]], following, ["\n\0"])  # only an open quote reaches the last
        try:
            cells = next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True))
        except csv.Error:  # a cell of absurd length
            cells = ["\n\0"]
        for cell in [cell for cell in cells if "\n" in cell]:
            # Two stray quotes would swallow the rows between them.
            if cell.endswith("\0") or cell.count(self.separator) >= len(cells) - 1 > 0:
                raise InputError(
                    f"{self.at(row[0])}: a quote is not closed. {REFETCH}, or mend it."
                )
        return cleaned(cells)

    def joined(self, cells: Iterable[str]) -> str:
        return self.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)

    def too_long(self, line: int, cells: int, width: int) -> InputError:
        return InputError(
            f"{self.at(line, cells - 1)}: the row has {cells} cells, and the table {width} "
            "columns. Name every column, and put quotes around a cell that holds the separator."
        )


def read_lines(path: Path, name: str, magic: bytes, request: Request) -> Iterator[Row]:
    """The lines of a file that begins with `magic`."""
    opener = next(opener for start, opener in _OPENERS.items() if magic.startswith(start))
    number = 1
    try:
        with opener(path, "rb") as stream:
            start = stream.read1(200_000)  # one read, so that a cut is reported at its own line
        encoding = chardet.detect(start, include_encodings=_ENCODINGS)["encoding"]
        if encoding is None:
            raise InputError(f"{name} is not in a format that simstudy reads. Save it as CSV.")
        if encoding == "Windows-1252":
            request.warn(f"{name}: read as {encoding}. If its letters look wrong, save it as UTF-8")
        with opener(path, "rt", encoding=encoding.replace("ascii", "utf-8")) as text:
            text._CHUNK_SIZE = 2**17  # at the usual 8 KB, most lines are pieced together from two
            while line := text.readline(64 * limits.GENES):  # a longer one is past the limits
                yield number, line
                number += 1
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start)
        where = f"{name}, line {number}"
        raise InputError(f"{where} is not in {error.encoding}. Save the file as UTF-8.") from error
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name}, line {number} is damaged ({error}). {REFETCH}.") from error


def delimited(lines: Iterator[Row], name: str) -> tuple[Origin, Iterator[Row]]:
    """The rows of a table, whichever separator it uses."""
    head, lines = peek(lines, 20_000, least=20)
    sample = [re.sub('"[^"]*"', "NA", line) for _, line in head if line.strip()]
    last = [line[:1000] for line in sample[-9:]]  # the least likely to be titles

    # A sniffer looks only for a sign that is as frequent on every line, which decimal commas and
    # the bar in "A1BG|1" are too. The true separator is above all the one that frees the numbers.
    def merit(sign: str) -> tuple[bool, int, int]:
        cells = [c for line in last for c in map(str.strip, line.split(sign)) if c not in MISSING]
        numbers = sum(" " not in cell and bool(NUMERAL.fullmatch(cell)) for cell in cells)
        widths = Counter(line.count(sign) for line in sample if sign in line)
        return sign == "\t", max(2 * numbers - len(cells), 0), max(widths.values()) * (sign != " ")

    common = [sign for sign in "\t;,| " if 2 * sum(sign in line for line in last) > len(last)]
    origin = Origin(name, separator=max(common, key=merit, default="\t"))
    return origin, _rows(lines, origin)


def _rows(lines: Iterator[Row], origin: Origin) -> Iterator[Row]:
    """The lines that are not blank. Those that a quoted cell runs over make one row."""
    padding, spaced = f' \t\n"{origin.separator}', origin.separator == " "
    for number, line in lines:
        if spaced and ("  " in line or "\t" in line or line[:1] == " "):  # lined up for the eye
            line = re.sub(r'("[^"]*")|[ \t]+', lambda found: found[1] or " ", line.strip()) + "\n"
        if '"' in line and line.count('"', 0, line.rfind('"') + 1) % 2:
            line = origin.joined(origin.cells((number, line), (text for _, text in lines)))
        if line.lstrip(padding):
            yield number, line


def extent(cells: Sequence[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def peek(rows: Iterator[Row], characters: int, least: int = 1) -> tuple[list[Row], Iterator[Row]]:
    """The first rows (`least`, or as many as have that many characters), and all the rows again."""
    head = []
    for row in rows:
        head.append(row)
        if (characters := characters - len(row[1])) <= 0 and len(head) >= least:
            break
    return head, chain(head, rows)
