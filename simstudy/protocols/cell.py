"""A cell of a study: one value for every setting."""

from dataclasses import dataclass
from typing import Any

from simstudy.generators.settings import DataSettings
from simstudy.plugins import Plugin
from simstudy.plugins.snapshot import version
from simstudy.protocols.settings import ValidationSettings
from simstudy.selection.selectors import SELECTORS
from simstudy.selection.settings import SelectionSettings
from simstudy.settings import plain

# A table counts by its contents, which are in its source's fingerprint, and not by its place.
_TABLES = ("noise", "dataset", "labels", "groups")


@dataclass(frozen=True)
class Cell:
    data: DataSettings
    selection: SelectionSettings
    validation: ValidationSettings

    def identity(self) -> dict[str, Any] | None:
        """The settings that decide this cell's results, in one normal form fit for JSON.

        None if the results can never be reused, because a plug-in has no source to compare.
        """
        if any(plugin.fingerprint is None for plugin in self.selection.plugins):
            return None
        values = vars(self.data) | vars(self.selection) | vars(self.validation)
        selector = self.selection.selector
        if isinstance(selector, str) and (library := SELECTORS[selector].library):
            values[library] = version(library)
        return {
            name: {"plugin": value.fingerprint} if isinstance(value, Plugin) else plain(value)
            for name, value in sorted(values.items())
            if name not in _TABLES
        }
