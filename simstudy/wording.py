"""Small pieces of the messages that every part of the package writes."""

import difflib
import os
import reprlib
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from simstudy.cube import Label


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that suggests the known word nearest to a mistyped one, if any is near."""
    by_case = {name.lower(): name for name in known}
    word = word[:100].lower()
    # Short of a slip of the finger, "samples" means "samples_per_class" sooner than "resample".
    parts = {part for part in word.split("_") if len(part) > 3}
    related = [name for name in by_case if parts.intersection(name.split("_"))]
    for names, least in ((list(by_case), 0.82), (related, 0), (list(by_case), cutoff)):
        if close := difflib.get_close_matches(word, names, n=1, cutoff=least):
            return f' Did you mean "{by_case[close[0]]}"?'
    return ""


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *others, last = words
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def shown(value: Any) -> str:
    """A value as a message quotes it: like TOML, on one line, and not too long."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        text = " ".join(os.fspath(value).splitlines())
        return f'"{text}"' if len(text) <= 200 else f'"{text[:200]}..."'
    return " ".join(reprlib.repr(value).split())


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def class_text(name: str) -> str:
    """A class within a sentence, where a bare 0 or 1 would be read as a quantity."""
    return f'"{name}"' if name.lstrip("+-.")[:1].isdigit() else name


def label_text(label: Label) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def place_words(where: Mapping[str, Label]) -> list[str]:
    """As `replay` takes them: ["snr=low", "f=0.2"]."""
    return [f"{name}={label_text(label)}" for name, label in where.items()]


def replay_command(cube: str | os.PathLike[str], where: Mapping[str, Label]) -> str:
    return shlex.join(["simstudy", "replay", os.fspath(cube), *place_words(where)])
