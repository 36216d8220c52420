"""`sweep.power` against published figures, SciPy and raw data."""

import numpy as np
import pytest
from helpers import RULES
from scipy import stats

import sweep
from sweep import InputError, power

PASS = {"difference": -4, "alternative": "equivalent", "margin": (-19.2, 19.2)}


def test_the_equivalence_example_of_the_pass_manual():
    """As quoted by the tests of R's TOSTER."""
    found = power("pooled", n1=[8, 15, 30, 50], n2=[8, 15, 30, 50], sd1=18, **PASS)
    assert found.round(5).tolist() == [0.28871, 0.69339, 0.94326, 0.99458]
    assert power("pooled", n1=3, n2=3, sd1=18, **PASS).round(4) == 0.0386


def test_welchs_equivalence_power():
    found = power("welch", n1=[3, 17], n2=[3, 17], sd1=18, sd2=15, **PASS)
    assert found == pytest.approx([0.0413887215, 0.8238948377], abs=1e-9)


def test_the_table_of_sass_introduction_to_power_analysis():
    alpha, difference, sd, n = np.ix_([0.05, 0.1], [5, 6], [12, 18], [50, 100])
    found = power("pooled", n1=n, n2=n, difference=difference, sd1=sd, alpha=alpha)
    assert found.ravel().round(3).tolist() == [
        *(0.541, 0.834, 0.280, 0.498, 0.697, 0.940, 0.379, 0.650),
        *(0.664, 0.902, 0.397, 0.623, 0.799, 0.970, 0.505, 0.759),
    ]


@pytest.mark.parametrize(
    ("cv", "ratio", "n1", "n2", "expected"), [(0.35, 0.95, 52, 49, 0.8011186), (0.36, 0.925, 75, 70, 0.8009425)]
)
def test_the_parallel_designs_of_powertosts_readme(cv, ratio, n1, n2, expected):
    keys = {"difference": np.log(ratio), "sd1": np.sqrt(np.log1p(cv**2)), "margin": np.log([0.8, 1.25])}
    assert power("pooled", n1=n1, n2=n2, alternative="equivalent", **keys).round(7) == expected


def test_one_sided_power_is_a_noncentral_t_tail():
    n, margin = np.array([[2], [9], [4000]]), np.array([-1, 0.2, 0.4])
    expected = stats.nct.sf(stats.t.isf(0.025, n + 3), n + 3, (0.3 - margin) / (2 * np.sqrt(1 / n + 1 / 5)))
    keys = {"n1": n, "n2": 5, "sd1": 2, "alpha": 0.025}
    greater = power("pooled", difference=0.3, alternative="greater", margin=margin, **keys)
    less = power("pooled", difference=-0.3, alternative="less", margin=-margin, **keys)
    np.testing.assert_allclose([greater, less], [expected, expected], atol=1e-9, rtol=0)


def test_against_raw_data_through_scipy():
    rng = np.random.default_rng(0)
    x, y = rng.normal(1, 4, (6, 100_000)), rng.normal(0, 1.5, (14, 100_000))
    above = stats.ttest_ind(x + 3, y, equal_var=False, alternative="greater").pvalue < 0.05
    below = stats.ttest_ind(x - 5, y, equal_var=False, alternative="less").pvalue < 0.05
    for claim, shown in (("greater", above), ("equivalent", above & below)):
        margin = -3 if claim == "greater" else (-3, 5)
        found = power("welch", n1=6, n2=14, difference=1, sd1=4, sd2=1.5, alternative=claim, margin=margin)
        assert abs(found - shown.mean()) < 4 * stats.sem(shown)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("unit", [1e-200, 7])
def test_it_is_the_power_of_a_sweep_in_any_units(name, unit):
    swept = sweep.evaluate(RULES[name], n1=4, n2=11, ratio=[0, 9], effect=0.7)["power"].values.ravel()
    sd1 = np.array([0, 3.0])
    found = power(RULES[name], n1=4, n2=11, difference=0.7 * unit * np.sqrt((sd1**2 + 1) / 2), sd1=sd1 * unit, sd2=unit)
    np.testing.assert_allclose(found, swept, atol=2e-9)


@pytest.mark.parametrize(("alternative", "margin"), [("two-sided", 1), ("less", 2), ("equivalent", (-9, 7))])
def test_the_detectable_difference_has_the_power(alternative, margin):
    keys = {"n1": 12, "n2": 30, "sd2": 5, "alternative": alternative, "margin": margin}
    found = sweep.detectable_difference("welch", power=0.8, sd1=(2, 4), **keys)
    assert power("welch", difference=found, sd1=4, **keys) == pytest.approx(0.8, abs=1e-9)
    assert {"two-sided": found > 1, "less": found < 2, "equivalent": -1 < found < 7}[alternative]


def test_a_power_that_no_difference_has():
    with pytest.raises(InputError, match="even midway between the margins"):
        sweep.detectable_difference("welch", n1=5, n2=5, power=0.8, sd1=1, alternative="equivalent", margin=0.5)
    with pytest.raises(InputError, match="no more than the test's size"):
        sweep.detectable_difference("welch", n1=5, n2=5, power=0.01, sd1=1)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"n1": 1}, "at least 2"),
        ({"n1": [3, 4], "n2": [3, 4, 5]}, "do not broadcast"),
        ({"sd1": 0}, "not both 0"),
        ({"sd2": -1}, "0 or more"),
        ({"difference": np.nan}, "finite"),
        ({"alpha": 5}, "Did you mean 0.05"),
        ({"alpha": 0.6, "alternative": "less"}, "below 0.5"),
        ({"alternative": "equivalent"}, "a low and a higher margin"),
        ({"alternative": "equivalent", "margin": (1, -1)}, "a low and a higher margin"),
        ({"method": "yuen"}, "no exact form"),
    ],
)
def test_faulty_arguments(keys, message):
    with pytest.raises(InputError, match=message):
        power(**{"method": "welch", "n1": 5, "n2": 5, "difference": 1, "sd1": 1} | keys)


def test_the_margins_of_equivalence_are_not_taken_for_two_other_tests():
    with pytest.raises(InputError, match="Two are for the alternative equivalent"):
        power("welch", n1=10, n2=10, difference=1, sd1=1, margin=(-2, 2))
    assert power("welch", n1=10, n2=10, difference=1, sd1=1, margin=[-2, 2]).shape == (2,)
