"""A cell of a study: one value for every setting."""

from dataclasses import dataclass
from typing import Any

from simstudy.errors import InputError
from simstudy.generators.settings import DataSettings
from simstudy.generators.study import Outline, Source
from simstudy.plugins import Plugin
from simstudy.protocols.own_measures import variable_of
from simstudy.protocols.protocol import Protocol
from simstudy.protocols.variables import Variable, offered
from simstudy.selection.selectors import SELECTORS
from simstudy.selection.settings import SelectionSettings
from simstudy.settings import plain


@dataclass(frozen=True)
class Cell:
    data: DataSettings
    selection: SelectionSettings
    protocol: Protocol
    measures: tuple[Plugin, ...] = ()  # the user's own

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return (*self.data.plugins, *self.selection.plugins, *self.measures)

    def variables(self, data: Outline) -> dict[str, Variable]:
        own = {measure.bare_name: variable_of(measure) for measure in self.measures}
        return self.protocol.variables(offered(data)) | own

    def identity(self, data: Outline) -> dict[str, Any]:
        """What can affect this cell's results, besides its source, in a form fit for JSON."""
        own = {f"measure {measure.bare_name}": measure for measure in self.measures}
        acting = self.data.identity() | self.protocol.identity(data, self.selection) | own
        return {
            name: {"plugin": value.fingerprint} if isinstance(value, Plugin) else plain(value)
            for name, value in sorted([*acting.items(), ("protocol", self.protocol.name)])
        }

    def check(self, data: Outline, source: Source) -> None:
        """Refuse a cell that cannot run, before any work starts."""
        selector = self.selection.selector
        if isinstance(selector, str) and SELECTORS[selector].needs_truth and not data.has_truth:
            raise InputError(
                f'selector = "{selector}" must know the true genes, and real data has none. '
                "Choose another selector."
            )
        if not self.data.simulated and data.has_fresh != self.protocol.draws_real_samples:
            raise InputError(
                f'"{self.protocol.name}" uses all the samples of real data. Remove '
                'samples_per_class, or set protocol = "holdout" to draw so many.'
                if data.has_fresh
                else f'"{self.protocol.name}" draws a study from real data, and tests on the rest. '
                "Set samples_per_class to the size of that study."
            )
        classes = tuple(map(source.class_name, range(data.y.max() + 1)))
        self.protocol.check(data, self.selection, classes)
