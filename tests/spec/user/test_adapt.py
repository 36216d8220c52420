import subprocess
import sys
from pathlib import Path

import numpy as np
import oracle
import pytest
from helpers import SMALL, assert_same, cli, plain, status, write_spec
from scipy import special, stats

import sweep
from sweep import FailedCellsWarning, InputError
from sweep.spec import read_spec


def test_a_users_rule_gets_the_exact_engines_accuracy():
    @sweep.rule
    def own(w, a, b, confidence):
        return oracle.welch(a, b, confidence)(w, 1 - w)

    ds = sweep.evaluate(
        [own, "welch"], n1=[2, 7], n2=[3, 5000], ratio=[0, 1e-4, 1, 50, np.inf], level=[0.9, 0.999], effect=0.5
    )
    for name, tolerance in (("tail", {"atol": 1e-10}), ("length", {"rtol": 1e-9}), ("power", {"atol": 1e-9})):
        np.testing.assert_allclose(*ds[name].values, **tolerance)


@pytest.mark.parametrize(
    ("function", "cuts"),
    [
        (lambda w: np.where(w > 0.37, 3.0, 2.0), [0.37]),
        (lambda w: 2 + abs(w - 0.6), [0.6]),
        (lambda w: np.where(abs(w - 0.5) < 0.001, 0.5, 2.0), [0.499, 0.501]),
        (lambda w: 2 + np.floor(30 * w) / 30 + 1e-6 * (w > 0.01), [0.01, *np.arange(1, 30) / 30]),
    ],
    ids=["jump", "kink", "narrow", "staircase"],
)
@pytest.mark.parametrize("design", [(3, 8), (400, 900)])
def test_jumps_and_kinks_are_found(function, cuts, design):
    ds = sweep.evaluate(
        sweep.rule(lambda share, n1, n2, level: function(share)), n1=design[0], n2=design[1], ratio=[0.3, 0.45, 0.7]
    )
    expected = np.array(
        [
            oracle.measures(lambda w, _: function(w), *design, ratio, cuts=special.logit(cuts))
            for ratio in (0.3, 0.45, 0.7)
        ]
    )
    np.testing.assert_allclose(ds["tail"].values.ravel(), expected[:, 0], atol=1e-10, rtol=0)
    np.testing.assert_allclose(ds["length"].values.ravel(), expected[:, 1], rtol=1e-9)


@pytest.mark.parametrize(
    "function",
    [
        lambda w: 2 + (1e7 * w) % 1,
        lambda w: np.where(abs(w - 0.6) < 0.05, np.nan, 2),
        lambda w: np.where((w > 0.3) & (w < 0.33), np.nan, 2),
        lambda w: np.where(abs(w - 0.41) < 0.001, np.inf, 2),
        lambda w: np.where(abs(w - 0.77) < 0.001, -1, 2),
    ],
    ids=["noise", "hole", "narrow-hole", "infinite", "negative"],
)
def test_a_rule_that_cannot_be_integrated_is_marked_failed(function):
    with pytest.warns(FailedCellsWarning, match="tolerance"):
        ds = sweep.evaluate(
            sweep.rule(lambda share, n1, n2, level: function(share)), n1=5, n2=5, ratio=1, worst_case=False
        )
    assert np.isnan(ds["coverage"].item())
    assert ds["status"].item() == 3


def test_a_rule_with_a_hole_fails_the_simulated_cells_that_meet_it():
    rule = sweep.rule(lambda share, n1, n2, level: np.where((share > 0.3) & (share < 0.33), np.nan, 2))
    with pytest.warns(FailedCellsWarning, match="no finite multiplier of 0 or more at share 0.3"):
        ds = sweep.evaluate(rule, n1=5, n2=5, ratio=[1, "inf"], populations="expon", simulation={"replicates": 500})
    assert ds["status"].values.ravel().tolist() == [3, 2]


def test_a_users_procedure_sees_the_same_draws_as_a_built_in_rule():
    @sweep.procedure
    def own(x, y, level, rng):
        return stats.ttest_ind(x, y, axis=1, equal_var=False).confidence_interval(level)

    ds = sweep.evaluate(
        [own, "welch"], n1=4, n2=9, ratio=[0.2, 3], effect=1, populations="expon", simulation={"replicates": 3000}
    )
    for name in ("tail_lower", "tail_upper", "length", "length_median", "power"):
        np.testing.assert_allclose(*ds[name].values, rtol=1e-9)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("@sweep.rule\ndef f(share, n1, n2, level):\n    return 1 / 0", r"mine.py:4: f raised ZeroDivisionError"),
        ("@sweep.rule\ndef f(share, n1, n2, level):\n    return share[:2]", r"mine.py:2: f returned shape \(2,\)"),
        ("@sweep.rule\ndef f(share, n1, n2, level):\n    return share.mean() + 2", "depends on the other shares"),
        ("@sweep.rule\ndef f(share, n1, n2, level):\n    pass", "returned NoneType"),
        ("@sweep.rule\ndef f(share):\n    return share", r"must take \(share, n1, n2, level\)"),
        (
            "@sweep.procedure\ndef f(x, y, level, rng):\n    return x.mean(0), x.mean(0)",
            r"mine.py:2: f returned shape \(2, 3\)",
        ),
        (
            "@sweep.procedure\ndef f(x, y, level, rng):\n    return x[:, 0] / x.std(1) * x.std(1), x[:, 0] + 1",
            "at ratio 0",
        ),
        ("def f(share, n1, n2, level):\n    return share", "@sweep.rule"),
        ("def f(:", r"mine.py:2: .*SyntaxError"),
        ("def ff(): pass", "Did you mean ff"),
    ],
)
def test_a_faulty_method_is_reported_before_the_run(source, message):
    Path("mine.py").write_text("import sweep\n" + source)
    with pytest.raises(InputError, match="study.yaml:2: .*" + message):
        sweep.run(write_spec("methods:\n  - python: mine.py:f\nn1: 3\nn2: 4\nratio: [0, 1]\n"))
    assert not Path("results").exists()


FLAKY = """
import os, sweep
@sweep.{kind}
def flaky({arguments}):
    if {n1} == 5 and os.path.exists("broken"):
        raise ValueError("no fives")
    return {result}
"""


@pytest.mark.parametrize(
    "parts",
    [
        {"kind": "rule", "arguments": "share, n1, n2, level", "n1": "n1", "result": "2 + share"},
        {
            "kind": "procedure",
            "arguments": "x, y, level, rng",
            "n1": "x.shape[1]",
            "result": "x[:, 0] - 1, x[:, 0] + 1",
        },
    ],
    ids=["rule", "procedure"],
)
def test_failed_cells_are_named_and_retried(parts):
    Path("mine.py").write_text(FLAKY.format(**parts))
    Path("broken").touch()
    spec = write_spec({**SMALL, "methods": ["hsu", {"python": "mine.py:flaky"}], "store": "s.zarr"})
    message = cli("run", spec, "--no-report", status=1).stderr
    assert (
        "flaky: 8 failed, among them n1 5, n2 5, ratio 0.0, level 0.95: mine.py:6: flaky raised ValueError: no fives"
        in message
    )
    assert [status()[key] for key in ("done", "failed", "pending")] == [24, 8, 0]
    assert ((plain()["status"] == 3) == plain()["coverage"].isnull()).all()
    Path("broken").unlink()
    assert "Computed 8 cells" in cli("run", spec, "--no-report").stdout
    assert status()["failures"] == []
    assert_same(plain(), sweep.run(spec, "fresh.zarr"))


def test_a_script_without_a_main_guard_can_use_worker_processes():
    Path("script.py").write_text(
        "import sweep\nwide = sweep.rule(lambda share, n1, n2, level: 3 + share)\n"
        "print(sweep.run({'methods': wide, 'n1': 5, 'n2': 5, 'ratio': 1}, workers=1)['status'].values.item())"
    )
    assert (
        subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=200, check=True).stdout
        == "2\n"
    )


@pytest.mark.parametrize("faulty", [0.9, 0.99])
def test_a_fault_at_one_level_does_not_refuse_the_spec(faulty):
    @sweep.procedure
    def own(x, y, level, rng):
        return x[:, 0] - 1 / (level != faulty), x[:, 0] + 1

    assert read_spec({**SMALL, "methods": own, "level": [0.9, 0.99]}).methods["own"].foreign
    with pytest.raises(InputError, match=f"ZeroDivisionError.*level {faulty}"):
        read_spec({**SMALL, "methods": own, "level": faulty})
