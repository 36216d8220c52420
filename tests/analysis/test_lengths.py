"""A length is compared with the reference's on the same population, and only for the same target."""

import numpy as np
import pytest
import xarray as xr
from helpers import DATA

import sweep
from sweep.analysis import lengths, tables

CELL = {"n1": 5, "n2": 15, "ratio": 16, "populations": ["contaminated", "normal"]}


def boundary_lengths(ds):
    table = tables.by_design(ds)
    return [row[table.header.index("boundary length")] for row in table.rows]


def test_the_reference_is_from_the_same_population_in_every_view():
    alone, beside = (sweep.evaluate(methods, **CELL) for methods in ("welch", ["hsu", "welch"]))
    truth = (beside["length"].loc["welch"] / beside["length"].loc["hsu"]).values.ravel()
    assert truth[0] == pytest.approx(0.965, abs=0.005)
    np.testing.assert_allclose(alone.sweep.relative_length(to="im").values.ravel(), truth, 1e-9)
    np.testing.assert_allclose(alone.sweep.table("relative_length")["welch"], truth, 1e-9)
    assert boundary_lengths(alone) == [f"{value:.4f} at 16" for value in truth]
    drawn = alone.sweep.plot.length(population="contaminated").axes[0].lines
    assert next(line for line in drawn if line.get_label() == "welch").get_ydata() == pytest.approx(truth[0])


def test_an_older_store_gives_no_number_where_it_lacks_the_reference():
    ds = xr.open_zarr(DATA / "version-1.zarr")
    assert ds.sweep.relative_length().notnull().sel(ratio=2).values.ravel().tolist() == [True, False]
    assert lengths.NO_REFERENCE in tables.by_design(ds).notes


def test_targets_coincide_on_symmetric_populations_only():
    keys = {"n1": 30, "n2": 30, "ratio": 9, "effect": [0, 1], "simulation": {"replicates": 1000}}
    ds = sweep.evaluate(["welch", "yuen"], **keys, populations=["laplace", {"use": "lognorm", "s": 1}])
    verdicts = ds.sweep.dominance()["verdict"].loc["yuen", "welch"].values.ravel()
    assert [word == "incomparable" for word in verdicts] == [False, True]
    assert [text == "other target" for text in boundary_lengths(ds)] == [False, False, False, True]
    assert "§" in ds.sweep.sel(population="lognorm").sweep.format_table("power")
    assert "§" not in ds.sweep.sel(population="laplace").sweep.format_table("power")
    frontier = ds.sweep.plot.frontier(population="lognorm")
    assert [text.get_text() for text in frontier.legends[0].get_texts()] == ["welch"]
    assert "Left out where it cannot be ranked: yuen." in frontier.caption


def test_medians_are_compared_where_a_mean_cannot_be_estimated():
    cell, found = {"n1": 3, "n2": 3, "ratio": 1}, []
    for seed, methods in enumerate((["bootstrap-t", "hsu"], ["bootstrap-t", "welch"])):
        ds = sweep.evaluate(methods, **cell, simulation={"seed": seed, "replicates": 4000})
        table = ds.sweep.table("relative_length")
        found.append(table["bootstrap-t"].item())
        assert any("bootstrap-t" in note and "median lengths" in note for note in table.attrs["notes"])
        assert ds.sweep.dominance()["by_median"].loc[methods[0], methods[1]].item()
        assert boundary_lengths(ds)[1] == f"{found[-1]:.4f} at 1 (median)"
        assert ds.sweep.plot.length().legends[0].get_texts()[1].get_text() == "bootstrap-t (median length)"
    rows = sweep.replicates(["bootstrap-t", "hsu"], **cell, replicates=4000)
    medians = (rows["high"] - rows["low"]).groupby(rows["method"], observed=True).median()
    assert found == pytest.approx([medians["bootstrap-t"] / medians["hsu"]] * 2, rel=0.05)


@pytest.mark.parametrize("methods", [["welch", "yuen"], ["welch", "yuen", "hsu"]], ids=["drawn", "stored"])
def test_the_error_of_a_relative_length_is_its_spread_over_seeds(methods):
    cell = CELL | {"populations": "laplace"}
    runs = [sweep.evaluate(methods, **cell, simulation={"seed": seed, "replicates": 400}) for seed in range(30)]
    found = lengths.compared_lengths(xr.concat(runs, "seed")).sel({"method": ["welch", "yuen"]})
    quotient = np.sqrt((found["se"] ** 2).mean("seed")) / found["value"].std("seed", ddof=1)
    # The spread of 30 values is known to 13%. Without the pairing, Welch's error is over ten times too large.
    assert quotient.values.ravel() == pytest.approx([1, 1], abs=0.4)


@pytest.mark.parametrize("align", ["median", {"trim": 0.2}], ids=str)
def test_the_alignment_does_not_decide_whether_targets_coincide(align):
    keys = {"n1": 10, "n2": 10, "ratio": 9, "simulation": {"replicates": 200}, "align": align}
    ds = sweep.evaluate("yuen", **keys, populations=["laplace", {"use": "lognorm", "s": 1}])
    assert [text == "other target" for text in boundary_lengths(ds)] == [False, True]


def test_a_relative_length_is_the_same_when_hsu_is_stored_with_other_replicates():
    study = {"n1": 4, "n2": 9, "ratio": "inf", "populations": "expon", "simulation": {"target_se": 0.008}}
    alone, both = sweep.evaluate("pooled", **study), sweep.evaluate(["hsu", "pooled"], **study)
    assert len(np.unique(both["replicates"])) == 2
    # With one sample constant, the two intervals are in a fixed proportion on every data set.
    exact = sweep.evaluate("pooled", n1=4, n2=9, ratio="inf").sweep.relative_length().item()
    assert alone.sweep.relative_length().item() == pytest.approx(exact)
    assert both.sweep.relative_length().values.ravel().tolist() == [1, pytest.approx(exact)]
