"""Computing one result of a cell. Importing this loads no kernel."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from importlib import import_module

from simstudy.generators.source import Source
from simstudy.generators.study import draw_study
from simstudy.plugins.isolation import seeded_globals
from simstudy.protocols.cell import Cell
from simstudy.protocols.own_measures import measured
from simstudy.protocols.protocol import Result
from simstudy.seeds import Streams, stream

# Raise this with any change to the code that alters a result: stored ones are then not reused.
METHOD_VERSION = 1


def prepare() -> None:
    """Import what fits need, which takes a second. Kernels load at their first call."""
    import_module("simstudy.protocols.scoring")
    import_module("simstudy.selection.discriminants")
    import_module("simstudy.selection.lasso")


def seeded_for(cell: Cell, streams: Streams) -> AbstractContextManager[None]:
    """The block for a cell's fits, in which its plug-ins find the global generators seeded."""
    return seeded_globals(streams("global generators")) if cell.plugins else nullcontext()


def evaluate(cell: Cell, source: Source, seed: int, replicate: int) -> Result:
    study = draw_study(cell.data, source, seed, replicate)
    streams = partial(stream, seed, replicate)
    with seeded_for(cell, streams):
        result = cell.protocol.run(study, cell.selection, streams)
        if result.outcome:
            result.values.update(
                {own.bare_name: measured(own, result.outcome) for own in cell.measures}
            )
    return result
