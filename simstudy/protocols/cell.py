"""A cell of a study: one value for every setting."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.cube import Label
from simstudy.errors import InputError
from simstudy.generators.settings import DataSettings
from simstudy.generators.study import Outline, Source
from simstudy.plugins import Plugin
from simstudy.protocols.own_measures import variable_of
from simstudy.protocols.protocol import Protocol
from simstudy.protocols.variables import Axes, Variable, offered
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

    def acting(self, data: Outline) -> dict[str, Any]:
        """What can affect this cell's results, besides its source."""
        own = {f"measure {measure.bare_name}": measure for measure in self.measures}
        method = self.protocol.identity(data, self.selection)
        return self.data.identity() | method | own | {"protocol": self.protocol.name}

    def identity(self, data: Outline) -> dict[str, Any] | None:
        """The same in one normal form, fit for JSON.

        None if the results can never be reused, because a plug-in has no source to compare.
        """
        if any(plugin.fingerprint is None for plugin in self.plugins):
            return None
        return {
            name: {"plugin": value.fingerprint} if isinstance(value, Plugin) else plain(value)
            for name, value in sorted(self.acting(data).items())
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


def shared_layout(
    cells: Iterable[Cell], outlines: Iterable[Outline]
) -> tuple[dict[str, Variable], Axes]:
    """The variables and the axes of a cube that holds all these cells."""
    variables: dict[str, Variable] = {}
    labels: dict[str, set[Sequence[Label]]] = {}
    for cell, data in zip(cells, outlines, strict=True):
        variables |= cell.variables(data)
        for dim, along in cell.protocol.axes(data, cell.selection).items():
            labels.setdefault(dim, set()).add(along)
    return variables, {dim: _union(along) for dim, along in labels.items()}


def _union(axes: set[Sequence[Label]]) -> Sequence[Label]:
    if len(axes) == 1 or all(isinstance(axis, range) for axis in axes):
        return max(axes, key=len)
    return tuple(sorted(set().union(*axes)))
