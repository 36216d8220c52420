"""A checked spec."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sweep.engines.populations import Population
from sweep.engines.tally import Simulation
from sweep.model.definitions import Future, Method, Procedure, Test, target_name
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis
from sweep.model.records import by_name
from sweep.model.settings import Settings
from sweep.problems.engine import Cells
from sweep.problems.record import Problem

DATA_FILES = "file_fingerprints"  # In the identity of a user's function: the checksum of each file that it reads.
PLOTS = (
    *("domination", "coverage", "length", "tradeoff", "frontier", "map", "power", "adjusted-power", "tails", "tail"),
    *("tail-lower", "tail-upper", "lowest-coverage", "relative-length", "mean-length", "length-median"),
    *("failures", "replicates", "nested-loop", "zip", "conditional"),
)


@dataclass(frozen=True)
class Request:
    """The cells that a spec asks for, by their labels alone. Each axis is sorted."""

    axes: Mapping[str, list[Any]]
    designs: list[list[int]] | None  # None is every pair of n1 and n2.
    simulation: Simulation

    @property
    def design_count(self) -> int:
        return len(self.axes["n1"]) * len(self.axes["n2"]) if self.designs is None else len(self.designs)

    @property
    def cells(self) -> int:
        return self.design_count * math.prod(
            len(self.axes[axis]) for axis in ("method", "ratio", "level", "population")
        )

    @property
    def goal(self) -> tuple[int, float | None]:
        return self.simulation.replicates, self.simulation.target_se

    def each_design(self) -> Iterator[tuple[int, ...]]:
        return map(tuple, self.designs or itertools.product(self.axes["n1"], self.axes["n2"]))

    def covers(self, other: "Request") -> bool:
        """Whether it asks for every cell that the other does."""
        if not all(set(other.axes[axis]) <= set(labels) for axis, labels in self.axes.items()):
            return False
        return self.designs is None or (
            other.design_count <= self.design_count and set(self.each_design()) >= set(other.each_design())
        )


@dataclass(frozen=True)
class Spec:
    problem: Problem
    request: Request
    methods: Mapping[str, Method]
    populations: Mapping[str, Population]
    by_population: bool  # Whether the dataset has that dimension.
    effects: list[float]
    future: Future
    worst_case: bool
    store: str
    plots: tuple[str, ...] | None = None
    cluster: Mapping[str, Any] | None = field(default=None, repr=False)  # May hold secrets.
    hypothesis: Hypothesis = ANY_DIFFERENCE
    align: float = 0.0

    def has_exact_form(self, method: str, population: str) -> bool:
        return self.populations[population].normal and not isinstance(self.methods[method].definition, Procedure | Test)

    @property
    def settings(self) -> Settings:
        return Settings(self.future, self.hypothesis, self.align)

    @property
    def coordinates(self) -> dict[str, dict[str, dict[str, Any]]]:
        """What the dataset says of each method and population, beside its label."""

        def target(method: Method) -> str:
            if isinstance(method.definition, Test):
                return "none"
            return target_name(getattr(method.definition, "trim", 0), self.problem.target)

        return {
            "method": {label: {"target": target(method), **method.crossed} for label, method in self.methods.items()},
            "population": {label: population.coordinates for label, population in self.populations.items()},
        }

    @property
    def notes(self) -> list[str]:
        smallest = min(self.request.axes["n1"][0], self.request.axes["n2"][0])
        return [
            f"{label}: at n = {smallest} its limits can be infinite, and so can its mean length. "
            "See length_median and failures."
            for label, method in self.methods.items()
            if isinstance(method.definition, Procedure) and smallest <= method.definition.endless_up_to
        ]

    def revision(self, method: Method) -> int:
        return 1 if method.foreign else by_name(self.problem.methods)[method.identity["use"]].revision

    def cells(self, names: Sequence[tuple[str, ...]], sizes: Mapping[str, Any], labels: Mapping[str, Any]) -> Cells:
        """For an engine. `names` are pairs of a method and a population, which is the same in all."""
        methods, population = [self.methods[method] for method, _ in names], self.populations[names[0][1]]
        return Cells(methods, population, sizes, labels, self.settings, self.request.simulation)
