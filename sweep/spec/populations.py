"""The items of a spec's `populations`, and the centre on which they are aligned."""

import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sweep.engines.populations import Distribution, Normal, Population
from sweep.engines.populations.base import Moved
from sweep.engines.populations.discrete import Counts, Pilot
from sweep.engines.populations.from_normal import Contaminated, Fleishman, GAndH
from sweep.model import values
from sweep.model.errors import InputError, brief, listing, unknown
from sweep.model.records import REQUIRED, Option, between, read_options
from sweep.spec.axes import fields, fields_or_name, items
from sweep.spec.crossing import coordinates
from sweep.spec.document import key_name
from sweep.spec.entries import read_all, read_label, source_name, users_options

GROUPS = ("group1", "group2")

SYNONYMS = {
    "norm": "normal",
    "gaussian": "normal",
    "lognormal": "lognorm",
    "exponential": "expon",
    "binomial": "binom",
    "negative-binomial": "nbinom",
    "contaminated-normal": "contaminated",
}
# The distributions that SciPy lacks: how each is made, and from which options.
NOT_IN_SCIPY: dict[str, tuple[Callable[..., Distribution], Sequence[Option]]] = {
    "contaminated": (
        Contaminated,
        (
            between("fraction", 0, 1, 0.1, "the probability of a contaminated value"),
            between("scale", 0, 1e6, 10.0, "the standard deviation of a contaminated value"),
            between("shift", -1e6, 1e6, 0.0, "the mean of a contaminated value"),
        ),
    ),
    "g-and-h": (
        GAndH,
        (
            between("g", -5, 5, 0.0, "the degree of skewness"),
            between("h", 0, 0.5, 0.0, "the weight of the tails; from 0.5 there is no finite variance", closed="low"),
        ),
    ),
    "fleishman": (
        Fleishman.solve,
        (
            between("skew", -6, 6, REQUIRED, "the skewness"),
            Option("kurtosis", REQUIRED, lambda typed: values.number(typed, "kurtosis"), "the excess kurtosis"),
        ),
    ),
}


def read_populations(typed: Any, folder: Path) -> dict[str, tuple[int, Population]]:
    return read_all(typed, "populations", lambda item: read_population(item, folder), _default_label)


def read_population(typed: Any, folder: Path) -> Population:
    given = fields_or_name(typed, "a population")
    if any(group in given for group in GROUPS):
        fields(given, "a population", ("label", *GROUPS))
        if not all(group in given for group in GROUPS):
            raise InputError("a population with group1 or group2 needs both.")
        laws = []
        for group in GROUPS:
            with InputError.inside(group):
                laws.append(_distribution(given[group], folder))
        first, second = laws
    else:
        own = typed if isinstance(typed, Mapping) else given
        first = second = _distribution({key: value for key, value in own.items() if key_name(key) != "label"}, folder)
    cost = _cost(first) if first is second else (_cost(first) + _cost(second)) / 2
    population = Population(read_label(given, _default_label(typed)), first, second, cost)
    return replace(population, crossed=coordinates(population.label, population.identity))


def _default_label(typed: Any) -> str:
    """The name of the distribution, of the file or of the function, with the rows of the file that are used."""
    given = fields_or_name(typed, "a population")
    if groups := [_default_label(given[group]) for group in GROUPS if group in given]:
        return "/".join(groups)
    name = Path(str(given["file"])).stem if "file" in given else source_name(typed) or "groups"
    where = given["where"].values() if isinstance(given.get("where"), Mapping) else ()
    rows = [str(label) for chosen in where for label in (chosen if isinstance(chosen, list) else [chosen])]
    with InputError.inside("reflect"):
        return "reflected-" * values.flag(given.get("reflect", False), "reflect") + "-".join([name, *rows])


def _cost(distribution: Distribution) -> float:
    """Seconds a draw. A few distributions take a million times longer than the rest."""
    rng = np.random.default_rng(0)
    distribution.draw(rng, (1, 1))
    for count in (10, 20_000):
        start = time.perf_counter()
        distribution.draw(rng, (1, count))
        if (cost := (time.perf_counter() - start) / count) > 1e-4:
            break
    return cost


def _distribution(typed: Any, folder: Path) -> Distribution:
    given = fields_or_name(typed, "a population")
    with InputError.inside("reflect"):
        reflect = values.flag(given.pop("reflect", False), "reflect")
    law: Distribution
    if "python" in given or callable(given.get("use")):
        law = _users(given, typed, folder)
    elif "file" in given:
        law = _pilot(given, folder)
    elif "use" in given:
        law = _named(values.name(given.pop("use")), given)
    else:
        raise InputError("a population takes use, file, python, or group1 and group2, like {use: lognorm, s: 0.8}.")
    return Moved(law, sign=-1.0) if reflect and law != Normal() else law


def _named(name: str, given: dict[str, Any]) -> Distribution:
    name = SYNONYMS.get(name, name)
    if name == "normal":
        fields(given, name, ("loc", "scale"))
        return Normal()
    if name in NOT_IN_SCIPY:
        build, options = NOT_IN_SCIPY[name]
        law = build(**read_options(name, options, given))
    else:
        law = _from_scipy(name.replace("-", "_"), given)
    try:
        with warnings.catch_warnings(action="ignore"):
            mean, variance, *_ = law.moments
            drawn = law.draw(np.random.default_rng(0), (1, 10)) if 0 < variance < math.inf else 0.0
    except InputError:
        raise
    except (ArithmeticError, ValueError, RuntimeError, TypeError):
        drawn = math.nan
    if not np.isfinite(drawn).all():
        raise InputError(f"SciPy cannot draw from {name} at these parameters. Choose milder ones.")
    if variance == 0:
        raise InputError(f"population {name} is constant at these parameters, so it has no ratio.")
    if not (math.isfinite(mean) and 0 < variance < math.inf):
        raise InputError(f"population {name} has no finite variance, so it has no ratio. Choose lighter tails.")
    return law


def _from_scipy(name: str, given: dict[str, Any]) -> Distribution:
    from scipy import stats

    from sweep.engines.populations.continuous import Continuous, StudentizedRange

    known = {key: law for key, law in vars(stats).items() if isinstance(law, stats.rv_continuous | stats.rv_discrete)}
    if set(name) & set(":(<"):  # As on the command line, in a textbook, or as a frozen distribution of SciPy.
        raise InputError(f"write the population {brief(name)} as a name with keys, like {{use: gamma, a: 2}}.", "use")
    if name not in known:
        raise InputError(unknown("population", name, ["normal", *NOT_IN_SCIPY, *known]), "use")
    law, discrete = known[name], isinstance(known[name], stats.rv_discrete)
    needed = (law.shapes or "").replace(",", " ").split()
    allowed = [*needed, "loc", "scale"]
    spelt = {shape.lower(): shape for shape in allowed} | {shape: shape for shape in allowed}
    numbers = {}
    for key, typed in given.items():
        if key.lower() not in spelt:
            raise InputError(unknown(f"parameter of {name},", key, allowed), key)
        with InputError.inside(key):
            numbers[spelt.get(key, key.lower())] = _parameter(typed, key, name == "poisson_binom", discrete)
    if missing := [shape for shape in needed if shape not in numbers]:
        raise InputError(f"population {name} needs {listing(missing)}. Write {{use: {name}, {missing[0]}: ...}}.")
    numbers.pop("loc", None)  # Standardising undoes it, and the scale.
    if not numbers.pop("scale", 1) > 0:
        raise InputError(f"the scale of {name} must be above 0.", "scale")
    with warnings.catch_warnings(action="ignore"):
        if np.isnan(law.support(**numbers)).any():
            raise _impossible(law, numbers)
    kind = Counts if discrete else StudentizedRange if name == "studentized_range" else Continuous
    return kind(name, tuple((shape, numbers[shape]) for shape in needed))


def _parameter(typed: Any, key: str, listed: bool, discrete: bool) -> Any:
    if listed and key == "p":
        return tuple(values.number(item, key) for item in items(typed, key))
    value = values.number(typed, key)
    if discrete and abs(value) > 1e12:
        raise InputError(f"{key} {value:g} is past the limit of 1e12. Use a continuous distribution.")
    return int(value) if discrete and value.is_integer() else value


def _impossible(law: Any, numbers: Mapping[str, Any]) -> InputError:
    """Names the range that a parameter lies outside of, as `scipy.stats.fit` knows it."""
    for shape in law._shape_info():
        (low, high), value = shape.domain, numbers.get(shape.name, math.nan)
        if value < low or value > high or (shape.integrality and value % 1 > 0):
            allowed = ["a whole number" if shape.integrality else "finite"]
            for end, closed, open_ in ((low, "at least", "above"), (high, "at most", "below")):
                if abs(end) < 1e300:  # An open end is stored a hair inside.
                    allowed.append(f"{closed if round(end, 12) == end else open_} {round(end, 12) + 0.0:g}")
            text = f"{shape.name} {value:g} is impossible for {law.name}. It must be {' and '.join(allowed)}."
            return InputError(text, shape.name)
    return InputError(f"population {law.name} does not exist at these parameters. See scipy.stats.{law.name}.")


def _users(given: dict[str, Any], typed: Any, folder: Path) -> Distribution:
    from sweep.spec.user.generator import generated
    from sweep.spec.user.loading import loaded

    source = given.get("python", given.get("use"))
    options = users_options(typed, source_name(typed), "mean", "sd", "reflect")
    with loaded(source, folder) as function:
        return generated(function, None if callable(source) else source, options, given)


def _pilot(given: dict[str, Any], folder: Path) -> Pilot:
    from sweep.io.groups import from_rows

    fields(given, "a pilot file", ("file", "column", "where", "sheet", "decimal", "fingerprint"))
    origin: dict[str, Any] = {key: str(value) for key, value in given.items() if key not in ("where", "fingerprint")}
    where = given.get("where", {})
    if not isinstance(where, Mapping):
        raise InputError(f"where {brief(where)} must name a column and its label, like {{arm: control}}.", "where")
    if where:
        origin["where"] = {
            str(column): [str(label) for label in (chosen if isinstance(chosen, list | tuple) else [chosen])]
            for column, chosen in where.items()
        }
    path = folder / Path(origin["file"]).expanduser()
    found = from_rows(path, origin.get("column"), origin.get("where", {}), origin.get("sheet"), origin.get("decimal"))
    raw = np.sort(found) + 0.0
    if len(raw) < 2 or raw[0] == raw[-1]:
        raise InputError(f"{path}: a pilot sample needs at least two different values, to have a variance.")
    return Pilot(raw, origin)
