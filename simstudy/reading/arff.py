"""Weka's ARFF. scipy's reader takes no sample names, and cannot say where a fault lies."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from simstudy.errors import InputError
from simstudy.reading.layout import arrange
from simstudy.reading.matrix import SAMPLES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import REFETCH, Origin, Row
from simstudy.reading.words import MISSING, a_few, class_key, key, quoted

_QUOTED = r"""'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)\""""
_ATTRIBUTE = r'(?i)@attribute\s+((?:"[^"]*")+|[^\s{]+)\s*(numeric|real|integer|string|date|\{.*\})'


def is_arff(head: list[Row]) -> bool:
    return next(_statements(head), (0, ""))[1].casefold().startswith("@relation")


def read_arff(lines: Iterator[Row], request: Request) -> Matrix:
    origin, statements = Origin(request.name, separator=","), _statements(lines)
    line, _ = next(statements)
    sheet = Sheet(origin, replace(request, orientation=SAMPLES_IN_ROWS), [], {})
    levels: dict[int, list[str]] = {}  # of the columns that are not numeric
    for line, statement in statements:
        if statement.casefold().startswith("@data") and sheet.header:
            break
        if not (found := re.match(_ATTRIBUTE, statement)):
            raise InputError(f"{origin.at(line)} is no numeric, nominal, string or date attribute.")
        column, kind = len(sheet.header), found[2]
        sheet.header.append(",".join(origin.cells((line, found[1]))))
        if kind.casefold() not in ("numeric", "real", "integer"):
            levels[column] = origin.cells((line, kind[1:-1])) if kind[0] == "{" else []
        if column in levels or key(sheet.header[-1]) in request.telling:
            sheet.texts[column] = []
        check_size(origin.at(line), 1, column - len(levels), SAMPLES_IN_ROWS)
    else:
        raise InputError(f"{origin.at(line)}: the file ends before @data. {REFETCH}.")

    def dense(row: Row) -> Row:
        if row[1].startswith("{"):
            raise InputError(f"{origin.at(row[0])}: this is sparse ARFF. Save the dense form.")
        return row[0], row[1] if "," in row[1] else row[1].replace("\t", ",")

    sheet.declared = levels
    sheet.fill(map(dense, statements))
    for column, allowed in levels.items():
        keys = set(map(class_key, allowed))
        for line, cell in zip(sheet.lines, sheet.texts[column], strict=True):
            if allowed and cell not in MISSING and class_key(cell) not in keys:
                where = origin.at(line, column, sheet.header[column])
                raise InputError(f"{where}: {quoted(cell)} is not among {a_few(allowed)}.")
    return arrange(sheet)


def _statements(lines: Iterable[Row]) -> Iterator[Row]:
    """The lines that are not blank or comments, quoted as in a CSV file."""

    def requoted(found: re.Match[str]) -> str:
        return Origin("").joined([re.sub(r"\\(.)", r"\1", found[1] or found[2] or "")])

    for number, line in lines:
        if (line := line.strip()) and not line.startswith("%"):
            yield number, re.sub(_QUOTED, requoted, line) if "'" in line or '"' in line else line
