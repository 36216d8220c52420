"""Several methods on one data set, each with its lowest coverage at these sample sizes."""

from pathlib import Path
from typing import Any

import numpy as np

from sweep.engines.populations import Population
from sweep.engines.tally import Simulation
from sweep.inference.intervals import interval
from sweep.inference.samples import read_group
from sweep.inference.variance import variance_of_means
from sweep.model.definitions import Designs, Method, Procedure, Test, target_name
from sweep.model.errors import InputError, brief, listing
from sweep.problems import DEFAULT
from sweep.problems import variance as variance_problem
from sweep.problems.record import Problem
from sweep.spec.entries import read_method
from sweep.spec.reader import read_future

USUAL = ("banerjee", "hsu", "calibrated", "fiducial", "welch", "pooled")
_RATIOS = np.array([1e-4, 0.01, 0.1, 0.3, 1, 3, 10, 100, 1e4])
_SECONDS = 3.0  # Spent at most on simulating one procedure's coverage.


def _lowest(problem: Problem, method: Method, design: Designs, alpha: float) -> dict[str, Any]:
    """Exact over all ratios, or for a procedure or a test, simulated on a few."""
    definition = method.definition
    if not isinstance(definition, Procedure | Test):
        tail, ratio, _ = problem.worst(definition, design, alpha)
        return {"lowest_coverage": 1 - tail.item(), "at_ratio": ratio.item(), "coverage_se": 0.0}
    cost = (definition.setup + Population().cost) * (design.n1 + design.n2).item() + len(_RATIOS) * definition.cost
    if not (replicates := 1000 * min(10, int(_SECONDS / cost / 1000))):
        return {"lowest_coverage": np.nan, "at_ratio": np.nan, "coverage_se": np.nan}
    from sweep.inference.one_design import simulate  # It loads the executor, which rules do not need.

    values = simulate(method, design, _RATIOS.tolist(), 1 - alpha, Population(), Simulation(replicates))
    coverage, se = values["coverage"], values["coverage_se"]
    at = coverage.argmin()
    return {"lowest_coverage": coverage[at], "at_ratio": _RATIOS[at], "coverage_se": se[at]}


def _check_sizes(samples: dict[str, Any]) -> None:
    for name, sample in samples.items():
        if isinstance(sample, np.ndarray) and len(sample) < 2:
            raise InputError(
                f"group {brief(name)} has {'one value' if len(sample) else 'no values'}. "
                "Each needs at least two, to give a variance."
            )


def two_means(
    samples: dict[str, Any], methods: list[Any], plot: Path | None, options: dict[str, Any]
) -> dict[str, Any]:
    """`options` are keyword arguments of `sweep.interval`."""
    if len(samples) != 2:
        advice = " Choose two with --groups, or use --problem variance-of-means." if len(samples) > 2 else ""
        raise InputError(
            f"an interval compares two groups, but there {'is' if len(samples) == 1 else 'are'} "
            f"{len(samples)}: {listing(list(samples))}.{advice}"
        )
    _check_sizes(samples)
    chosen = [read_method(typed, DEFAULT, Path()) for typed in methods or USUAL]
    x, y = samples.values()
    results = [interval(x, y, method, **options) for method in chosen]
    first, rows = results[0], []
    level, sides = first.level, 2 if first.alternative in ("less", "greater") else 1
    design = Designs.one(first.n1, first.n2, read_future(options["future"]))
    for method, result in zip(chosen, results, strict=True):
        lowest = _lowest(DEFAULT, method, design, sides * (1 - level))
        lowest |= {
            "lowest_coverage": 1 - (1 - lowest["lowest_coverage"]) / sides,
            "coverage_se": lowest["coverage_se"] / sides,
        }
        limits = {
            key: getattr(result, key) for key in ("method", "estimate", "low", "high", "statistic", "df", "shown")
        }
        test = {"pvalue": None if result.objection else result.pvalue, "note": result.objection}
        kind = "none" if isinstance(method.definition, Test) else target_name(getattr(method.definition, "trim", 0))
        rows.append(limits | test | lowest | {"target": kind})
    kind = "future " * (options["future"] is not None) + "geometric " * first.log
    mean = kind and f"{kind}mean of "
    target = (" / " if first.log else " − ").join(mean + name for name in samples)
    if plot:
        from sweep.views.figures import canvas, confidence

        canvas.save(confidence.plausibility(results, target), plot)
    figures = ("n", "mean", "sd", *["geometric_mean"] * first.log)
    sizes = [
        {"name": name, **{key: getattr(first, f"{key}{i}") for key in figures}} for i, name in enumerate(samples, 1)
    ]
    return {
        "target": target,
        "groups": sizes,
        "level": level,
        "alternative": first.alternative,
        "alpha": first.alpha,
        "null": first.null,
        "margin": first.margin,
        "log": first.log,
        "methods": rows,
    }


def variance(samples: dict[str, Any], methods: list[Any], level: float) -> dict[str, Any]:
    _check_sizes(samples)
    problem, rows = variance_problem.PROBLEM, []
    for typed in methods or [entry.name for entry in problem.methods]:
        result = variance_of_means(samples.values(), typed, level)
        lowest = _lowest(problem, read_method(typed, problem, Path()), Designs.one(result.n1, result.n2), 1 - level)
        rows.append({key: getattr(result, key) for key in ("method", "estimate", "low", "high")} | lowest)
    groups = {name: read_group(sample, name, None, "raise") for name, sample in samples.items()}
    sizes = [{"name": name, "n": int(group.n), "mean": group.mean, "sd": group.sd} for name, group in groups.items()]
    return {"target": "the variance of the groups' true means", "groups": sizes, "level": level, "methods": rows}
