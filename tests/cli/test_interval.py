"""`sweep interval`, on files and on summary figures."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, printed
from scipy import stats

import sweep

X, Y = np.array([5.1, 4.9, 6.2, 5.8, 7.4, 4.4, 5.5]), np.array([3.0, 6.5, 1.2, 4.4, 2.9, 5.1, 0.7, 3.8, 4.6])
LONG = ["interval", "long.csv", "--value", "MMHG", "--group", "arm"]
SAMPLES = {1: X, 2: Y}
SUMMARY = [f"--{k}{i}={v}" for i, z in SAMPLES.items() for k, v in (("mean", z.mean()), ("sd", z.std(ddof=1)))]
SUMMARY += ["--n1=7", "--n2=9"]


def write_long(groups):
    rows = [f'"{label}",{value}' for label, values in groups.items() for value in values]
    Path("long.csv").write_text("\n".join(["arm,mmHg", *rows]))


def rows_of(*arguments):
    return json.loads(printed(*arguments, "--json"))["methods"]


def test_the_whole_process_counts_the_values_and_draws():
    write_long({"new": X, "old": [*Y, ""]})
    shown = cli(*LONG, "--plot", "p.png", "--method", "hsu,calibrated,bootstrap-t").stdout
    assert "Used 16 values: 7 in new, 9 in old. Left out 1" in shown
    assert Path("p.png").exists()


@pytest.mark.parametrize("arguments", [LONG, ["interval", "wide.csv"], ["interval", *SUMMARY]])
def test_each_layout_against_scipy(arguments):
    write_long({"new": X, "old": Y})
    wide = (f"{X[i] if i < 7 else ''};{Y[i]}".replace(".", ",") for i in range(9))
    Path("wide.csv").write_text("\n".join(["new;old", *wide]))
    (row,) = rows_of(*arguments, "--method", "welch")
    assert row["pvalue"] == pytest.approx(stats.ttest_ind(X, Y, equal_var=False).pvalue)
    assert row["lowest_coverage"] == sweep.worst_case("welch", n1=7, n2=9)["coverage"].item()


def test_three_groups():
    write_long({"a": Y[:3], "b": Y[3:6] + 3, "c, fed": Y[6:] + 6})
    with pytest.raises(sweep.InputError, match="there are 3: a, b, c"):
        printed(*LONG)
    assert "b − a" in printed(*LONG, "--groups", "B,a", "--method", "hsu")
    assert "c, fed − a" in printed(*LONG, "--groups", "c, fed", "--groups", "a", "--method", "hsu")
    assert "mls" in printed(*LONG, "--problem", "variance-of-means")


@pytest.mark.parametrize("weight", ["0.5:8", "[0.5,8]"])
def test_an_option_that_is_a_range(weight):
    weighted, _ = rows_of("interval", *SUMMARY, "--method", f"calibrated:weight={weight},hsu")
    assert weighted["low"] == pytest.approx(sweep.interval(X, Y, {"use": "calibrated", "weight": [0.5, 8]}).low)


def test_no_p_value_is_shown_as_0():
    assert "<1e-12" in printed("interval", *SUMMARY, "--null=1e30", "--method=fiducial")


def test_the_options_of_a_file_need_a_file():
    with pytest.raises(sweep.InputError, match="--sheet describes a data file"):
        printed("interval", *SUMMARY, "--sheet=2")


def test_a_method_that_compares_something_else_than_means_says_so():
    write_long({"new": X, "old": Y})
    assert "The target is not the mean for yuen (trimmed mean 0.2)." in printed(*LONG, "--method", "welch,yuen")
    assert [row["target"] for row in rows_of(*LONG, "--method", "hsu,mann-whitney")] == ["mean", "none"]
