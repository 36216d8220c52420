"""`sweep large-enough`."""

import math
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sweep.cli.options import Typed, method_from, option
from sweep.cli.output import Json, say, say_json, show
from sweep.io.tabular import Table

if TYPE_CHECKING:
    from sweep.inference.large_enough import LargeEnough

_POPULATION = "Like expon, lognorm:s=1 or pilot.csv:column=revenue, or in braces as in a spec."


def large_enough(
    population: Annotated[str, typer.Argument(metavar="POPULATION", help=_POPULATION)],
    method: Annotated[str, option("A method, like welch, yuen:trim=0.1 or mine.py:damped.", "METHOD")] = "welch",
    allocation: Annotated[str, option("n2/n1, like 9 for 10% to 90%.")] = "1",
    ratio: Annotated[str, option("The ratio of the variances, σ1²/σ2².")] = "1",
    level: Annotated[str, option("The level of the two-sided interval, like 0.95 or 95%.", "LEVEL")] = "0.95",
    tolerance: Annotated[str, option("How far each tail may be from α/2, as a fraction of α/2.")] = "0.2",
    align: Annotated[Typed, option("For a test, the centre that the groups share.", "mean|median")] = None,
    replicates: Annotated[Typed, option("The number of data sets to simulate at each size.")] = None,
    seed: Annotated[int, option("Fixes all draws.")] = 0,
    as_json: Json = False,
) -> None:
    """Find the sample sizes from which both tails of a method are about right."""
    from sweep.inference.large_enough import large_enough

    keys = {"allocation": allocation, "ratio": ratio, "level": level, "tolerance": tolerance, "align": align}
    found = large_enough(_population(population), method_from(method), **keys, replicates=replicates, seed=seed)
    say_json(vars(found) | {"tails": found.tails.to_dict("records")}) if as_json else _describe(found)


def _population(typed: str) -> Any:
    from sweep.spec.document import parse_document

    if typed.lstrip().startswith("{"):
        return parse_document(typed, "POPULATION").data
    given = method_from(typed)
    return {("file" if key == "use" and PurePath(value).suffix else key): value for key, value in given.items()}


def _describe(found: "LargeEnough") -> None:
    tails, (least, most) = found.tails, found.bounds
    claim = f"both tails of {found.method} between {least:.4g} and {most:.4g}"
    tried = f"n1 = {tails['n1'].iloc[-1]:,} and n2 = {tails['n2'].iloc[-1]:,}"
    if found.n1 == math.inf:
        say(f"On {found.population} data, even {tried} do not bring {claim}.")
    else:
        say(f"On {found.population} data, n1 = {found.n1:,} and n2 = {found.n2:,} or more keep {claim}.")
        unsure = f"A 95% interval for that n1 runs from {found.low:,} to {found.high:,}. " * (found.low < found.high)
        say(f"{unsure}Sizes were tried up to {tried}.")
    if 1 < abs(found.skewness) < math.inf:  # The rule's authors offer it for these only.
        say(f"The skewness is {found.skewness:.3g}, so 355 × skewness² asks for {found.rule_of_thumb:,} in each group.")
    say("")
    header = ["n1", "n2", "lower tail", "upper tail", "standard error"]
    rows = [
        [f"{n1:,}", f"{n2:,}", f"{lower:.4f}", f"{upper:.4f}", f"{max(errors):.4f}"]
        for n1, n2, lower, upper, *errors in tails.itertuples(index=False)
        if found.n1 / 16 <= n1 <= max(4 * found.n1, 16) or n1 == tails["n1"].iloc[-1]
    ]
    show(Table(header, rows, numeric=header))
