"""Refusing a cell that cannot run, before any work starts."""

from functools import lru_cache

import numpy as np

from simstudy.arrays import Ints
from simstudy.errors import InputError
from simstudy.generators.source import Source
from simstudy.generators.study import outline
from simstudy.protocols.cell import Cell
from simstudy.protocols.settings import ValidationSettings
from simstudy.selection.selectors import SELECTORS
from simstudy.selection.splits import Design
from simstudy.wording import shown


def check_cell(cell: Cell, source: Source) -> None:
    y, groups, genes, *_ = outline(cell.data, source)
    selection, validation = cell.selection, cell.validation
    nested = validation.protocol == "nested-cv"
    if nested:  # the settings of the other protocol have no effect
        validation = ValidationSettings(folds=validation.folds, inner_folds=validation.inner_folds)
    selector, ranked = selection.selector, selection.genes_ranked(genes)

    if isinstance(selector, str) and SELECTORS[selector].needs_truth and not cell.data.simulated:
        raise InputError(
            f'selector = "{selector}" must know the true genes, and real data has none. '
            "Choose another selector."
        )
    if selection.f == "auto" and not (nested and selection.has_inner_loop):
        reason = (
            "a fixed size_rule with no cost to choose runs none"
            if nested
            else '"error-curves" has none'
        )
        raise InputError(f'f = "auto" is chosen by inner folds, and {reason}. Set f to a policy.')
    if nested and isinstance(selection.size_rule, int) and selection.size_rule > ranked:
        raise InputError(
            f"size_rule = {selection.size_rule} is more than the {ranked} genes that "
            f"{'the data have' if ranked == genes else 'the prefilter leaves'}. Lower it."
        )
    if cell.data.simulated and validation.test_fraction:
        raise InputError(
            "test_fraction is for real data: simulated data are tested on fresh samples. Remove it."
        )
    if not cell.data.simulated and "test" in validation.estimators and not validation.test_fraction:
        raise InputError(
            'the estimator "test" needs samples set aside. Set test_fraction, say to 0.5.'
        )
    related = None if groups is None else tuple(groups.tolist())
    classes = source.class_names
    _check_splits(tuple(y.tolist()), related, classes, validation, selection.has_inner_loop)


@lru_cache(maxsize=256)
def _check_splits(
    y: tuple[int, ...],
    groups: tuple[int, ...] | None,
    classes: tuple[str, ...],
    validation: ValidationSettings,
    inner: bool,
) -> None:
    """Draw the splits. Without groups every draw has the same class counts, so one is proof."""
    design = Design(np.array(y), None if groups is None else np.array(groups))
    unit = "samples" if groups is None else "groups"
    rng = np.random.default_rng(0)
    for _ in range(1 if groups is None else 5):
        parts = design.set_aside(validation.test_fraction, rng)
        if validation.test_fraction and not len(parts.held_out):
            raise InputError(
                f"test_fraction = {validation.test_fraction} sets no {unit} aside. Raise it."
            )
        try:
            _draw_splits(design, parts.train, validation, inner, rng)
        except InputError:
            units = parts.train if design.groups is None else design.groups[parts.train]
            labels = design.y[parts.train]
            fewest, label = min((len(set(units[labels == label])), label) for label in set(y))
            drop = ", or leave that class out with `classes`" * (len(classes) > 2)
            raise InputError(
                f"the smallest class has too few {unit} ({fewest}) for these splits: some training "
                f"set would lack {shown(classes[label])}. Use more {unit}{drop}"
                f"{_other_cure(validation, fewest)}."
            ) from None


def _draw_splits(
    design: Design,
    train: Ints,
    validation: ValidationSettings,
    inner: bool,
    rng: np.random.Generator,
) -> None:
    if validation.protocol == "error-curves":
        if set(validation.estimators) - {"apparent", "test"}:
            design.folds(train, validation.folds, rng)
        return
    outer, seen = design.folds(train, validation.folds, rng), set()
    for split in outer if inner else ():
        class_sizes = tuple(np.bincount(design.y[split.train]).tolist())
        if class_sizes not in seen:
            seen.add(class_sizes)
            design.folds(split.train, validation.inner_folds, rng)


def _other_cure(validation: ValidationSettings, fewest: int) -> str:
    if validation.test_fraction:
        return ", or a smaller test_fraction"
    if fewest == 2:
        return ", or do without inner folds (a whole number as size_rule, and c_grid = [])"
    return ", or more folds" if fewest > 2 else ""
