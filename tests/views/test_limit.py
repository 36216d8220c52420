"""The frontier's limit, and the figure of conditional coverage."""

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
    assert drawn["_limit"].get_xdata()[0] == pytest.approx(sweep.length_bound(n1=5, n2=15)["bound"].item())
    marks = [drawn[name].get_xdata()[1] for name in ("hsu", "banerjee", "mine", "calibrated")]
    assert marks == pytest.approx([1, 0.887, 0.887, 0.838], abs=1e-3)
    assert "as the grid reaches" not in figure.caption


@pytest.mark.parametrize("ratios", [[1], [0.25, 1, 4]])
def test_a_narrow_grid_has_its_own_bound(ratios):
    figure = sweep.evaluate("hsu", n1=6, n2=6, ratio=ratios).sweep.plot.frontier()
    bound = sweep.length_bound(n1=6, n2=6, weight=[ratios[0], ratios[-1]])["bound"].item()
    assert figure.axes[0].get_xlim()[0] < lines(figure)["_limit"].get_xdata()[0] == pytest.approx(bound)


def test_there_is_no_bound_off_normal_data():
    ds = sweep.evaluate(["hsu", "welch"], n1=5, n2=9, ratio=[1, 2], populations="expon", simulation={"replicates": 200})
    assert "_limit" not in lines(ds.sweep.plot.frontier())


def test_the_conditional_figure_shows_fishers_objection():
    ds = sweep.evaluate(["welch-aspin", "fiducial", mine], n1=7, n2=7, ratio=1, level=0.9)
    figure = ds.sweep.plot.conditional()
    panels = {ax.get_title(): ax for ax in figure.axes[:-1]}
    # The sixth class of ten starts at the level, and the seventh at a coverage of 0.928.
    true, observed = panels["fiducial"].collections[0].get_paths()[5].vertices.T
    inner = (abs(true - 0.5) < 0.45) & (abs(observed - 0.5) < 0.45)
    ratio = true[inner] / (1 - true[inner])
    edge = sweep.conditional_coverage("fiducial", share=observed[inner], n1=7, n2=7, ratio=ratio, level=0.9)
    assert len(edge) > 100
    assert (abs(edge[:, None] - [0.9, 0.928]).min(axis=1) < 1e-3).all()
    bars = {name: np.isfinite(ax.lines[-1].get_ydata()) for name, ax in panels.items()}
    assert bars["welch-aspin"][200]
    assert not bars["fiducial"].any()
    assert "welch-aspin 0.8962" in figure.caption
    assert "can be drawn: mine" in figure.caption
    with pytest.raises(sweep.InputError, match="built-in rules"):
        ds.sweep.plot.conditional(method="mine")
