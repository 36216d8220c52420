"""`{each: [...]}`, which makes one method or population for each value of an option.

The values go into the label, as in `yuen:trim=0.1`, and the coordinates are read back from it. So a store's resolved
spec, which lists the labels one by one, gives the same coordinates.
"""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from sweep.model import values
from sweep.model.errors import InputError, brief
from sweep.spec import axes
from sweep.spec.document import key_name

Place = tuple[Any, ...]  # The keys that lead to an option.
_NAMING = ("use", "python", "file")  # These options give an item its default label.


def crossed(item: Any, default_label: Callable[[Any], str], most: int) -> list[Any]:
    """The item for each combination of its `each` values, each with a label of its own."""
    options = {place: _values(place, value) for place, value in _options(item) if _is_each(value)}
    if _is_each(item):
        raise InputError("each stands for the values of an option, like {use: yuen, trim: {each: [0.1, 0.2]}}.")
    if (count := math.prod(map(len, options.values()))) > most:
        raise InputError(f"each gives {count:,} items, past the limit of {most:,}. Cross fewer values.")
    return [
        _labelled(item, dict(zip(options, chosen, strict=True)), default_label) if options else item
        for chosen in itertools.product(*options.values())
    ]


@contextmanager
def advising_each(item: Any) -> Iterator[None]:
    """Points to `each` if the item is refused for a plain list in place of a number."""
    try:
        yield
    except InputError as error:
        for (*_, key), value in _options(item):
            if isinstance(value, list) and f"{brief(value)} is not a number" in str(error):
                advice = f"{key} takes one number. To study several, write {key}: {{each: {brief(value)}}}."
                raise InputError(advice, *error.path) from None
        raise


def coordinates(label: str, identity: Mapping[str, Any]) -> dict[str, float | str]:
    """The options that a label spells out."""
    # Where both groups come out the same, the identity names neither.
    known = {_name(place).lower() for place, _ in _options(identity)} | {"reflect"}
    found: dict[str, float | str] = {}
    for name, text in re.findall(r":(\w+)=([^:]*)", label):
        if name.lower() in known or name.startswith(("group1", "group2")):
            found[name] = text
            with suppress(InputError):
                found[name] = values.number(text, name)
    return found


def _is_each(value: Any) -> bool:
    return isinstance(value, Mapping) and "each" in map(key_name, value)


def _options(item: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    for key, value in item.items() if isinstance(item, Mapping) and not _is_each(item) else ():
        yield (*place, key), value
        yield from _options(value, (*place, key))


def _name(place: Place) -> str:
    return re.sub(r"\W", "_", "_".join(map(key_name, place)))


def _values(place: Place, typed: Any) -> list[Any]:
    found: list[Any] = []
    with InputError.inside(*place):
        if _name(place) == "label":
            raise InputError("a label takes no each. The values of the crossed options are added to it.")
        for item in axes.items(axes.fields(typed, "each", ("each",))["each"], "each"):
            if isinstance(item, Mapping) and "from" in map(key_name, item):
                whole = all(type(end) is int for end in item.values()) and "points" not in map(key_name, item)
                found += axes.read_axis(item, "each", _whole if whole else lambda end: values.number(end, "each"))
            else:
                found.append(item.item() if hasattr(item, "item") else item)
            if len(found) > axes.MOST_VALUES or any(_is_each(value) for _, value in _options({"": item})):
                raise InputError("each takes a list of up to 1,000 values, with no other each among them.")
    return found


def _whole(typed: Any) -> int:
    return values.whole(typed, "each", -(10**15), 10**15)


def _labelled(item: Mapping[Any, Any], chosen: dict[Place, Any], default_label: Callable[[Any], str]) -> dict[Any, Any]:
    key = next((key for key in item if key_name(key) == "label"), "label")
    stem = item.get(key)
    if stem is None:
        naming = {place: value for place, value in chosen.items() if key_name(place[-1]) in _NAMING}
        stem = default_label(_filled(item, naming)).strip().lower()
    spelt = (f":{_name(place)}={_text(value)}" for place, value in chosen.items())
    return _filled(item, chosen) | {key: str(stem) + "".join(spelt)}


def _filled(item: Any, chosen: dict[Place, Any], place: Place = ()) -> Any:
    """With the chosen values in their places, and without the crossed options that have none."""
    if place in chosen or not isinstance(item, Mapping):
        return chosen.get(place, item)
    return {
        key: _filled(value, chosen, (*place, key))
        for key, value in item.items()
        if (*place, key) in chosen or not _is_each(value)
    }


def _text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):
        return "-".join(map(_text, value.values() if isinstance(value, Mapping) else value))
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return str(getattr(value, "__name__", value)).rpartition(":")[2].strip()
