"""Imports xarray and what is built on it, which is half of the time of a command that shows a store."""

import gc
import importlib
import sys


def load(*modules: str) -> None:
    """Imports the modules, without two costs that a command has no use for."""
    if "xarray" in sys.modules:
        return
    # Libraries make many objects and little garbage. Frozen, they are not searched again, nor copied by a fork.
    gc.disable()
    try:
        for module in modules:
            importlib.import_module(module)
        _spare_dask_array()
    finally:
        gc.freeze()
        gc.set_threshold(500_000)  # A report of the usual size then needs no collection.
        gc.enable()


def _spare_dask_array() -> None:
    """For its first variable xarray imports dask.array, only so as to recognise masked Dask arrays. We have none."""
    import xarray as xr

    if "dask.array" not in sys.modules:
        sys.modules["dask.array"] = None  # type: ignore[assignment]
        try:
            xr.Variable((), 0)
        finally:
            del sys.modules["dask.array"]
