"""Calls a user's function, here or on a worker that lacks the user's files."""

import functools
import inspect
import io
import pickle
import re
import sys
import threading
import types
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np

from sweep.model.arrays import FloatArray
from sweep.model.errors import InputError
from sweep.spec.user.loading import describe, file_of, is_users
from sweep.spec.user.reach import Reach, inner_function
from sweep.spec.user.source import LOOKUPS

_READING = re.compile(r"(?<![a-z])(load|read|open_)|from(file|txt)|memmap|Reader|File")
_IMPORTING = threading.RLock()


@dataclass(frozen=True, eq=False)
class UserFunction:
    """It is pickled with the code that it needs, so workers need no copy of the file."""

    function: Any
    name: str
    place: str
    keywords: Sequence[str]  # Empty if the arguments go by position.
    options: Mapping[str, Any]
    modules: Sequence[types.ModuleType] = ()  # The user's own, which a worker may not be able to import.
    imports_when_called: bool = False
    mentions: frozenset[str] | None = None  # The names that the code can use. None if it looks names up itself.
    scopes: Sequence[tuple[Any, dict[str, Any]]] = field(default=())  # Functions, and the globals they may look up.
    caches: Sequence[Any] = ()
    data_folder: Path | None = None  # Where its data files are named from. None if it shows no sign of reading any.

    @classmethod
    def of(cls, function: Any, name: str, arguments: Sequence[str], options: Mapping[str, Any], reach: Reach) -> Self:
        """If the function can take these arguments, by name or by position, and the options."""
        body = getattr(inspect.unwrap(function), "__code__", None)
        file = Path(body.co_filename if body else "")
        place = f"{file.name}:{body.co_firstlineno}: " if body else ""
        try:
            signature = inspect.signature(function)
            by_name = all(key in signature.parameters and signature.parameters[key].kind > 0 for key in arguments)
            signature.bind(*() if by_name else arguments, **dict.fromkeys(arguments if by_name else ()), **options)
        except (TypeError, ValueError) as error:
            raise InputError(f"{place}{name} must take ({', '.join([*arguments, *options])}): {error}.") from None
        modules = [module for module in reach.modules if is_users(file_of(module))]
        looks_up = bool(reach.names & LOOKUPS)
        return cls(
            *(function, name, place, arguments if by_name else (), dict(options), modules, reach.imports_when_called),
            None if looks_up else frozenset(reach.names),
            [(each, _globals(each, reach)) for each in reach.functions if LOOKUPS & set(each.__code__.co_names)],
            reach.caches,
            (file.parent if file.is_file() else Path()).absolute() if _may_read_files(reach.called) else None,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        with _IMPORTING, io.BytesIO() as file:  # What is not in sys.modules goes by value without being asked.
            registered = cloudpickle.list_registry_pickle_by_value()
            added = [m for m in self.modules if sys.modules.get(m.__name__) is m and m.__name__ not in registered]
            for module in added:
                cloudpickle.register_pickle_by_value(module)
            try:
                _Pickler(file, self).dump([getattr(self, part.name) for part in fields(self)])
            except (TypeError, pickle.PicklingError) as error:
                raise self.fault(f"cannot be sent to workers: {error}. Make that within the function.") from None
            finally:
                for module in added:
                    cloudpickle.unregister_pickle_by_value(module)
            return _revive, (type(self), file.getvalue())

    @contextmanager
    def _importable(self) -> Iterator[None]:
        """Lets `import` find the modules. Two specs may each have a module of one name, so one goes at a time."""
        with _IMPORTING:
            before = {module.__name__: sys.modules.get(module.__name__) for module in self.modules}
            sys.modules.update({module.__name__: module for module in self.modules})
            try:
                yield
            finally:
                for name, module in before.items():
                    sys.modules.pop(name, None) if module is None else sys.modules.update({name: module})

    def call(self, *arguments: Any) -> Any:
        try:
            with np.errstate(all="ignore"), self._importable() if self.imports_when_called else nullcontext():
                if self.keywords:
                    return self.function(**dict(zip(self.keywords, arguments, strict=True)), **self.options)
                return self.function(*arguments, **self.options)
        except (Exception, SystemExit) as error:
            raise InputError(describe(error, self.name, self.place.partition(":")[0])) from error

    def forget(self) -> None:
        """Empties the function's caches, so that it reads its files again."""
        for cached in self.caches:
            cached.cache_clear()

    def fault(self, text: str) -> InputError:
        return InputError(f"{self.place}{self.name} {text}")

    def array(self, result: Any, shapes: Sequence[tuple[int, ...]], wanted: str) -> FloatArray:
        """What the function returned, if it is numbers in one of these shapes."""
        try:
            array = np.asarray(result)
        except ValueError:
            raise self.fault(f"returned arrays of unequal shapes. It must return {wanted}") from None
        if array.dtype == object and all(isinstance(value, int | float) for value in array.flat):
            array = array.astype(float)  # As np.frompyfunc returns them.
        if array.dtype.kind not in "iuf" or array.shape not in shapes:
            found = f"shape {array.shape}" if array.dtype.kind in "iuf" else type(result).__name__
            found = "true or false" if array.dtype == bool else found
            raise self.fault(f"returned {found}. It must return {wanted}")
        return array.astype(float)


def _may_read_files(words: set[str]) -> bool:
    """Whether code with these words in it may read a file. Only such code is worth trying at every design."""
    return any(map(_READING.search, words)) or ("open" in words and not words & {"a", "w", "ab", "wb"})


def _globals(function: Any, reach: Reach) -> dict[str, Any]:
    """All of a file's. A notebook or script may hold anything, so of those only what is mentioned, and numbers."""
    whole = any(vars(module) is function.__globals__ for module in reach.modules)
    return {
        name: value
        for name, value in function.__globals__.items()
        if not name.startswith("__") and (whole or name in reach.names or isinstance(value, int | float))
    }


class _Pickler(cloudpickle.Pickler):
    """Also sends by value what cloudpickle would send by name, or could not send."""

    def __init__(self, file: io.BytesIO, owner: UserFunction) -> None:
        super().__init__(file)
        self.owner = owner

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, types.ModuleType) and thing in self.owner.modules:
            names = self.owner.mentions
            kept = {
                name: value
                for name, value in vars(thing).items()
                if name != "__builtins__" and (names is None or name in names or name.startswith("__"))
            }
            return _new_module, (thing.__name__,), kept
        if isinstance(thing, np.ufunc) and (inner := inner_function(thing)):
            return np.frompyfunc, (inner, thing.nin, thing.nout)
        if isinstance(thing, functools._lru_cache_wrapper):
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        if isinstance(thing, types.FunctionType) and {"registry", "dispatch"} <= vars(thing).keys():
            return _dispatching, (dict(vars(thing)["registry"]),)
        return super().reducer_override(thing)


def _new_module(name: str) -> types.ModuleType:
    return types.ModuleType(name)


def _dispatching(registry: dict[type, Any]) -> Any:
    function = functools.singledispatch(registry.pop(object))
    for kind, implementation in registry.items():
        function.register(kind, implementation)
    return function


def _cached(function: Any, parameters: Mapping[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@functools.lru_cache(maxsize=16)
def _revive(kind: type[UserFunction], pickled: bytes) -> UserFunction:
    revived = kind(*pickle.loads(pickled))
    for function, scope in revived.scopes:
        function.__globals__.update(scope)
    return revived
