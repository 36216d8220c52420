"""The bound on length, and coverage given the observed share."""

import numpy as np
import oracle
import pytest
from scipy import special, stats

import sweep
from sweep import InputError, conditional_coverage, length_bound


def mean_length(method, n1, n2, low, high, level=0.95):
    """Relative to Hsu's, over ratios that are uniform in the log."""
    points, weights = special.roots_legendre(30)
    ratios = low * (high / low) ** ((points + 1) / 2)
    ds = sweep.evaluate([method, "hsu"], n1=n1, n2=n2, ratio=ratios, level=level)
    return ds.sweep.relative_length().drop_sel({"method": "hsu"}).values.ravel() @ weights / 2


@pytest.mark.parametrize(
    ("n1", "n2", "level"),
    [(2, 2, 0.99), (3, 3, 0.95), (5, 5, 0.95), (15, 3, 0.95), (10, 30, 0.9), (2, 3, 0.9999), (40_000, 9000, 0.95)],
)
def test_the_calibrated_rule_lies_just_above_the_bound(n1, n2, level):
    reached = mean_length("calibrated", n1, n2, *np.exp([-3, 3]) * n1 / n2, level)
    assert 1 < reached / length_bound(n1=n1, n2=n2, level=level)["bound"] < 1.005


def test_the_bound_follows_the_weight():
    reached = mean_length({"use": "calibrated", "weight": [2, 20]}, 4, 9, 2, 20)
    found = length_bound(n1=4, n2=9, weight=[2, 20])
    assert 1 < reached / found["bound"] < 1.005
    assert length_bound(n1=9, n2=4, weight=[0.05, 0.5])["bound"].item() == pytest.approx(
        found["bound"].item(), rel=1e-5
    )
    # At one ratio, nothing is shorter than the interval that knows the ratio.
    knowing = sweep.evaluate(["pooled", "hsu"], n1=4, n2=9, ratio=1).sweep.relative_length().min().item()
    assert knowing < length_bound(n1=4, n2=9, weight=1)["bound"] < 1


def test_the_least_favourable_distribution_certifies_the_bound():
    """The minimum of the Lagrangian, by brute force, at the best scale of that distribution."""
    found, x = length_bound(n1=5, n2=15), np.linspace(-22, 14, 241)[:, None]

    def nodes(logits):
        f, xi = np.exp(x - logits), special.expit(logits)
        return stats.f.pdf(f, 4, 14) * f * 0.15, np.sqrt(18 * (xi * f + 1 - xi) / (4 * f + 14))

    points, weights = special.roots_legendre(30)
    length = np.multiply(*nodes(3 * points))
    price = length / length.sum(axis=0) @ weights / 2 / oracle.t(4, 0.95)
    likely = found.isel(point=found["least_favourable"] > 1e-6)
    (weight, root), mass = nodes(special.logit(likely["share"].values)), likely["least_favourable"].values
    grid, q = np.linspace(1.6, 3.6, 201), np.linspace(0, 20, 20_001)
    table = 2 * stats.t.sf(q, 18)
    tails = np.array([(weight * np.interp(c * root, q, table)) @ mass for c in grid])
    values = [
        (grid[:, None] * price + k * tails).min(axis=0).sum() - k * 0.05 * mass.sum() for k in np.linspace(2, 6, 201)
    ]
    assert max(values) == pytest.approx(found["bound"].item(), abs=1e-4)


def test_lists_stay_dimensions():
    found = length_bound(n1=[5, 10], n2=15, level=[0.9, 0.95])
    assert found["bound"].dims == ("n1", "level")
    assert found["bound"].sel(n1=5, level=0.95) == length_bound(n1=5, n2=15)["bound"]
    assert found["least_favourable"].sum("point").values == pytest.approx(1)
    for bad in ({"n1": 1}, {"level": 95}, {"weight": [4, 1]}, {"weight": [0, 1]}):
        with pytest.raises(InputError):
            length_bound(**{"n1": 5, "n2": 5, **bad})


def test_conditional_coverage_against_raw_data():
    rng = np.random.default_rng(0)
    x, y = rng.normal(0, 2, (4, 400_000)), rng.normal(0, 1, (9, 400_000))
    found = sweep.interval(x, y, "welch", 0.9)
    share, covers = (stats.sem(x) / found.error) ** 2, (found.low < 0) & (found.high > 0)
    expected = conditional_coverage("welch", share=share, n1=4, n2=9, ratio=4, level=0.9)
    for low in (0.1, 0.5, 0.9):
        near = (low < share) & (share < low + 0.1)
        assert covers[near].mean() == pytest.approx(expected[near].mean(), abs=4 * stats.sem(covers[near]))


def test_conditional_coverage_at_the_boundaries():
    found = conditional_coverage("banerjee", share=[[0], [0.5], [1]], n1=3, n2=8, ratio=[0, np.inf])
    assert found == pytest.approx(np.array([[0.95, 0], [0, 0], [0, 0.95]]))
    with pytest.raises(InputError, match="do not broadcast"):
        conditional_coverage("welch", share=[0.1, 0.2], n1=3, n2=8, ratio=[1, 2, 3])


def test_fishers_objection():
    ratios = [0, *np.geomspace(1e-4, 1e4, 81), np.inf]
    at = {"share": 0.5, "n1": 7, "n2": 7, "level": 0.9}
    # It is highest at ratio 1, where the statistic is Student's.
    highest = 1 - 2 * stats.t.sf(sweep.critical_value("welch-aspin", **at), 12)
    assert conditional_coverage("welch-aspin", ratio=ratios, **at).max() == pytest.approx(highest)
    assert highest < 0.897


@pytest.mark.parametrize(("n1", "n2"), [(7, 7), (2, 9), (20, 4)])
def test_the_fiducial_interval_keeps_its_level_on_average_at_every_share(n1, n2):
    """So no set of observed shares under-covers at every ratio, which is Robinson's (1976) result."""
    logits, shares = np.linspace(-70, 70, 1401), np.array([[0.01], [0.5], [0.9]])
    f = np.exp(special.logit(shares) - logits)
    coverage = conditional_coverage("fiducial", share=shares, n1=n1, n2=n2, ratio=np.exp(logits) * n1 / n2, level=0.9)
    assert np.average(coverage, axis=1, weights=f * stats.f.pdf(f, n1 - 1, n2 - 1)) == pytest.approx(0.9, abs=1e-9)
