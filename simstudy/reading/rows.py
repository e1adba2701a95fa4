"""Numbered rows of text: the form that text files and workbooks share on their way to a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

from simstudy.reading.words import clean, quoted

# A row's number in its file, and its cells with tabs between them. No row is blank. Rows stay
# whole until a block of them is converted, as a Python string for each cell would cost too much.
Row = tuple[int, str]


@dataclass(frozen=True)
class Origin:
    """Where rows come from, for messages."""

    name: str
    unit: str = "line"
    separator: str = ""  # as in the file; blank for a workbook

    def at(self, line: int, column: int | None = None, heading: str = "") -> str:
        """A place in the file. `column` counts from 0."""
        place = f"{self.name}, {self.unit} {line}"
        if column is not None:
            place += f", column {column + 1}" + (f" ({quoted(heading)})" if heading else "")
        return place


def split(row: str) -> list[str]:
    return [clean(cell) for cell in row.split("\t")]


def joined(cells: Iterable[str]) -> str:
    return "\t".join([cell.replace("\t", " ") for cell in cells])


def is_blank(row: str) -> bool:
    return not row or row.isspace()


def extent(cells: list[str]) -> int:
    """The number of cells, less the blank ones at the end."""
    return next((count for count in range(len(cells), 0, -1) if cells[count - 1]), 0)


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
