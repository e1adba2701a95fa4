"""Tables that are Python objects: DataFrames, arrays and AnnData, which an .h5ad file holds."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Bools
from simstudy.errors import InputError
from simstudy.reading.header import read_sheet
from simstudy.reading.layout import arrange
from simstudy.reading.matrix import (
    AUTO,
    GENES_IN_ROWS,
    SAMPLES_IN_ROWS,
    Matrix,
    Request,
    check_size,
    new_matrix,
)
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import Origin
from simstudy.reading.words import GENE_IDS, SAMPLE_IDS, as_text, key, texts

HDF5_MAGIC = b"\x89HDF"


def is_numbered(index: pd.Index) -> bool:
    """Whether an index is the 0, 1, 2 … that pandas gives to rows with no names."""
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def read_frame(frame: pd.DataFrame, name: str, request: Request) -> Matrix:
    """A DataFrame, read as the file that it would write."""
    frame = frame.infer_objects()
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    check_size(name, len(frame), int(numeric.sum()), request.orientation)
    if request.orientation == AUTO:
        down, across = (key(as_text(axis.name)) for axis in frame.axes)
        if down in SAMPLE_IDS and across in GENE_IDS:  # as `read_expression` returns it
            request = replace(request, orientation=SAMPLES_IN_ROWS)

    origin = Origin(name, unit="row")
    if frame.size and not numeric.any():  # numbers held as text, perhaps under a row of classes
        rows = [texts([frame.index.name, *frame.columns]), *map(texts, frame.itertuples(name=None))]
        matrix = arrange(read_sheet(origin, enumerate(map(origin.joined, rows)), request))
    else:
        matrix = arrange(_as_sheet(frame, numeric, origin, request), index=frame.shape[1])
    numbered = any(
        is_numbered(axis) and list(matrix.values.index) == texts(axis)
        for axis in frame.axes
        if len(axis) == len(matrix.values)
    )
    return replace(matrix, named=matrix.named and not numbered)


def _as_sheet(frame: pd.DataFrame, numeric: Bools, origin: Origin, request: Request) -> Sheet:
    # The index comes last, so that the columns keep their numbers in messages.
    header = [*texts(frame.columns), as_text(frame.index.name)]
    numeric &= np.array([key(heading) not in request.telling for heading in header[:-1]], bool)
    cells = {column: texts(frame.iloc[:, column]) for column in np.flatnonzero(~numeric).tolist()}
    declared = {frame.shape[1], *(c for c in cells if frame.iloc[:, c].dtype == "category")}
    sheet = Sheet(origin, request, header, cells | {frame.shape[1]: texts(frame.index)}, declared)
    sheet.lines = list(range(1, len(frame) + 1))
    sheet.numbers = np.full((len(frame), len(header)), np.nan, order="F")
    sheet.numbers[:, np.flatnonzero(numeric)] = frame.loc[:, numeric].to_numpy(
        np.float64, na_value=np.nan
    )
    return sheet


def read_array(array: Any, name: str, request: Request) -> Matrix:
    """An array: samples × genes, unless `orientation` or the number of labels says otherwise."""
    wrong = (
        f"{name} must be a file, a named data set, a DataFrame, AnnData or a 2-D array of numbers"
    )
    try:
        shape = np.shape(array)
    except ValueError as error:
        raise InputError(f"{wrong} ({error}).") from error
    if len(shape) != 2:
        raise InputError(f"{wrong}, not a {type(array).__name__} of shape {shape}.")
    orientation = request.orientation
    if orientation == AUTO:
        by_column = request.label_count == shape[1] != shape[0]
        orientation = GENES_IN_ROWS if by_column else SAMPLES_IN_ROWS
    check_size(name, shape[0], shape[1], orientation)
    try:
        values = _dense(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"{wrong} ({error}).") from error
    return new_matrix(values.T if orientation == GENES_IN_ROWS else values, None, None)


def read_anndata(data: Any, name: str) -> Matrix:
    check_size(name, data.n_obs, data.n_vars, SAMPLES_IN_ROWS)
    if (stored := data.X) is None:
        raise InputError(f"{name} has no X. Copy the layer with the expression values to X.")
    values = _dense(stored.to_memory() if hasattr(stored, "to_memory") else stored)
    annotation = [(as_text(heading), texts(column)) for heading, column in data.obs.items()]
    matrix = new_matrix(values, texts(data.obs_names), texts(data.var_names), annotation)
    return replace(matrix, named=list(data.obs_names) != texts(range(data.n_obs)))


def read_h5ad(path: Path, name: str) -> Matrix:
    import anndata
    import h5py

    try:
        with h5py.File(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of old layouts and repeated names, both harmless here
            stored = file["X"]
            shape = stored.attrs.get("shape", stored.attrs.get("h5sparse_shape"))
            samples, genes = stored.shape if shape is None else shape
            check_size(name, int(samples), int(genes), SAMPLES_IN_ROWS)
            if isinstance(file["obs"], h5py.Dataset):  # the layout before anndata 0.7
                return read_anndata(anndata.read_h5ad(path), name)
            # `read_h5ad` would load the layers and graphs too, even when it is backed.
            parts = {part: anndata.io.read_elem(file[part]) for part in ("X", "obs", "var")}
            return read_anndata(anndata.AnnData(**parts), name)
    except InputError:
        raise
    except Exception as error:  # anndata passes on whatever a foreign or damaged file provokes
        raise InputError(
            f"{name} cannot be read as AnnData with a matrix X ({error}). Fetch it again if it is "
            "truncated; otherwise save it with `write_h5ad`."
        ) from error


def _dense(array: Any) -> Any:
    return np.array(array.toarray() if hasattr(array, "toarray") else array, dtype=np.float64)
