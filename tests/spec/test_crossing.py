"""The keys that cross factors: each, times and sd_ratio; and align."""

import json
import math

import numpy as np
import pytest
from helpers import DATA, SMALL, assert_same, write_spec
from scipy import stats

import sweep
from sweep.spec import read_spec


def read(**keys):
    return read_spec({**SMALL, **keys})


def test_sd_ratios_become_their_exact_squares():
    axes = read(ratio=None, sd_ratio=[0, 0.1, "1/3", 1.1, {"from": 2, "to": 4, "step": 2}, "inf"]).request.axes
    assert axes["ratio"] == [0, 0.01, 1 / 9, 1.21, 4, 16, math.inf]


def test_one_size_as_a_multiple_of_the_other():
    request = read(n1=[3, 50], n2={"times": [1.1, "2/3"]}).request
    assert request.designs == [[3, 2], [3, 4], [50, 34], [50, 55]]
    assert request.axes["n2"] == [2, 4, 34, 55]
    assert read(n1={"times": 9}, n2=10).request.designs == [[90, 10]]


def test_each_crosses_the_options_of_a_method():
    shrink = {"use": "shrink", "factor": {"each": [0.8, "90%"]}, "central": {"each": [0.5, 1.0]}}
    boot = {"use": "bootstrap-t", "label": "B", "resamples": {"each": {"from": 99, "to": 199, "step": 100}}}
    methods = read(methods=[shrink, boot]).methods
    assert list(methods) == [
        *("B:resamples=199", "B:resamples=99"),
        *(f"shrink:factor={factor}:central={central}" for factor in ("0.8", "90%") for central in ("0.5", "1")),
    ]
    assert methods["shrink:factor=90%:central=1"].identity == {"use": "shrink", "factor": 0.9, "central": 1}


def test_each_crosses_the_options_of_a_population_at_any_depth():
    text = f"""
        methods: welch
        designs: [5, 5]
        ratio: 1
        populations:
          - {{use: gamma, a: {{each: [1, 4]}}, reflect: {{each: [false, true]}}}}
          - {{group1: {{use: t, df: {{each: [5]}}}}, group2: normal}}
          - {{file: {DATA}/inputs/clean.csv, column: score, where: {{arm: {{each: [control, treated]}}}}}}
          - {{use: hypergeom, M: 20, n: 7, N: {{each: [5]}}}}
    """
    populations = read_spec(write_spec(text)).populations
    found = populations["gamma:a=4:reflect=true"].coordinates
    assert (found["a"], found["reflect"], found["skewness"]) == (4, "true", -1)
    assert populations["t/normal:group1_df=5"].coordinates["group1_df"] == 5
    assert populations["clean:where_arm=treated"].first.raw.min() == 16.5
    assert populations["hypergeom:N=5"].first.moments.mean == pytest.approx(1.75)
    resolved = [{**population.identity, "label": label} for label, population in populations.items()]
    again = read(populations=resolved).populations
    assert [p.coordinates for p in again.values()] == [p.coordinates for p in populations.values()]


def test_crossed_options_are_coordinates_and_survive_the_resolved_spec():
    ds = sweep.evaluate(
        ["welch", {"use": "yuen", "trim": {"each": [0.1, 0.2]}}],
        n1=10,
        n2={"times": 2},
        sd_ratio=2,
        populations={"use": "gamma", "a": {"each": [1, 4]}},
        align={"trim": 0.2},
        simulation={"replicates": 100},
    )
    np.testing.assert_array_equal(ds["trim"], [np.nan, 0.1, 0.2])
    assert (ds["a"].values.tolist(), ds["skewness"].values.tolist()) == ([1, 4], [2, 1])
    assert_same(sweep.evaluate(**json.loads(ds.attrs["spec"])), ds)


@pytest.mark.parametrize(("align", "centre"), [("mean", 1), ("median", np.log(2))])
def test_rejection_rates_under_each_alignment_against_scipy(align, centre):
    keys = {"n1": 15, "n2": 25, "sd_ratio": 3, "effect": 0, "populations": "expon", "align": align}
    ds = sweep.evaluate(["mann-whitney", "welch"], **keys).squeeze()
    rng = np.random.default_rng(1)
    x, y = 3 * (rng.exponential(size=(15, 10_000)) - centre), rng.exponential(size=(25, 10_000)) - centre
    welch = stats.ttest_ind(x, y, equal_var=False)
    (low, high), target = welch.confidence_interval(), 2 * (1 - centre)
    ranks, misses = np.mean(stats.mannwhitneyu(x, y).pvalue <= 0.05), np.mean((low > target) | (high < target))
    for name, expected in (("power", [ranks, np.mean(welch.pvalue <= 0.05)]), ("tail", [ranks, misses])):
        errors = np.sqrt(2 * np.multiply(expected, np.subtract(1, expected)) / 10_000)
        assert (abs(ds[name].values - expected) < 4 * errors).all()
    assert ds["target_value"].sel({"method": "welch"}).item() == pytest.approx(target / np.sqrt(5))


def test_a_store_holds_one_alignment():
    spec = {**SMALL, "methods": "welch", "populations": "expon", "simulation": {"replicates": 10}}
    sweep.run(spec, "s.zarr")
    with pytest.raises(sweep.InputError, match="align"):
        sweep.run({**spec, "align": "median"}, "s.zarr")


@pytest.mark.parametrize(
    "keys", [{"populations": {"use": "t", "df": [3, 5]}}, {"methods": {"use": "bayes", "prior_power": [3, 5]}}]
)
def test_a_plain_list_of_values_is_pointed_to_each(keys):
    with pytest.raises(sweep.InputError, match=r"To study several, write \w+: \{each: \[3, 5\]\}"):
        read(**keys)


@pytest.mark.parametrize("typed", ["gamma:a=2", "t(5)", stats.gamma(2)], ids=["label", "textbook", "frozen"])
def test_a_population_with_its_parameters_in_another_form_is_shown_the_specs(typed):
    with pytest.raises(sweep.InputError, match=r"like \{use: gamma, a: 2\}"):
        read(populations=typed)
