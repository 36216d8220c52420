"""Checks a spec's keys, alone and together."""

import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from sweep.engines.populations import Population
from sweep.engines.tally import ESTIMATORS, Simulation
from sweep.model import values
from sweep.model.definitions import NO_FUTURE, Designs, Future, Method, Procedure, Rule, Test
from sweep.model.errors import InputError, unknown
from sweep.model.hypothesis import ANY_DIFFERENCE, Hypothesis
from sweep.model.records import between, choice
from sweep.problems import DEFAULT, find_problem
from sweep.spec import axes, entries
from sweep.spec.designs import read_designs
from sweep.spec.document import read_document
from sweep.spec.model import PLOTS, Request, Spec
from sweep.spec.populations import read_populations

MOST_EFFECT = 1000  # In standard deviations, as a margin is too.
MOST_CELLS = 10**10
MOST_GRID = 10**11  # With the cells that `designs` excludes.
MOST_REPLICATES = 10**10
MOST_OBSERVATIONS = 2 * axes.MOST_SIZE

KEYS = (
    *("methods", "n1", "n2", "designs", "ratio", "sd_ratio", "level", "effect", "populations", "simulation"),
    *("align", "hypothesis", "future", "worst_case", "problem", "store", "plots", "cluster"),
)
SIMULATION_KEYS = ("replicates", "target_se", "max_replicates", "seed", "always", "estimator")
CLUSTERS = ("slurm", "pbs", "sge", "lsf")
_EXAMPLES = {"methods": "[hsu, welch]", "ratio": "[0.1, 1, 10]"}


def read_spec(source: str | os.PathLike[str] | Mapping[str, Any]) -> Spec:
    """The spec in a YAML file or a mapping. A fault raises InputError, with the file and line."""
    if isinstance(source, Mapping):
        return _read(source, Path(), "sweep")
    path = Path(source).expanduser()
    document = read_document(path)
    try:
        return _read(document.data, path.parent, path.stem)
    except InputError as error:
        raise InputError(f"{document.locate(error.path)}: {error}") from error.__cause__


def _read(data: Any, folder: Path, name: str) -> Spec:
    if not isinstance(data, Mapping):
        raise InputError("a spec holds keys such as methods, n1, n2 and ratio. `sweep init` writes one to start from.")
    given = axes.fields(data, "the spec", KEYS)

    def read(key: str, reader: Any, *arguments: Any, default: Any = ...) -> Any:
        if given.get(key) is None and default is not ...:
            return default
        if key not in given:
            raise InputError(f"the spec has no {key}. Add a line like `{key}: {_EXAMPLES[key]}`.")
        with InputError.inside(key):
            return reader(given[key], *arguments)

    problem = read("problem", find_problem, default=DEFAULT)
    for key in problem.refuses:
        if given.get(key) is not None:
            raise InputError(f"{key} has no meaning for the problem {problem.name}. Remove it.", key)
    methods = read("methods", entries.read_methods, problem, folder)
    n1, n2, designs = read_designs(given)
    if given.get("sd_ratio") is None:
        ratio = read("ratio", axes.read_axis, "ratio", values.ratio)
    elif given.get("ratio") is not None:
        raise InputError("sd_ratio stands in place of ratio, which is its square. Keep one of them.", "sd_ratio")
    else:
        ratio = read("sd_ratio", axes.read_sd_ratios)
    level = read("level", axes.read_axis, "level", values.level, default=[0.95])
    populations = read("populations", read_populations, folder, default={})
    align = read("align", _align, default=0.0)
    labels = {"method": list(methods), "n1": n1, "n2": n2, "ratio": ratio, "level": level}
    request = Request(
        {**labels, "population": list(populations) or ["normal"]},
        designs,
        read("simulation", _simulation, default=Simulation()),
    )
    effects = read("effect", axes.read_axis, "effect", read_effect, default=[])
    future = read("future", read_future, default=NO_FUTURE)
    _check_size(request, len(effects))
    checked = {}
    for label, (index, method) in methods.items():
        with InputError.inside("methods", index):
            checked[label] = _check_method(method, request, future)
    # A query may never run a user's code, so the run searches all ratios for it.
    own_rules = any(method.foreign and isinstance(method.definition, Rule) for method in checked.values())
    spec = Spec(
        problem,
        request,
        checked,
        {label: found.aligned(align) for label, (_, found) in populations.items()} or {"normal": Population()},
        bool(populations),
        effects,
        future,
        read("worst_case", values.flag, "worst_case", default=own_rules),
        read("store", _store, default=f"results/{name}.zarr"),
        read("plots", _plots, default=None),
        read("cluster", _cluster, default=None),
        hypothesis=read("hypothesis", _hypothesis, default=ANY_DIFFERENCE),
        align=align,
    )
    if spec.hypothesis != ANY_DIFFERENCE and not (effects or spec.worst_case):
        raise InputError("hypothesis says what power is about, and power needs an effect. Add one.", "hypothesis")
    for label, method in checked.items() if spec.hypothesis.sides == 2 else ():
        if not getattr(method.definition, "one_sided", True):
            raise InputError(f"{label} gives only a two-sided p-value, so it cannot test this claim.", "hypothesis")
    largest = max([problem.observations(n1[-1], n2[-1]), *(m for m in future if m < math.inf)])
    exact = not request.simulation.always and all(spec.has_exact_form(m, p) for m in checked for p in spec.populations)
    if largest > MOST_OBSERVATIONS and not exact:
        raise InputError(f"a simulated data set is past the limit of {MOST_OBSERVATIONS:,} observations.", "simulation")
    return spec


def _align(typed: Any) -> float:
    if isinstance(typed, list | tuple):
        raise InputError("align takes one of mean, median and {trim: 0.2}. Run each into a store of its own.")
    return values.centre(typed, "align")


def read_effect(typed: Any) -> float:
    value = values.number(typed, "effect")
    if abs(value) > MOST_EFFECT:
        raise InputError(
            f"effect {value:g} is past the limit of {MOST_EFFECT:,}. It is in standard deviations, like 0.5."
        )
    return value + 0.0


def _hypothesis(typed: Any) -> Hypothesis:
    given = (
        {"alternative": typed}
        if isinstance(typed, str)
        else axes.fields(typed, "hypothesis", ("alternative", "margin"))
    )
    if given.get("alternative") is None:
        raise InputError("hypothesis needs an alternative: less, greater, equivalent or two-sided.")
    hypothesis = Hypothesis.read(**given)
    if max(map(abs, hypothesis.margins)) > MOST_EFFECT:
        raise InputError(f"a margin is past the limit of {MOST_EFFECT:,}. It is in standard deviations.", "margin")
    return hypothesis


def _simulation(typed: Any) -> Simulation:
    given = axes.fields(typed, "simulation", SIMULATION_KEYS)
    if "replicates" in given and "max_replicates" in given:
        raise InputError("replicates and max_replicates are the same cap. Keep one.", "max_replicates")
    readers = {
        "replicates": lambda value: values.whole(value, "replicates", 2, MOST_REPLICATES),
        "target_se": between("target_se", 1e-12, 1, None, "the standard error of a coverage", closed="low").read,
        "seed": lambda value: values.whole(value, "seed", 0, 2**128),
        "always": lambda value: values.flag(value, "always"),
        "estimator": choice("estimator", ESTIMATORS, "how a simulation estimates").read,
    }
    settings: dict[str, Any] = {"replicates": 1_000_000} if given.get("target_se") is not None else {}
    for key, value in given.items():
        if value is not None:
            with InputError.inside(key):
                settings[key.removeprefix("max_")] = readers[key.removeprefix("max_")](value)
    return Simulation(**settings)


def read_future(typed: Any) -> Future:
    if typed is None:
        return NO_FUTURE
    sizes = axes.items(typed, "future")
    if len(sizes) > 2:
        raise InputError("future is the sizes of the two future samples, like [1, 1] or [10, 20].")
    first, second = (
        math.inf if values.number(m, "future") == math.inf else float(values.whole(m, "future", 1, 10**15))
        for m in (sizes[0], sizes[-1])
    )
    return first, second


def _store(typed: Any) -> str:
    if not isinstance(typed, str | os.PathLike) or not str(typed).strip():
        raise InputError("store must be a path or URL, like results/study.zarr.")
    return str(typed)


def _plots(typed: Any) -> tuple[str, ...]:
    kinds = [] if typed == [] else [values.name(kind) for kind in axes.items(typed, "plots")]
    for index, kind in enumerate(kinds):
        if kind not in PLOTS:
            raise InputError(unknown("plot", kind, PLOTS), index)
    return tuple(dict.fromkeys(kinds))


def _cluster(typed: Any) -> dict[str, Any]:
    given = axes.fields(typed, "cluster")
    given["use"] = values.name(given.get("use"))
    if given["use"] not in CLUSTERS:
        raise InputError(unknown("cluster", given["use"], CLUSTERS), "use")
    with InputError.inside("jobs"):
        jobs = given.get("jobs", 1)
        if isinstance(jobs, Mapping):
            ends = axes.fields(jobs, "jobs", ("min", "max"))
            low = values.whole(ends.get("min", 0), "min", 0, 100_000)
            given["jobs"] = (low, values.whole(ends.get("max"), "max", max(low, 1), 100_000))
        else:
            given["jobs"] = (values.whole(jobs, "jobs", 1, 100_000),) * 2
    return given


def _check_size(request: Request, effects: int) -> None:
    longest = max(("n1", "n2", "ratio", "level"), key=lambda axis: len(request.axes[axis]))
    cells = request.cells * max(effects, 1)
    if cells > MOST_CELLS:
        raise InputError(f"the spec has {cells:,} cells, past the limit of {MOST_CELLS:,}. Shorten an axis.", longest)
    if math.prod(map(len, request.axes.values())) > MOST_GRID:
        raise InputError(f"the designs span a grid past the limit of {MOST_GRID:,} cells. Use fewer sizes.", "designs")
    if effects > entries.MOST_ENTRIES:
        raise InputError(f"effect has {effects:,} values, past the limit of {entries.MOST_ENTRIES:,}.", "effect")


def check_exists(method: Method, sizes: Iterable[int], level: float, future: Future = NO_FUTURE) -> None:
    """Refuses a method that has no interval for a sample of one of these sizes, at this level."""
    definition = method.definition
    if isinstance(definition, Procedure | Test) and future != NO_FUTURE:
        raise InputError(f"{method.label} is not a rule, and cannot predict. Remove it, or remove future.")
    for n in sorted(sizes) if definition.objection else ():
        if objection := definition.objection(n, 1 - level):
            raise InputError(f"{method.label} cannot be computed: {objection}.")


def _check_method(method: Method, request: Request, future: Future) -> Method:
    """The method, if it exists on the whole grid. A user's is tried, and comes back with its cost."""
    n1, n2, levels = request.axes["n1"], request.axes["n2"], request.axes["level"]
    check_exists(method, n1 + n2, levels[-1], future)
    if not method.foreign:
        return method
    from sweep.spec.user.adapt import tried, with_files_of_study

    ends = np.array(request.designs or [[n1[0], n2[0]], [n1[-1], n2[-1]]], float)
    alphas = [1 - level for level in levels]
    method = with_files_of_study(method, request.each_design(), alphas)
    return tried(method, Designs(ends[:, 0], ends[:, 1]), np.array(request.axes["ratio"]), alphas)
