"""A scenario whose settings have all been read, and its grid of cells."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from simstudy.cube import Label
from simstudy.errors import InputError
from simstudy.protocols.cell import Cell
from simstudy.scenario.levels import Level
from simstudy.scenario.settings import HOMES, SECTIONS, StudySettings, model_of
from simstudy.settings import plain
from simstudy.wording import place_words


@dataclass(frozen=True, eq=False)
class Scenario:
    name: str  # names the results
    origin: str  # what messages call it
    text: str | None  # the file, as it was before the overrides
    overrides: tuple[str, ...]
    title: str
    description: str | None
    seed: int
    replicates: int
    per_gene: bool
    target_mcse: dict[str, float]
    fixed: dict[str, Any]  # the settings of the three tables that are given and not swept
    levels: dict[str, tuple[Level, ...]]

    @cached_property
    def dimensions(self) -> dict[str, list[Label]]:
        """Each swept setting's labels, in the file's order."""
        return {name: [level.label for level in levels] for name, levels in self.levels.items()}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels.values()))

    def values(self, name: str) -> list[Any]:
        """The values that a setting of the three tables takes: its levels', or else the one."""
        if name in self.levels:
            return [level.value for level in self.levels[name]]
        return [self.fixed.get(name, model_of(name).model_fields[name].default)]

    @property
    def protocol(self) -> str:
        return str(self.values("protocol")[0])

    @property
    def estimators(self) -> tuple[str, ...]:
        return tuple(self.values("estimators")[0])

    @property
    def simulated(self) -> bool:
        return self.values("dataset")[0] is None

    @cached_property
    def cells(self) -> tuple[Cell, ...]:
        """Every combination of levels. The last dimension changes fastest, as in the cube."""
        # Cells share their tables' models, so that each is built and checked once.
        sections = [self._section(section) for section in SECTIONS]
        return tuple(
            Cell(*[models[tuple([places[axis] for axis in axes])] for axes, models in sections])
            for places in itertools.product(*map(range, self.shape))
        )

    def _section(self, section: str) -> tuple[list[int], dict[tuple[int, ...], Any]]:
        """The axes of the grid that sweep one table, and its model at each place along them."""
        swept = {name: axis for axis, name in enumerate(self.levels) if HOMES[name] == section}
        fixed = {name: value for name, value in self.fixed.items() if HOMES[name] == section}
        models = {}
        for places in itertools.product(*(range(len(self.levels[name])) for name in swept)):
            chosen = {name: self.levels[name][at] for name, at in zip(swept, places, strict=True)}
            values = {name: level.value for name, level in chosen.items()}
            try:
                models[places] = SECTIONS[section].checked(fixed | values)
            except InputError as error:
                where = {name: level.label for name, level in chosen.items()}
                raise self.refusal(error, where) from None
        return list(swept.values()), models

    def where(self, cell: int) -> dict[str, Label]:
        """The labels of the cell at this place in `cells`."""
        labels = {}
        for name, levels in reversed(self.levels.items()):
            cell, place = divmod(cell, len(levels))
            labels[name] = levels[place].label
        return dict(reversed(labels.items()))

    def refusal(self, problem: object, where: dict[str, Label] | None = None) -> InputError:
        """The error for a problem with this scenario, or with its cells that have some labels."""
        cell = " ".join(place_words(where or {}))
        return InputError(f"{self.origin}{cell and f', at {cell}'}: {problem}")

    def resolved(self, folder: Path | None = None) -> dict[str, Any]:
        """The scenario in a file's shape, fit for JSON, with every default filled in.

        Paths are absolute, or else start at `folder`. `load_scenario` takes the result back.
        """
        document: dict[str, Any] = {
            name: getattr(self, name) for name in StudySettings.model_fields
        }
        document["target_mcse"] = self.target_mcse or None
        unused = {name for data in {cell.data for cell in self.cells} for name in data.foreign}
        if not self.simulated and "samples_per_class" not in self.fixed:
            unused.add("samples_per_class")
        for section, model in SECTIONS.items():
            names = [name for name in model.model_fields if name not in (*self.levels, *unused)]
            document[section] = {name: plain(self.values(name)[0], folder) for name in names}
        document["sweep"] = {
            name: {level.label: plain(level.value, folder) for level in levels}
            if isinstance(levels[0].label, str)
            else self.dimensions[name]
            for name, levels in self.levels.items()
        }
        return document
