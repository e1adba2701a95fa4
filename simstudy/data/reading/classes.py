"""Choosing the column of classes, and tidying its spellings."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from simstudy.data.reading.words import (
    MISSING,
    SUBJECTS,
    as_text,
    class_key,
    key,
    listed,
    looks_like_classes,
    quoted,
)
from simstudy.errors import InputError


def find_column(annotation: pd.DataFrame, wanted: str) -> str | None:
    """The column of that name. Letter case and GEO's affixes count only to break a tie."""

    def bare(name: str) -> str:
        return key(name).removeprefix("!").removeprefix("sample").removesuffix("ch1")

    for same in (str, key, bare):
        if matches := [name for name in annotation.columns if same(name) == same(wanted)]:
            return matches[0] if len(matches) == 1 else None
    return None


def candidates(annotation: pd.DataFrame, offered: Sequence[str]) -> list[str]:
    """The columns that could hold the classes."""
    return [
        name
        for name in offered
        if key(name) not in SUBJECTS and looks_like_classes(list(annotation[name]))
    ]


def described(annotation: pd.DataFrame, columns: Sequence[str]) -> str:
    """Columns with their commonest values, one to a line, for a message."""
    lines = [f"\n  {quoted(name)}: {tally(merged(annotation[name]))}" for name in columns[:40]]
    return "".join(lines) + (f"\n  and {len(columns) - 40} more" if len(columns) > 40 else "")


def tally(labels: "pd.Series[str]", most: int = 4) -> str:
    counts = Counter(label for label in labels if label).most_common()
    shown = ", ".join(f"{quoted(label)} ({count})" for label, count in counts[:most])
    return shown + (f" and {len(counts) - most} more" if len(counts) > most else "") or "no values"


def merged(cells: "pd.Series[str]") -> "pd.Series[str]":
    """Each class under its commonest spelling, and blank where the label is missing."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        spellings.setdefault(class_key(cell), cell)
    return cells.map(lambda cell: "" if cell in MISSING else spellings[class_key(cell)])


def among(labels: "pd.Series[str]", classes: Sequence[object], name: str) -> "pd.Series[bool]":
    """Which samples belong to the classes asked for."""
    keys = labels.map(class_key)
    wanted = {class_key(as_text(label)): as_text(label) for label in classes}
    if unknown := [label for found, label in wanted.items() if not (keys == found).any()]:
        raise InputError(
            f"{name} has no class {listed(unknown)}. Choose `classes` among {tally(labels, 30)}."
        )
    return keys.isin(wanted)
