"""Whether selected genes have been shown to predict, and the words that say so."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from simstudy.wording import counted, value_text

if TYPE_CHECKING:
    import xarray as xr

ATTRIBUTE = "verdict"
LEVEL = 0.05
FEWEST_LABELLINGS = round(1 / LEVEL)  # with fewer, no permutation test can reach the level

# Standard errors below the error of guessing. MARGIN would give 5% of false positives if held-out
# mistakes were independent. Folds share samples, so on pure noise it gives up to twice that, and a
# permutation test must confirm it unless the error is CLEAR_MARGIN below.
MARGIN, CLEAR_MARGIN = 1.645, 3.0
SMALL_STUDY = 20  # below this n the permutation test alone decides


@dataclass(frozen=True)
class Verdict:
    """The honest error of a selection, beside that of always guessing the largest class."""

    error: float  # the mean over the repeats of nested cross-validation
    baseline: float  # the error of always guessing `largest_class`
    largest_class: str
    n: int
    unit: str  # what n counts: "samples" or "groups"
    effective_n: float  # Kish's, which is below n where groups differ in size
    repeats: int
    repeats_asked: int  # more than `repeats` if the others would have been identical
    twins: Sequence[Sequence[str]] = ()  # each sample with a near-copy outside its group, and that
    # The permutation test, if it was needed. Too few labellings leave it without a p.
    labellings: int = 0  # the real one, and the permuted ones that were drawn
    permutations: int = 0  # those that were run
    as_good: int = 0  # those of them that predicted at least as well as the real labels
    p: float | None = None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error."""
        shrink = 1.959964**2 / self.n
        centre = (self.error + shrink / 2) / (1 + shrink)
        half = math.sqrt(shrink * self.error * (1 - self.error) + shrink**2 / 4) / (1 + shrink)
        return max(0.0, centre - half), min(1.0, centre + half)

    @property
    def needs_test(self) -> bool:
        return self._is_promising and not self._is_clear

    @property
    def shown(self) -> bool:
        """Whether the genes have been shown to predict the classes."""
        return self._is_clear or (self._is_promising and self.p is not None and self.p <= LEVEL)

    @property
    def _is_promising(self) -> bool:
        return self.error < self._bound(MARGIN if self.n >= SMALL_STUDY else 0, self.n)

    @property
    def _is_clear(self) -> bool:
        return self.n >= SMALL_STUDY and self.error < self._bound(CLEAR_MARGIN, self.effective_n)

    def _bound(self, margin: float, n: float) -> float:
        # Rounding in a mean of repeats must not put it below a baseline that it equals.
        return self.baseline - margin * math.sqrt(self.baseline * (1 - self.baseline) / n) - 1e-12

    def figures(self) -> dict[str, str]:
        """The two errors, each under its name."""
        low, high = self.interval
        kind = "95%" if self.n >= SMALL_STUDY else "approximate 95%"
        return {
            "Honest error": f"{self.error:.1%} ({kind} Wilson interval {low:.1%} to {high:.1%}, "
            f"n = {self.n:,} {self.unit})",
            "Guessing": f"{self.baseline:.1%} (always the largest class, "
            f"{value_text(self.largest_class)})",
        }

    def conclusion(self) -> str:
        if not self.shown:
            return "The genes have not been shown to predict the classes."
        many_twins = len(self.twins) >= self.n / 10
        unless = ", but only if the samples are unrelated" if many_twins else ""
        return f"The genes predict the classes better than guessing{unless}."

    def reason(self) -> str:
        if self._is_clear:
            return f"The error is more than {CLEAR_MARGIN:g} standard errors below guessing."
        if self.n >= SMALL_STUDY and not self._is_promising:
            bound = self._bound(MARGIN, self.n)
            if bound <= 0:
                return f"So few {self.unit} lie outside the largest class that no error could."
            return f"That would take an error below {bound:.1%}."
        if not self._is_promising:
            return "The error is no lower than guessing, so no test on permuted labels was needed."
        why = (
            f"With fewer than {SMALL_STUDY} {self.unit}"
            if self.n < SMALL_STUDY
            else "As the margin over guessing is narrow"
        )
        if self.p is None:
            return (
                f"{why}, a test on permuted labels decides, and these {self.unit} can be divided "
                f"among the classes in only {counted(self.labellings, 'way')}: "
                f"too few for any result to reach p ≤ {LEVEL}. That takes more {self.unit}."
            )
        return (
            f"{why}, a test on permuted labels decided: {self.as_good} of {self.permutations} "
            f"permutations did as well as the real labels (p = {self.p:.2g})."
        )

    def caution(self) -> str | None:
        if not self.twins:
            return None
        return (
            f"{len(self.twins):,} of the samples are near-identical to another, "
            f"such as {' and '.join(map(value_text, self.twins[0]))}. If those come from one "
            "patient or culture, the error is too low: mark them with groups, and select again."
        )

    def method(self) -> str:
        """What the error is the error of."""
        if self.repeats < self.repeats_asked:
            runs = "one leave-one-out run (repeats would be identical)"
        else:
            runs = f"the mean of {self.repeats:,} repeats" if self.repeats > 1 else "one run"
        return (
            f"The error is from {runs} of nested cross-validation, in which each fold chose its "
            "own genes without the samples that it was scored on."
        )

    def __str__(self) -> str:
        lines = [f"{name}: {text}." for name, text in self.figures().items()]
        return "\n".join(filter(None, [*lines, self.conclusion(), self.reason(), self.caution()]))

    def attribute(self) -> str:
        """The text that a cube keeps. `shown` and `interval` are for readers without simstudy."""
        return json.dumps(asdict(self) | {"shown": self.shown, "interval": self.interval})


def verdict_of(cube: xr.Dataset) -> Verdict | None:
    """The verdict in a cube that `select` made; None for a sweep's."""
    if ATTRIBUTE not in cube.attrs:
        return None
    stored = json.loads(cube.attrs[ATTRIBUTE])
    return Verdict(**{name: stored[name] for name in Verdict.__dataclass_fields__})
