"""Choosing the column of classes, and tidying its spellings."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from simstudy.arrays import Bools
from simstudy.errors import InputError
from simstudy.reading.matrix import Request
from simstudy.reading.words import (
    MISSING,
    SUBJECTS,
    UNKNOWN,
    a_few,
    class_key,
    key,
    looks_like_classes,
    quoted,
)
from simstudy.wording import counted


def column_named(annotation: pd.DataFrame, wanted: str, setting: str, home: str) -> str:
    """The column that a setting asks for."""
    if (found := _find_column(annotation, wanted)) is not None:
        return found
    columns = list(annotation.columns)
    cure = f"Set `{setting}` to one of:" if columns else "Give a file that has it as `labels`."
    raise InputError(
        f"{home} has no column {quoted(wanted)} that describes its samples. "
        f"{cure}{_described(annotation, columns)}"
    )


def only_candidate(
    annotation: pd.DataFrame,
    offered: list[str],
    home: str,
    needed: bool,
    request: Request,
) -> str | None:
    """The one column that can hold the classes."""
    found = [c for c in offered if key(c) not in SUBJECTS and looks_like_classes(annotation[c])]
    if needed and not found and len(offered) == 1:
        found = offered
    if len(found) == 1:
        if len(offered) > 1:
            request.say(f"{home}: the classes are in {quoted(found[0])}")
        return found[0]
    if not needed:
        if found:
            request.say(f"{home}: no labels read. Set `label_column` to one of {a_few(found)}")
        return None
    if found:
        problem = "has several columns that could hold the classes. Set `label_column` to one of:"
    elif offered:
        problem = "has no column that looks like classes. Give `labels`, or set `label_column` to:"
    else:
        problem = "has no class labels. Give `labels`, a file with each sample's name and class."
    raise InputError(f"{home} {problem}{_described(annotation, found or offered)}")


def labelled(
    labels: "pd.Series[str]", keep: Bools, classes: list[str], home: str, request: Request
) -> Bools:
    """Of the samples kept so far, those that have a label among `classes`."""
    unlabelled = keep & (labels == "").to_numpy()
    if unlabelled.sum() == keep.sum():
        raise InputError(
            f"{home}: the column {quoted(str(labels.name))} is empty for these samples. Choose "
            "another `label_column`."
        )
    if unlabelled.any():
        count = counted(int(unlabelled.sum()), "sample")
        request.warn(f"{home}: left out {count} without a label", labels.index[unlabelled])
    wanted = _among(labels, classes, home).to_numpy() if classes else True
    return np.asarray(keep & ~unlabelled & wanted)


def check_design(design: dict[str, "pd.Series[str]"], name: str, need_labels: bool) -> None:
    """Refuse labels, groups and batches that no study can rest on."""
    for role, what in (("groups", "group"), ("batch", "batch")):
        if role in design and (blank := design[role] == "").any():
            raise InputError(
                f"{name}: no {what} is given for {a_few(blank.index[blank])}. Give every sample a "
                f"{what}, if only one of its own."
            )
    labels = design.get("label_column")
    if labels is None or not need_labels:
        return
    if labels.nunique() < 2:
        raise InputError(
            f"{name}: all the samples are of one class, {_tally(labels)}. Check "
            "`label_column` and `classes`: two classes are the least."
        )
    if labels.nunique() == len(labels):
        raise InputError(
            f"{name}: every sample has a label of its own ({a_few(labels, 3)}). Give classes, "
            "not names or measurements."
        )
    # Copies of a sample on both sides of a split would flatter the error.
    repeated = labels.index[labels.index.duplicated()].unique()
    if "groups" not in design and len(repeated) and labels.index.nunique() > labels.nunique():
        raise InputError(
            f"{name} has more than one sample named {a_few(repeated)}. Name each one differently, "
            "or set `groups` to the column that tells which samples are related."
        )


def _find_column(annotation: pd.DataFrame, wanted: str) -> str | None:
    """The column of that name. Letter case and GEO's affixes count only to break a tie."""

    def bare(name: str) -> str:
        return key(name).removeprefix("!").removeprefix("sample").removesuffix("ch1")

    for same in (str, key, bare):
        if matches := [name for name in annotation.columns if same(name) == same(wanted)]:
            return matches[0] if len(matches) == 1 else None
    return None


def _described(annotation: pd.DataFrame, columns: Sequence[str]) -> str:
    """Columns with their commonest values, one to a line, for a message."""
    lines = [f"\n  {quoted(name)}: {_tally(merged(annotation[name]))}" for name in columns[:40]]
    return "".join(lines) + (f"\n  and {len(columns) - 40} more" if len(columns) > 40 else "")


def _tally(labels: "pd.Series[str]", most: int = 4) -> str:
    counts = Counter(label for label in labels if label).most_common()
    shown = ", ".join(f"{quoted(label)} ({count})" for label, count in counts[:most])
    return shown + (f" and {len(counts) - most} more" if len(counts) > most else "") or "no values"


def merged(cells: "pd.Series[str]", classes: Sequence[str] = ()) -> "pd.Series[str]":
    """Each class under its commonest spelling, and blank where the label says that it is unknown.

    `classes` are classes whatever they say.
    """
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        spellings.setdefault(class_key(cell), cell)
    meant = {*map(class_key, classes), *("-−" if "+" in spellings else "")}
    for spelling in spellings.keys() - meant:
        if spellings[spelling] in MISSING or UNKNOWN.fullmatch(spelling):
            spellings[spelling] = ""
    return cells.map(lambda cell: spellings[class_key(cell)])


def _among(labels: "pd.Series[str]", classes: Sequence[str], name: str) -> "pd.Series[bool]":
    """Which samples belong to the classes asked for."""
    keys = labels.map(class_key)
    wanted = {class_key(label): label for label in classes}
    if unknown := [label for found, label in wanted.items() if not (keys == found).any()]:
        raise InputError(
            f"{name} has no class {a_few(unknown)}. Choose `classes` among {_tally(labels, 30)}."
        )
    return keys.isin(wanted)
