"""One result in the form that it travels in and that the journal keeps."""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Fields = tuple[tuple[str, str, tuple[int, ...]], ...]  # each one's name, numpy type and shape

_MOST_MESSAGES = 10


def pack(
    fields: Fields, values: Mapping[str, object], seconds: float, warned: Counter[str]
) -> bytes:
    values = {**values, "seconds": seconds, "warnings": warned.total()}
    record = np.array(tuple([values[name] for name, _, _ in fields]), record_type(fields))
    messages = json.dumps(dict(warned.most_common(_MOST_MESSAGES))) if warned else ""
    return zlib.compress(record.tobytes(), level=1) + messages.encode()


def unpack(fields: Fields, records: Iterable[bytes]) -> NDArray[np.void]:
    """A structured array with one entry for each packed result."""
    return np.frombuffer(b"".join(map(zlib.decompress, records)), record_type(fields))


def messages(record: bytes) -> dict[str, int]:
    """How often a result that gave warnings gave each."""
    stream = zlib.decompressobj()
    stream.decompress(record)
    counts: dict[str, int] = json.loads(stream.unused_data)
    return counts


@cache
def record_type(fields: Fields) -> "np.dtype[np.void]":
    return np.dtype(list(fields))


def fields_of(parsed: Iterable[Any]) -> Fields:
    """Fields that have been through JSON."""
    return tuple((name, kind, tuple(shape)) for name, kind, shape in parsed)
