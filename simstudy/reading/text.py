"""Text files as rows, whatever their compression, encoding and separator."""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import chardet

from simstudy import limits
from simstudy.errors import InputError
from simstudy.reading.rows import Origin, Row, is_blank, joined, peek
from simstudy.reading.words import MISSING

_OPENERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"": open,
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, UnicodeError)
# Among so many digits, a few letters are too little to tell other code pages apart.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_UNDECODED = re.compile("[\udc80-\udcff]")
_NUMBER = re.compile(r"[+-]?\d[\d.,'\u00a0\u202f]*([eE][+-]?\d+)?")
_LONGEST_LINE = 64 * limits.GENES


@contextmanager
def open_lines(path: Path, name: str, magic: bytes) -> Iterator[Iterator[Row]]:
    """The numbered lines of a file that begins with `magic`, without their line ends."""
    opener = next(opener for start, opener in _OPENERS.items() if magic.startswith(start))
    try:
        with opener(path, "rb") as stream:
            # One read, so that a file cut short is reported at its last line rather than here.
            sample = stream.read1(200_000)
    except _DAMAGE as error:
        raise _damaged(name, error) from error
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8")
    if encoding["encoding"] is None:
        raise InputError(
            f"{name} is not in a format that simstudy reads. Save it as CSV, TSV, Excel, a GEO "
            "series matrix, GCT, h5ad or ARFF."
        )
    with opener(path, "rt", encoding=encoding["encoding"], errors="surrogateescape") as text:
        yield _numbered(text, Origin(name))


def _numbered(text: IO[str], origin: Origin) -> Iterator[Row]:
    number = 1
    try:
        while line := text.readline(_LONGEST_LINE):
            if len(line) == _LONGEST_LINE:
                raise InputError(
                    f"{origin.at(number)} is longer than a row of {limits.GENES:,} genes, the "
                    "limit. Filter the genes first."
                )
            if not line.isascii() and (bad := _UNDECODED.search(line)):
                raise InputError(
                    f"{origin.at(number)}: character {bad.start() + 1} is in another encoding "
                    "than the start of the file. Save the file as UTF-8."
                )
            yield number, line.removesuffix("\n")
            number += 1
    except _DAMAGE as error:
        raise _damaged(origin.at(number), error) from error


def _damaged(where: str, error: Exception) -> InputError:
    return InputError(f"{where}: the file is truncated or damaged ({error}). Fetch it again.")


def delimited(lines: Iterator[Row], name: str) -> tuple[Origin, Iterator[Row]]:
    """The rows of a table, whichever separator it uses."""
    head, lines = peek(lines, 20_000, least=20)
    origin = Origin(name, separator=_separator([line for _, line in head if not is_blank(line)]))
    return origin, separated(lines, origin)


def _separator(lines: list[str]) -> str:
    # The last of these lines are the least likely to be titles. A sign in quotes parts nothing.
    sample = [re.sub('"[^"]*"', "NA", line)[:1000] for line in lines[-9:]]
    common = [sign for sign in "\t;,| " if 2 * sum(sign in line for line in sample) > len(sample)]
    if len(common) <= 1 or common[0] == "\t":
        return common[0] if common else "\t"

    def numbers_less_words(sign: str) -> int:
        cells = [cell.strip(' "') for line in sample for cell in line.split(sign)]
        return sum(1 if _NUMBER.fullmatch(cell) else -1 for cell in cells if cell not in MISSING)

    # A sniffer looks for a sign that is as frequent on every line, which decimal commas and the
    # bar in "A1BG|1" are too. In a table of values, the true separator is the one that frees them.
    best = max(common, key=numbers_less_words)
    if numbers_less_words(best) > 0:
        return best
    try:
        return csv.Sniffer().sniff("\n".join(sample), "".join(common).strip()).delimiter
    except csv.Error:
        return common[0]


def separated(lines: Iterator[Row], origin: Origin) -> Iterator[Row]:
    """Lines as rows: quotes are resolved, and tabs take the place of the separator."""
    separator = origin.separator
    for number, line in lines:
        if separator != "\t":
            line = line.replace("\t", " ")
        if separator == " " and ("  " in line or line[:1] == " "):  # columns lined up for the eye
            line = re.sub(r'("[^"]*")| +', lambda found: found[1] or " ", line.strip())
        if '"' not in line:
            row = line.replace(separator, "\t")
        else:
            row = _plainly_quoted(line, separator) or _quoted(number, line, lines, origin)
        if not is_blank(row):
            yield number, row


def _plainly_quoted(line: str, separator: str) -> str | None:
    """The quick way with R's rows, whose quotes only wrap whole cells. None for other rows."""
    cut = line.rfind('"') + 1  # what follows is usually most of the row, and has no quotes
    parts = line[:cut].split('"')
    if len(parts) == 3 and not parts[0]:
        return parts[1].replace("\t", " ") + line[cut:].replace(separator, "\t")
    before = [parts[0] or separator, *parts[2:-1:2]]
    if len(parts) % 2 == 0 or not all(part.endswith(separator) for part in before):
        return None
    parts[-1] = line[cut:]
    parts[::2] = [part.replace(separator, "\t") for part in parts[::2]]
    parts[1::2] = [part.replace("\t", " ") for part in parts[1::2]]
    return "".join(parts)


def _quoted(number: int, line: str, lines: Iterator[Row], origin: Origin) -> str:
    """A row by the full rules, which let a quoted cell run on over the next lines."""
    unclosed = InputError(
        f"{origin.at(number)}: a quote is opened and not closed. Mend it, or fetch the file again "
        "if it is truncated."
    )

    def following() -> Iterator[str]:
        for _, text in lines:
            yield text + "\n"
        raise unclosed

    reader = csv.reader(
        chain([line + "\n"], following()),
        delimiter=origin.separator,
        skipinitialspace=True,
    )
    try:
        cells = next(reader)
    except csv.Error as error:
        raise unclosed from error
    # Two stray quotes would swallow the rows between them.
    if any("\n" in cell and cell.count(origin.separator) >= len(cells) - 1 > 0 for cell in cells):
        raise unclosed
    return joined(cells)
