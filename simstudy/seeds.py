"""Random numbers that depend on (seed, replicate, purpose) and on nothing else."""

import zlib
from collections.abc import Callable

import numpy as np

# The random numbers for a named purpose.
Streams = Callable[[str], np.random.Generator]


def stream(seed: int, replicate: int, purpose: str) -> np.random.Generator:
    """The generator for one purpose, such as "noise" or "outer folds", in one replicate."""
    key = (replicate, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def within(streams: Streams, part: str) -> Streams:
    """The streams of one part of the work, such as "outer fold 3"."""
    return lambda purpose: streams(f"{part}: {purpose}")
