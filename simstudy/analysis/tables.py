"""The summary as a table for people, with as much detail as its page has room for."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import xarray as xr

from simstudy.analysis import design, formats, latex
from simstudy.analysis.caveats import caveat_texts
from simstudy.analysis.contrasts import Baseline, Versus, differences, find_baseline
from simstudy.analysis.entries import (
    BARE,
    BRIEF,
    FULL,
    MOST_SIZES,
    Entries,
    entries,
    largest_errors,
)
from simstudy.analysis.formats import Table
from simstudy.analysis.layout import PAPER, SCREEN, TEXT, Layout, Page, choices, fitted
from simstudy.analysis.measures import Measures, has_unequal_classes, label, leading, meaning
from simstudy.analysis.summary import statistics

log = logging.getLogger("simstudy")

MOST_ON_A_PAGE = 1000  # entries; with more, no layout is worth trying

_WRITERS = {
    "text": (formats.text, TEXT),
    "markdown": (formats.markdown, SCREEN),
    "latex": (latex.latex, PAPER),
}


def summary_text(
    cube: xr.Dataset, measures: Measures = None, versus: Versus | None = None, form: str = "text"
) -> str:
    """What `sweep` and `summary` print."""
    write, page = _WRITERS[form]
    return write(build_table(cube, measures, versus, page))


def build_table(
    cube: xr.Dataset, measures: Measures = None, versus: Versus | None = None, page: Page = SCREEN
) -> Table:
    """Means or paired differences, each on one line."""
    baseline = None if versus is None else find_baseline(cube, versus)
    content = _Content.of(cube, measures, baseline, page)
    if page.typeset:
        if table := content.on_one_page():
            return table
        if measures is None:
            content = _Content.of(cube, leading(cube, 4), baseline, page)
            log.info("One page has no room for every measure. Choose others with --measures.")
            if table := content.on_one_page():
                return table
    parts = [part for some in content.entries for part in fitted(cube, some, page, baseline)]
    return content.table(parts, FULL if all(part.fits(FULL) for part in parts) else page.degree)


@dataclass(frozen=True)
class _Content:
    cube: xr.Dataset
    baseline: Baseline | None
    groups: list[xr.Dataset]  # of statistics, one for each shape of measure
    entries: list[Entries]
    explained: bool  # whoever names the measures knows what they mean

    @classmethod
    def of(
        cls, cube: xr.Dataset, measures: Measures, baseline: Baseline | None, page: Page
    ) -> Self:
        groups = differences(cube, baseline, measures) if baseline else statistics(cube, measures)
        if page.typeset and measures is None:
            groups = groups[:1]  # measures with other dimensions would need a table of their own
        written = [entries(found, cube.sizes.get("replicate", 1), page.typeset) for found in groups]
        return cls(cube, baseline, groups, written, explained=measures is None)

    def on_one_page(self) -> Table | None:
        """The SDs give way to a better layout, but the errors only if no layout has room."""
        if len(self.entries) > 1 or self.entries[0].shown.sum() > MOST_ON_A_PAGE:
            return None
        for degrees in ((FULL, BRIEF), (BARE,)):
            for layout in choices(self.cube, self.entries[0], PAPER, self.baseline):
                for degree in filter(layout.fits, degrees):
                    table = self.table([layout], degree)
                    if len(list(latex.floats(table))) == 1:
                        return table
        return None

    @property
    def names(self) -> list[str]:
        return [str(name) for found in self.groups for name in design.labels(found, "measure")]

    def table(self, parts: list[Layout], degree: int) -> Table:
        blocks = [block for part in parts for block in part.blocks(degree)]
        meanings = {name: meaning(self.cube, name) for name in self.names if self.explained}
        meanings = {name: text for name, text in meanings.items() if text}
        notes = list(self._notes(degree))
        return Table(design.title(self.cube), self._key(degree), blocks, notes, meanings)

    def _key(self, degree: int) -> str:
        error, replicates = "±Monte Carlo standard error", self.cube.sizes.get("replicate", 1)
        if replicates == 1:
            minus = f", each level minus {self.baseline}" if self.baseline else ""
            return f"One replicate{minus}, so no spread."
        if self.baseline:
            detail = (f"{error} [95% interval]", "[95% interval]", error)[degree]
            key = (
                f"Each level minus {self.baseline}, paired by replicate: mean difference {detail}, "
                f"over {replicates:,} pairs"
            )
        else:
            start = (f"Mean (SD) {error},", f"Mean {error},", "Means")[degree]
            key = f"{start} over {replicates:,} replicates"
        counts = [found["n"].values for found in self.groups]
        if any(((n > 0) & (n < replicates)).any() for n in counts):
            key += "; n is the count where some are undefined or unfinished"
        return key + "."

    def _notes(self, degree: int) -> Iterator[str]:
        if degree == BARE and not self.baseline and self.groups[0]["mcse"].notnull().any():
            largest = largest_errors(self.groups[0]).items()
            each = "; ".join(f"{label(self.cube, name)}, {mcse}" for name, mcse in largest)
            yield f"Largest Monte Carlo standard errors: {each}."
        yield from caveat_texts(self.cube)
        if has_unequal_classes(self.cube) and {"error", "true_error"} & {*self.names}:
            yield "The classes differ in size, so guessing the largest scores a low plain error."
        if "stability" in self.names:
            yield "Folds overlap, so stability is well above 0 even for pure noise."
        if self.cube.sizes.get("subset_size", 0) > MOST_SIZES:
            yield "A long ladder is shown at the sizes nearest the powers of two; CSV has all."
