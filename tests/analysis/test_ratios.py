"""The true share, and the average over ratios."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from sweep import InputError


def test_share_and_relative_length(ds):
    assert ds.sweep.share.loc[5, 15, [0, 1, np.inf]].values == pytest.approx([0, 0.75, 1])
    assert ds.sweep.sel(n1=5, n2=15, ratio=1).sweep.share == pytest.approx(0.75)
    relative = ds.sweep.relative_length()
    assert (relative.sel({"method": "im"}) == 1).all()
    assert (
        relative.loc["welch", 5, 15, 1, 0.95]
        == ds["length"].loc["welch", 5, 15, 1, 0.95] / ds["length"].loc["im", 5, 15, 1, 0.95]
    )


def test_an_average_needs_a_weight(ds):
    averaged = ds.sweep.average(lambda ratio: (ratio == 1) + 3 * (ratio == 10))
    xr.testing.assert_allclose(
        averaged["length"], (ds["length"].sel(ratio=1, drop=True) + 3 * ds["length"].sel(ratio=10, drop=True)) / 4
    )
    with pytest.raises(InputError):
        ds.sweep.average([1, 2])


def test_labelled_weights_are_matched_by_their_labels(ds):
    part = ds.sweep.sel(ratio=[0.316228, 1, "inf"])
    labelled = pd.Series({np.inf: 5, 0.316228: 1, 1: 2}).rename_axis("ratio")
    for weight in (labelled, labelled.to_xarray(), {"inf": 5, 0.316228: 1, 1: 2}):
        xr.testing.assert_identical(part.sweep.average(weight), part.sweep.average([1, 2, 5]))
    with pytest.raises(InputError, match="each of the 3"):
        part.sweep.average({1: 1, "inf": 1})
    with pytest.raises(InputError, match="already been selected"):
        part.sweep.sel(ratio=1).sweep.average([1])
