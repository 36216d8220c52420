"""`sweep advise`."""

import textwrap
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sweep.cli import datafiles
from sweep.cli.options import Methods, Typed, method_from, option, split
from sweep.cli.output import Json, say, say_json, show
from sweep.io.tabular import Table
from sweep.model.errors import listing

if TYPE_CHECKING:
    from sweep.inference.advice import Advice


def advise(
    n1: Annotated[Typed, option("The first sample's size. Alone, with --power, it fixes that group.")] = None,
    n2: Annotated[Typed, option("The second sample's size.")] = None,
    level: Annotated[Typed, option("The level of the two-sided interval, like 0.95 or 95%.", "LEVEL")] = None,
    alpha: Annotated[Typed, option("The size of the test, in place of --level. Default: 0.05.")] = None,
    alternative: Annotated[str, option("The claim: two-sided, less, greater or equivalent.", "SIDE")] = "two-sided",
    margin: Annotated[Typed, option("What the difference is tested against; for equivalence, LOW:HIGH.")] = None,
    ratio: Annotated[Typed, option("The range that σ1²/σ2² may lie in. Default: 0:inf.", "LOW:HIGH")] = None,
    effect: Annotated[Typed, option("A difference in standard deviations: adds the lowest power.")] = None,
    difference: Annotated[
        Typed, option("μ1 − μ2 in the outcome's units, in place of --effect. It needs --sd1.")
    ] = None,
    sd1: Annotated[Typed, option("The first group's standard deviation, or its range LOW:HIGH.")] = None,
    sd2: Annotated[Typed, option("The same for the second group. Default: that of the first.")] = None,
    width: Annotated[Typed, option("Plan for an interval narrower than this, with probability --power.")] = None,
    power: Annotated[Typed, option("A target: adds the smallest samples, or the least detectable difference.")] = None,
    allocation: Annotated[Typed, option("n2/n1, or best. Default: 1 with --sd1, else best.", "RATIO|best")] = None,
    cost: Annotated[Typed, option("The cost of one observation in each group.", "C1,C2")] = None,
    dropout: Annotated[str, option("The fraction who will give no outcome, like 10%.")] = "0",
    method: Methods = None,
    pilot: Annotated[Path | None, option("Check the plan by simulation on the shape of these data.", "FILE")] = None,
    value: datafiles.Value = None,
    group: datafiles.Group = None,
    groups: datafiles.Labels = None,
    columns: datafiles.Columns = None,
    sheet: datafiles.Sheet = None,
    decimal: datafiles.Decimal = None,
    seed: Annotated[int, option("The seed of the pilot's simulation.")] = 0,
    plot: Annotated[Path | None, option("Draw power against n to a .png, .svg or .pdf file.", "FILE")] = None,
    as_json: Json = False,
) -> None:
    """Say which rule to use for a design, or how large the samples must be."""
    from sweep.inference import advice

    if plot:
        from sweep.views.figures import canvas

        canvas.check_format(plot)
    typed: dict[str, Any] = {
        **{"n1": n1, "n2": n2, "level": level, "alpha": alpha, "alternative": alternative, "margin": margin},
        **{"ratio": ratio, "effect": effect, "difference": difference, "sd1": sd1, "sd2": sd2, "width": width},
        **{"power": power, "allocation": allocation, "cost": cost, "dropout": dropout, "seed": seed},
    }
    samples, layout = {}, datafiles.FileOptions(value, group, groups, columns, sheet, decimal)
    if pilot:
        samples = layout.read_pilot(pilot).values
        typed["pilot"] = list(samples.values())
    else:
        layout.check_unused()
    found = advice.advise(**typed, methods=[method_from(name) for name in split(method)] or advice.CANDIDATES)
    if plot:
        canvas.save(found.plot(), plot)
    if as_json:
        say_json({key: value for key, value in asdict(replace(found, _draw=None)).items() if key != "_draw"})
        return
    _show_verdicts(found)
    if found.sizes:
        _show_sizes(found, priced=cost is not None)
    if found.pilot:
        _show_pilot(found, samples)
    if found.sentence:
        _paragraph(f"For the protocol: {found.sentence}")


def _paragraph(text: str) -> None:
    say("\n" + textwrap.fill(text, 100, break_on_hyphens=False))


def _yes(holds: bool) -> str:
    return "yes" if holds else "no"


def _range(low: float, high: float, form: str) -> str:
    return " to ".join(dict.fromkeys([format(low, form), format(high, form)]))


def _table(columns: dict[str, list[str]]) -> Table:
    numeric = [name for name in columns if name not in ("method", "holds level")]
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], numeric=numeric)


def _chance(found: "Advice") -> str:
    return "lowest " + ("probability" if found.width else "power")


def _show_verdicts(found: "Advice") -> None:
    (low, high), rows = found.ratio, found.methods
    ratios = _range(low, high, "g")
    say(f"Normal data, n1 = {found.n1}, n2 = {found.n2}, level {found.level:g}, ratio {ratios}.\n")
    columns = {
        "method": [row.method for row in rows],
        "holds level": [_yes(row.holds_level) for row in rows],
        "lowest coverage": [f"{row.lowest_coverage:.10f}" for row in rows],
        "at ratio": [f"{row.at_ratio:.4g}" for row in rows],
        "length relative to hsu": [_range(row.shortest, row.longest, ".3f") for row in rows],
    }
    if rows[0].power is not None:
        columns[_chance(found)] = [f"{row.power:.4f}" for row in rows]
    if rows[0].detectable is not None:
        columns[f"difference with power {found.power:g}"] = [
            f"{row.detectable:.6g}".replace("nan", "none") for row in rows
        ]
    show(_table(columns))
    if found.use is None:
        say("\nNone of these holds the level over this range. Use banerjee, which always does.")
    else:
        say(f"\nUse {found.use}. Of the methods that hold the level here, it is never far from the shortest.")
    if found.use_proven not in (None, found.use):
        say(f"For validity that is proven at every ratio, use {found.use_proven}.")


def _show_sizes(found: "Advice", priced: bool) -> None:
    if found.width:
        aim = f"probability {found.power:g} of a width below {found.width:g}"
    else:
        true = f"effect {found.effect:g}" if found.difference is None else f"a difference of {found.difference:g}"
        aim = f"power {found.power:g} at {true}"
    where = ", at every ratio of the range" if found.ratio[0] < found.ratio[1] else ""
    say(f"\nThe {'cheapest' if priced else 'smallest'} samples with {aim}{where}:\n")
    rows = found.sizes
    columns = {
        "method": [row.method for row in rows],
        "n1": [str(row.n1) for row in rows],
        "n2": [str(row.n2) for row in rows],
        _chance(found): [f"{row.power:.4f}" for row in rows],
        "lowest coverage": [f"{row.lowest_coverage:.10f}" for row in rows],
        "holds level": [_yes(row.holds_level) for row in rows],
    }
    if priced:
        columns["cost"] = [f"{row.cost:.10g}" for row in rows]
    if found.dropout:
        columns["enrol"] = [f"{row.enrol1} + {row.enrol2}" for row in rows]
    show(_table(columns))
    for reason in found.unreachable.values():
        _paragraph(reason[0].upper() + reason[1:])


def _show_pilot(found: "Advice", samples: dict[str, Any]) -> None:
    rows, names = found.pilot, [f"{name} ({len(values):,} values)" for name, values in samples.items()]
    shapes = (
        f"both groups shaped like {names[0]}"
        if len(names) == 1
        else f"group 1 shaped like {names[0]} and group 2 like {names[1]}"
    )
    _paragraph(f"In {min(row.replicates for row in rows):,} simulated studies, with {shapes}:")
    columns = {
        "method": [row.method for row in rows],
        "n1": [str(row.n1) for row in rows],
        "n2": [str(row.n2) for row in rows],
    }
    if rows[0].power is not None:
        columns["power"] = [f"{row.power:.4f} ± {row.power_se:.4f}" for row in rows]
    columns["false claims"] = [f"{row.actual_alpha:.4f} ± {row.actual_alpha_se:.4f}" for row in rows]
    say("")
    show(_table(columns))
    short = [
        row.method
        for row in rows
        if found.sizes and row.power is not None and row.power + 2 * (row.power_se or 0) < (found.power or 0)
    ]
    liberal = [row.method for row in rows if row.actual_alpha - 2 * row.actual_alpha_se > found.alpha]
    faults = [f"the power of {listing(short)} falls short of {found.power}"] * bool(short)
    faults += [f"the chance of a false claim by {listing(liberal)} exceeds α = {found.alpha:g}"] * bool(liberal)
    _paragraph(f"On this shape {', and '.join(faults) or 'the plan holds, within two standard errors'}.")
