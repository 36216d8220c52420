"""Selection by labels as people type them."""

import numpy as np
import pytest

import sweep


def test_sel_takes_aliases_and_rounded_floats(ds):
    cell = ds.sweep.sel(method="Hsu", n1=5, n2=15, ratio=0.316228, level="95%")
    assert (cell["method"], cell["ratio"], cell["level"]) == ("im", 0.316227766017, 0.95)
    assert ds.sweep.sel(ratio=slice(0.1, 1), method=["welch"]).sizes["ratio"] == 5
    assert ds.sweep.sel(ratio="inf")["ratio"] == np.inf
    for wrong, listed in (
        ({"n1": 4}, "3, 5, 8"),
        ({"method": "pooled"}, "banerjee, im, welch"),
        ({"ratio": 0.3}, "nearest is 0.316"),
        ({"level": 0.9501}, "0.95"),
    ):
        with pytest.raises(KeyError, match=listed):
            ds.sweep.sel(**wrong)


def test_a_label_that_is_already_selected_can_be_named_again(ds):
    design = ds.sweep.sel(method="im", n1=5, level=0.95)
    assert design.sweep.sel(method="hsu", n1=[5], level="95%").identical(design)
    with pytest.raises(KeyError, match="There are: 5"):
        design.sweep.sel(n1=3)


def test_a_study_written_with_sd_ratio_can_be_selected_by_it():
    ds = sweep.evaluate("welch", n1=5, n2=15, sd_ratio=[1 / 3, 2, 4])
    assert ds.sweep.sel(sd_ratio=2)["ratio"].item() == 4
    assert ds.sweep.sel(sd_ratio=["0.333333", 4])["ratio"].values == pytest.approx([1 / 9, 16])
    with pytest.raises(KeyError, match="no sd_ratio 16"):
        ds.sweep.sel(sd_ratio=16)
