"""Paired differences between methods."""

import numpy as np
import pytest
import xarray as xr

import sweep
from sweep.analysis.differences import difference


@pytest.mark.parametrize(
    ("methods", "population", "replicates"),
    [(["banerjee", "welch"], "laplace", 1001), (["hall", "yuen"], "normal", 1000), (["welch", "hall"], "normal", 500)],
)
def test_paired_errors_match_the_spread_over_seeds(methods, population, replicates):
    keys = {"n1": 10, "n2": 14, "ratio": 2, "effect": 1, "populations": population}
    runs = [sweep.evaluate(methods, **keys, simulation={"seed": seed, "replicates": replicates}) for seed in range(150)]
    gaps = difference(xr.concat(runs, "seed", data_vars="all"), *methods)
    for name in ("coverage", "length", "power"):
        assert gaps[name].std() / np.sqrt((gaps[f"{name}_se"] ** 2).mean()) == pytest.approx(1, abs=0.2), name


def test_the_error_is_that_of_the_replicates_differences():
    keys = {"n1": range(5, 25), "n2": 10, "ratio": 1}
    gaps = difference(sweep.evaluate(["banerjee", "hsu"], **keys, populations="expon").chunk(n1=7), "banerjee", "im")
    rows = sweep.replicates(["banerjee", "hsu"], **keys, population="expon")
    lengths = (rows["high"] - rows["low"]) / np.sqrt(1 / rows["n1"] + 1 / 10)
    paired = -np.diff(lengths.to_numpy().reshape(2, 20, -1), axis=0)[0]
    assert gaps["length"].values.ravel() == pytest.approx(paired.mean(axis=1), abs=1e-12)
    ratios = np.delete(gaps["length_se"].values.ravel(), 5) / np.delete(paired.std(axis=1) / 100, 5)
    assert ratios.mean() == pytest.approx(1, abs=0.15)
    assert gaps["length_se"].sel(n1=10) < 1e-12  # At equal sizes the two are one rule,
    assert 0 < gaps["coverage_se"].sel(n1=10) < 1e-4  # which a simulation cannot know.


def test_exact_cells_and_older_stores():
    gaps = difference(sweep.evaluate(["hsu", "welch"], n1=5, n2=15, ratio=1), "hsu", "welch")
    assert set(gaps) == {"coverage", "coverage_se", "length", "length_se"}
    assert gaps["coverage"].item() > gaps["coverage_se"].item() == 0
    ds = sweep.evaluate(["hsu", "welch"], n1=5, n2=15, ratio=1, populations="expon", simulation={"replicates": 100})
    older = ds.drop_vars([name for name in ds if "sketch" in name])
    np.testing.assert_allclose(difference(older, "hsu", "welch")["coverage_se"], np.hypot(*ds["coverage_se"].values))


def test_a_printed_dataset_does_not_show_the_packed_errors():
    for more in ({}, {"effect": 1}):
        ds = sweep.evaluate("yuen", n1=5, n2=5, ratio=1, simulation={"replicates": 100}, **more)
        assert "coverage_sketch1" in ds
        assert "sketch" not in repr(ds)


def test_queries_keep_the_index_of_designs():
    ds = sweep.evaluate(["hsu", "welch"], n1=[5, 7], n2={"times": 2}, ratio=4)
    for query in (
        lambda part: part.sweep.difference("welch", "hsu")["length"],
        lambda part: part.sweep.relative_length(),
        lambda part: part.sweep.share,
    ):
        found = query(ds.sweep.designs()).sel(design=(7, 14))
        assert found.values.ravel() == pytest.approx(query(ds).sel(n1=7, n2=14).values.ravel())
