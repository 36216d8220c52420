"""What can be a store, and what is refused."""

from pathlib import Path

import pytest
import xarray as xr
from helpers import (
    SMALL,
    cli,
    snapshot,
    write_spec,
)

import sweep
from sweep import InputError


@pytest.mark.parametrize("kind", ["folder", "zarr", "file"])
def test_what_is_not_our_store_is_never_touched(kind):
    if kind == "zarr":
        xr.Dataset({"coverage": ("x", [1.0])}).to_zarr("theirs", zarr_format=2)
    else:
        (file := Path("theirs/notes.txt" if kind == "folder" else "theirs")).parent.mkdir(exist_ok=True)
        file.write_text("mine")
    spec, before = write_spec(SMALL), snapshot(".")
    assert "theirs" in cli("run", spec, "--store", "theirs", "--overwrite", status=2).stderr
    assert snapshot(".") == before


@pytest.mark.parametrize("store", ["odd [1]* name.zarr", "file://{}/url.zarr", "empty"])
def test_places_for_a_store(store, tmp_path):
    Path("empty").mkdir()
    for ratio in ([1], [0, 1]):
        ds = sweep.run({**SMALL, "ratio": ratio}, store.format(tmp_path))
    assert ds["coverage"].count() == 16


def test_a_newer_format_is_refused():
    sweep.run(SMALL, "s.zarr")
    for name in ("_sweep/manifest.json", ".zmetadata", ".zattrs"):
        original = (path := Path("s.zarr") / name).read_text()
        path.write_text(original.replace('"format_version": 2', '"format_version": 3'))
        for action in (lambda: sweep.open("s.zarr"), lambda: sweep.run(SMALL, "s.zarr", overwrite=True)):
            with pytest.raises(InputError, match=r"format version 3.*Upgrade"):
                action()
        path.write_text(original)
