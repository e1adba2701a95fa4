"""What the sentences that describe a study are written with."""

from collections.abc import Callable
from typing import Any

from simstudy.wording import listed, value_text

_MOST_SPELLED_OUT = 12


class Say:
    """Phrases for a study's settings, each of which may have one value or several."""

    def __init__(self, values: Callable[[str], list[Any]]) -> None:
        self.values = values  # a setting's name -> its values, as the settings hold them

    def __call__(self, setting: str, phrase: Callable[[Any], str] = value_text) -> str:
        phrases = list(dict.fromkeys(map(phrase, self.values(setting))))
        if len(phrases) > _MOST_SPELLED_OUT:
            return f"{phrases[0]}, … or {phrases[-1]} ({len(phrases)} levels)"
        return listed(phrases, "or")
