"""Telling the formats apart, by content rather than by suffix."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.errors import InputError
from simstudy.reading import arff, excel, gct, geo, memory
from simstudy.reading.header import read_sheet
from simstudy.reading.layout import arrange
from simstudy.reading.matrix import Matrix, Request
from simstudy.reading.named import DATASETS
from simstudy.reading.recipes import read_named
from simstudy.reading.rows import Origin, Row, peek
from simstudy.reading.text import delimited, open_lines
from simstudy.reading.words import is_path, name_of
from simstudy.wording import nearest


def is_named(source: Any) -> bool:
    return isinstance(source, str) and source in DATASETS


def file_hash(source: Any) -> str:
    if is_named(source):
        return DATASETS[source].sha256
    with opened(source) as (path, _), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_matrix(source: Any, request: Request) -> Matrix:
    name = name_of(source)
    if is_named(source):
        request.say(f"Data set {source}: {DATASETS[source].credit}.")
        return read_named(DATASETS[source])
    if isinstance(source, pd.DataFrame):
        return memory.read_frame(source, name, request)
    if memory.is_anndata(source):
        return memory.read_anndata(source, name)
    if not is_path(source):
        return memory.read_array(source, name, request)

    with opened(source) as (path, magic):
        if magic.startswith(memory.HDF5_MAGIC):
            return memory.read_h5ad(path, name)
        if magic.startswith(excel.MAGIC):
            sheets = excel.worksheets(path, name)
            fullest = max(sheets, key=excel.Worksheet.count_numbers)
            if len(sheets) > 1:
                request.say(f"Reading {fullest.origin.name}, which has the most numbers.")
            return _from_rows(fullest.origin, fullest.rows(), request)
        with open_lines(path, name, magic) as lines:
            head, lines = peek(lines, 100_000)
            if arff.is_arff(head):
                return arff.read_arff(name, lines, request)
            if gct.is_cls(head):
                raise InputError(f"{name} holds classes only. Give it as the labels of a GCT file.")
            return _from_rows(*delimited(lines, name), request)


def _from_rows(origin: Origin, rows: Iterator[Row], request: Request) -> Matrix:
    head, rows = peek(rows, 1)
    if head and geo.is_geo(head[0][1]):
        return geo.read_geo(origin, rows, request)
    if head and gct.is_gct(head[0][1]):
        return gct.read_gct(origin, rows, request)
    return arrange(read_sheet(origin, rows, request), request)


@contextmanager
def opened(source: Any) -> Iterator[tuple[Path, bytes]]:
    """A file's path and first bytes. Within the block, a failure to read is an InputError."""
    name = name_of(source)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on "~name")
    try:
        if not path.exists():
            hint = nearest(name, DATASETS) or " Check the path."
            raise InputError(f"{name}: no such file or data set.{hint}")
        if not path.is_file():
            raise InputError(f"{name} is a folder or a pipe. Give the path of a file.")
        with path.open("rb") as file:
            magic = file.read(8)
        yield path, magic
    except OSError as error:
        reason = error.strerror or error
        raise InputError(
            f"cannot read {name}: {reason}. Check its path and permissions."
        ) from error
