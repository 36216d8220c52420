"""The least sizes with both tails right, against exact values."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats
from typer.testing import CliRunner

import sweep
from sweep.cli import app
from sweep.engines import doubling
from sweep.model.definitions import Designs
from sweep.problems import DEFAULT
from sweep.spec.entries import read_method
from sweep.spec.populations import read_population


def welch_on_rare_events(n1, n2, p):
    """Both tails, summed over the two counts."""
    k1, k2 = (np.arange(*stats.binom.ppf([1e-9, 1 - 1e-9], n, p)) for n in (n1, n2))
    p1, p2 = k1[:, None] / n1, k2 / n2
    v1, v2 = p1 * (1 - p1) / (n1 - 1), p2 * (1 - p2) / (n2 - 1)
    with np.errstate(invalid="ignore"):
        reach = np.sqrt(v1 + v2) * stats.t.ppf(0.975, (v1 + v2) ** 2 / (v1**2 / (n1 - 1) + v2**2 / (n2 - 1)))
    weights = np.outer(stats.binom.pmf(k1, n1, p), stats.binom.pmf(k2, n2, p))
    return weights[p1 - p2 > reach].sum(), weights[p1 - p2 < -reach].sum()


def test_doubled_samples_have_the_exact_tails_on_rare_events():
    sizes = np.array([100, 1000, 30_000, 1_000_000])
    designs, population = Designs(1.0 * sizes, 9.0 * sizes), read_population({"use": "bernoulli", "p": 0.002}, Path())
    table = doubling.multipliers(read_method("welch", DEFAULT, Path()).definition, designs, 0.05)
    found = np.mean([doubling.tails(table, population, designs, 1.0, [seed]) for seed in range(2)], axis=0)
    expected = np.array([welch_on_rare_events(n, 9 * n, 0.002) for n in sizes])
    assert (abs(found - expected) <= 4 * np.sqrt((expected + 1e-5) / (2 * doubling.POOL))).all()


def test_the_interval_holds_the_exact_size_for_one_exponential_sample():
    """At ratio inf, Welch's interval is Student's. Its tails follow from the skewness, 2, and the kurtosis, 6."""
    z = stats.norm.ppf(0.975)

    def upper_tail(n):  # Two terms of the Edgeworth expansion of a t statistic, whose error is under 1e-5 here.
        second = 4 * (z**4 + 2 * z**2 - 3) / 18 - 6 * (z**2 - 3) / 12
        return 0.025 + stats.norm.pdf(z) * (2 * (2 * z**2 + 1) / (6 * math.sqrt(n)) + z * second / n)

    exact = optimize.brentq(lambda n: upper_tail(n) - 0.03, 100, 1e5)
    found = json.loads(CliRunner().invoke(app, ["large-enough", "expon", "--ratio", "inf", "--json"]).stdout)
    assert 0.7 * exact < found["low"] < exact < found["high"] < 1.4 * exact
    assert found["rule_of_thumb"] == 1420


def test_on_normal_data_the_answer_is_exact():
    found = sweep.large_enough("normal", "wald")
    least = next(n for n in range(2, 99) if stats.t.sf(stats.norm.ppf(0.975), 2 * n - 2) <= 0.03)
    assert (found.low, found.n1, found.n2, found.high) == (least,) * 4
    assert sweep.large_enough("normal", "pooled", allocation=0.25, ratio=4).n1 == math.inf
    text = CliRunner().invoke(app, ["large-enough", "{use: normal}", "--method", "wald"]).stdout
    assert f"n1 = {least} and n2 = {least} or more keep both tails of wald between 0.02 and 0.03" in text


def test_a_method_that_is_simulated_in_full():
    found = sweep.large_enough("uniform", "scheffe", allocation=2, tolerance=0.5, replicates=10_000)
    assert found.n1 < 16 < found.tails["n1"].iloc[-1] == 64
    assert found.n2 == 2 * found.n1
    with pytest.raises(sweep.InputError, match="Raise replicates"):
        sweep.large_enough({"use": "poisson", "mu": 3}, "scheffe", replicates=100)


def test_the_search_ends_once_a_test_of_another_null_always_rejects():
    found = sweep.large_enough({"use": "lognorm", "s": 1.5}, "mann-whitney", ratio=9, replicates=1000)
    assert found.n1 == math.inf
    assert found.tails["tail_upper"].iloc[-1] > 0.999
    assert found.tails["n1"].iloc[-1] < 1000
