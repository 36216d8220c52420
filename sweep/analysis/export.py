"""A dataset as one tidy table, written a chunk at a time."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import xarray as xr

from sweep.analysis.cells import coordinates
from sweep.analysis.chunks import by_chunk
from sweep.analysis.study import DIMENSIONS, is_shown, labels
from sweep.io.outfile import replacing
from sweep.io.tabular import as_text
from sweep.model.errors import InputError
from sweep.model.schema import EXCLUDED, STATUS

_ROWS = 130_000


def _parts(ds: xr.Dataset) -> Iterator[xr.Dataset]:
    """Parts of about `_ROWS` rows."""
    for _, chunk in by_chunk(ds, list(map(str, ds.data_vars))):
        room, cuts = _ROWS, {}
        for dim in reversed([dim for dim in ("method", "design", *DIMENSIONS[1:]) if dim in chunk.dims]):
            step = max(1, min(chunk.sizes[dim], room))
            room //= step
            cuts[dim] = [slice(start, start + step) for start in range(0, chunk.sizes[dim], step)]
        dims = list(cuts)[::-1]
        for part in itertools.product(*(cuts[dim] for dim in dims)):
            yield chunk.isel(dict(zip(dims, part, strict=True)))


def _table(part: xr.Dataset, types: dict[str, pa.DataType], for_spreadsheet: bool) -> pa.Table:
    sizes = {dim: part.sizes[dim] for dim in ("method", "design", *DIMENSIONS) if dim in part.dims}
    at = dict(zip(sizes, np.nonzero(part.variables["status"].set_dims(sizes).to_numpy() != EXCLUDED), strict=True))
    columns = {}
    for name, kind in types.items():
        texts = [as_text(one) if for_spreadsheet and isinstance(one, str) else one for one in labels(part, name)]
        columns[name] = pa.array(texts, from_pandas=True, type=kind).take(at[str(part[name].dims[0])])
    for variable, array in part.data_vars.items():
        values = array.to_numpy()[tuple(at[str(dim)] for dim in array.dims)]
        columns[str(variable)] = (
            pa.array(STATUS).take(values) if variable == "status" else pa.array(values, from_pandas=True)
        )
    return pa.table(columns)


def _tables(ds: xr.Dataset, for_spreadsheet: bool) -> Iterator[pa.Table]:
    # The axes come first, and then what is known of each method and population, such as a crossed option.
    names = [*(dim for dim in DIMENSIONS if dim in ds.dims), *coordinates(ds)]
    types = {name: pa.array(labels(ds, name), from_pandas=True).type for name in names}
    return (_table(part, types, for_spreadsheet) for part in _parts(ds))


def export(ds: xr.Dataset, path: Path) -> int:
    """Writes a row for each cell and effect, apart from excluded cells. Returns the number of rows."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"cannot tell the format of {path}. End its name with .csv, .tsv or .parquet.")
    ds = ds.drop_vars([name for name in ds.data_vars if not is_shown(str(name))])
    tables = _tables(ds, for_spreadsheet=kind != ".parquet")
    first, rows = next(tables, None), 0
    if first is None:
        raise InputError("none of these cells is part of the study. Select others.")
    with replacing(path) as draft:
        if kind == ".parquet":
            from pyarrow.parquet import ParquetWriter

            repeated = [name for name in first.schema.names if name in (*DIMENSIONS, "status")]
            writer = ParquetWriter(
                draft, first.schema.with_metadata({k: str(v) for k, v in ds.attrs.items()}), use_dictionary=repeated
            )
        else:
            from pyarrow.csv import CSVWriter, WriteOptions

            writer = CSVWriter(
                str(draft), first.schema, write_options=WriteOptions(delimiter="," if kind == ".csv" else "\t")
            )
        with writer:
            for table in itertools.chain([first], tables):
                writer.write_table(table)
                rows += len(table)
    return rows
