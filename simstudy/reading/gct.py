"""GenePattern's formats: GCT 1.2 and 1.3 for values, and CLS for classes."""

import re
from collections.abc import Iterator
from itertools import islice

from simstudy.errors import InputError
from simstudy.reading.matrix import GENES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.sheet import read_gene_rows
from simstudy.reading.text import Origin, Row, extent
from simstudy.reading.words import a_few, quoted

_MISSING_METADATA = ("-666", "-666.0")


def is_gct(first: Row) -> bool:
    return re.fullmatch(r'"?#1\.[23]"?[\s,;"]*', first[1]) is not None


def read_gct(origin: Origin, rows: Iterator[Row], request: Request) -> Matrix:
    top = list(islice(rows, 3))
    if len(top) < 3:
        raise InputError(f"{origin.at(top[-1][0])}: the file is truncated. Fetch it again.")
    (_, version), (sizes_line, sizes), (header_line, _) = top
    # Version 1.2 has one column that describes the genes, and no rows that describe the samples.
    counts = " ".join(origin.cells(top[1])).split() + (["1", "0"] if "1.2" in version else [])
    if len(counts) != 4 or not all(re.fullmatch("[0-9]{1,18}", count) for count in counts):
        raise InputError(
            f"{origin.at(sizes_line)}: {quoted(sizes)} is not the size of a GCT table. Write the "
            "counts of genes and samples there, and in version 1.3 of gene and sample fields too."
        )
    genes, samples, gene_fields, sample_fields = map(int, counts)
    check_size(origin.at(sizes_line), genes, samples, GENES_IN_ROWS)
    start = 1 + gene_fields

    def contradiction(where: str, found: int, declared: int, what: str) -> InputError:
        return InputError(
            f"{where}: found {found:,} {what}, but {origin.unit} {sizes_line} declares "
            f"{declared:,}. Fetch the file again if it is truncated; otherwise correct the count."
        )

    header = origin.cells(top[2])
    if (width := extent(header)) != start + samples:
        raise contradiction(origin.at(header_line, width - 1), width - start, samples, "samples")
    annotation = []
    for line, row in islice(rows, sample_fields):
        cells = origin.cells((line, row))
        if len(cells) < width or extent(cells) > width:
            where = origin.at(line, len(cells) - 1)
            raise contradiction(where, len(cells) - start, samples, "samples")
        cells = ["" if cell in _MISSING_METADATA else cell for cell in cells]
        annotation.append((cells[0], cells[start:width]))

    matrix, lines = read_gene_rows(origin, header[:width], start, rows, annotation, request)
    if len(lines) != genes:
        line = lines[min(genes, len(lines) - 1)] if lines else header_line
        raise contradiction(origin.at(line, 0), len(lines), genes, "genes")
    return matrix


def is_cls(head: list[Row]) -> bool:
    lines = [line.strip() for _, line in head if line.strip()]
    counted = len(lines) > 1 and re.fullmatch(r"\d{1,9}\s+\d{1,9}\s+1", lines[0])
    return bool(counted and lines[1].startswith("#")) or lines[:1] == ["#numeric"]


def read_cls(origin: Origin, lines: Iterator[Row], request: Request) -> list[str]:
    """The class of each sample, in the order of the samples."""
    filled = ((number, line.strip()) for number, line in lines if line.strip())
    first, counts = next(filled)
    if counts == "#numeric":
        raise InputError(f"{origin.name} holds a continuous trait. Give a CLS file of classes.")
    samples, classes, _ = map(int, counts.split())
    check_size(origin.at(first), 1, samples, GENES_IN_ROWS)
    second, heading = next(filled)
    names = heading.removeprefix("#").split()
    last, codes = second, []
    for last, line in islice(filled, samples + 1):  # noqa: B007
        codes += line.split()
    seen = list(dict.fromkeys(codes))
    for line_number, found, declared, what in (
        (second, len(names), classes, "class names"),
        (last, len(codes), samples, "labels"),
        (last, max(len(seen), classes), classes, "classes"),
    ):
        if found != declared:
            raise InputError(
                f"{origin.at(line_number)}: found {found} {what}, but line {first} declares "
                f"{declared}. Correct whichever is wrong."
            )

    by_number = {str(number): name for number, name in enumerate(names)}
    by_appearance = dict(zip(seen, names, strict=False))
    if set(seen) <= set(names):
        return codes
    meaning = by_number if set(seen) <= set(by_number) else by_appearance
    if seen != sorted(seen, key=lambda code: (len(code), code)):
        # GenePattern goes by number and GSEA by first appearance, and here the two can differ.
        pairs = a_few(f"{code} = {meaning[code]}" for code in seen)
        request.warn(f"{origin.name}: the codes are out of order, and are read as {pairs}")
    return [meaning[code] for code in codes]
