"""Whether a sheet's rows are genes or samples."""

import re
from collections.abc import Iterator

from simstudy import limits
from simstudy.reading import words
from simstudy.reading.matrix import AUTO, GENES_IN_ROWS, Request
from simstudy.reading.sheet import Sheet
from simstudy.reading.words import counts_rows, key, looks_like_classes

_GENE_NAME = re.compile(r"(g|gene|probe|spot|ens[a-z]*[gt]|fbgn|ilmn)[ _.-]?\d+.*|.*_at", re.I)
_SAMPLE_NAME = re.compile(r"(s|sample|array|gsm|srr|patient|rep)[ _.-]?\d+|tcga[.-].*", re.I)


def has_genes_in_rows(sheet: Sheet, texts: dict[int, list[str]], request: Request) -> bool:
    """The orientation, by the first evidence that points one way. `texts` hold no values."""
    if request.orientation != AUTO:
        return request.orientation == GENES_IN_ROWS
    for for_genes, for_samples in _evidence(sheet, texts, request):
        if for_genes != for_samples:
            return for_genes > for_samples
    # Genes in rows is the custom, and few studies have more samples than genes.
    rows, columns = len(sheet.lines), len(sheet.header) - len(texts)
    genes_in_rows = columns <= max(rows, 50)
    if rows < 10 * columns:
        request.warn(
            f"{sheet.origin.name}: nothing shows which way the table runs, so its {rows:,} rows "
            f"are taken for {'genes' if genes_in_rows else 'samples'}. Set `orientation` to "
            "settle it."
        )
    return genes_in_rows


def _evidence(
    sheet: Sheet, texts: dict[int, list[str]], request: Request
) -> Iterator[tuple[float, float]]:
    """Pairs of (for genes in rows, for samples in rows), the most telling first."""
    across = [heading for column, heading in enumerate(sheet.header) if column not in texts]
    texts = {c: cells for c, cells in texts.items() if key(sheet.header[c]) not in request.ignored}
    headings = {key(sheet.header[column]) for column in texts}
    rows, columns = len(sheet.lines), len(across)

    labelled_down = max(map(request.share_labelled, texts.values()), default=0.0)
    yield request.share_labelled(across), labelled_down
    yield request.label_count == columns != rows, request.label_count == rows
    yield False, bool(headings & request.wanted)
    yield False, bool(headings & words.SAMPLE_IDS and headings & words.CLASSES)
    yield rows > limits.SAMPLES, columns > limits.SAMPLES

    down = next((cells for cells in texts.values() if not counts_rows(cells)), [])
    row_names = {key(name) for name in (*down, *(row[0] for row in sheet.word_rows))}
    yield bool(row_names & (request.wanted or words.CLASSES)), False
    yield bool(headings & words.GENE_IDS), False
    yield rows > max(500, 50 * columns), False
    yield False, bool(headings & words.CLASSES)
    yield (
        _mostly(_GENE_NAME, down) or _mostly(_SAMPLE_NAME, across),
        _mostly(_GENE_NAME, across) or _mostly(_SAMPLE_NAME, down),
    )
    yield (
        any(looks_like_classes(row[1:]) for row in sheet.word_rows),
        any(
            looks_like_classes(cells) and key(sheet.header[column]) not in words.GENE_FACTS
            for column, cells in texts.items()
        ),
    )
    yield False, bool(headings & (words.SAMPLE_IDS | words.SUBJECTS))


def _mostly(pattern: re.Pattern[str], names: list[str]) -> bool:
    first = names[:20]
    return sum(bool(pattern.fullmatch(name)) for name in first) > 0.8 * len(first)
