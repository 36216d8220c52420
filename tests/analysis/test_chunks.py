"""A view is the same however the designs are split into chunks."""

import pytest
import xarray as xr

import sweep
from sweep.analysis import tables


@pytest.mark.parametrize(
    "designs",
    [{"designs": [[n, 2 * n] for n in range(2, 14)]}, {"n1": range(2, 6), "n2": range(2, 7)}],
    ids=["sparse", "dense"],
)
@pytest.mark.parametrize("room", [300, 3000])
def test_chunk_by_chunk_equals_all_at_once(designs, room, monkeypatch):
    ds = sweep.evaluate(["hsu", "welch", "banerjee"], **designs, ratio=[0, 1, 5], level=[0.9, 0.95])

    def views():
        maps = [
            ds.sweep.plot.map(colour=colour).axes[0].images[0].get_array().tolist()
            for colour in ("coverage", "dominance")
        ]
        return tables.by_design(ds), tables.by_method(ds), maps

    whole = views()
    monkeypatch.setattr("sweep.analysis.chunks._BYTES", room)
    assert views() == whole


def test_joined_datasets_keep_the_designs_of_both():
    parts = [sweep.evaluate("welch", designs=[[n1, 5], [n1 + 1, 9]], ratio=1) for n1 in (3, 7)]
    assert [row[1] for row in tables.by_design(xr.concat(parts, "n1")).rows] == ["3", "4", "7", "8"]
