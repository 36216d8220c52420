"""Imports xarray and what is built on it, which is half of the time of a command that shows a store."""

import gc
import importlib
import sys


def load(*modules: str) -> None:
    """Imports the modules with the garbage collector off."""
    if "xarray" in sys.modules:
        return
    # Libraries make many objects and little garbage. Frozen, they are not searched again, nor copied by a fork.
    gc.disable()
    try:
        for module in modules:
            importlib.import_module(module)
    finally:
        gc.freeze()
        gc.set_threshold(500_000)  # A report of the usual size then needs no collection.
        gc.enable()
