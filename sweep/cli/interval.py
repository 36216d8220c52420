"""`sweep interval`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sweep.cli import datafiles
from sweep.cli.catalogue import ProblemName
from sweep.cli.options import Methods, Typed, method_from, option, split
from sweep.cli.output import Json, say_json
from sweep.model.errors import InputError


def interval(
    file: datafiles.DataFile = None,
    value: datafiles.Value = None,
    group: datafiles.Group = None,
    groups: datafiles.Labels = None,
    columns: datafiles.Columns = None,
    mean1: Annotated[Typed, option("The first group's mean. Summary figures stand in place of a file.")] = None,
    sd1: Annotated[Typed, option("The first group's standard deviation.")] = None,
    n1: Annotated[Typed, option("The first group's size.")] = None,
    mean2: Annotated[Typed, option("The second group's mean.")] = None,
    sd2: Annotated[Typed, option("The second group's standard deviation.")] = None,
    n2: Annotated[Typed, option("The second group's size.")] = None,
    method: Methods = None,
    level: Annotated[Typed, option("The confidence level. Default: 0.95, and 0.9 for equivalence.", "LEVEL")] = None,
    alpha: Annotated[Typed, option("The size of the test, in place of --level.")] = None,
    alternative: Annotated[str, option("The claim: two-sided, less, greater or equivalent.", "SIDE")] = "two-sided",
    null: Annotated[Typed, option("The difference that the p-value tests. Default: 0.")] = None,
    margin: Annotated[Typed, option("A non-inferiority margin with its sign, or LOW:HIGH for equivalence.")] = None,
    log: Annotated[bool, typer.Option("--log", help="Give the ratio of geometric means. Margins are ratios.")] = False,
    future: Annotated[Typed, option("Predict the difference of future samples' means.", "M1,M2")] = None,
    seed: Annotated[int, option("The seed of the resamples.")] = 0,
    sheet: datafiles.Sheet = None,
    decimal: datafiles.Decimal = None,
    problem: ProblemName = "difference-of-means",
    plot: Annotated[Path | None, option("Draw the p-value curves to a .png, .svg or .pdf file.", "FILE")] = None,
    as_json: Json = False,
) -> None:
    """Apply the methods to data, side by side."""
    from sweep.cli.results import describe
    from sweep.inference import side_by_side
    from sweep.inference.samples import Summary
    from sweep.model import values
    from sweep.problems import find_problem

    two_means = find_problem(problem).name == "difference-of-means"
    figures = {"mean1": mean1, "sd1": sd1, "n1": n1, "mean2": mean2, "sd2": sd2, "n2": n2}
    given = {name: values.number(typed, name) for name, typed in figures.items() if typed is not None}
    if len(given) != (0 if file else 6) or not (file or two_means):
        raise InputError("give either a file, or all of --mean1, --sd1, --n1, --mean2, --sd2 and --n2.")
    samples: dict[str, Any] = {
        f"group {i}": Summary(**{key: given[f"{key}{i}"] for key in ("mean", "sd", "n")}) for i in (1, 2) if given
    }
    reading: dict[str, Any] = {"skipped": 0, "ungrouped": 0, "unit": ""}
    layout = datafiles.FileOptions(value, group, groups, columns, sheet, decimal)
    if file:
        found = layout.read(file, 2 if two_means else None)
        samples, reading = found.values, {key: getattr(found, key) for key in reading}
    else:
        layout.check_unused()
    methods = [method_from(typed) for typed in split(method)]
    if two_means:
        test = {"level": level, "alpha": alpha, "alternative": alternative, "margin": margin, "log": log}
        options = {
            "null": None if null is None else values.number(null, "null"),
            "future": split([future or ""]) or None,
            "seed": seed,
        }
        result = side_by_side.two_means(samples, methods, plot, test | options)
    elif any([plot, future, alternative != "two-sided", null, margin, alpha, log]):
        raise InputError(
            "--plot, --future, --alternative, --null, --margin, --alpha and --log apply to the difference of two means."
        )
    else:
        result = side_by_side.variance(samples, methods, values.level(level or 0.95))
    say_json(result | reading) if as_json else describe(result | reading)
