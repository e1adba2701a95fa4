"""Text files as numbered rows, whatever their compression, encoding and separator."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import chardet

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading.matrix import Request
from simstudy.reading.words import MISSING, NUMERAL, clean, quoted

Row = tuple[int, str]  # its number in the file, and its text

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"": open,
}
# Among so many digits, a few letters are too little to tell other code pages apart.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_LONGEST_LINE = 64 * limits.GENES
IN_QUOTES = re.compile('"[^"]*"')


@dataclass(frozen=True)
class Origin:
    """Where rows come from, and how they fall into cells."""

    name: str
    unit: str = "line"
    separator: str = "\t"

    def at(self, line: int, column: int | None = None, heading: str = "") -> str:
        """A place in the file. `column` counts from 0."""
        place = f"{self.name}, {self.unit} {line}"
        if column is not None:
            place += f", column {column + 1}" + (f" ({quoted(heading)})" if heading else "")
        return place

    def cells(self, row: Row) -> list[str]:
        return [clean(cell) for cell in self.parsed(row)]

    def parsed(self, row: Row, following: Iterable[str] = ()) -> list[str]:
        """The cells as typed. One in quotes may run on over the lines `following`."""
        lines = chain([row[1] + "\n"], following, ["\0"])  # the last is reached by an open quote
        try:
            cells = next(csv.reader(lines, delimiter=self.separator, skipinitialspace=True))
        except csv.Error:  # a cell of absurd length
            cells = ["\0"]
        # Two stray quotes would swallow the rows between them.
        if any(
            cell.endswith("\0")
            or ("\n" in cell and cell.count(self.separator) >= len(cells) - 1 > 0)
            for cell in cells
        ):
            raise InputError(
                f"{self.at(row[0])}: a quote is opened and not closed. Mend it, or fetch the file "
                "again if it is truncated."
            )
        return cells

    def joined(self, cells: Iterable[str]) -> str:
        return self.separator.join('"' + cell.replace('"', '""') + '"' for cell in cells)


def read_lines(path: Path, name: str, magic: bytes, request: Request) -> Iterator[Row]:
    """The lines of a file that begins with `magic`, without their line ends."""
    opener = next(opener for start, opener in _OPENERS.items() if magic.startswith(start))
    number = 1
    try:
        with opener(path, "rb") as stream:
            # One read, so that a file cut short is reported at its last line rather than here.
            found = chardet.detect(
                stream.read1(200_000), include_encodings=_ENCODINGS, no_match_encoding="utf-8"
            )
        if (encoding := found["encoding"]) is None:
            raise InputError(
                f"{name} is not in a format that simstudy reads. Save it as CSV, TSV, Excel, a GEO "
                "series matrix, GCT, h5ad or ARFF."
            )
        if encoding == "Windows-1252":
            request.warn(f"{name}: read as {encoding}. If its letters look wrong, save it as UTF-8")
        with opener(path, "rt", encoding="utf-8" if encoding == "ascii" else encoding) as text:
            while line := text.readline(_LONGEST_LINE):
                if len(line) == _LONGEST_LINE:
                    check = f"is longer than a row of {limits.GENES:,} genes, the limit"
                    raise InputError(f"{name}, line {number} {check}. Filter the genes first.")
                yield number, line.removesuffix("\n").replace("\0", "\ufffd")
                number += 1
    except UnicodeDecodeError as error:
        number += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {number} is not in {error.encoding}, like the start of the file. Save "
            "the file as UTF-8."
        ) from error
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{name}, line {number}: the file is truncated or damaged ({error}). Fetch it again."
        ) from error


def delimited(lines: Iterator[Row], name: str) -> tuple[Origin, Iterator[Row]]:
    """The rows of a table, whichever separator it uses."""
    head, lines = peek(lines, 20_000, least=20)
    sample = [IN_QUOTES.sub("NA", line) for _, line in head if line.strip()]
    last = [line[:1000] for line in sample[-9:]]  # the least likely to be titles

    # A sniffer looks only for a sign that is as frequent on every line, which decimal commas and
    # the bar in "A1BG|1" are too. The true separator is above all the one that frees the numbers.
    def merit(sign: str) -> tuple[bool, int, int]:
        cells = [cell.strip() for line in last for cell in line.split(sign)]
        freed = sum(1 if _is_one_number(cell) else -1 for cell in cells if cell not in MISSING)
        widths = Counter(line.count(sign) for line in sample if sign in line)
        return sign == "\t", max(freed, 0), max(widths.values())

    common = [sign for sign in "\t;,| " if 2 * sum(sign in line for line in last) > len(last)]
    origin = Origin(name, separator=max(common, key=merit, default="\t"))
    return origin, _rows(lines, origin)


def _is_one_number(cell: str) -> bool:
    return " " not in cell and NUMERAL.fullmatch(cell) is not None


def _rows(lines: Iterator[Row], origin: Origin) -> Iterator[Row]:
    """The lines that are not blank. Those that a quoted cell runs over make one row."""
    padding, spaced = f' \t"{origin.separator}', origin.separator == " "
    for number, line in lines:
        if spaced and ("  " in line or "\t" in line or line[:1] == " "):  # lined up for the eye
            line = re.sub(r'("[^"]*")|[ \t]+', lambda found: found[1] or " ", line.strip())
        if '"' in line and line.count('"') % 2:
            line = origin.joined(origin.parsed((number, line), (f"{text}\n" for _, text in lines)))
        if line.lstrip(padding):
            yield number, line


def extent(cells: list[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


def padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def peek(rows: Iterator[Row], characters: int, least: int = 1) -> tuple[list[Row], Iterator[Row]]:
    """The first rows, and all the rows again."""
    head = take(rows, characters, least)
    return head, chain(head, rows)


def take(rows: Iterator[Row], characters: int, least: int = 1) -> list[Row]:
    """The next rows: `least` of them, or as many as make up that many characters."""
    taken = []
    for row in rows:
        taken.append(row)
        characters -= len(row[1])
        if characters <= 0 and len(taken) >= least:
            break
    return taken
