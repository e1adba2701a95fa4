"""The unit of work: some replicates of a cell, or of cells that differ only in [selection]."""

import traceback
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from simstudy import interrupts
from simstudy.engine import clock
from simstudy.generators.study import Source, Study
from simstudy.protocols import protocols
from simstudy.runner import doing
from simstudy.runner.counting import counted_warnings
from simstudy.runner.records import pack
from simstudy.runner.work import Recipe

# A task hands back what it has after this long, so that little is lost if it is then killed.
LONGEST_SECONDS = 2.0


@dataclass
class Reply:
    """What became of a cell's replicates. Any that are in neither table were not reached."""

    records: dict[int, bytes] = field(default_factory=dict)
    tracebacks: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Portion:
    index: int  # of the cell in its work
    recipe: Recipe
    replicates: list[int]


@dataclass(frozen=True)
class Task:
    portions: list[Portion]  # those of one family stand together
    is_retry: bool = False  # its first worker died

    def run(self, sources: Mapping[str, Source]) -> dict[int, Reply]:
        """A reply for each cell, by its index."""
        replies = {portion.index: Reply() for portion in self.portions}
        wanted = defaultdict(list)
        for portion in self.portions:
            _load_plugins(portion.recipe)
            for replicate in portion.replicates:
                wanted[replicate].append(portion)
        source = sources[self.portions[0].recipe.source]
        deadline = clock.now() + LONGEST_SECONDS
        for replicate, portions in sorted(wanted.items()):
            _Replicate(source, replicate, replies).compute(portions)
            if clock.now() > deadline:
                break
        return replies


def _load_plugins(recipe: Recipe) -> None:
    """Or a worker's first result would count the warnings and the time of their imports."""
    for plugin in recipe.cell.plugins:
        with counted_warnings(), suppress(Exception, SystemExit):  # each result then says why
            plugin.target.get()


@dataclass
class _Replicate:
    """One replicate of cells that share its study, and within a family their rankings.

    Shared work that fails or warns is done again for each cell alone. So a result's failure and
    warnings are its own, whichever cells it happened to run with.
    """

    source: Source
    number: int
    replies: dict[int, Reply]
    study: Study | None = None
    drawing: float = 0  # each cell's share of the seconds that the study took

    def compute(self, portions: list[Portion]) -> None:
        if len(portions) == 1:
            self._alone(portions[0])
            return
        self._draw(portions)
        for _, members in groupby(portions, lambda portion: portion.recipe.cell.selection.family):
            family = list(members)
            if len(family) == 1 or not self._together(family):
                for portion in family:
                    self._alone(portion)

    def _draw(self, portions: list[Portion]) -> None:
        recipe, start = portions[0].recipe, self._begin(portions[0])
        with counted_warnings() as warned, suppress(Exception, SystemExit):
            study = self.source.draw(recipe.cell.data, recipe.seed, self.number)
            self.study = None if warned else study
        self.drawing = (clock.now() - start) / len(portions)

    def _together(self, family: list[Portion]) -> bool:
        if self.study is None:
            return False
        cells, seed = [portion.recipe.cell for portion in family], family[0].recipe.seed
        start = self._begin(family[0])
        with counted_warnings() as warned, suppress(Exception, SystemExit):
            results = protocols.evaluate_family(cells, self.study, seed, self.number)
            if not warned:
                seconds = (clock.now() - start) / len(family)
                for portion, result in zip(family, results, strict=True):
                    self._record(portion, result.values, seconds, warned)
                return True
        return False

    def _alone(self, portion: Portion) -> None:
        recipe, start = portion.recipe, self._begin(portion)
        try:
            with counted_warnings() as warned:
                result = protocols.evaluate(
                    recipe.cell, self.source, recipe.seed, self.number, self.study
                )
            self._record(portion, result.values, clock.now() - start, warned)
        except (Exception, SystemExit):  # a plug-in may call sys.exit
            self.replies[portion.index].tracebacks[self.number] = traceback.format_exc()
        interrupts.check()  # what one caused is no failure, and what hid one is no result

    def _begin(self, portion: Portion) -> float:
        doing.note(portion.index, self.number)
        return clock.now()

    def _record(
        self, portion: Portion, values: Mapping[str, object], seconds: float, warned: Counter[str]
    ) -> None:
        record = pack(portion.recipe.fields, values, self.drawing + seconds, warned)
        self.replies[portion.index].records[self.number] = record
