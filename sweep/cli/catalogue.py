"""`sweep methods` and `sweep critical-values`."""

import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

from sweep.cli.options import method_from, split
from sweep.cli.output import Format, Json, TableFormat, say, say_json, show
from sweep.io.outfile import replacing
from sweep.io.tabular import Table

ProblemName = Annotated[
    str, typer.Option("--problem", help="What to estimate: difference-of-means or variance-of-means.")
]
_VALIDITY = {"proven": "proven", "checked": "checked numerically, not proven", "no": "not guaranteed"}


def methods(problem: ProblemName = "difference-of-means", as_json: Json = False) -> None:
    """List the built-in methods, with formula, source and validity."""
    from sweep.model.records import REQUIRED
    from sweep.problems import find_problem

    chosen = find_problem(problem)
    rows: list[dict[str, Any]] = [
        {key: getattr(entry, key) for key in ("name", "aliases", "formula", "source", "validity")}
        | {
            "options": {
                o.name: {"meaning": o.meaning} | ({} if o.default is REQUIRED else {"default": o.default})
                for o in entry.options
            }
        }
        for entry in chosen.methods
    ]
    if as_json:
        say_json({"notation": chosen.notation, "methods": rows})
        return
    for row in rows:
        say(row["name"] + (f"  (also {', '.join(row['aliases'])})" if row["aliases"] else ""))
        say(f"    formula   {row['formula']}\n    source    {row['source']}")
        say(f"    validity  {_VALIDITY[row['validity']]}")
        for name, option in row["options"].items():
            say(f"    option    {name} ({_default(option)}): {option['meaning']}")
    validity = "Validity is coverage of at least the level at every ratio, on normal data."
    say("\n" + textwrap.fill(f"{chosen.notation} {validity}", 100))


def _default(option: dict[str, Any]) -> str:
    if "default" not in option:
        return "required"
    return "optional" if option["default"] is None else f"default {option['default']}"


def critical_values(
    method: Annotated[
        str, typer.Argument(metavar="METHOD", help="A rule, like calibrated, bayes:prior_power=2 or mine.py:damped.")
    ],
    n1: Annotated[list[str], typer.Option(help="One or more sizes of the first sample.")],
    n2: Annotated[list[str], typer.Option(help="One or more sizes of the second sample.")],
    level: Annotated[list[str] | None, typer.Option(help="One or more confidence levels. Default: 0.95.")] = None,
    share: Annotated[list[str] | None, typer.Option(help="Observed shares. Default: 0 to 1 in steps of 0.05.")] = None,
    form: Format = TableFormat.terminal,
    out: Annotated[Path | None, typer.Option(help="Write a tidy CSV file instead.")] = None,
) -> None:
    """Tabulate a rule's multiplier against the observed share."""
    from sweep.inference.rules import critical_table

    found = critical_table(
        method_from(method), n1=split(n1), n2=split(n2), level=split(level) or 0.95, share=split(share) or None
    )
    if out:
        with replacing(out) as draft:
            found.to_dataframe().to_csv(draft)
        say(f"Wrote {found.size:,} rows to {out}")
        return
    frame = found.to_series().unstack("share").T
    header = ["share", *(f"({first}, {second}) at {one:g}" for first, second, one in frame.columns)]
    show(Table(header, [[f"{w:g}", *(f"{c:.8f}" for c in row)] for w, row in frame.iterrows()], numeric=header), form)
