"""Tables that are Python objects: DataFrames, arrays and AnnData, which an .h5ad file holds."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import InputError
from simstudy.reading.header import read_sheet
from simstudy.reading.layout import arrange
from simstudy.reading.matrix import GENES_IN_ROWS, SAMPLES_IN_ROWS, Matrix, Request, check_size
from simstudy.reading.sheet import Sheet
from simstudy.reading.text import REFETCH, Origin
from simstudy.reading.words import GENE_IDS, SAMPLE_IDS, as_text, key, texts


def is_numbered(index: pd.Index) -> bool:
    """Whether an index is the 0, 1, 2 … that pandas gives to rows with no names."""
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def read_frame(frame: pd.DataFrame, request: Request) -> Matrix:
    """A DataFrame, read as the file that it would write."""
    frame, origin = frame.infer_objects(), Origin(request.name, unit="row")
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes], dtype=bool)
    check_size(request.name, len(frame), int(numeric.sum()), request.orientation)
    down, across = (as_text(axis.name) for axis in frame.axes)
    if request.orientation == "auto" and key(down) in SAMPLE_IDS and key(across) in GENE_IDS:
        request = replace(request, orientation=SAMPLES_IN_ROWS)  # as `read_expression` returns it

    header, index = texts(frame.columns), frame.shape[1]
    if frame.size and not numeric.any():  # numbers held as text, perhaps under a row of classes
        rows = [[down, *header], *map(texts, frame.itertuples(name=None))]
        matrix = arrange(read_sheet(origin, enumerate(map(origin.joined, rows)), request))
    else:  # The index comes last, so that the columns keep their numbers in messages.
        numeric &= np.array([key(heading) not in request.telling for heading in header], bool)
        cells = {c: texts(frame.iloc[:, c]) for c in np.flatnonzero(~numeric).tolist()}
        declared = {index, *(c for c in cells if frame.iloc[:, c].dtype == "category")}
        sheet = Sheet(
            origin, request, [*header, down], cells | {index: texts(frame.index)}, declared
        )
        sheet.lines = list(range(1, len(frame) + 1))
        sheet.numbers = np.full((len(frame), index + 1), np.nan, order="F")
        numbers = frame.loc[:, numeric].to_numpy(np.float64, na_value=np.nan)
        sheet.numbers[:, np.flatnonzero(numeric)] = numbers
        matrix = arrange(sheet, index)
    samples = frame.axes[matrix.genes_in_rows]
    matrix.named &= not (is_numbered(samples) and list(matrix.values.index) == texts(samples))
    return matrix


def read_array(array: Any, request: Request) -> Matrix:
    """An array: samples × genes, unless `orientation` or the number of labels says otherwise."""
    try:
        if len(shape := np.shape(array)) != 2:
            raise TypeError(f"not a {type(array).__name__} of shape {shape}")
        by_column = request.orientation == "auto" and request.label_count == shape[1] != shape[0]
        flipped = by_column or request.orientation == GENES_IN_ROWS
        check_size(request.name, shape[0], shape[1], GENES_IN_ROWS if flipped else SAMPLES_IN_ROWS)
        return Matrix.of(_dense(array).T if flipped else _dense(array), None, None)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{request.name} is no table or 2-D array of numbers ({error})."
        ) from error


def read_anndata(data: Any, name: str) -> Matrix:
    check_size(name, data.n_obs, data.n_vars, SAMPLES_IN_ROWS)
    if (stored := data.X) is None:
        raise InputError(f"{name} has no X. Copy the layer with the expression values to X.")
    values = _dense(stored.to_memory() if hasattr(stored, "to_memory") else stored)
    about = [(as_text(heading), texts(column)) for heading, column in data.obs.items()]
    matrix = Matrix.of(values, texts(data.obs_names), texts(data.var_names), about)
    return replace(matrix, named=list(data.obs_names) != texts(range(data.n_obs)))


def read_h5ad(path: Path, name: str) -> Matrix:
    import anndata
    import h5py

    try:
        with h5py.File(path) as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of old layouts and repeated names, both harmless here
            shape = file["X"].attrs.get("shape", file["X"].attrs.get("h5sparse_shape"))
            samples, genes = map(int, file["X"].shape if shape is None else shape)
            check_size(name, samples, genes, SAMPLES_IN_ROWS)
            if isinstance(file["obs"], h5py.Dataset):  # the layout before anndata 0.7
                return read_anndata(anndata.read_h5ad(path), name)
            # `read_h5ad` would load the layers and graphs too, even when it is backed.
            parts = {part: anndata.io.read_elem(file[part]) for part in ("X", "obs", "var")}
            return read_anndata(anndata.AnnData(**parts), name)
    except InputError:
        raise
    except Exception as error:  # anndata passes on whatever a foreign or damaged file provokes
        raise InputError(f"{name} cannot be read as AnnData ({error}). {REFETCH}.") from error


def _dense(array: Any) -> Any:
    return np.array(array.toarray() if hasattr(array, "toarray") else array, dtype=np.float64)
