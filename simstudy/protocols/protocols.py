"""What the runner asks of a protocol. Importing this loads no kernel."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module

import numpy as np

from simstudy.arrays import Ints
from simstudy.generators.source import Source
from simstudy.generators.study import draw_study, outline
from simstudy.plugins.isolation import seeded_globals
from simstudy.protocols.cell import Cell
from simstudy.protocols.curves import ESTIMATORS
from simstudy.protocols.result import Result
from simstudy.seeds import stream
from simstudy.selection.ladder import ladder

# Raise this with any change to the code that alters a result: stored ones are then not reused.
METHOD_VERSION = 1


def prepare() -> None:
    """Load the kernels, compiling them if this machine has not yet."""
    import_module("simstudy.protocols.nested")
    import_module("simstudy.selection.discriminants")
    import_module("simstudy.selection.lasso")


def subset_sizes(cell: Cell, source: Source) -> Ints:
    """The sizes of an `error-curves` cell, ascending."""
    genes = outline(cell.data, source).genes
    return ladder(cell.selection.genes_ranked(genes), cell.selection.f)[::-1]


def seeded_for(
    cell: Cell, streams: Callable[[str], np.random.Generator]
) -> AbstractContextManager[None]:
    """The block for a cell's fits, in which its plug-ins find the global generators seeded."""
    return seeded_globals(streams("global generators")) if cell.selection.plugins else nullcontext()


def evaluate(cell: Cell, source: Source, seed: int, replicate: int) -> Result:
    from simstudy.protocols.nested import nested_cv
    from simstudy.protocols.trial import Trial

    study = draw_study(cell.data, source, seed, replicate)
    streams = partial(stream, seed, replicate)
    with seeded_for(cell, streams):
        if cell.validation.protocol == "nested-cv":
            return nested_cv(study, cell, streams)
        trial = Trial(study, cell, streams)
        errors = [ESTIMATORS[name].estimate(trial)[::-1] for name in cell.validation.estimators]
        return Result({"error": np.array(errors)})
