"""Telling the formats apart, by content rather than by suffix."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.errors import InputError
from simstudy.reading import arff, excel, gct, geo, memory
from simstudy.reading.header import read_sheet
from simstudy.reading.layout import arrange
from simstudy.reading.matrix import Matrix, Request
from simstudy.reading.named import DATASETS, is_named
from simstudy.reading.recipes import read_named
from simstudy.reading.text import delimited, peek, read_lines
from simstudy.reading.words import is_path, name_of
from simstudy.wording import nearest


def read_matrix(source: Any, request: Request) -> Matrix:
    name = request.name
    if is_named(source):
        request.say(f"Data set {source}: {DATASETS[source].credit}")
        return read_named(DATASETS[source])
    if isinstance(source, pd.DataFrame):
        return memory.read_frame(source, request)
    if hasattr(source, "obs_names") and hasattr(source, "var_names"):
        return memory.read_anndata(source, name)
    if not is_path(source):
        return memory.read_array(source, request)

    path, magic = located(source)
    if magic.startswith(b"\x89HDF"):
        return memory.read_h5ad(path, name)
    if magic.startswith(excel.MAGIC):
        origin, rows = next(excel.worksheets(path, name, magic))
        request.say(f"Reading {origin.name}, which has the most numbers")
    else:
        request = replace(request, file_size=path.stat().st_size)
        head, lines = peek(read_lines(path, name, magic, request), 100_000)
        if arff.is_arff(head):
            return arff.read_arff(lines, request)
        if gct.is_cls(head):
            raise InputError(f"{name} holds classes only. Give it as the labels of a GCT file.")
        origin, rows = delimited(lines, name)
    head, rows = peek(rows, 1)
    if head and geo.is_geo(origin, head[0]):
        return geo.read_geo(origin, rows, request)
    if head and gct.is_gct(head[0]):
        return gct.read_gct(origin, rows, request)
    return arrange(read_sheet(origin, rows, request))


def located(source: Any) -> tuple[Path, bytes]:
    """A file's path and first bytes."""
    name = name_of(source)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path.expanduser raises on "~name")
    try:
        if not path.exists():
            hint = nearest(name, DATASETS) or " Check the path."
            raise InputError(f"{name}: no such file or data set.{hint}")
        if not path.is_file():
            raise InputError(f"{name} is a folder or a pipe. Give the path of a file.")
        with path.open("rb") as file:
            return path, file.read(8)
    except OSError as error:
        raise InputError(
            f"cannot read {name}: {error.strerror or error}. Check its path and permissions."
        ) from error


def file_hash(source: Any) -> str:
    if is_named(source):
        return DATASETS[source].sha256
    with located(source)[0].open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
