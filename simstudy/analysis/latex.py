"""A table as one LaTeX float. One that no page can hold is continued on further pages.

The type has a fixed size, and room is reckoned for the narrowest and the shortest page of the
class `article`, so that a table needs no package but booktabs.
"""

import itertools
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from simstudy.analysis.escaping import latex_text
from simstudy.analysis.formats import GAP, Block, Table, column_width, folded, text_width

WIDTH, LINES = 81, 56  # in digits and lines of 8-point type

# The widths of Computer Modern's signs, in digits. Other capitals take 1.5, and the rest 1.1.
_SIGNS = {
    sign: width
    for signs, width in {
        ".,'[]il": 0.56,
        " -fj": 0.67,
        "()trsI": 0.79,
        "cez": 0.89,
        "0123456789ago": 1,
        "±=+%&#@mw": 1.65,
        "MW": 2.06,
    }.items()
    for sign in signs
}


class _Rows(NamedTuple):
    """Lines of source that stay on one page."""

    source: list[str]
    height: float


@lru_cache(maxsize=4096)
def letters(words: str) -> float:
    """How many digits take as much room."""
    signs = re.sub(r"(?<![\w.])-(?=\d)", "+", words)  # a minus is as wide as a plus
    return sum(_SIGNS.get(s, 1.5 if s.isupper() else 1.1 * text_width(s)) for s in signs)


def longest_word(words: str) -> float:
    return max(map(letters, words.split()), default=0)


def latex(table: Table) -> str:
    again = "\n\\clearpage\\addtocounter{table}{-1}\n"
    return "% Needs \\usepackage{booktabs}.\n" + again.join(floats(table))


def floats(table: Table) -> Iterator[str]:
    """A float for each page. Floats drift apart, so each has the key and the notes."""
    only = table.blocks[0].heading if len(table.blocks) == 1 else ""
    caption = " ".join(_sentence(words) for words in (table.title, only, table.key) if words)
    notes = " ".join(table.notes)
    # The caption has the document's type, which is up to half as large again.
    room = LINES - 1.55 * math.ceil((len(caption) + 22) / 68) - math.ceil(len(notes) / 88) - 3.5
    continued = ""
    for _, alike in itertools.groupby(table.blocks, lambda b: (b.stubs, b.columns, b.spanners)):
        blocks = list(alike)
        head = _head(blocks)
        stubs, columns = "l" * len(blocks[0].stubs), "r@{}l" * len(blocks[0].columns)
        for body in _pages(blocks, room - head.height, headed=not only):
            yield "\n".join(
                [
                    r"\begin{table}[htbp]",
                    rf"\caption{{{continued}{latex_text(caption)}}}",
                    r"\smallskip\centering\fontsize{8}{9.5}\selectfont\setlength{\tabcolsep}{4pt}",
                    rf"\begin{{tabular}}{{@{{}}{stubs}{columns}@{{}}}}",
                    *[r"\toprule", *head.source, r"\midrule", *body, r"\bottomrule"],
                    r"\end{tabular}",
                    rf"\par\smallskip\raggedright {latex_text(notes)}\par",
                    r"\end{table}",
                ]
            )
            continued = "(Continued.) "


def _sentence(words: str) -> str:
    return words if words.endswith((".", "?", "!")) else words + "."


def _head(blocks: list[Block]) -> _Rows:
    """The headings, each wrapped to its column's width and a share of the page's spare room."""
    block, stubs = blocks[0], len(blocks[0].stubs)
    names = [*block.stubs, *block.columns]
    rows = [row for each in blocks for row in each.rows]
    labels = zip(*(folded(labels)[0] for labels, _ in rows), strict=True)
    needed = [max(map(letters, column)) for column in labels]
    for column in zip(*(entries for _, entries in rows), strict=True):
        values, details = zip(*column, strict=True)
        needed.append(column_width(values, details, letters))
    widths = list(map(max, needed, map(longest_word, names)))
    spare = max(0, WIDTH + GAP - sum(widths) - GAP * len(widths)) / len(widths)
    widths = [width + spare for width in widths]

    source, height = [], 0.0
    for spanners in block.spanners:
        span = len(block.columns) // len(spanners)
        room = (sum(widths[stubs:]) + GAP * len(block.columns)) / len(spanners) - GAP
        for line in _stacked(spanners, [room] * len(spanners)):
            source.append(_row([""] * stubs + [_across(cell, 2 * span, "c") for cell in line]))
            height += 1
        starts = range(stubs + 1, stubs + 2 * len(block.columns), 2 * span)
        source.append("".join(rf"\cmidrule(lr){{{at}-{at + 2 * span - 1}}}" for at in starts))
        height += 0.55
    for line in _stacked(names, widths):
        headings = [_across(cell, 2, "l") for cell in line[stubs:]]
        source.append(_row([*map(latex_text, line[:stubs]), *headings]))
        height += 1
    return _Rows(source, height)


def _stacked(names: list[str], widths: list[float]) -> list[tuple[str, ...]]:
    """Names wrapped side by side, with their last lines level."""
    cells = [_wrapped(name, width)[::-1] for name, width in zip(names, widths, strict=True)]
    return list(itertools.zip_longest(*cells, fillvalue=""))[::-1]


def _wrapped(words: str, width: float) -> list[str]:
    lines: list[str] = []
    for word in words.split():
        if lines and letters(longer := f"{lines[-1]} {word}") <= width:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def _pages(blocks: list[Block], room: float, headed: bool) -> Iterator[list[str]]:
    """The bodies of the floats. Each starts with its block's heading and a row's whole labels."""
    body: list[str] = []
    left = room
    for block in blocks:
        for index, (labels, _) in enumerate(block.unrepeated()):
            rows = _body_row(block, index, labels, headed and index == 0, spaced=bool(body))
            if body and rows.height > left:
                yield body
                body, left = [], room
                rows = _body_row(block, index, block.rows[index][0], headed, spaced=False)
            body += rows.source
            left -= rows.height
    yield body


def _body_row(block: Block, index: int, labels: list[str], headed: bool, spaced: bool) -> _Rows:
    count = len(block.stubs) + 2 * len(block.columns)
    heading = _wrapped(block.heading, WIDTH - 8) if headed else []
    source = [
        _row([rf"\multicolumn{{{count}}}{{@{{}}l}}{{\itshape {latex_text(line)}}}"])
        for line in heading
    ]
    first, *more = folded(labels)
    entries = [
        f"{latex_text(value)} & {'~' * bool(detail)}{latex_text(detail)}"
        for value, detail in block.rows[index][1]
    ]
    source.append(_row([*map(latex_text, first), *entries]))
    source += [_row(list(map(latex_text, line))) for line in more]
    if spaced and (heading or any(labels[:-1])):
        return _Rows([r"\addlinespace[3pt]", *source], len(source) + 1 / 3)
    return _Rows(source, len(source))


def _across(words: str, count: int, align: str) -> str:
    return rf"\multicolumn{{{count}}}{{{align}}}{{{latex_text(words)}}}"


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
