"""A dataset whose designs are on one dimension gives the same tables and figures."""

import pytest
import xarray as xr

import sweep
from sweep.analysis.dimensions import on_plane


@pytest.mark.parametrize("lazy", [False, True])
def test_designs_go_back_to_their_places(lazy):
    ds = sweep.evaluate(["hsu", "welch"], designs=[[9, 3], [3, 9], [5, 5]], ratio=[1, 4], effect=[0.5, 1], lazy=lazy)
    joined = ds.sweep.designs()
    xr.testing.assert_equal(on_plane(joined), ds)
    xr.testing.assert_equal(on_plane(joined).isel(n1=[2, 0, 0], n2=0), ds.isel(n1=[2, 0, 0], n2=0))
    assert joined.sweep.table("power").equals(ds.sweep.table("power"))
    assert joined.isel(design=[2, 0]).sweep.table().index.droplevel("ratio").unique().tolist() == [(3, 9), (9, 3)]
    assert joined.sweep.plot.tradeoff().caption == ds.sweep.plot.tradeoff().caption
    xr.testing.assert_equal(ds.sweep.summary().sweep.designs(), joined.sweep.summary())


def test_a_dropped_label_is_restored_if_the_study_has_only_one():
    ds = sweep.evaluate(["hsu", "welch"], n1=5, n2=15, ratio=[1, 4], level=0.9)
    squeezed = ds.squeeze(drop=True)
    assert squeezed.sweep.summary()["verdict"].values.tolist() == ["valid", "invalid"]
    assert squeezed.sweep.format_table("relative_length") == ds.sweep.format_table("relative_length")
    worst = sweep.worst_case("welch", n1=5, n2=15)  # Its ratio is a result, and not a label.
    assert worst.sweep.sel(n1=5)["ratio"].item() == worst["ratio"].item()
    both = sweep.evaluate("welch", n1=5, n2=15, ratio=[1, 4], level=[0.9, 0.95])
    with pytest.raises(sweep.InputError, match="without drop=True"):
        both.sel(level=0.9, drop=True).sweep.summary()
