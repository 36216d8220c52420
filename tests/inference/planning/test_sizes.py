"""Sample sizes against brute force and published figures."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import sweep
from sweep import InputError, power, sample_size
from sweep.inference.rules import read_rule
from sweep.model.definitions import Designs, Points, Rule

CLAIMS = [
    {"difference": 1},
    {"difference": 0, "alternative": "greater", "margin": -1},
    {"difference": 0.2, "alternative": "equivalent", "margin": (-1.2, 1.4)},
]
rules, claims = st.sampled_from(["welch", "hsu", "banerjee", "pooled"]), st.sampled_from(CLAIMS)
sds, targets = st.floats(0.1, 1.2), st.sampled_from([0.06, 0.5, 0.8, 0.9])


@pytest.mark.parametrize(
    ("difference", "sd", "margin", "alpha", "target", "n"),
    [
        (-4, 18, 19.2, 0.05, 0.8, 19),  # The PASS manual's examples, as quoted by the tests of R's TOSTER.
        (0, 100, 10, 0.025, 0.9, 2600),
        (-2, 8, 5, 0.05, 0.8, 89),
        (-0.05, 0.2, 0.2, 0.05, 0.8, 24),  # The parallel design in PowerTOST's help for sampleN.TOST.
    ],
)
def test_published_equivalence_trials(difference, sd, margin, alpha, target, n):
    keys = {"difference": difference, "sd1": sd, "margin": margin, "alpha": alpha, "alternative": "equivalent"}
    found = sample_size("pooled", power=target, **keys)
    assert (found.n1, found.n2, found.actual_alpha) == (n, n, pytest.approx(alpha))


@given(rules, claims, sds, sds, targets, st.sampled_from([1, 2, 1.5, 0.3, 0.1]))
def test_a_given_allocation_against_brute_force(rule, claim, sd1, sd2, target, allocation):
    found = sample_size(rule, power=target, sd1=sd1, sd2=sd2, allocation=allocation, **claim)
    n1 = np.arange(2, found.n1 + 1)
    n2 = -(-n1 * round(10 * allocation) // 10)
    reaches = power(rule, n1=n1[n2 > 1], n2=n2[n2 > 1], sd1=sd1, sd2=sd2, **claim) >= target
    assert (reaches[-1], reaches[:-1].any(), found.n2) == (True, False, n2[-1])


@given(st.sampled_from(["hsu", "banerjee"]), claims, sds, sds, targets, st.sampled_from([(1, 1), (1, 3.5), (10, 1)]))
def test_the_best_split_against_brute_force(rule, claim, sd1, sd2, target, cost):
    found = sample_size(rule, power=target, sd1=sd1, sd2=sd2, allocation="best", cost=cost, **claim)
    n1, n2 = np.meshgrid(*(np.arange(2, found.cost / each + 1) for each in cost))
    n1, n2 = (n[cost[0] * n1 + cost[1] * n2 <= found.cost] for n in (n1, n2))
    powers = power(rule, n1=n1, n2=n2, sd1=sd1, sd2=sd2, **claim)
    assert (cost[0] * n1 + cost[1] * n2)[powers >= target].min() == found.cost
    assert found.power == pytest.approx(powers.max(), abs=2e-9)


SOLVED = ["calibrated", "tempered", {"use": "rectangle", "slope": 0.6}]


@pytest.mark.parametrize("rule", SOLVED, ids=str)
def test_a_solved_rule_is_never_below_its_lower_bound(rule):
    definition, share = read_rule(rule, [], 0.95).definition, np.linspace(0, 1, 21)
    for n1, n2 in ((2, 2), (3, 7), (6, 6)):
        at = Points(share, 1 - share, Designs.one(n1, n2).repeat(len(share)), 1 - 0.95)
        assert (Rule(definition.lower_bound)(at) <= definition(at) * (1 + 1e-12)).all()


@pytest.mark.parametrize("rule", SOLVED, ids=str)
def test_a_solved_rule_against_brute_force(rule):
    keys, (n1, n2) = {"difference": 4.2, "sd1": 1, "sd2": 1.6}, np.mgrid[2:7, 2:8]
    reaches = power(rule, n1=n1, n2=n2, **keys) >= 0.85
    assert sample_size(rule, power=0.85, **keys).n1 == n1[reaches & (n1 == n2)].min()
    for cost in ((1, 1), (2, 1)):
        found = sample_size(rule, power=0.85, allocation="best", cost=cost, **keys)
        assert found.cost == (cost[0] * n1 + cost[1] * n2)[reaches].min()


def test_the_best_split_of_a_large_trial():
    keys = {"difference": 0.05, "sd1": 1, "sd2": 3}
    found = sample_size("welch", power=0.9, allocation="best", **keys)
    n1 = np.arange(found.n1 - 300, found.n1 + 300)
    assert power("welch", n1=n1, n2=found.cost - 1 - n1, **keys).max() < 0.9 <= found.power


def test_the_best_split_does_not_buy_power_with_the_level():
    keys = {"power": 0.8, "difference": 0.5 * np.sqrt(2.5), "sd1": 2, "sd2": 1, "allocation": "best"}
    assert sample_size("pooled", **keys | {"sd1": 1.3}).actual_alpha <= 0.05
    found, unchecked = sample_size("pooled", **keys), sample_size("pooled", tolerance=np.inf, **keys)
    assert (found.n1, found.n2) == (65, 64)
    assert found.actual_alpha <= 0.05 < 0.07 < unchecked.actual_alpha


def test_a_fixed_group_where_power_rises_and_then_falls():
    keys, n2 = {"difference": 3.2, "sd1": 1, "sd2": 3}, np.arange(2, 400)
    curve = power("welch", n1=3, n2=n2, **keys)
    assert 0 < curve.argmax() < len(n2) - 1
    for target in (0.5, curve.max() - 1e-8):
        assert sample_size("welch", power=target, n1=3, **keys).n2 == n2[np.argmax(curve >= target)]
    with pytest.raises(
        InputError, match=f"at most {curve.max() - 5e-5:.4f}, which it does at n2 = {n2[curve.argmax()]}"
    ):
        sample_size("welch", power=0.99, n1=3, **keys)
    assert sample_size("welch", power=0.5, n2=3, difference=3.2, sd1=3, sd2=1).n1 == n2[np.argmax(curve >= 0.5)]


@pytest.mark.parametrize(("rule", "allocation"), [("welch", 1), ("pooled", 4), ("banerjee", "best")])
@pytest.mark.parametrize("claim", CLAIMS[::2])
def test_ranges_of_standard_deviations(rule, allocation, claim):
    found = sample_size(rule, power=0.8, sd1=(0.2, 1), sd2=(0.5, 1.5), allocation=allocation, **claim)
    sd1, sd2 = np.ix_(np.linspace(0.2, 1, 9), np.linspace(0.5, 1.5, 9))
    lowest = power(rule, n1=found.n1, n2=found.n2, sd1=sd1, sd2=sd2, **claim).min()
    assert 0.8 <= found.power == pytest.approx(lowest, abs=1e-9)
    n2 = found.n2 if allocation == "best" else (found.n1 - 1) * allocation
    assert power(rule, n1=found.n1 - 1, n2=n2, sd1=sd1, sd2=sd2, **claim).min() < 0.8


def test_the_size_for_a_narrow_interval():
    n = np.arange(2, 200)
    chance = stats.chi2.cdf((2 * n - 2) * (3 / (2 * stats.t.isf(0.05, 2 * n - 2) * 4 * np.sqrt(2 / n))) ** 2, 2 * n - 2)
    found = sweep.sample_size_for_width("pooled", width=3, probability=0.9, sd1=4, level=0.9)
    assert (found.n1, found.power) == (n[chance >= 0.9][0], pytest.approx(chance[chance >= 0.9][0], abs=1e-9))
    equal, best = (
        sweep.sample_size_for_width("banerjee", width=3, probability=0.9, sd1=1, sd2=4, allocation=allocation)
        for allocation in (1, "best")
    )
    assert best.cost < 0.8 * equal.cost


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"difference": 0}, "does not satisfy the claim μ1 − μ2 ≠ 0"),
        ({"alternative": "less"}, "does not satisfy the claim μ1 − μ2 < 0"),
        ({"alternative": "equivalent", "margin": 1}, "does not satisfy the claim -1 < μ1 − μ2 < 1"),
        ({"difference": 1e-4}, "limit of 10,000,000"),
        ({"difference": 1e-4, "allocation": "best"}, "limit of 10,000,000"),
        ({"n2": 5}, "with n2 = 5, hsu reaches at most 0.4013, however large n1 is"),
        ({"n1": 5, "n2": 5}, "no size is left to find"),
        ({"n1": 50, "allocation": 2}, "n1 is fixed"),
        ({"allocation": 0}, "n2/n1"),
        ({"sd1": (2, 1)}, "not a standard deviation"),
        ({"cost": (1, -1)}, "positive cost"),
        ({"power": 80}, "Did you mean 0.8"),
    ],
)
def test_what_cannot_be_reached_says_why(keys, message):
    with pytest.raises(InputError, match=message):
        sample_size("hsu", **{"power": 0.8, "difference": 1, "sd1": 1} | keys)
