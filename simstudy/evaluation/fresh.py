"""Fresh samples from a simulated study's population."""

from collections.abc import Iterator

from simstudy.arrays import Floats, Ints
from simstudy.data.study import FRESH_SAMPLES, Study

_BLOCK_VALUES = 4_000_000


def fresh_blocks(study: Study, genes: Ints) -> Iterator[tuple[Floats, Ints]]:
    """Values (genes × samples) and labels, in blocks that keep memory small."""
    assert study.fresh is not None
    step = max(len(study.y), _BLOCK_VALUES // max(len(genes), 1))
    for start in range(0, FRESH_SAMPLES, step):
        yield study.fresh(genes, slice(start, min(start + step, FRESH_SAMPLES)))
