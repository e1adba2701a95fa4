"""GenePattern's formats: GCT 1.2 and 1.3 for values, and CLS for classes."""

import re
from collections.abc import Iterator
from itertools import islice

from simstudy.errors import InputError
from simstudy.reading.matrix import GENES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import REFETCH, Origin, Row, extent
from simstudy.reading.words import a_few


def is_gct(first: Row) -> bool:
    return bool(re.fullmatch(r'"?#1\.[23]"?[\s,;"]*', first[1]))


def read_gct(origin: Origin, rows: Iterator[Row], request: Request) -> Matrix:
    version, sizes, headings = (next(rows, (n, "")) for n in (1, 2, 3))
    # Version 1.2 has one column that describes the genes, and no rows that describe the samples.
    counts = " ".join(origin.cells(sizes)).split() + (["1", "0"] if "1.2" in version[1] else [])
    if len(counts) != 4 or not all(re.fullmatch("[0-9]{1,18}", count) for count in counts):
        raise InputError(f"{origin.at(sizes[0])} is not the size of a GCT table. Correct it.")
    genes, samples, gene_fields, sample_fields = map(int, counts)
    check_size(origin.at(sizes[0]), genes, samples, GENES_IN_ROWS)
    start = 1 + gene_fields
    top: list[list[str]] = []
    for row in (headings, *islice(rows, sample_fields)):
        cells = origin.cells(row)
        width = max(extent(cells), min(len(cells), start + samples) if top else 0)
        _check(origin.at(row[0], width - 1), width - start, "samples", sizes[0], samples)
        top.append(["" if top and cell in ("-666", "-666.0") else cell for cell in cells[:width]])
    sheet = Sheet(origin, request, top[0], {c: [] for c in range(start)}, word_rows=top[1:])
    sheet.fill(rows)
    line = [headings[0], *sheet.lines[: genes + 1]][-1]
    _check(origin.at(line), len(sheet.lines), "genes", sizes[0], genes)
    return sheet.matrix(True, 0)


def is_cls(head: list[Row]) -> bool:
    start = "\n".join(line.strip() for _, line in head[:20] if line.strip())
    return bool(re.match(r"\d{1,9}[ \t]+\d{1,9}[ \t]+1\n#|#numeric\b", start))


def read_cls(origin: Origin, rows: list[Row], request: Request) -> list[str]:
    """The class of each sample, in the order of the samples."""
    (first, counts), *rest = ((number, line.strip()) for number, line in rows)
    if counts.startswith("#"):
        raise InputError(f"{origin.name} holds a continuous trait. Give a CLS file of classes.")
    samples, classes, _ = map(int, counts.split())
    names = rest[0][1].removeprefix("#").split()
    codes = [code for _, line in rest[1:] for code in line.split()]
    seen = list(dict.fromkeys(codes))
    _check(origin.at(rest[0][0]), len(names), "class names", first, classes)
    _check(origin.at(rest[-1][0]), len(codes), "labels", first, samples)
    _check(origin.at(rest[-1][0]), max(len(seen), classes), "classes", first, classes)
    if set(seen) <= set(names):
        return codes
    meaning = {str(number): name for number, name in enumerate(names)}
    if not set(seen) <= set(meaning):
        meaning = dict(zip(seen, names, strict=False))
    if seen != sorted(seen, key=lambda code: (len(code), code)):
        # GenePattern goes by number and GSEA by first appearance, and here the two can differ.
        pairs = a_few(f"{code} = {meaning[code]}" for code in seen)
        request.warn(f"{origin.name}: the codes are out of order, and are read as {pairs}")
    return [meaning[code] for code in codes]


def _check(where: str, found: int, what: str, line: int, declared: int) -> None:
    if found != declared:
        problem = f"found {max(found, 0):,} {what}, but line {line} declares {declared:,}"
        raise InputError(f"{where}: {problem}. {REFETCH}, or correct the count.")
