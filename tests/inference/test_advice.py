"""Advice on rules and sizes, against brute force."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import sweep
from sweep import InputError
from sweep.cli import app

QUICK = ["hsu", "banerjee", "welch", "pooled", "pretest"]


def printed(*arguments):
    done = CliRunner().invoke(app, ["advise", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_verdicts():
    advice = sweep.advise(n1=8, n2=23, effect=0.8)
    verdicts = {verdict.method: verdict for verdict in advice.methods}
    assert (advice.use, advice.use_proven) == ("calibrated", "banerjee")
    assert verdicts["hsu"].holds_level
    assert not verdicts["welch"].holds_level
    grid = sweep.evaluate("hsu", n1=8, n2=23, ratio=[0, 0.1, 1, 10, np.inf], effect=0.8)
    assert verdicts["hsu"].power == pytest.approx(grid["power"].min().item(), abs=1e-9)
    assert sweep.advise(n1=8, n2=23, ratio=1).use == "pooled"


@pytest.mark.parametrize(
    ("ratio", "effect", "method", "expected"),
    [("100:100", 1, "banerjee", (19, 4)), ("4:4", 0.5, "pooled", (65, 64)), ("1:1", 0.5, "pooled", (64, 64))],
)
def test_known_sizes(ratio, effect, method, expected):
    (sizes,) = sweep.advise(ratio=ratio, effect=effect, power=0.8, methods=method).sizes
    assert (sizes.n1, sizes.n2, sizes.holds_level) == (*expected, True)


@pytest.mark.parametrize("ratio", [(0, 0), (1e-3, 1e-3), (0.5, 0.5), (100, 100), (np.inf, np.inf), (4, 9)])
def test_sizes_against_brute_force(ratio):
    ratios = sorted(set(np.linspace(*ratio, 11) if ratio[0] < ratio[1] else ratio))
    for row in sweep.advise(ratio=ratio, effect=1.1, power=0.8, methods=QUICK).sizes:
        sizes = range(2, row.n1 + row.n2 + 1)
        ds = sweep.evaluate(row.method, n1=sizes, n2=sizes, ratio=ratios, effect=1.1)
        lowest = ds[["power", "coverage"]].min("ratio").squeeze()
        good = (lowest["power"] >= 0.8) & (lowest["coverage"] >= 0.95 - 1e-9)
        assert row.power >= 0.8
        assert good.loc[row.n1, row.n2] == row.holds_level
        assert not good.where(ds.n1 + ds.n2 < row.n1 + row.n2 + (not row.holds_level), False).any()


def test_a_fixed_group_that_only_some_rules_can_do_with():
    advice = sweep.advise(n1=6, difference=1.3, sd1=1, sd2=2, power=0.8, methods=["hsu", "wald"])
    assert [row.method for row in advice.sizes] == ["wald"]
    assert "hsu reaches at most" in advice.unreachable["hsu"]


def test_the_command_gives_what_python_does():
    trial = ["--difference=1", "--sd1=4:5", "--sd2=8", "--alternative=equivalent", "--margin=-5:6", "--power=90%"]
    found = json.loads(printed(*trial, "--method=banerjee", "--cost=1,4", "--dropout=20%", "--json"))
    keys = {"difference": 1, "sd1": (4, 5), "sd2": 8, "alternative": "equivalent", "margin": (-5, 6), "cost": (1, 4)}
    expected, (row,) = sweep.sample_size("banerjee", power=0.9, allocation="best", **keys), found["sizes"]
    assert (row["n1"], row["n2"], row["cost"], found["level"]) == (expected.n1, expected.n2, expected.cost, 0.9)
    assert (row["enrol1"], row["enrol2"]) == (-(-5 * expected.n1 // 4), -(-5 * expected.n2 // 4))
    assert "equivalence (-5 < μ1 − μ2 < 6) by two one-sided tests, each at α = 0.05" in found["sentence"]


def test_the_detectable_difference_and_the_width():
    expected = sweep.detectable_difference("welch", n1=20, n2=40, power=0.8, sd1=5, sd2=8)
    assert f"{expected:.6g}" in printed("--n1=20", "--n2=40", "--sd1=5", "--sd2=8", "--power=0.8", "--method=welch")
    text = " ".join(printed("--sd1=6", "--sd2=12", "--width=8", "--power=0.9", "--method=welch").split())
    assert "With 55 participants in group 1 and 55 in group 2" in text
    assert "is narrower than 8 with probability 92.0%" in text


def test_the_plot_shows_power_against_n():
    advice = sweep.advise(difference=5, sd1=6, sd2=12, power=0.9, allocation=2, methods=["welch", "hsu"])
    ax = advice.plot().axes[0]
    for row, curve, mark in zip(advice.sizes, ax.lines[:4:2], ax.lines[1:4:2], strict=True):
        total, power = curve.get_data()
        expected = sweep.power(row.method, n1=total // 3, n2=2 * total // 3, difference=5, sd1=6, sd2=12)
        np.testing.assert_allclose(power, expected, atol=1e-9)
        assert mark.get_xydata().tolist() == [[row.n1 + row.n2, row.power]]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"n1": 5}, "give both n1 and n2"),
        ({"effect": 0, "power": 0.8}, "does not satisfy the claim"),
        ({"difference": 1, "power": 0.8}, "needs sd1 and sd2"),
        ({"effect": 1, "sd1": 2, "power": 0.8}, "give difference in its place"),
        ({"difference": 1, "sd1": 2, "ratio": 4, "power": 0.8}, "settle the ratio"),
        ({"n1": 5, "n2": 5, "level": 0.9, "alpha": 0.05}, "Give one of them"),
        ({"effect": 1, "power": 0.8, "dropout": 10}, "like 0.1 or 10%"),
    ],
)
def test_arguments_that_do_not_fit_together(keys, message):
    with pytest.raises(InputError, match=message):
        sweep.advise(**keys)


def test_two_rules_cannot_share_a_label():
    shrunk = [{"use": "shrink", "factor": factor} for factor in (0.9, 0.95)]
    with pytest.raises(sweep.InputError, match="two different methods have the label 'shrink'"):
        sweep.advise(n1=8, n2=23, methods=shrunk)
    found = sweep.advise(n1=8, n2=23, methods=["welch", {"use": "shrink", "factor": {"each": [0.9, 0.95]}}, "welch"])
    assert [row.method for row in found.methods] == ["welch", "shrink:factor=0.9", "shrink:factor=0.95"]
    assert [row.longest for row in found.methods[1:]] == pytest.approx([0.9, 0.95])


def test_the_command_on_a_design():
    assert "Use calibrated" in printed("--n1=8", "--n2=23")
    found = json.loads(printed("--n1=8", "--n2=23", "--ratio=1:1", "--effect=0.5", "--power=80%", "--json"))
    assert [(row["n1"], row["n2"]) for row in found["sizes"] if row["method"] == "pooled"] == [(64, 64)]
    with pytest.raises(sweep.InputError, match="needs an effect"):
        printed("--n1=8", "--n2=23", "--power=0.8")
