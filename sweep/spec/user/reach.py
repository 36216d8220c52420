"""Finds and describes the user's code and data that a function can reach."""

import dis
import gc
import hashlib
import inspect
import sys
import types
from collections.abc import Iterable, Iterator
from functools import _lru_cache_wrapper
from pathlib import PurePath
from typing import Any

import numpy as np

from sweep.spec.user import source
from sweep.spec.user.loading import LOADED, file_of, import_own, is_users

# Where decorators and wrappers, Numba's among them, keep the function within.
_WRAPPED = ("__wrapped__", "pyfunc", "fget", "func", "_dispatcher", "registry")
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME", "OR_GLOBALS")  # How the instructions end that read a global name.


def inner_function(ufunc: np.ufunc) -> Any:
    """The function within `np.frompyfunc`'s result, which only the garbage collector is told about."""
    return next(filter(callable, gc.get_referents(ufunc)), None) if ufunc.__name__.endswith("(vectorized)") else None


class Reach:
    """What a function can reach. The user's modules that it imports when called are imported now."""

    def __init__(self, function: Any, words: Iterable[str] = ()) -> None:
        self.names = set(words)  # Whatever the code mentions.
        self.modules: list[types.ModuleType] = []
        self.functions: list[types.FunctionType] = []
        self.imports_when_called = False
        self._package = str(getattr(function, "__module__", "")).partition(".")[0]
        self._seen: dict[int, tuple[int, Any]] = {}  # Keeps each object alive, and so its id unique.
        self.called = set(words)  # What the functions that have been reached mention.
        described, state = [self._walk(function)], None
        while state != (state := (len(self.names), len(self.called), len(self.modules))):
            files = [self._file(module) for module in self.modules]
            described += [self._attributes(module) for module in self.modules]
        self.description = described, files
        self.caches = [thing for _, thing in self._seen.values() if isinstance(thing, _lru_cache_wrapper)]

    def _is_own(self, module_name: str | None) -> bool:
        module = sys.modules.get(module_name or "")
        if module is None or module_name == "__main__" or is_users(file_of(module)):
            return True
        return module.__name__.partition(".")[0] == self._package not in ("functools", "numpy", "sweep")

    def _import(self, name: str, package: str | None) -> bool:
        """Takes in a module and its parents, if it is the user's."""
        found = import_own(name, package)
        self.modules += [module for module in found if module not in self.modules]
        return bool(found)

    def _file(self, module: types.ModuleType) -> Any:
        if not (found := source.parsed(getattr(module, "__file__", None) or "")):
            return None
        statements = source.needed(found[0], self.names, lambda name: self._import(name, module.__package__))
        self.names |= source.mentions(statements)
        for node in statements:
            self._note_imports([node], module.__package__, late=not hasattr(node, "names"))
        return source.outline(statements)

    def _note_imports(self, nodes: list[Any], package: str | None, late: bool) -> None:
        words = source.mentions(nodes)
        by_text = sorted(words | self.called) if words & {"import_module", "__import__"} else []
        own = [self._import(name, package) for name in (*source.imports(nodes), *by_text)]
        self.imports_when_called |= (late and any(own)) or "modules" in words

    def _attributes(self, module: types.ModuleType) -> Any:
        """A script may have set these since the file was run."""
        return [(name, self._walk(vars(module)[name])) for name in sorted(self.called & set(_public(vars(module))))]

    def _walk(self, thing: Any) -> Any:
        """Plain data that changes when `thing` does."""
        if isinstance(thing, float | np.floating):
            return f"{round(float(thing), 14) + 0.0:.10e}"
        if isinstance(thing, PurePath | str) and PurePath(thing).is_absolute():
            return PurePath(thing).name  # The folder differs between machines.
        if thing is None or isinstance(thing, int | complex | str | bytes | np.generic):
            return thing.item() if isinstance(thing, np.generic) else thing
        if isinstance(thing, tuple):
            return [self._walk(item) for item in thing]
        if isinstance(thing, set | frozenset):
            return sorted(ascii(self._walk(item)) for item in sorted(thing, key=repr))
        if id(thing) in self._seen:
            return "seen", self._seen[id(thing)][0]
        self._seen[id(thing)] = len(self._seen), thing
        return self._open(thing)

    def _open(self, thing: Any) -> Any:
        if isinstance(thing, list | Iterator):
            return self._walk(tuple(thing)) if isinstance(thing, list) else "iterator"
        if isinstance(thing, dict | types.MappingProxyType):
            return self._walk(tuple(thing.items()))
        if isinstance(thing, np.ndarray) and thing.dtype != object:
            return thing.shape, hashlib.sha256(_rounded(thing).tobytes()).hexdigest()
        if isinstance(thing, types.ModuleType):
            if not self._is_own(thing.__name__):
                return thing.__name__.partition(".")[0]
            self.modules += [thing] * (thing not in self.modules and thing.__name__ != "__main__")
            return "module"
        if isinstance(thing, types.FunctionType) and self._is_own(thing.__globals__.get("__name__")):
            return self._function(thing)
        if isinstance(thing, type):
            return self._class(thing) if self._is_own(thing.__module__) else thing.__name__
        if isinstance(thing, types.MethodType):
            return self._walk((thing.__func__, thing.__self__))
        if isinstance(thing, np.ufunc):
            return thing.__name__, self._walk(inner_function(thing))
        inner = [name for name in _WRAPPED if inspect.getattr_static(thing, name, None) is not None]
        if inner and not self._is_own(type(thing).__module__):
            return self._walk(tuple(getattr(thing, name, None) for name in (*inner, "args", "keywords")))
        return thing.__name__ if hasattr(thing, "__qualname__") and not inner else self._instance(thing)

    def _class(self, kind: type) -> Any:
        """Without the members that Python or a decorator adds, which vary between versions."""
        written = {
            name: member
            for name, member in vars(kind).items()
            if (not name.startswith(("_abc_", "__")) and not name[0] == name[-1] == "_")
            or getattr(getattr(member, "__code__", None), "co_qualname", "") == f"{kind.__qualname__}.{name}"
        }
        return self._walk((kind.__bases__, tuple(sorted(written.items()))))

    def _instance(self, thing: Any) -> Any:
        kind = type(thing)
        if not self._is_own(kind.__module__):
            home = vars(sys.modules[kind.__module__])
            # A library's own objects, such as scipy.stats.t, count by name; a generator's state not at all.
            name = next((name for name, value in home.items() if value is thing), None)
            if name or isinstance(thing, np.random.RandomState | np.random.Generator):
                return kind.__name__, name
            if hasattr(thing, "dist") and hasattr(thing, "kwds"):  # A frozen distribution's insides vary with SciPy.
                return self._walk((type(thing.dist), thing.dist.name, thing.args, thing.kwds))
        try:
            parts = thing.__reduce_ex__(4)
        except (TypeError, ValueError, RuntimeError):
            return kind.__name__
        if isinstance(parts, str):
            return parts
        return self._walk((kind, *(tuple(part) if isinstance(part, Iterator) else part for part in parts[1:])))

    def _function(self, function: types.FunctionType) -> Any:
        self.functions.append(function)
        codes, scope = list(source.nested(function.__code__)), function.__globals__
        if nodes := source.definition(function.__code__):
            text, words = source.outline(nodes), source.mentions(nodes)
            self._note_imports(nodes, scope.get("__package__"), late=True)
        else:  # Bytecode changes with the version of Python, but it is all that is left.
            steps = [step for code in codes for step in dis.get_instructions(code) if step.opname != "NOP"]
            text = [(step.opname, self._walk(step.argval)) for step in steps if type(step.argval) is not types.CodeType]
            words = {step.argval for step in steps if isinstance(step.argval, str)}
            own = [self._import(step.argval, None) for step in steps if step.opname == "IMPORT_NAME" and step.argval]
            self.imports_when_called |= any(own)
        self.called |= words
        self.names |= words | {function.__code__.co_name}
        home = sys.modules.get(scope.get("__name__", ""))
        if home and vars(home) is scope and (home.__name__ == LOADED or "<" not in function.__code__.co_qualname):
            self._walk(home)
        # Not every word: a local variable may share its name with an unrelated value in a notebook.
        loaded = {s.argval for code in codes for s in dis.get_instructions(code) if s.opname.endswith(_LOADS)}
        if words & source.LOOKUPS:
            loaded |= {constant for code in codes for constant in code.co_consts if isinstance(constant, str)}
        used = sorted(words & loaded & set(_public(scope)))
        closure = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
        values = (*(scope[name] for name in used), *closure, function.__defaults__, function.__kwdefaults__)
        # A declaration that is left at its default is falsy, so adding a kind of declaration changes no fingerprint.
        attributes = sorted(item for item in vars(function).items() if not item[0].startswith("__sweep") or item[1])
        return text, self._walk((*values, tuple(attributes)))


def _public(scope: dict[str, Any]) -> Iterator[str]:
    return (name for name in scope if not name.startswith("__"))


def _rounded(array: np.ndarray) -> np.ndarray:
    """To about seven digits, and with what is 0 but for rounding set to 0."""
    if array.dtype.kind != "f":
        return array
    with np.errstate(all="ignore"):
        return np.where(np.isnan(array), np.nan, np.where(abs(array) < 1e-14, 0.0, array)).astype("<f4")
