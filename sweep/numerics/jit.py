"""How every kernel is compiled: without the GIL, and cached on disk where a folder is writable.

Kernels use loops, since Numba compiles each NumPy function that they call. Assigning an array to a slice,
as in `out[i] = row` or `out[i] /= total`, costs most: over a second, for the text of its error message.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import wrapt
from llvmlite import binding
from numba.core import caching, event, runtime
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"^from sweep\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


@cache
def _source(file: Path) -> str:
    return file.read_text("utf-8") if file.is_file() else ""


@cache
def _sources(file: Path) -> frozenset[Path]:
    """The file, and those that it imports which can hold compiled code, and so on."""
    found = {file}
    for module, names in _IMPORT.findall(_source(file)):
        place = _PACKAGE.joinpath(*module.split("."))
        for stem in [place, *(place / name for name in re.findall(r"\w+", names))]:
            imported = stem.with_suffix(".py")
            if _source(imported) and (module.startswith("numerics") or "numerics.jit" in _source(imported)):
                found |= _sources(imported)
    return frozenset(found)


@cache
def _processor() -> str:
    """Everything that decides which instructions Numba may use."""
    settings = numba.config.CPU_NAME, numba.config.CPU_FEATURES, numba.config.ENABLE_AVX, numba.__version__
    return repr((binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten(), settings))


@cache
def _digest(file: str) -> str:
    sources = sorted(_source(one) for one in _sources(Path(file)))
    return hashlib.sha256("".join([_processor(), *sources]).encode()).hexdigest()[:12]


class _Notice(event.Listener):
    """Says once why the wait is long. Numba sends this event only when its cache lacks the code."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("sweep."):
            self.given = True
            logging.getLogger(__name__).warning("Compiling numerical code for its first use, which takes some seconds.")

    def on_end(self, _ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


class _LoadingContext(wrapt.ObjectProxy):
    def refresh(self) -> None:
        runtime.rtsys.initialize(self.__wrapped__)


class _Cache(caching.FunctionCache):
    """Before it loads a kernel, Numba imports all that it could compile, which takes a fifth of a short run.

    Machine code needs only the runtime that allocates arrays. The compiler imports the rest for itself.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, _LoadingContext(context))


def _compile(function: F, flags: set[str], allocates: bool = True) -> F:
    # A cache file takes its name from __qualname__. The sources go into it because Numba checks only
    # a kernel's own file for changes, yet inlines helpers from others. The processor goes into it because
    # Numba numbers the files of one name without a lock, so two nodes could each get the other's code.
    function.__qualname__ += "_" + _digest(function.__code__.co_filename)
    compiled = numba.njit(function, nogil=True, fastmath=flags, _nrt=allocates, **_OPTIONS)
    with suppress(RuntimeError):  # If no cache folder is writable, each process compiles what it uses.
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def kernel(function: F) -> F:
    """Compiles a function with IEEE arithmetic, apart from fused multiply-adds."""
    return _compile(function, {"contract"})


def in_place(function: F) -> F:
    """As `kernel`, for one that allocates no array, which makes it as light as a `helper`."""
    return _compile(function, {"contract"}, allocates=False)


def reduction(function: F) -> F:
    """Compiles sums that may be reordered for SIMD. The order depends on their length alone."""
    return _compile(function, {"contract", "reassoc"})


def _link(function: F, flags: set[str], forceinline: bool = False) -> F:
    # With Numba's runtime, each view of an array costs two atomic operations, which can double a short loop's time.
    return cast(F, register_jitable(fastmath=flags, forceinline=forceinline, _nrt=False, **_OPTIONS)(function))


def helper(function: F) -> F:
    """As `kernel`, for a function that only kernels call and that allocates no array. It compiles and runs sooner."""
    return _link(function, {"contract"})


def reducing_helper(function: F) -> F:
    """As `helper`, with sums that may be reordered."""
    return _link(function, {"contract", "reassoc"})


def inline(function: F) -> F:
    """Compiles a helper into its callers, whose loops can then use SIMD."""
    return _link(function, {"contract"}, forceinline=True)
