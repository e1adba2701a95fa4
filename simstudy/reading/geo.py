"""GEO series matrix files: rows of metadata, then the values between two markers."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from simstudy.errors import InputError
from simstudy.reading.matrix import Matrix, Request
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import REFETCH, Origin, Row, extent
from simstudy.reading.words import looks_like_classes

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_REPLICATE = re.compile(r"[\s,_-]*\(?((biological |technical )?rep(licate)?)?[\s_#-]*\d+\)?$", re.I)


def is_geo(origin: Origin, first: Row) -> bool:
    if re.match(r"\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE)\b", first[1]):
        raise InputError(
            f"{origin.name} is in GEO's SOFT format, which simstudy does not read. Download the "
            "series matrix (GSE…_series_matrix.txt.gz) from the same record."
        )
    return bool(re.match('"?!(series|sample)_', first[1], re.IGNORECASE))


def read_geo(origin: Origin, rows: Iterator[Row], request: Request) -> Matrix:
    fields, suggested = read_metadata(origin, rows)
    body = _until(_END, origin, rows)
    line, text = next(body, (0, ""))
    header = origin.cells((line, text))
    samples = header[1 : extent(header)]
    accessions = fields.get("!Sample_geo_accession", samples)
    if sorted(accessions) != sorted(samples) or {*map(len, fields.values())} - {len(samples)}:
        raise InputError(f"{origin.at(line)}: the samples are not those of the metadata above.")
    order = [accessions.index(sample) for sample in samples]
    about = [[name, *(cells[n] for n in order)] for name, cells in fields.items()]
    sheet = Sheet(origin, request, ["ID_REF", *samples], {0: []}, word_rows=about)
    sheet.fill(body)
    next(rows, None)  # a compressed file's checksum is tested only at its end
    if not sheet.lines:
        raise InputError(
            f"{origin.name} has no expression values, as is usual for RNA-seq. Download the "
            "counts from the series' supplementary files, and give this file as their labels."
        )
    return replace(sheet.matrix(True, 0), suggested=suggested)


def read_metadata(origin: Origin, rows: Iterator[Row]) -> tuple[dict[str, list[str]], list[str]]:
    """Each field's value for each sample, and the fields that may hold the classes."""
    plain: dict[str, list[str]] = {}
    traits: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    repeats: Counter[str] = Counter()
    count = 0
    for row in _until(_BEGIN, origin, rows):
        name, *cells = origin.cells(row)
        if not name.casefold().startswith("!sample_"):
            continue
        count = count or extent(cells)
        if not extent(cells) <= count <= len(cells):
            raise InputError(f"{origin.at(row[0])} does not describe {count} samples. {REFETCH}.")
        # GEO packs each sample's "key: value" upwards, so one row can hold several keys.
        for sample, cell in enumerate(cells if "characteristics" in name.casefold() else ()):
            trait, colon, value = map(str.strip, cell.partition(":"))
            if colon:
                trait += "" if name.endswith("1") else f" ({name[-3:]})"  # the second channel
                trait = spellings.setdefault(trait.casefold(), trait)
                values = traits.setdefault(trait, [""] * count)
                values[sample], cells[sample] = "; ".join(filter(None, (values[sample], value))), ""
        if any(cells):
            repeats[name] += 1
            plain[name if repeats[name] == 1 else f"{name} {repeats[name]}"] = cells[:count]

    if titles := plain.get("!Sample_title"):
        # Without their replicate numbers, and the first words that all of them share.
        stems = [_REPLICATE.sub("", title[:200]).split() for title in titles]
        in_step = zip(*(stem[:-1] for stem in stems), strict=False)
        shared = len(list(takewhile(lambda words: len(set(words)) == 1, in_step)))
        plain["title group"] = [" ".join(stem[shared:]) for stem in stems]
    fields = traits | plain
    suggested = [name for name in fields if name in traits or "characteristics" in name]
    if not any(looks_like_classes(fields[name]) for name in suggested):
        suggested = [name for name in plain if "source_name" in name or name == "title group"]
    return fields, suggested


def _until(marker: str, origin: Origin, rows: Iterator[Row]) -> Iterator[Row]:
    where = origin.name
    for row in rows:
        if marker in row[1][: len(marker) + 1].casefold():
            return
        where = origin.at(row[0])
        yield row
    raise InputError(f"{where}: the file ends before {marker}, so it is truncated. Fetch it again.")
