"""Random numbers that depend on (seed, replicate, purpose) and on nothing else."""

import zlib

import numpy as np


def stream(seed: int, replicate: int, purpose: str) -> np.random.Generator:
    """The generator for one purpose, such as "noise" or "outer folds", in one replicate."""
    key = (replicate, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
