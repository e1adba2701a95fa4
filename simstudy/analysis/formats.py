"""A table written as plain text, Markdown or LaTeX."""

import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from simstudy.analysis.escaping import latex_text, markdown_text

TEXT_WIDTH = 100
LATEX_WIDTH = 84  # characters of \small type that cross the page of a standard article
LABEL_WIDTH = 28  # longer level names go on to another line
GAP = 2


class Entry(NamedTuple):
    value: str
    detail: str  # follows the value, or goes under it where room is short

    def __str__(self) -> str:
        return f"{self.value} {self.detail}".rstrip()


@dataclass(frozen=True)
class Block:
    heading: str
    corner: str  # what the rows are
    columns: list[str]
    rows: list[tuple[str, list[Entry]]]


@dataclass(frozen=True)
class Table:
    title: str
    key: str  # how to read an entry
    blocks: list[Block]
    notes: list[str]
    meanings: dict[str, str] = field(default_factory=dict)  # of the measures; for plain text


Lines = list[list[str]]


@dataclass(frozen=True)
class _Panel:
    """As many of a block's columns as fit the page, with each cell on one line."""

    heading: str
    head: Lines
    body: Lines
    widths: list[int]


def text(table: Table) -> str:
    lines = [wrapped(words) for words in (table.title, table.key) if words]
    for panel in _panels(table, TEXT_WIDTH):
        rule = ["-" * width for width in panel.widths]
        lines += ["", wrapped(panel.heading)] if panel.heading else [""]
        for cells in (*panel.head, rule, *panel.body):
            lines.append((" " * GAP).join(map(str.ljust, cells, panel.widths)).rstrip())
    if table.meanings:
        lines += ["", "Measures"]
        width = min(max(map(len, table.meanings)), LABEL_WIDTH)
        for name, meaning in table.meanings.items():
            lines.append(wrapped(f"  {name:{width}}  {meaning}", indent=width + 4))
    if table.notes:
        lines += ["", *map(wrapped, table.notes)]
    return "\n".join(lines)


def wrapped(words: str, indent: int = 0) -> str:
    return textwrap.fill(words, TEXT_WIDTH, subsequent_indent=" " * indent, break_on_hyphens=False)


def markdown(table: Table) -> str:
    parts = [f"**{markdown_text(table.title)}**", markdown_text(table.key)]
    for block in table.blocks:
        if block.heading:
            parts.append(f"**{markdown_text(block.heading)}**")
        rows = [[label, *map(str, entries)] for label, entries in block.rows]
        parts.append(markdown_grid([block.corner, *block.columns], rows))
    return "\n\n".join([*parts, *map(markdown_text, table.notes)])


def markdown_grid(header: list[str], rows: Lines) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(markdown_text, cells))} |" for cells in lines)


def latex(table: Table) -> str:
    """One float for each panel. Floats drift apart, so each has the key and the notes."""
    lines = [r"% Needs \usepackage{booktabs}."]
    for panel in _panels(table, LATEX_WIDTH):
        caption = ". ".join(filter(None, [table.title, panel.heading, table.key]))
        head, body = (
            [" & ".join(map(latex_text, cells)) + r" \\" for cells in part]
            for part in (panel.head, panel.body)
        )
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{latex_text(caption)}}}",
            r"\smallskip",
            rf"\begin{{tabular}}{{{'l' * len(panel.widths)}}}",
            *[r"\toprule", *head, r"\midrule", *body, r"\bottomrule"],
            r"\end{tabular}",
            rf"\par\smallskip\raggedright\footnotesize {latex_text(' '.join(table.notes))}\par",
            r"\end{table}",
        ]
    return "\n".join(lines)


def _panels(table: Table, width: int) -> Iterator[_Panel]:
    """Entries take one line if every block then fits, else two. Wider blocks are cut in parts."""
    unbroken = []
    for block in table.blocks:
        panel = _laid_out(block, stacked=False)
        if sum(panel.widths) + GAP * len(block.columns) > width:
            for each in table.blocks:
                yield from _cut(_laid_out(each, stacked=True), width)
            return
        unbroken.append(panel)
    yield from unbroken


def _laid_out(block: Block, stacked: bool) -> _Panel:
    head = _side_by_side([_label(name) for name in (block.corner, *block.columns)])
    body = []
    for label, entries in block.rows:
        cells = [list(filter(None, entry)) if stacked else [str(entry)] for entry in entries]
        body += _side_by_side([_label(label), *cells])
    widths = [max(map(len, column)) for column in zip(*head, *body, strict=True)]
    return _Panel(block.heading, head, body, widths)


def _label(name: str) -> list[str]:
    if len(name) <= LABEL_WIDTH and not name.endswith(" (biased)"):
        return [name]
    return textwrap.wrap(name, min(LABEL_WIDTH, len(name) - 1), break_on_hyphens=False)


def _side_by_side(cells: Lines) -> Lines:
    return [list(line) for line in itertools.zip_longest(*cells, fillvalue="")]


def _cut(panel: _Panel, width: int) -> Iterator[_Panel]:
    """Parts with about equally many columns, each of which repeats the rows' labels."""
    count = len(panel.widths) - 1
    for parts in range(1, count + 1):
        edges = [1 + -(-count * part // parts) for part in range(parts + 1)]
        groups = [[0, *range(start, stop)] for start, stop in itertools.pairwise(edges)]
        if all(sum(panel.widths[i] + GAP for i in group) - GAP <= width for group in groups):
            break
    for group in groups:
        head, body = (
            [kept for cells in part if any(kept := [cells[i] for i in group])]
            for part in (panel.head, panel.body)
        )
        yield _Panel(panel.heading, head, body, [panel.widths[i] for i in group])
