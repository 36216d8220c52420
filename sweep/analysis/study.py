"""What a dataset's attributes say about the study behind it."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import xarray as xr

from sweep.model.definitions import NO_FUTURE, Future, Procedure, Test
from sweep.model.hypothesis import Hypothesis
from sweep.model.records import Entry, by_name, read_options
from sweep.model.schema import DONE, PENDING
from sweep.problems import DEFAULT, PROBLEMS
from sweep.problems.record import Problem

_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]?\d+)?")
DIMENSIONS = ("method", "n1", "n2", "ratio", "level", "population", "effect")
SIDES = ("n1", "n2")


@dataclass(frozen=True)
class BuiltIn:
    """A built-in method with its options, which a query can compute afresh without running anyone's code."""

    problem: str
    name: str
    options: str = "{}"  # As JSON, so that the record can be hashed.
    future: Future = NO_FUTURE

    @property
    def entry(self) -> Entry:
        return by_name(PROBLEMS[self.problem].methods)[self.name]

    @property
    def symmetric(self) -> bool:
        """Whether swapping the groups is known to change nothing."""
        return getattr(self.definition, "symmetric", False) and self.future[0] == self.future[1]

    @property
    def definition(self) -> Any:
        return _definition(self)


@lru_cache(maxsize=256)
def _definition(method: BuiltIn) -> Any:
    entry = method.entry
    return entry.build(**read_options(entry.name, entry.options, json.loads(method.options)))


@dataclass(frozen=True)
class Study:
    spec: dict[str, Any]
    problem: Problem
    future: Future
    methods: dict[str, dict[str, Any]]  # As the spec gives them, by label.
    populations: dict[str, dict[str, Any]]

    @cached_property
    def designs(self) -> np.ndarray:
        """The (n1, n2) pairs as rows, or none if the study has every pair of its sizes."""
        return np.array(self.spec.get("designs", ()), int).reshape(-1, 2)

    def entry(self, label: str) -> Entry | None:
        """The built-in method behind a label, if there is one."""
        return by_name(self.problem.methods).get(self.methods.get(label, {"use": label}).get("use", ""))

    def built_in(self, label: str) -> BuiltIn | None:
        """The same with its options, if the spec records them."""
        given, entry = self.methods.get(label), self.entry(label)
        if given is None or entry is None:
            return None
        options = {option.name: given[option.name] for option in entry.options if given.get(option.name) is not None}
        return BuiltIn(self.problem.name, entry.name, json.dumps(options), self.future)

    def rule(self, label: str) -> BuiltIn | None:
        """The same, if it is exact on normal data."""
        method = self.built_in(label)
        return method if method and not isinstance(method.definition, Procedure | Test) else None

    @property
    def hypothesis(self) -> Hypothesis:
        """The claim that `power` is the chance of showing."""
        return Hypothesis.read(**self.spec.get("hypothesis") or {})

    def is_normal(self, population: str) -> bool:
        return self.populations.get(population, {"use": population}).get("use") == "normal"


def study(ds: xr.Dataset) -> Study:
    return _study(ds.attrs.get("spec", "{}"))


@lru_cache(maxsize=8)
def _study(text: str) -> Study:
    spec = json.loads(text)
    first, second = map(float, spec.get("future", NO_FUTURE))
    methods, populations = ({item["label"]: item for item in spec.get(key, ())} for key in ("methods", "populations"))
    return Study(spec, PROBLEMS.get(spec.get("problem"), DEFAULT), (first, second), methods, populations)


def is_shown(variable: str) -> bool:
    """False for the packed variables from which paired errors are computed, which mean nothing to a reader."""
    return "_sketch" not in variable


def labels(ds: xr.Dataset, dim: str) -> list[Any]:
    """An axis as a list, which has one label if a selection has reduced it."""
    return ds.variables[dim].values.ravel().tolist()


def by_value(label: str) -> list[tuple[float, str]]:
    """A key that sorts labels by the values of their options, so that t:df=3 comes before t:df=10."""
    return [(float(part), "") if _NUMBER.fullmatch(part) else (np.inf, part) for part in re.split("[:=]", label)]


def statuses(ds: xr.Dataset) -> xr.Variable:
    """Each cell's status. If a selection has left that out, a cell with no coverage counts as pending."""
    return ds.variables["status"] if "status" in ds else xr.where(ds.variables["coverage"].notnull(), DONE, PENDING)


def along(ds: xr.Dataset, dim: str, function: Callable[[Any], Any]) -> xr.DataArray:
    """A function of each label of an axis."""
    values = np.array([function(label) for label in labels(ds, dim)]).reshape(ds[dim].shape)
    return xr.DataArray(values, {dim: ds[dim].variable}, ds[dim].dims)


def normal_data(ds: xr.Dataset) -> xr.DataArray:
    """Whether each population is normal."""
    about = study(ds)
    if "population" in ds.coords:
        return along(ds, "population", about.is_normal)
    return xr.DataArray(all(map(about.is_normal, about.populations)))


def rule_places(ds: xr.Dataset) -> tuple[tuple[BuiltIn | None, ...], xr.DataArray]:
    """The built-in rule behind each method, and each cell's place in that list, or −1 unless it can be exact."""
    if not all(axis in ds.coords for axis in ("method", "n1", "n2", "ratio", "level")):
        return (), xr.DataArray(-1)
    rules = tuple(map(study(ds).rule, labels(ds, "method")))
    places = {label: m for m, label in enumerate(labels(ds, "method")) if rules[m]}
    return rules, along(ds, "method", lambda label: places.get(label, -1)).where(normal_data(ds), -1)
