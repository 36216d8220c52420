"""The text that `sweep interval` prints, from what its --json prints."""

import math
from typing import Any

from sweep.cli.output import say, show
from sweep.io.tabular import Table, format_coverage, format_ratio
from sweep.model.errors import listing
from sweep.model.hypothesis import Hypothesis


def _number(value: float | None, digits: int) -> str:
    return "–" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def _show_groups(result: dict[str, Any]) -> None:
    groups = result["groups"]
    used = listing([f"{group['n']:,} in {group['name']}" for group in groups])
    remarks = [
        f"Used {sum(group['n'] for group in groups):,} values: {used}.",
        *[f"Left out {result['skipped']:,} empty or missing."] * bool(result["skipped"]),
        *[f"Left out {result['ungrouped']:,} with no group."] * bool(result["ungrouped"]),
        *[f"Values are in {result['unit']}."] * bool(result["unit"]),
    ]
    say(" ".join(remarks) + "\n")
    if len(groups) <= 12:
        titles = {"mean": "mean", "sd": "SD", "geometric_mean": "geometric mean"}
        keys = [key for key in titles if key in groups[0]]
        rows = [[group["name"], f"{group['n']:,}", *(_number(group[key], 8) for key in keys)] for group in groups]
        show(Table(["group", "n", *(titles[key] for key in keys)], rows, numeric=["n", *titles.values()]))
        say("")


def _heading(result: dict[str, Any]) -> str:
    heading = f"{100 * result['level']:.10g}% intervals for {result['target']}"
    if "null" not in result:
        return f"{heading}."
    side, margin = result["alternative"], result["margin"]
    if margin is None:
        return f"{heading}, {side}; p-values test {result['null']:g}."
    claim = Hypothesis.read(side, margin)
    test = "two one-sided tests, each" if side == "equivalent" else "a one-sided test"
    inferiority = "non-inferiority" if claim.is_true_at(1 if result["log"] else 0) else "superiority"
    kind = "equivalence" if side == "equivalent" else inferiority
    formula = claim.describe("ratio" if result["log"] else "difference")
    return f"{heading}.\nThe claim is {kind}, {formula}, by {test} at α = {result['alpha']:.10g}."


def _notes(rows: list[dict[str, Any]], equivalence: bool) -> list[str]:
    notes = ["Lowest coverage is over all variance ratios, for normal data at these sample sizes."]
    if any(row["coverage_se"] != 0 for row in rows):
        notes.append("For a procedure or a test it is simulated at a few ratios, if that takes only seconds.")
    if tests := [row["method"] for row in rows if math.isnan(row["low"])]:
        notes.append(f"A test ({listing(tests)}) has no interval. Its coverage is how often it keeps a true null.")
    if others := [row for row in rows if row.get("target") not in (None, "mean", "none")]:
        named = ", ".join(f"{row['method']} ({row['target']})" for row in others)
        notes.append(f"The target is not the mean for {named}.")
    if equivalence:
        notes.append("The statistic is that of the test against the nearer margin, and the p-value is the larger.")
    return notes + [f"{row['method']} has no p-value: {row['note']}." for row in rows if row.get("note")]


def describe(result: dict[str, Any]) -> None:
    _show_groups(result)
    say(_heading(result) + "\n")
    rows = result["methods"]
    columns = {"method": [row["method"] for row in rows]}
    columns |= {key: [_number(row[key], 8) for row in rows] for key in ("estimate", "low", "high")}
    if "null" in result:
        figures = {"statistic": ("statistic", 5), "df": ("df", 7), "p-value": ("pvalue", 6)}
        columns |= {title: [_number(row[key], digits) for row in rows] for title, (key, digits) in figures.items()}
        columns["p-value"] = ["<1e-12" if text == "0" else text for text in columns["p-value"]]  # It has underflowed.
    if result.get("margin") is not None:
        columns["shown"] = ["yes" if row["shown"] else "no" for row in rows]
    columns["lowest coverage"] = [format_coverage(row["lowest_coverage"], row["coverage_se"]) for row in rows]
    columns["at ratio"] = [format_ratio(row["at_ratio"]) for row in rows]
    notes = _notes(rows, result.get("alternative") == "equivalent")
    show(Table(list(columns), list(zip(*columns.values(), strict=True)), notes, list(columns)[1:]))
