"""The figure of conditional coverage."""

import numpy as np
import pytest

import sweep


@sweep.rule
def mine(share, n1, n2, level):
    return 2 + share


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
