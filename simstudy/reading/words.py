"""Cells as text, and every word that the reader knows."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

MISSING = frozenset(
    spelling
    for word in ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "-nan", "null", "?")
    for spelling in (word, word.lower(), word.upper(), word.title())
)
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
# What was meant as a number, even if it cannot be read as one: "1,234.5", "<0.01", "12 %", "-Inf".
NUMERAL = re.compile(r"[<>~(]?\s*[-+−]?([.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[-%)]?|[Ii]nf(inity)?)")


def _spellings(stems: str, endings: str = "") -> frozenset[str]:
    return frozenset(stem + end for stem in stems.split() for end in ["", *endings.split()])


# Whole headings, as `key` spells them.
GENE_IDS = _spellings(
    "gene probe probeset feature transcript protein reporter spot symbol idref ensembl"
    " ensemblgene entrez entrezgene ncbigene locuslink hugo hgnc refseq uniprot",
    "s id ids name names symbol",
)
SAMPLE_IDS = _spellings("sample array barcode specimen", "s id ids name names no number")
SUBJECTS = _spellings("patient subject individual donor mouse animal pair", "s id name no number")
NAMES = GENE_IDS | SAMPLE_IDS | SUBJECTS | _spellings("id name names rownames assay")
ROW_NUMBERS = _spellings("idx index row rownumber unnamed0")
IDS = NAMES | ROW_NUMBERS
CLASSES = _spellings(
    "class label group target condition outcome status diagnosis response phenotype treatment"
    " type subtype",
    "s es id label",
)
TOTALS = _spellings("total totals grandtotal sum mean average lod missingdatafreq")
REMARKS = _spellings("note comment remark description", "s")
TRAITS = CLASSES | REMARKS | _spellings("age sex gender batch replicate stage grade time")
SAMPLE_FACTS = TRAITS | SUBJECTS
CONTROL_FLAGS = _spellings(
    "codeclass classname controltype probetype reverse decoy contaminant potentialcontaminant"
)
GENE_FACTS = (REMARKS | CONTROL_FLAGS) | _spellings(
    "chr chrom chromosome seqnames start end strand length genelength effectivelength width"
    " gccontent biotype genebiotype genetype gweight basemean logfc log2foldchange pvalue padj"
)
HEADINGS = IDS | SAMPLE_FACTS | GENE_FACTS | TOTALS

# Words within a heading that cast doubt on a gene, and on a sample.
CLINICAL = _spellings(
    "age sex gender stage grade survival time day week month year os pfs dfs rfs followup event"
    " status batch bmi weight height dose purity score",
    "s",
)
STATISTICS = _spellings("pval pvalue qvalue padj fdr logfc detection stderr stdev peptide", "s")

# A control's mark in one of CONTROL_FLAGS; and names that are no genes: spike-ins, decoys, and the
# reads that htseq-count and STAR could not assign.
CONTROL_MARK = re.compile(r"\+|-?1|true|(pos|neg|spike|ligation|purification|control).*", re.I)
NO_GENE = re.compile(
    r"ERCC[-._]\d{5}|POS_[A-F](\(.*)?|NEG_[A-H](\(.*)?|(REV__|CON__|DECOY_).*"
    r"|X?__(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)"
)
# Labels that say that the class is not known.
UNKNOWN = re.compile(
    r"[-–—−'.?]+|\W*(unknown|unk|missing|undetermined|unspecified|discrepancy|no data|n[./]?a"
    r"|not[ _](available|applicable|reported|evaluated|known|specified|determined|collected))[]).]*"
)


def key(heading: str) -> str:
    """A heading without its letter case and the signs between its words."""
    return heading.casefold().replace(" ", "").replace("_", "").replace(".", "").replace(":", "")


def words_of(heading: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold()
    return set(re.split(r"[\W_]+", re.sub(r"[\W_]val", "val", spaced)))  # "p-value" is one word


def clean(cell: str) -> str:
    """A cell without its padding, and with each accent stored in one way."""
    return unicodedata.normalize("NFC", cell.replace("\0", " ").strip())


def cleaned(cells: list[str]) -> list[str]:
    """The same for many. Most need only stripping, which is several times as fast."""
    joined = "".join(cells)
    plain = "\0" not in joined and unicodedata.is_normalized("NFC", joined)
    return list(map(str.strip if plain else clean, cells))


def as_text(value: Any) -> str:
    """A Python value as a file would hold it: 1.0 is "1", and a missing value is blank."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return clean(str(value))
    if isinstance(value, float | np.floating):
        return "" if value != value else str(value).removesuffix(".0")
    if isinstance(value, tuple):  # an entry of a MultiIndex
        return " ".join(map(as_text, value))
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def texts(values: Iterable[Any]) -> list[str]:
    return [as_text(value) for value in values]


def class_key(label: str) -> str:
    """Equal for the spellings of one class."""
    key = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    # pandas writes 1.0 in a column that has a missing value.
    return key.removesuffix(".0").removesuffix(".") or key


def looks_like_classes(cells: Iterable[str]) -> bool:
    """Whether the cells hold a few values, each about twice or more."""
    given = [cell for cell in cells if cell not in MISSING]
    return 2 <= len({class_key(cell) for cell in set(given)}) <= min(30, (len(given) + 1) // 2)


def whole_numbers(cells: Iterable[str]) -> bool:
    return all(cell.removesuffix(".0").isdecimal() for cell in cells)


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether the cells run 1, 2, 3 … or 0, 1, 2 …"""
    numbered = enumerate(cells, 0 if cells and cells[0] in ("0", "0.0") else 1)
    return len(cells) >= 3 and all(cell.removesuffix(".0") == str(n) for n, cell in numbered)


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def name_of(source: Any) -> str:
    """What messages call a source."""
    return os.fspath(source) if is_path(source) else f"the {type(source).__name__}"


def a_few(names: Iterable[str], most: int = 5) -> str:
    """Names for a message: the first few, quoted."""
    everything = list(dict.fromkeys(names))
    shown = ", ".join(quoted(name) for name in everything[:most])
    return shown + (f" and {len(everything) - most:,} more" if len(everything) > most else "")


def quoted(text: str) -> str:
    """Text from a file, short and with no control characters, for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
