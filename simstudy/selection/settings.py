"""The table `[selection]`: how genes are ranked, how many are kept, and what classifies."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from simstudy import limits
from simstudy.plugins import Plugin, plugin_kind
from simstudy.selection.classifiers import CLASSIFIERS
from simstudy.selection.ladder import check_policy
from simstudy.selection.selectors import SELECTORS, selector_of
from simstudy.selection.size_rules import SIZE_RULES
from simstudy.selection.weighing import Cost, balancing, equal
from simstudy.settings import (
    Kind,
    NotAllowed,
    Settings,
    choice,
    either,
    is_number,
    number,
    or_none,
    several,
    whole,
)

_GENE_COUNT = whole(1, limits.GENES)
_COST = number("a number from 1e-9 to 1e9", lambda value: 1e-9 <= value <= 1e9)


def _read_policy(value: Any, _: Path) -> int | float | str:
    if not (isinstance(value, str) or is_number(value)):
        raise NotAllowed
    try:
        return check_policy(value.strip().lower() if isinstance(value, str) else value)
    except ValueError:
        raise NotAllowed from None


_POLICY = Kind(
    'a negative whole number, a fraction between 0 and 1, 0, "sqrt", "annealing" or "auto"',
    _read_policy,
)
_RATE = or_none(number("a number between 0 and 1", lambda value: 0 < value < 1))
_SIZE_RULE = either(choice(SIZE_RULES), _GENE_COUNT, plugin_kind("size_rule"))


class SelectionSettings(Settings):
    """The method under study."""

    selector: Annotated[str | Plugin, either(choice(SELECTORS), plugin_kind("selector"))] = Field(
        default="svm-rfe", description="What ranks the genes."
    )
    f: Annotated[int | float | str, _POLICY] = Field(
        default=0.2,
        description="How many of the remaining genes each step removes: -1 is one gene, 0.2 is a "
        "fifth, and 0 goes down to the next power of two.",
    )
    C: Annotated[float, _COST] = Field(
        default=1.0, description="The cost of the SVMs that rank genes and choose the size."
    )
    c_grid: Annotated[tuple[float, ...], several(_COST, f"a list, each {_COST.allowed}")] = Field(
        default=tuple(2.0**power for power in range(-5, 6)),
        description="The costs tried for the final classifier, if it is an SVM; [] keeps C.",
    )
    class_weight: Annotated[str, choice(("none", "balanced"))] = Field(
        default="none",
        description='"balanced" makes each class count equally, in SVMs and in the inner error.',
    )
    size_rule: Annotated[str | int | Plugin, _SIZE_RULE] = Field(
        default="smallest",
        description="How the number of genes is chosen from the inner errors. A number fixes it.",
    )
    target_fdr: Annotated[float | None, _RATE] = Field(
        default=None,
        examples=[0.1],
        description="Cuts the list at this false discovery rate, in place of size_rule.",
    )
    prefilter: Annotated[int | None, or_none(_GENE_COUNT, "all")] = Field(
        default=None,
        examples=[100],
        description="Each fit shows its selector only this many genes: those of highest F.",
    )
    classifier: Annotated[str | Plugin, either(choice(CLASSIFIERS), plugin_kind("classifier"))] = (
        Field(default="svm", description="What predicts the class from the selected genes.")
    )

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.target_fdr and selector_of(self.selector).needs_truth:
            raise ValueError(
                f'selector = "{self.selector}" knows the true genes, so target_fdr has nothing to '
                "estimate. Give that selector a size_rule instead."
            )
        return self

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        methods = (self.selector, self.size_rule, self.classifier)
        return tuple(method for method in methods if isinstance(method, Plugin))

    def identity(self) -> dict[str, Any]:
        """The settings that can affect a result, and what else its numbers depend on."""
        selector, values = selector_of(self.selector), dict(vars(self))
        if self.classifier != "svm":
            del values["c_grid"]
            if not selector.uses_svm:
                del values["C"]
        if not (self.balanced and ("C" in values or self.has_inner_loop)):
            del values["class_weight"]
        del values["size_rule" if self.target_fdr else "target_fdr"]
        if selector.random_ties:
            values["ties"] = "random"
        return values

    @property
    def family(self) -> tuple[Any, ...] | None:
        """Settings of one family rank alike, and differ only in what follows the ranking.

        None with a plug-in: its failure, and its draws from global generators, are one result's.
        """
        later = ("size_rule", "target_fdr", "classifier", "c_grid")
        shared = tuple(value for name, value in vars(self).items() if name not in later)
        return None if self.plugins else shared

    @property
    def balanced(self) -> bool:
        return self.class_weight == "balanced"

    @property
    def cost(self) -> Cost:
        return Cost(self.C, balancing if self.balanced else equal)

    @property
    def tunes_cost(self) -> bool:
        return self.classifier == "svm" and bool(self.c_grid)

    @property
    def tunes_size(self) -> bool:
        return not (self.target_fdr or isinstance(self.size_rule, int))

    @property
    def needs_curves(self) -> bool:
        return self.tunes_size or self.f == "auto"

    @property
    def has_inner_loop(self) -> bool:
        return self.tunes_cost or self.tunes_size

    def genes_ranked(self, genes: int) -> int:
        """How many of a study's genes the prefilter leaves."""
        return min(genes, self.prefilter or genes)
