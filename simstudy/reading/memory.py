"""Tables that are Python objects: DataFrames, arrays and AnnData, which an .h5ad file holds."""

import warnings
from collections.abc import Iterable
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
from simstudy.reading.rows import Origin, joined
from simstudy.reading.sheet import Sheet
from simstudy.reading.words import GENE_IDS, HEADINGS, SAMPLE_IDS, as_text, key

HDF5_MAGIC = b"\x89HDF"


def texts(values: Iterable[Any]) -> list[str]:
    return [as_text(value) for value in values]


def is_numbered(index: pd.Index) -> bool:
    """Whether an index is the 0, 1, 2 … that pandas gives to rows with no names."""
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def read_frame(frame: pd.DataFrame, name: str, request: Request) -> Matrix:
    """A DataFrame, read as the file that it would write."""
    frame = frame.infer_objects()
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    check_size(name, len(frame), int(numeric.sum()), request.orientation)
    if request.orientation == AUTO:
        rows, columns = key(as_text(frame.index.name)), key(as_text(frame.columns.name))
        if rows in SAMPLE_IDS and columns in GENE_IDS:  # as `read_expression` returns it
            request = replace(request, orientation=SAMPLES_IN_ROWS)

    matrix = arrange(_as_sheet(frame, numeric, Origin(name, unit="row"), request), request)
    numbered = any(
        is_numbered(axis) and list(matrix.values.index) == texts(axis)
        for axis in frame.axes
        if len(axis) == len(matrix.values)
    )
    return replace(matrix, named=matrix.named and not numbered)


def _as_sheet(frame: pd.DataFrame, numeric: Bools, origin: Origin, request: Request) -> Sheet:
    # The index comes last, so that the columns keep their numbers in messages.
    header = [*texts(frame.columns), as_text(frame.index.name)]
    if frame.size and not numeric.any():  # numbers held as text, perhaps under a row of classes
        lines = [header[-1:] + header[:-1], *map(texts, frame.itertuples(name=None))]
        return read_sheet(origin, enumerate(map(joined, lines)), request)

    telling = HEADINGS | request.wanted | request.ignored
    numeric &= np.array([key(heading) not in telling for heading in header[:-1]], dtype=bool)
    columns_of_text = {c: texts(frame.iloc[:, c]) for c in range(len(numeric)) if not numeric[c]}
    sheet = Sheet(origin, header, columns_of_text | {frame.shape[1]: texts(frame.index)})
    sheet.index_column = frame.shape[1]
    sheet.categorical = {frame.shape[1]} | {
        column for column in columns_of_text if frame.dtypes.iloc[column] == "category"
    }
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


def is_anndata(source: Any) -> bool:
    return hasattr(source, "obs_names") and hasattr(source, "var_names")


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

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of old layouts and repeated names, both harmless here
            data = anndata.read_h5ad(path, backed="r")  # X stays on disk until its size is checked
        try:
            return read_anndata(data, name)
        finally:
            data.file.close()
    except InputError:
        raise
    except Exception as error:  # anndata passes on whatever a foreign or damaged file provokes
        raise InputError(
            f"{name} cannot be read as AnnData with a matrix X ({error}). Fetch it again if it is "
            "truncated; otherwise save it with `write_h5ad`."
        ) from error


def _dense(array: Any) -> Any:
    return np.array(array.toarray() if hasattr(array, "toarray") else array, dtype=np.float64)
