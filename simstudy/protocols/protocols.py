"""Computing one result of a cell. Importing this loads no kernel."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module

from simstudy.generators.study import Source, Study
from simstudy.plugins import Plugin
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


@contextmanager
def seeded_for(cell: Cell, streams: Streams) -> Iterator[None]:
    """The block for a cell's fits, in which its plug-ins find the global generators seeded."""
    with ExitStack() as stack:
        if cell.plugins:
            stack.enter_context(seeded_globals(streams("global generators")))
        if isinstance(cell.selection.classifier, Plugin):  # its model's methods may import too
            stack.enter_context(cell.selection.classifier.importable())
        yield


def evaluate(
    cell: Cell, source: Source, seed: int, replicate: int, study: Study | None = None
) -> Result:
    """`study` is the replicate's, if it has been drawn already."""
    study = study or source.draw(cell.data, seed, replicate)
    streams = partial(stream, seed, replicate)
    with seeded_for(cell, streams):
        return _with_own_measures(cell, *cell.protocol.run(study, [cell.selection], streams))


def evaluate_family(cells: Sequence[Cell], study: Study, seed: int, replicate: int) -> list[Result]:
    """The same for cells that differ only after the ranking, which is then made once."""
    streams = partial(stream, seed, replicate)
    results = cells[0].protocol.run(study, [cell.selection for cell in cells], streams)
    finished = []
    for cell, result in zip(cells, results, strict=True):
        with seeded_for(cell, streams):
            finished.append(_with_own_measures(cell, result))
    return finished


def _with_own_measures(cell: Cell, result: Result) -> Result:
    if result.outcome:
        result.values.update(
            {own.bare_name: measured(own, result.outcome) for own in cell.measures}
        )
    return result
