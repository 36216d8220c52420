"""Stores that releases have written."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from helpers import DATA, assert_same, cli, crashes, plain, snapshot, status, write_spec

import sweep
from sweep.store.files import connect
from sweep.store.view import open_view

# Its ratios were extended once, so that its keys have slashes. It has a failed cell, and a user's rule.
EXTENDED = {"methods": ["permutation", "welch"], "designs": [[3, 4], [5, 6]], "ratio": [1, 2], "level": 0.8}


def copied(name):
    shutil.rmtree("s.zarr", ignore_errors=True)
    return shutil.copytree(DATA / name, "s.zarr")


@pytest.mark.parametrize("name", ["version-1.zarr", "version-1-extended.zarr", "version-2.zarr"])
def test_it_opens_whole_and_is_not_written_to(name):
    before = snapshot(copied(name))
    ds = sweep.open("s.zarr").load()
    assert_same(ds, plain())
    assert ds.attrs["format_version"] == int(name[8])
    counts = status(verify=True)
    assert (counts["done"], counts["damaged"]) == (ds["coverage"].count(), 0)
    assert counts["made_by"][0]["versions"]["numpy"] == "2.4.6"
    cell = ds["tail"].sel({"method": "welch", "n1": 5, "ratio": 2}).dropna("n2").squeeze()
    cell = cell.sel(population="normal") if "population" in cell.dims else cell
    assert cell == pytest.approx(
        sweep.evaluate("welch", **{k: cell[k].item() for k in ("n1", "n2", "ratio", "level")})["tail"].item()
    )
    assert (
        sweep.plan(
            {"methods": "welch", "n1": 5, "n2": cell["n2"], "ratio": 2, "level": cell["level"]}, "s.zarr"
        ).pending
        <= 1
    )
    assert snapshot("s.zarr") == before


@pytest.mark.parametrize("name", ["version-1.zarr", "version-2.zarr"])
def test_it_extends(name):
    spec = json.loads(sweep.open(copied(name)).attrs["spec"]) | {"ratio": [0.5, 2, "inf"]}
    spec["simulation"] |= {"replicates": 3000}
    xr.testing.assert_allclose(sweep.run(spec, "s.zarr").load(), sweep.evaluate(**spec), rtol=1e-9)
    assert plain().attrs["format_version"] == 2


def test_a_migration_keeps_what_the_run_does_not_ask_for():
    old = sweep.open(copied("version-1-extended.zarr")).load()
    sweep.run(EXTENDED | {"methods": "welch"}, "s.zarr")
    new = plain().drop_vars("target")[list(old)]
    asked = old["coverage"].notnull() & (old["method"] == "welch")  # Format 1 had no median for exact cells.
    assert new["length_median"].where(asked).count() == asked.sum() == 4
    assert_same(new.assign(length_median=new["length_median"].where(~asked)), old)
    assert "no fives" in status(verify=True)["failures"][0]["cause"]
    assert status(verify=True)["damaged"] == 0


def test_cells_of_an_older_revision_are_computed_again():
    copied("version-1-extended.zarr")
    Path("mine.py").write_text("import sweep\n@sweep.rule\ndef own(share, n1, n2, level):\n    return 3 + share")
    spec = EXTENDED | {"methods": [*EXTENDED["methods"], {"python": "mine.py:own"}], "simulation": {"replicates": 1000}}
    done = cli("run", write_spec(spec), "--store", "s.zarr", "--no-report")
    assert "permutation: an older revision made 4 of its cells" in done.stderr
    assert "own: an older revision made 2 of its cells" in done.stderr
    assert "welch: an older" not in done.stderr
    assert "Computed 8 cells" in done.stdout  # Welch's four only gain the variables that format 1 lacked.
    fresh = sweep.run("study.yaml", "fresh.zarr").load()
    xr.testing.assert_allclose(plain(), fresh, rtol=1e-9)
    assert sweep.plan("study.yaml", "s.zarr").pending == 0


@pytest.mark.parametrize(("name", "step"), [("version-1.zarr", 1), ("version-1-extended.zarr", 7)])
def test_a_migration_survives_a_crash_before_any_write(name, step):
    old = sweep.open(DATA / name)["coverage"].load()
    spec = {"methods": "welch", "n1": 5, "n2": old["n2"].max(), "ratio": 2, "level": old["level"]}
    sweep.run(spec, shutil.copytree(DATA / name, "whole.zarr"))
    expected = plain("whole.zarr")
    for number in crashes(DATA / name, spec, step):
        np.testing.assert_array_equal(open_view(connect("s.zarr"), dask=False)["coverage"], old)
        if "coverage" in (theirs := xr.open_zarr("s.zarr", chunks=None)):
            np.testing.assert_array_equal(theirs["coverage"], old)
        if number % 10 == 0:
            sweep.run(spec, "s.zarr")
            assert_same(plain(), expected)
    assert number > 30
