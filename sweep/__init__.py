"""Coverage, length and power of intervals for the Behrens–Fisher problem, swept on Dask."""

import importlib
from typing import TYPE_CHECKING, Any

import wrapt

from sweep.errors import FailedCellsWarning, InputError, RunError
from sweep.user import procedure, rule
from sweep.version import __version__

if TYPE_CHECKING:
    from sweep.api import evaluate, open, run, worst_case
    from sweep.data.behrens_fisher import BehrensFisher, behrens_fisher_table
    from sweep.data.intervals import Interval, interval
    from sweep.data.predictive import predictive
    from sweep.data.samples import Summary
    from sweep.data.variance import variance_of_means
    from sweep.questions.advice import advise
    from sweep.questions.rules import compare, critical_table, critical_value

# Loaded on first use, so that `sweep --help` and `import sweep` need none of the numerical stack.
_HOMES = {
    "api": ("evaluate", "open", "run", "worst_case"),
    "data.behrens_fisher": ("BehrensFisher", "behrens_fisher_table"),
    "data.intervals": ("Interval", "interval"),
    "data.predictive": ("predictive",),
    "data.samples": ("Summary",),
    "data.variance": ("variance_of_means",),
    "questions.advice": ("advise",),
    "questions.rules": ("compare", "critical_table", "critical_value"),
}

__all__ = [
    "BehrensFisher",
    "FailedCellsWarning",
    "InputError",
    "Interval",
    "RunError",
    "Summary",
    "__version__",
    "advise",
    "behrens_fisher_table",
    "compare",
    "critical_table",
    "critical_value",
    "evaluate",
    "interval",
    "open",
    "predictive",
    "procedure",
    "rule",
    "run",
    "variance_of_means",
    "worst_case",
]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"sweep.{home}"), name)
    raise AttributeError(f"module 'sweep' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _register_accessor(xarray: Any) -> None:
    @xarray.register_dataset_accessor("sweep")
    def accessor(ds: Any) -> Any:
        return importlib.import_module("sweep.accessor").SweepAccessor(ds)


wrapt.register_post_import_hook(_register_accessor, "xarray")
