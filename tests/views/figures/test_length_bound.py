"""The frontier shows the least length that a valid interval can have."""

import numpy as np
import pytest
from scipy import stats

import sweep


def lines(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


@sweep.rule
def mine(share, n1, n2, level):
    return np.sqrt(share * stats.t.isf(0.025, n1 - 1) ** 2 + (1 - share) * stats.t.isf(0.025, n2 - 1) ** 2)


def test_the_frontier_sets_each_mean_length_beside_the_bound():
    ds = sweep.evaluate(["hsu", "banerjee", "calibrated", mine], n1=5, n2=15, ratio=[0, *np.geomspace(1e-3, 1e3, 31)])
    drawn = lines(figure := ds.sweep.plot.frontier())
    assert drawn["_bound"].get_xdata()[0] == pytest.approx(sweep.length_bound(n1=5, n2=15)["bound"].item())
    marks = [drawn[name].get_xdata()[1] for name in ("hsu", "banerjee", "mine", "calibrated")]
    assert marks == pytest.approx([1, 0.887, 0.887, 0.838], abs=1e-3)
    assert "as the grid reaches" not in figure.caption


@pytest.mark.parametrize("ratios", [[1], [0.25, 1, 4]])
def test_a_narrow_grid_has_its_own_bound(ratios):
    figure = sweep.evaluate("hsu", n1=6, n2=6, ratio=ratios).sweep.plot.frontier()
    bound = sweep.length_bound(n1=6, n2=6, weight=[ratios[0], ratios[-1]])["bound"].item()
    assert figure.axes[0].get_xlim()[0] < lines(figure)["_bound"].get_xdata()[0] == pytest.approx(bound)


def test_there_is_no_bound_off_normal_data():
    ds = sweep.evaluate(["hsu", "welch"], n1=5, n2=9, ratio=[1, 2], populations="expon", simulation={"replicates": 200})
    assert "_bound" not in lines(ds.sweep.plot.frontier())
