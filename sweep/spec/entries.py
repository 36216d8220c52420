"""The labelled items of a spec's lists, and its `methods` among them."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from sweep.engines.populations import Population
from sweep.model import values
from sweep.model.definitions import Method
from sweep.model.errors import InputError, brief, unknown
from sweep.model.records import by_name, read_options
from sweep.problems.record import Problem
from sweep.spec.axes import fields_or_name, items
from sweep.spec.crossing import advising_each, coordinates, crossed
from sweep.spec.model import DATA_FILES

MOST_ENTRIES = 1000
Labelled = TypeVar("Labelled", Method, Population)


def read_all(
    typed: Any, what: str, read: Callable[[Any], Labelled], default_label: Callable[[Any], str]
) -> dict[str, tuple[int, Labelled]]:
    """Each item under its label, in the labels' order, with its place in the list."""
    listed: list[tuple[int, Any]] = []
    for index, item in enumerate(items(typed, what)):
        with InputError.inside(index):
            listed += [(index, each) for each in crossed(item, default_label, MOST_ENTRIES)]
        if len(listed) > MOST_ENTRIES:
            raise InputError(f"{what} has more items than it may: it is past the limit of {MOST_ENTRIES:,}.")
    found: dict[str, tuple[int, Labelled]] = {}
    for index, item in listed:
        with InputError.inside(index):
            with advising_each(item):
                entry = read(item)
            if found.setdefault(entry.label, (index, entry))[1].identity != entry.identity:
                raise InputError(f"two different {what} have the label {brief(entry.label)}. Give each its own label.")
    return dict(sorted(found.items()))


def read_methods(typed: Any, problem: Problem, folder: Path) -> dict[str, tuple[int, Method]]:
    def read(item: Any) -> Method:
        method = read_method(item, problem, folder)
        return replace(method, crossed=coordinates(method.label, method.identity))

    return read_all(typed, "methods", read, source_name)


def source_name(typed: Any) -> str:
    """The name that an item gives with `use`, or that of its function."""
    given = fields_or_name(typed, "an item")
    source = given.get("python", given.get("use", ""))
    return getattr(source, "__name__", "custom") if callable(source) else str(source).rpartition(":")[2]


def read_label(given: dict[str, Any], default: Any) -> str:
    label = given.pop("label", None)
    text = str(default).strip().lower() if label is None else str(label).strip()
    if isinstance(label, list | Mapping) or not 0 < len(text) <= 200 or not text.isprintable():
        raise InputError(f"label {brief(label)} must be one line of text, of at most 200 characters.", "label")
    return text


def read_method(typed: Any, problem: Problem, folder: Path) -> Method:
    given = fields_or_name(typed, "a method")
    if ("use" in given) == ("python" in given):
        raise InputError("a method takes either use or python, like {use: shrink, factor: 0.9}.")
    if "python" in given or callable(given["use"]):
        if "python" in problem.refuses:
            raise InputError(f"{problem.name} takes its built-in methods only.")
        return _users_method(given, typed, folder)
    name, table = given.pop("use"), by_name(problem.methods)
    entry = table.get(values.name(name))
    if entry is None:
        raise InputError(unknown("method", name, table) + _as_mapping(str(name)), "use")
    label = read_label(given, name)
    options = read_options(entry.name, entry.options, given)
    return Method(label, json.loads(json.dumps({"use": entry.name, **options})), entry.build(**options))


def _as_mapping(name: str) -> str:
    """Advice for a method that was typed as on the command line."""
    source, *pairs = re.split(r":([^:=]+)=", name)
    options = "".join(f", {key}: {value}" for key, value in zip(pairs[::2], pairs[1::2], strict=True))
    if ":" in source:
        return f" For your own function write {{python: {source}{options}}}."
    return f" Write it as {{use: {source}{options}}}." if options else ""


def _users_method(given: dict[str, Any], typed: Any, folder: Path) -> Method:
    from sweep.spec.user.adapt import adapt
    from sweep.spec.user.loading import loaded

    source: Any = given.get("python", given.get("use"))
    label = read_label(given, source_name(typed))
    options = users_options(typed, label)
    with loaded(source, folder) as function:
        return adapt(function, label, None if callable(source) else source, options)


def users_options(typed: Any, name: str, *reserved: str) -> dict[str, Any]:
    """The keys of an item that go to a user's function, as they were typed."""
    ours = ("use", "python", "label", "fingerprint", DATA_FILES, *reserved)
    given = typed if isinstance(typed, Mapping) else {}
    try:
        return json.loads(json.dumps({key: value for key, value in given.items() if str(key).lower() not in ours}))
    except TypeError:
        raise InputError(f"the options of {name} must be numbers, text or lists of them.") from None
