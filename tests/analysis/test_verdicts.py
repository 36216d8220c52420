"""Valid is said only of what holds at all ratios."""

import dask
import numpy as np
import pytest
import xarray as xr

import sweep
from sweep import InputError
from sweep.analysis import tables

GRID = [0, 0.25, 1, 4, "inf"]


@pytest.mark.parametrize(("method", "n2", "lowest"), [("welch", 3, 0.9410), ("cochran-cox", 3, 0.94972)])
def test_a_dip_between_the_grids_ratios_is_found(method, n2, lowest):
    ds = sweep.evaluate(method, n1=3 if method == "welch" else 2, n2=n2, ratio=GRID)
    assert ds["coverage"].min() > 0.95 - 1e-9
    found = ds.sweep.summary()
    assert (found["verdict"].item(), found["all_ratios"].item()) == ("invalid", True)
    assert found["coverage"].item() == pytest.approx(lowest, abs=5e-5)
    assert ds.sweep.summary(search=False)["verdict"].item() == "holds on grid"


@pytest.mark.parametrize(
    "keys",
    [
        {"methods": ["hsu", "fiducial", "pooled", {"use": "shrink", "factor": 0.99}, {"use": "rectangle", "slope": 1}]},
        {"methods": ["banerjee", "welch"], "future": [2, 30]},
        {"methods": ["mls"], "problem": "variance-of-means"},
    ],
    ids=["options", "prediction", "variance"],
)
def test_the_search_agrees_with_a_stored_worst_case(keys):
    keys |= {"designs": [[3, 6], [7, 4]]}
    found = sweep.evaluate(**keys, ratio=0 if "problem" in keys else 1).sweep.designs().sweep.summary()
    stored = sweep.evaluate(**keys, ratio=1, worst_case=True).sweep.designs().sweep.summary()
    np.testing.assert_array_equal(found["verdict"], stored["verdict"])
    assert found["all_ratios"].any()
    np.testing.assert_allclose(found["ratio"].where(found["all_ratios"], stored["ratio"]), stored["ratio"], 1e-3)
    np.testing.assert_allclose(
        found["coverage"].where(found["all_ratios"], stored["coverage"]), stored["coverage"], 1e-9
    )


def test_the_search_of_a_lazy_dataset_waits():
    lazy = sweep.run({"methods": ["hsu", "welch"], "n1": 3, "n2": [3, 4], "ratio": GRID}, "s.zarr")
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        found = lazy.sweep.sel(n2=3).sweep.summary()
    assert found["verdict"].values.ravel().tolist() == ["valid", "invalid"]


def test_other_words_are_used_where_only_the_grid_is_known():
    simulation = {"replicates": 4000}
    ds = sweep.evaluate("hsu", n1=3, n2=15, ratio=0.05, populations=["normal", "uniform"], simulation=simulation)
    assert ds.sweep.summary()["verdict"].values.ravel().tolist() == ["valid", "holds on grid"]
    assert ds.sweep.sel(population="uniform").sweep.summary()["verdict"].item() == "holds on grid"
    assert ds.sel(population="uniform", drop=True).sweep.summary()["verdict"].item() == "holds on grid"
    assert ds.drop_attrs().sweep.summary()["verdict"].values.ravel().tolist() == ["holds on grid"] * 2


def test_a_rule_that_is_simulated_on_request_is_searched_too():
    ds = sweep.evaluate("pooled", n1=5, n2=15, ratio=0.1, simulation={"always": True, "replicates": 2000})
    found = ds.sweep.summary()
    assert (found["verdict"].item(), found["ratio"].item(), found["coverage_se"].item()) == ("invalid", np.inf, 0)


def test_a_users_rule_is_never_taken_for_the_built_in_of_its_name():
    @sweep.rule
    def hsu(share, n1, n2, level):
        return 0 * share + 2.2

    ds = sweep.evaluate(hsu, n1=3, n2=30, ratio=0, worst_case=False)
    assert ds.sweep.summary()["verdict"].item() == "holds on grid"
    assert ds.sweep.relative_length().item() == pytest.approx(2.2 / 4.302652729749)


def test_tolerance_is_a_fraction_of_alpha():
    ds = sweep.evaluate(["hsu", "welch"], n1=5, n2=15, ratio=[0, 1, "inf"])  # Welch's largest tail is 0.05657.
    assert ds.sweep.summary(tolerance=0.13)["verdict"].values.ravel().tolist() == ["valid", "invalid"]
    assert ds.sweep.summary(tolerance=0.14)["verdict"].values.ravel().tolist() == ["valid", "valid"]
    assert ds.sweep.summary(tolerance=0.5)["conservative"].values.ravel().tolist() == [True, False]
    with pytest.raises(InputError, match="fraction of α"):
        ds.sweep.summary(tolerance=10)


def test_summary(ds):
    summary = ds.sweep.summary()
    xr.testing.assert_equal(summary["coverage"], ds["coverage"].min("ratio"))
    assert (summary["verdict"].sel({"method": ["im", "banerjee"]}) == "valid").all()
    welch = ds.sweep.sel(method="welch", n1=5, n2=15, level=0.95).sweep.summary()
    assert (welch["verdict"], welch["ratio"], welch["length"]) == (
        "invalid",
        3.16227766017,
        ds["length"].loc["welch", 5, 15, 3.16227766017, 0.95],
    )


def test_a_stored_worst_case_takes_the_grids_place():
    keys = {"methods": "welch", "n1": 5, "n2": 15, "ratio": [0, np.inf]}
    assert sweep.evaluate(**keys).sweep.summary(search=False)["verdict"].item() == "holds on grid"
    searched = sweep.evaluate(**keys, worst_case=True, populations=["normal", "uniform"]).sweep.summary().squeeze()
    assert searched["all_ratios"].values.tolist() == [True, False]
    assert (searched["coverage"][0], searched["verdict"][0].item()) == (
        pytest.approx(0.9434328479, abs=1e-9),
        "invalid",
    )


def test_verdicts_on_simulated_cells_allow_for_error_and_for_many_looks():
    keys = {"simulation": {"always": True, "replicates": 2000}}
    exactly_valid = sweep.evaluate("pooled", n1=range(3, 23), n2=range(3, 23), ratio=1, **keys)
    assert (exactly_valid["coverage"] < 0.95 - 2 * exactly_valid["coverage_se"]).any()
    assert (exactly_valid.sweep.summary()["verdict"] == "undecided").all()
    ds = sweep.evaluate(
        ["banerjee", "hsu", "wald"], n1=3, n2=15, ratio=[0.03, 0.1], simulation={"always": True, "replicates": 20_000}
    )
    assert ds.sweep.summary()["verdict"].values.ravel().tolist() == ["valid", "valid", "invalid"]
    assert ds.sweep.dominance()["verdict"].sel(other="hsu").values.ravel().tolist() == ["yes", "no", "no"]


def half_finished(ds):
    ds, cells = ds.copy(deep=True), {"method": "banerjee", "n1": 5, "ratio": 1}
    ds["coverage"].loc[cells] = ds["tail"].loc[cells] = ds["length"].loc[cells] = np.nan
    ds["status"].loc[cells] = 1
    return ds


def test_pending_cells_are_never_passed_over(ds):
    partial = half_finished(ds)
    summary = partial.sweep.summary().sel({"method": "banerjee", "n1": 5})
    assert ((summary["verdict"] == "incomplete") & summary["coverage"].isnull() & (summary["missing"] == 1)).all()
    assert (partial.sweep.dominance()["verdict"].loc["im", "banerjee", 5] == "incomplete").all()
    assert "incomplete in 3" in tables.by_method(partial).terminal()
    assert "pending cells of banerjee" in partial.sweep.plot.coverage(n1=5).caption
    assert partial.sweep.average(np.ones(19))["coverage"].loc["banerjee", 5].isnull().all()


def test_of_ratios_that_tie_the_least_favourable_is_quoted():
    ds = sweep.evaluate("banerjee", designs=[[5, 9], [7, 7], [9, 5]], ratio=[0, 1, "inf"]).sweep.designs()
    for order in ([0, 1, 2], [2, 0, 1]):
        assert ds.isel(ratio=order).sweep.summary()["ratio"].values.ravel().tolist() == [np.inf, np.inf, 0]
