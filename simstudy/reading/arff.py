"""Weka's ARFF: a declaration for each column, then a row for each sample.

scipy's reader takes no text columns, so no sample names, and cannot say where a fault lies.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from simstudy.errors import InputError
from simstudy.reading.layout import arrange
from simstudy.reading.matrix import SAMPLES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import Origin, Row
from simstudy.reading.words import IDS, MISSING, a_few, class_key, clean, key, quoted

_QUOTED = r"""'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+(?:{_QUOTED}|([^\s{{]+))\s*"
    r"(?:(numeric|real|integer)\b|string\b|date\b|\{(.*)\})",
    re.IGNORECASE,
)


def is_arff(head: list[Row]) -> bool:
    first = next(_statements(iter(head)), (0, ""))[1]
    return first.casefold().startswith("@relation")


def read_arff(name: str, lines: Iterator[Row], request: Request) -> Matrix:
    origin = Origin(name, separator=",")
    request = replace(request, orientation=SAMPLES_IN_ROWS)
    statements = _statements(lines)
    line, _ = next(statements)
    header: list[str] = []
    levels: dict[int, list[str] | None] = {}  # of the columns that are not numeric
    for line, statement in statements:
        if statement.casefold().startswith("@data"):
            break
        if not (found := _ATTRIBUTE.match(statement)):
            raise InputError(
                f"{origin.at(line)}: {quoted(statement)} is not a numeric, nominal, string or date "
                "attribute. Correct or remove it."
            )
        if not found[4]:
            declared = _rows(origin, iter([(line, found[5] or "")]))
            levels[len(header)] = origin.cells(next(declared)) if found[5] else None
        header.append(clean(_unescaped(found[1] or found[2] or found[3] or "")))
        check_size(origin.at(line), 1, len(header) - len(levels), SAMPLES_IN_ROWS)
    else:
        raise InputError(f"{origin.at(line)}: the file is truncated before @data. Fetch it again.")
    if not header:
        raise InputError(f"{origin.at(line)}: no @attribute comes before @data. Declare each one.")

    telling = IDS | request.ignored
    texts = {*levels, *(column for column, name in enumerate(header) if key(name) in telling)}
    sheet = Sheet(origin, request, header, {column: [] for column in sorted(texts)}, levels)
    sheet.fill(_rows(origin, statements))
    for column, allowed in levels.items():
        if allowed:
            _check_levels(sheet, column, allowed)
    return arrange(sheet)


def _statements(lines: Iterator[Row]) -> Iterator[Row]:
    stripped = ((number, line.strip()) for number, line in lines)
    return ((number, line) for number, line in stripped if line and not line.startswith("%"))


def _rows(origin: Origin, statements: Iterator[Row]) -> Iterator[Row]:
    def as_csv(found: re.Match[str]) -> str:
        return '"' + _unescaped(found[1] or found[2] or "").replace('"', '""') + '"'

    for number, line in statements:
        if line.startswith("{"):
            raise InputError(
                f"{origin.at(number)}: this is sparse ARFF. Save the data in the dense form."
            )
        requoted = re.sub(_QUOTED, as_csv, line) if "'" in line or '"' in line else line
        yield number, requoted if "," in line else requoted.replace("\t", ",")


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _check_levels(sheet: Sheet, column: int, allowed: list[str]) -> None:
    keys = {class_key(level) for level in allowed}
    for line, cell in zip(sheet.lines, sheet.texts[column], strict=True):
        if cell not in MISSING and class_key(cell) not in keys:
            raise InputError(
                f"{sheet.origin.at(line, column, sheet.header[column])}: {quoted(cell)} is not "
                f"among the declared values, {a_few(allowed)}. Correct it or declare it."
            )
