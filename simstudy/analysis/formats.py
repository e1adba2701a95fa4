"""A table for people, and how it is written as plain text or Markdown."""

import itertools
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from simstudy.analysis.escaping import markdown_text

TEXT_WIDTH = 100
LABEL_WIDTH = 36  # longer names go on to another line
GAP = 2


class Entry(NamedTuple):
    value: str
    detail: str = ""  # follows the value

    def __str__(self) -> str:
        return f"{self.value} {self.detail}" if self.detail else self.value


Row = tuple[list[str], list[Entry]]  # its label in each stub, and its entries


@dataclass(frozen=True)
class Block:
    heading: str
    stubs: list[str]  # the names of the columns that label the rows
    columns: list[str]
    rows: list[Row]
    # For LaTeX: rows of headings above `columns`, each of which shares them out equally.
    spanners: list[list[str]] = field(default_factory=list)

    def unrepeated(self) -> Iterator[Row]:
        labels = unrepeated(labels for labels, _ in self.rows)
        return zip(labels, (entries for _, entries in self.rows), strict=True)


def unrepeated(rows: Iterable[list[str]]) -> Iterator[list[str]]:
    """Each row's labels, with those left blank that begin the row above too."""
    above: list[str] = []
    for labels in rows:
        same = 0
        while same < len(above) - 1 and labels[same] == above[same]:
            same += 1
        above = labels
        yield [""] * same + labels[same:]


@dataclass(frozen=True)
class Table:
    title: str
    key: str  # how to read an entry
    blocks: list[Block]
    notes: list[str]
    meanings: dict[str, str] = field(default_factory=dict)  # of the measures; for plain text


def text(table: Table) -> str:
    lines = [wrapped(words) for words in (table.title, table.key) if words]
    for block in table.blocks:
        lines += ["", wrapped(block.heading)] if block.heading else [""]
        lines += _text_grid(block)
    if table.meanings:
        lines += ["", "Measures"]
        width = min(max(map(len, table.meanings)), LABEL_WIDTH)
        for name, meaning in table.meanings.items():
            lines.append(wrapped(f"  {name:{width}}  {meaning}", indent=width + 4))
    if table.notes:
        lines += ["", *map(wrapped, table.notes)]
    return "\n".join(lines)


def _text_grid(block: Block) -> list[str]:
    head = folded([*block.stubs, *block.columns])
    body = []
    for labels, entries in block.unrepeated():
        first, *more = folded(labels)
        body += [first + list(map(str, entries)), *(line + [""] * len(entries) for line in more)]
    widths = [max(map(text_width, set(column))) for column in zip(*head, *body, strict=True)]
    rule = ["-" * width for width in widths]
    return [
        (" " * GAP).join(map(_padded, cells, widths)).rstrip() for cells in (*head, rule, *body)
    ]


def _padded(cell: str, width: int) -> str:
    return cell.ljust(width + len(cell) - text_width(cell))


def text_width(words: str) -> int:
    """In a terminal, where Chinese takes two columns a letter."""
    if max(words, default="") < "\u1100":
        return len(words)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in words)


def column_width(
    values: Iterable[str], details: Iterable[str], room: Callable[[str], float]
) -> float:
    """Of a column of entries, with their values and their details each in line."""
    detail = max(map(room, details))
    return max(map(room, values)) + (detail and room(" ") + detail)


def folded(names: list[str]) -> list[list[str]]:
    """Names side by side, on as many lines as the longest takes."""
    if max(map(len, names), default=0) <= LABEL_WIDTH:
        return [names]
    cells = [textwrap.wrap(name, LABEL_WIDTH, break_on_hyphens=False) for name in names]
    return [list(line) for line in itertools.zip_longest(*cells, fillvalue="")]


def wrapped(words: str, indent: int = 0) -> str:
    return textwrap.fill(words, TEXT_WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)


def markdown(table: Table) -> str:
    parts = [f"**{markdown_text(table.title)}**", markdown_text(table.key)]
    for block in table.blocks:
        if block.heading:
            parts.append(f"**{markdown_text(block.heading)}**")
        rows = [[*labels, *map(str, entries)] for labels, entries in block.unrepeated()]
        parts.append(markdown_grid([*block.stubs, *block.columns], rows))
    return "\n\n".join([*parts, *map(markdown_text, table.notes)])


def markdown_grid(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(markdown_text, cells))} |" for cells in lines)
