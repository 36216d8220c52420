"""Applies a NumPy function to whole curves of a dataset, lazily if the dataset is lazy."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

Arrays = dict[str, np.ndarray]


def _by_name(function: Callable[[Arrays], np.ndarray], names: Sequence[str], *arrays: np.ndarray) -> np.ndarray:
    return function(dict(zip(names, arrays, strict=True)))


def apply(
    function: Callable[[Arrays], np.ndarray],
    inputs: Mapping[str, xr.DataArray | xr.Variable],
    core: Sequence[str] = (),
    out: Mapping[str, int] | None = None,
) -> Any:
    """The function gets each input by name, with those of the `core` dimensions that it has, whole and last.
    It returns an array that ends with the dimensions `out`.
    """
    # Only the values are chunked anew, so that labels stay in memory.
    arrays = [
        array.copy(False, array.data.rechunk({k: -1 for k, dim in enumerate(array.dims) if dim in core}))
        if array.chunks
        else array
        for array in inputs.values()
    ]
    return xr.apply_ufunc(
        partial(_by_name, function, tuple(inputs)),
        *arrays,
        input_core_dims=[[dim for dim in core if dim in array.dims] for array in arrays],
        output_core_dims=[list(out or ())],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {dim: size for dim, size in (out or {}).items() if dim not in core}},
        keep_attrs=False,
    )


def named(codes: xr.DataArray, names: np.ndarray) -> xr.DataArray:
    """The name at each code's place."""
    return xr.apply_ufunc(names.take, codes.astype(int), dask="parallelized", output_dtypes=[object])


def at(mask: np.ndarray, *arrays: np.ndarray) -> list[np.ndarray]:
    """Each array's values where the mask holds, after broadcasting."""
    return [np.broadcast_to(array, mask.shape)[mask] for array in arrays]
