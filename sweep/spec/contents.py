"""What a study holds, by labels and identities alone, and what becomes of that when a spec is added to it."""

import json
import math
import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from importlib import metadata
from itertools import product
from typing import Any, Self

from sweep.engines.tally import Simulation
from sweep.model.errors import listing
from sweep.model.schema import Measure, Schema, Statistic
from sweep.model.settings import plain
from sweep.model.version import __version__
from sweep.problems import PROBLEMS
from sweep.problems.engine import Engine
from sweep.problems.measures import EXACT, SIMULATED, WORST_CASE, WORST_SIZE
from sweep.spec.model import DATA_FILES, Request, Spec

FORCED = "simulated on request"
_HOW_FAR = ("replicates", "target_se", "always")  # The fields of `Simulation` that are not the same for a whole store.
_WHEREABOUTS = ("python", "file", "column", "where", "sheet", "decimal")  # The fingerprint stands for these.

Names = tuple[str, ...]  # A label on each named axis: a method and a population.


@dataclass(frozen=True)
class Contents:
    problem: str
    settings: dict[str, Any]
    simulation: dict[str, Any]
    methods: dict[str, Any]  # Each label's identity.
    populations: dict[str, Any]
    coordinates: dict[str, dict[str, dict[str, Any]]]  # By axis, label and name.
    modes: dict[str, dict[str, str]]  # By method, then population: exact, simulated, or simulated on request.
    requests: list[Request]
    effects: list[float]
    by_population: bool
    worst_case: bool
    versions: dict[str, str] = field(default_factory=dict, compare=False)  # Of the last run that changed these.

    @classmethod
    def of(cls, spec: Spec) -> Self:
        def mode(method: str, population: str) -> str:
            if not spec.has_exact_form(method, population):
                return SIMULATED
            return FORCED if spec.request.simulation.always else EXACT

        return cls(
            spec.problem.name,
            spec.settings.resolved(),
            {key: value for key, value in asdict(spec.request.simulation).items() if key not in _HOW_FAR},
            {label: dict(method.identity) for label, method in spec.methods.items()},
            {label: population.identity for label, population in spec.populations.items()},
            spec.coordinates,
            {m: {p: mode(m, p) for p in spec.populations} for m in spec.methods},
            [spec.request],
            spec.effects,
            spec.by_population,
            spec.worst_case,
            versions(),
        )

    def to_json(self) -> dict[str, Any]:
        requests = [{**vars(request), "simulation": asdict(request.simulation)} for request in self.requests]
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"requests": requests}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        requests = [Request(r["axes"], r["designs"], Simulation(**r["simulation"])) for r in content["requests"]]
        return cls(**{**content, "requests": requests})

    @property
    def schema(self) -> Schema:
        return PROBLEMS[self.problem].schema

    @cached_property
    def labels(self) -> dict[str, list[Any]]:
        """Of every axis, sorted."""
        first, *others = (request.axes for request in self.requests)
        asked = {
            axis: sorted(set(first[axis]).union(*(o[axis] for o in others))) if others else first[axis]
            for axis in first
        }
        return {axis.name: list(axis.labels) for axis in self.schema.axes} | asked | {"effect": self.effects}

    @property
    def hidden(self) -> set[str]:
        """The axes of one label that the dataset leaves out."""
        return set() if self.by_population else {"population"}

    def pairs(self, *modes: str) -> set[Names]:
        """Those that are computed in one of these ways, or with none given, all."""
        return {(m, p) for m, row in self.modes.items() for p, mode in row.items() if mode in modes or not modes}

    def engines(self, names: Names) -> dict[str, Engine]:
        """The engine of each family of measures."""
        mode = self.modes[names[0]][names[1]]
        used = [EXACT if mode == EXACT else SIMULATED] + [WORST_CASE] * (self.worst_case and mode != SIMULATED)
        return {engine.family: engine for engine in map(PROBLEMS[self.problem].engines.__getitem__, used)}

    def without(self, family: str) -> tuple[str, ...]:
        """The grid axes that a family's measures lack."""
        return next(engine.without for engine in PROBLEMS[self.problem].engines.values() if engine.family == family)

    @cached_property
    def measures(self) -> list[Measure]:
        """Those that the dataset has."""
        unused = {SIMULATED: not self.pairs(SIMULATED, FORCED), WORST_CASE: not self.worst_case}
        unused[WORST_SIZE] = not (self.worst_case and "hypothesis" in self.settings)
        return [one for one in self.schema.measures if not unused.get(one.needs or "") and self._has_axes(one)]

    def statistics(self, engine: str) -> list[Statistic]:
        """What this engine computes here. One that is a measure too is left out with that measure."""
        left_out = {measure.name for measure in self.schema.measures} - {measure.name for measure in self.measures}
        own = (statistic for statistic in self.schema.statistics if statistic.engine == engine)
        return [statistic for statistic in own if statistic.name not in left_out and self._has_axes(statistic)]

    def width(self, engine: str) -> int:
        """About how many numbers a cell of this engine takes."""
        own = [one for one in self.statistics(engine) if one.name not in self.schema.given_by(engine)]
        records = [*((1, measure.axes) for measure in self.measures), *((one.size, one.axes) for one in own)]
        return sum(size * math.prod(len(self.labels[axis]) for axis in axes) for size, axes in records)

    def _has_axes(self, record: Measure | Statistic) -> bool:
        return all(self.labels[axis] for axis in record.axes)

    def attributes(self) -> dict[str, Any]:
        title = f"Intervals for {PROBLEMS[self.problem].title}"
        return {"title": title, "spec": json.dumps(self._as_spec()), "versions": json.dumps(self.versions)}

    def _as_spec(self) -> dict[str, Any]:
        """A spec that asks for everything here, with every default filled in."""
        axes = self.labels
        spec = {"problem": self.problem, "methods": [{**self.methods[m], "label": m} for m in axes["method"]]}
        if any(r.designs is None and all(r.axes[n] == axes[n] for n in ("n1", "n2")) for r in self.requests):
            spec |= {"n1": axes["n1"], "n2": axes["n2"]}
        else:
            spec["designs"] = sorted({design for request in self.requests for design in request.each_design()})
        spec |= {"ratio": [plain(ratio) for ratio in axes["ratio"]], "level": axes["level"]}
        simulated = self.pairs(SIMULATED, FORCED)
        goals = [
            r.simulation for r in self.requests if simulated & set(product(r.axes["method"], r.axes["population"]))
        ]
        optional = {
            "effect": self.effects,
            "populations": self.by_population and [{**self.populations[p], "label": p} for p in axes["population"]],
            "simulation": goals and asdict(goals[-1]) | self.simulation | {"always": bool(self.pairs(FORCED))},
            "worst_case": self.worst_case,
        }
        return spec | self.settings | {key: value for key, value in optional.items() if value}

    def conflicts(self, new: "Contents") -> dict[str, set[Names]]:
        """Each difference that would change stored results, with the pairs that it spoils."""
        everything, simulated = self.pairs(), self.pairs(SIMULATED, FORCED)
        before, after = ({"problem": one.problem, **one.settings} for one in (self, new))
        found = dict.fromkeys(_differences(before, after), everything)
        if simulated and new.pairs(SIMULATED, FORCED):  # A key that the store lacks is newer than its cells.
            found |= dict.fromkeys(_differences(self.simulation, new.simulation, self.simulation), simulated)
        sides = [("method", self.methods, new.methods), ("population", self.populations, new.populations)]
        for side, (what, before, after) in enumerate(sides):
            for label in sorted(before.keys() & after.keys()):
                if differences := _differences(before[label], after[label]):
                    found[f"{what} {label}: {'; '.join(differences)}"] = {p for p in everything if p[side] == label}
        for was, now in ((EXACT, FORCED), (FORCED, EXACT)):
            if switched := self.pairs(was) & new.pairs(now):
                found[f"simulation.always was {was == FORCED}, now {now == FORCED}".lower()] = switched
        return found

    def merged(self, new: "Contents", spoilt: set[Names]) -> "Contents":
        """These contents once they have dropped the spoilt pairs and taken in `new`."""
        (request,), kept = new.requests, []
        for earlier in self.requests:
            if sound := set(product(earlier.axes["method"], earlier.axes["population"])) - spoilt:
                methods, populations = (sorted(set(labels)) for labels in zip(*sound, strict=True))
                kept.append(replace(earlier, axes={**earlier.axes, "method": methods, "population": populations}))
        if not kept:
            return new
        simulates = bool(new.pairs(SIMULATED, FORCED))
        requests = [earlier for earlier in kept if not request.covers(earlier)]
        if not any(r.covers(request) and (not simulates or r.goal == request.goal) for r in requests):
            requests.append(request)
        modes: dict[str, dict[str, str]] = {}
        for asked in requests:
            for m in asked.axes["method"]:
                row = self.modes.get(m, {}) | new.modes.get(m, {})
                modes.setdefault(m, {}).update({p: row[p] for p in asked.axes["population"]})
        used = {p for row in modes.values() for p in row}
        return replace(
            new,
            simulation=new.simulation if simulates else self.simulation,
            methods={
                m: _with_files_of(self.methods.get(m, {}), identity)
                for m, identity in (self.methods | new.methods).items()
                if m in modes
            },
            populations={p: identity for p, identity in (self.populations | new.populations).items() if p in used},
            coordinates={axis: self.coordinates.get(axis, {}) | own for axis, own in new.coordinates.items()},
            modes=modes,
            requests=requests,
            effects=sorted({*self.effects, *new.effects}),
            by_population=self.by_population or new.by_population,
            worst_case=self.worst_case or new.worst_case,
        )


@cache
def versions() -> dict[str, str]:
    found = {name: sys.modules[name].__version__ for name in ("numpy", "scipy", "numba")}
    return {"bf-sweep": __version__, "python": sys.version.split()[0], **found, "dask": metadata.version("dask")}


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], keys: Any = None) -> list[str]:
    if "group1" in old and "group1" in new:
        return [f"{group}: {text}" for group in old for text in _differences(old[group], new[group])]
    ignored = (*_WHEREABOUTS, DATA_FILES) + ("fingerprint",) * (old.get("fingerprint") is None)  # None: not comparable.
    before, after = old.get(DATA_FILES, {}), new.get(DATA_FILES, {})
    if edited := [name for name in after if before.get(name, after[name]) != after[name]]:
        return [f"the data in {listing(edited)} have changed"]
    return [
        f"its {'data have' if 'file' in {**old, **new} else 'code has'} changed"
        if key == "fingerprint"
        else f"{key} was {old.get(key, 'not given')}, now {new.get(key, 'not given')}"
        for key in keys or {**old, **new}
        if key not in ignored and old.get(key) != new.get(key)
    ]


def _with_files_of(old: Mapping[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The new identity. If the old cells are kept, so are the checksums of the data files that they used."""
    if DATA_FILES not in old or _differences(old, new):
        return new
    return new | {DATA_FILES: old[DATA_FILES] | new.get(DATA_FILES, {})}
