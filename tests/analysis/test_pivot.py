"""Any measure by any rows and columns, and a sparse study on one dimension."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import sweep
from sweep import InputError
from sweep.cli import app

SPEC = {
    "methods": ["pooled", "welch"],
    "designs": [[5, 15], [10, 10], [20, 5]],
    "ratio": [0.25, 1, "inf"],
    "effect": [-0.5, 1],
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    sweep.run(SPEC, path := tmp_path_factory.mktemp("pivot") / "s.zarr")
    return path


def printed(*arguments):
    return CliRunner().invoke(app, ["table", *map(str, arguments)], catch_exceptions=False).stdout


def test_designs_holds_the_asked_pairs_and_stays_lazy(store, ds):
    lazy = sweep.open(store).sweep.designs()
    assert lazy["coverage"].chunks
    assert list(zip(lazy["n1"].values, lazy["n2"].values, strict=True)) == [(5, 15), (10, 10), (20, 5)]
    np.testing.assert_array_equal(lazy["power"][:, 2], ds["power"].sel(n1=20, n2=5))
    assert lazy.sweep.sel(level=0.95).sweep.summary()["verdict"].dims == ("method", "design")
    assert lazy.sweep.sel(n2=5).sizes["design"] == 1
    pd.testing.assert_frame_equal(lazy.sweep.table("tail"), ds.sweep.table("tail"))


def test_every_entry_is_its_cell(ds):
    table = ds.sweep.table("power", rows=["ratio", "method"], columns=["effect", "n1", "n2"])
    assert table.shape == (6, 6)
    for (ratio, method), row in table.iterrows():
        for (effect, n1, n2), value in row.items():
            assert value == ds["power"].loc[method, n1, n2, ratio, 0.95, effect]
    assert ds.sweep.table("tail", "n1,sd_ratio").loc[5, 0.5]["welch"] == ds["tail"].loc["welch", 5, 15, 0.25, 0.95]


def test_nothing_is_averaged_or_guessed(ds):
    for arguments, message in (
        (("tail", ["n1", "n2"], ["method"]), "leave out ratio"),
        (("tale",), "Did you mean tail"),
        (("tail", ["effect"]), "unknown row or column"),
        (("tail", ["n1"], ["n1"]), "only once"),
    ):
        with pytest.raises(InputError, match=message):
            ds.sweep.table(*arguments)


def test_csv_has_one_header_row_and_plain_numbers(store, ds):
    text = printed(store, "--measure", "tail", "--rows", "n1,n2,ratio", "--columns", "method", "--format", "csv")
    assert text.splitlines()[0] == "n1,n2,ratio,pooled,welch"
    back = pd.read_csv(io.StringIO(text), index_col=[0, 1, 2])
    np.testing.assert_allclose(back, ds.sweep.table("tail"), 1e-12)
    text = printed(store, "--measure", "power", "--columns", "effect", "--format", "csv", "--digits", 2, "--n1", 10)
    assert text.splitlines()[0] == "method,n1,n2,ratio,-0.5,1"
    verdicts = pd.read_csv(io.StringIO(printed(store, "--format", "csv")))
    assert verdicts["lowest coverage"].min() == pytest.approx(ds["coverage"].min())


def test_marks_errors_and_unfinished_cells(ds):
    lines = ds.sweep.sel(n1=5).sweep.format_table("coverage", "ratio", digits=2, tolerance=0.5).splitlines()
    assert [line.split() for line in lines[2:5]] == [
        ["0.25", "0.99†", "0.95"],
        ["1", "0.95", "0.95"],
        ["inf", "0.68*", "0.95"],
    ]
    simulated = sweep.evaluate("welch", n1=5, n2=5, ratio=[1, 2], populations="expon", simulation={"replicates": 1000})
    simulated["status"][0, 0, 0, 1], simulated["tail"][0, 0, 0, 1] = 3, np.nan
    tail, se = (simulated[name].values.ravel()[0] for name in ("tail", "coverage_se"))
    assert f"{tail:.4f} ({se:.4f})" in (text := simulated.sweep.format_table("tail"))
    assert "failed" in text
    assert simulated.sweep.table("tail", se=True)["se", "welch"].iloc[0] == se


def test_crossed_options_select_and_arrange():
    methods = [{"use": "bayes", "prior_power": a, "label": f"a{a}"} for a in (1, 2)]
    ds = sweep.evaluate([*methods, "welch"], n1=5, n2=9, ratio=[1, 2]).assign_coords(a=("method", [1, 2, np.nan]))
    assert ds.sweep.sel(a="2")["method"].values.tolist() == ["a2"]
    table = ds.sweep.sel(a=slice(0, 5)).sweep.table("length", "ratio", "a")
    np.testing.assert_array_equal(table[2], ds["length"].loc["a2"].values.ravel())
    with pytest.raises(KeyError, match="There are: 1, 2"):
        ds.sweep.sel(a=3)


@pytest.mark.system
def test_latex_compiles():
    labels = [r"=_$\bad{$ & 5%|x#^~", "[σ₁² ≥ 2]*", "Scheffé Şą 中"]
    methods = [{"use": name, "label": label} for name, label in zip(("hsu", "pooled", "wald"), labels, strict=True)]
    sweep.run({"methods": methods, "n1": 5, "n2": 15, "ratio": [0, 4], "populations": "expon"}, "s.zarr")
    options = ([], ["--measure", "tail", "--tolerance", "0.1"], ["--rows", "method", "--columns", "ratio"])
    body = "\n".join(printed("s.zarr", "--format", "latex", *more) for more in options)
    Path("a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
    )
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "a.tex"], capture_output=True, check=False)
    assert done.returncode == 0, done.stdout


def test_a_small_standard_error_is_not_shown_as_zero():
    ds = sweep.evaluate("hall", n1=10, n2=10, ratio=1, simulation={"replicates": 1000})
    assert "0.95 (<0.01)" in ds.sweep.format_table("coverage", digits=2)


def test_crossed_values_are_in_order_of_size_unless_the_user_orders_them():
    populations = {"use": "t", "df": {"each": [3, 10, 4.5]}}
    ds = sweep.evaluate("welch", n1=5, n2=5, ratio=1, populations=populations, simulation={"replicates": 100})
    found = ds.sweep.table(rows="population")["welch"]
    assert list(found.index) == ["t:df=3", "t:df=4.5", "t:df=10"]
    assert found.tolist() == ds["coverage"].sel(population=found.index).values.ravel().tolist()
    chosen = ["t:df=4.5", "t:df=10"]
    assert list(ds.sweep.sel(population=chosen).sweep.table(rows="population").index) == chosen
