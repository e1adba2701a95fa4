"""Fonts for names in alphabets that matplotlib's own font lacks."""

import logging
import warnings
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from functools import cache

from matplotlib import font_manager

log = logging.getLogger("simstudy")

USUAL = "DejaVu Sans"


def further_families(text: str) -> list[str]:
    """The installed fonts to fall back on for this text. Warns once if they are not enough."""
    if text.isascii():
        return []
    missing, families = _lacking(font_manager.findfont(USUAL), set(text) - {"\n"}), []
    for file in _installed() if missing else []:
        with suppress(OSError, RuntimeError):  # a damaged font, or one of pictures only
            if (still := _lacking(file, missing)) != missing:
                font_manager.fontManager.addfont(file)
                families.append(font_manager.get_font(file).family_name)
                missing = still
        if not missing:
            break
    if missing:
        _warn()
    return families


@contextmanager
def without_font_warnings() -> Iterator[None]:
    """Matplotlib warns of each missing letter, and of each font that has no bold."""

    def is_news(record: logging.LogRecord) -> bool:
        return "font weight" not in record.msg

    finder = logging.getLogger(font_manager.__name__)
    finder.addFilter(is_news)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Glyph .* missing|Matplotlib currently does not support"
            )
            yield
    finally:
        finder.removeFilter(is_news)


def _lacking(file: str, letters: Set[str]) -> Set[str]:
    font = font_manager.get_font(file)
    return {letter for letter in letters if not font.get_char_index(ord(letter))}


def _installed() -> list[str]:
    """Not matplotlib's list, which it never brings up to date. Plain sans-serif faces are first."""

    def fitness(file: str) -> tuple[bool, bool, str]:
        return "sans" not in file.lower(), "regular" not in file.lower(), file

    return sorted(font_manager.findSystemFonts(), key=fitness)


@cache
def _warn() -> None:
    log.warning(
        "no installed font has all the letters of the figure's labels, so some are drawn as "
        "boxes. Install one that has them, such as Noto Sans CJK for Chinese."
    )
