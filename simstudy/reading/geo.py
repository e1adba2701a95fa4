"""GEO series matrix files: rows of metadata, then the values between two markers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from simstudy.errors import InputError
from simstudy.reading.matrix import Matrix, Request
from simstudy.reading.sheet import read_gene_rows
from simstudy.reading.text import Origin, Row, extent
from simstudy.reading.words import a_few, looks_like_classes

ACCESSION = "!Sample_geo_accession"
TITLE_GROUP = "title group"
_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_REPLICATE = re.compile(r"[\s,_-]*\(?((biological |technical )?rep(licate)?)?[\s_#-]*\d+\)?$", re.I)


def is_geo(origin: Origin, first: Row) -> bool:
    start = first[1].lstrip('"').casefold()
    if re.match(r"\^(database|dataset|series|platform|sample)\b", start):
        raise InputError(
            f"{origin.name} is in GEO's SOFT format, which simstudy does not read. Download the "
            "series matrix (GSE…_series_matrix.txt.gz) from the same record."
        )
    return start.startswith(("!series_", "!sample_"))


def read_geo(origin: Origin, rows: Iterator[Row], request: Request) -> Matrix:
    fields, suggested = read_metadata(origin, rows)
    line, row = next(rows, (0, ""))
    header = origin.cells((line, row))
    if not extent(header):
        raise _truncated(origin.name)
    samples = header[1 : extent(header)]
    accessions = fields.get(ACCESSION, samples)
    if sorted(accessions) != sorted(samples) or any(
        len(c) != len(samples) for c in fields.values()
    ):
        raise InputError(
            f"{origin.at(line)}: the table's samples ({a_few(samples, 3)}) are not those of the "
            f"metadata ({a_few(accessions, 3)}). Fetch the file again."
        )
    position = {accession: n for n, accession in enumerate(accessions)}
    annotation = [(name, [cells[position[s]] for s in samples]) for name, cells in fields.items()]

    matrix, _ = read_gene_rows(
        origin, ["ID_REF", *samples], 1, _until_end(origin, line, rows), annotation, request
    )
    if matrix.values.empty:
        raise InputError(
            f"{origin.at(line)}: the series matrix has no expression values, as is usual for "
            "RNA-seq. Download the table of counts from the series' supplementary files, and give "
            "this file as its labels."
        )
    return replace(matrix, suggested=suggested)


def read_metadata(origin: Origin, rows: Iterator[Row]) -> tuple[dict[str, list[str]], list[str]]:
    """Each field's value for each sample, and the fields that may hold the classes."""
    plain: dict[str, list[str]] = {}
    traits: dict[str, list[str]] = {}
    repeats: Counter[str] = Counter()
    count = line = 0
    for line, row in rows:
        name, *cells = origin.cells((line, row))
        if name.casefold() == _BEGIN:
            break
        if not name.casefold().startswith("!sample_"):
            continue
        count = count or extent(cells)
        if len(cells) < count or extent(cells) > count:
            raise InputError(
                f"{origin.at(line, len(cells))}: {name} describes {len(cells)} of {count} samples. "
                "The file is truncated or damaged: fetch it again."
            )
        cells = cells[:count]
        if "characteristics" in name.casefold():
            cells = _take_traits(cells, traits, "" if name.endswith("1") else f" ({name[-3:]})")
        if any(cells):
            repeats[name] += 1
            plain[name if repeats[name] == 1 else f"{name} {repeats[name]}"] = cells
    else:
        raise _truncated(origin.at(line))

    if titles := plain.get("!Sample_title"):
        plain[TITLE_GROUP] = _title_groups(titles)
    fields = traits | plain
    suggested = [name for name in fields if name in traits or "characteristics" in name]
    if not any(looks_like_classes(fields[name]) for name in suggested):
        suggested = [name for name in plain if "source_name" in name or name == TITLE_GROUP]
    return fields, suggested


def _take_traits(cells: list[str], traits: dict[str, list[str]], channel: str) -> list[str]:
    """File each "key: value" under its key, and return the cells that have none.

    GEO packs each sample's characteristics upwards, so one row can hold several keys.
    """
    known = {name.casefold(): name for name in traits}
    for sample, cell in enumerate(cells):
        name, colon, value = cell.partition(":")
        if colon:
            name = name.strip() + channel
            values = traits.setdefault(known.setdefault(name.casefold(), name), [""] * len(cells))
            values[sample] = "; ".join(filter(None, (values[sample], value.strip())))
    return ["" if ":" in cell else cell for cell in cells]


def _title_groups(titles: list[str]) -> list[str]:
    """The titles without their replicate numbers and the first words that all of them share."""
    stems = [_REPLICATE.sub("", title[:200]).split() for title in titles]
    in_step = zip(*(stem[:-1] for stem in stems), strict=False)
    shared = len(list(takewhile(lambda words: len(set(words)) == 1, in_step)))
    return [" ".join(stem[shared:]) for stem in stems]


def _until_end(origin: Origin, line: int, rows: Iterator[Row]) -> Iterator[Row]:
    for line, row in rows:
        if _END in row[: len(_END) + 1].casefold():
            # A compressed file's checksum is tested only once all of it has been read.
            next(rows, None)
            return
        yield line, row
    raise _truncated(origin.at(line))


def _truncated(where: str) -> InputError:
    return InputError(f"{where}: the file ends before {_END}, so it is truncated. Fetch it again.")
