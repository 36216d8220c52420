"""Designs that are computed as their mirror images, against the same designs computed as they stand."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import RULES

from sweep.engines import exact, mirror, worst
from sweep.inference.rules import read_rule
from sweep.model.definitions import NO_FUTURE, Designs
from sweep.model.hypothesis import Hypothesis

RATIOS = np.array([0, 0.3, 1, 1 + 1e-12, 3.33333333333, 50, np.inf])


@pytest.mark.parametrize("future", [NO_FUTURE, (2.0, 5.0)])
def test_every_rule_that_claims_to_be_symmetric(future):
    rules = [rule for typed in RULES.values() if (rule := read_rule(typed, [2], 0.9).definition).symmetric]
    curves, designs = [(rule, 0.05) for rule in rules], Designs.every_pair([3, 11], [3, 11], future)
    claim, everything = Hypothesis.read("equivalent", (-2, 3)), np.ones((4, len(RATIOS), len(rules)), bool)
    found = mirror.integrate(curves, designs, RATIOS, [0.4], everything, claim)
    direct = exact.integrate(curves, designs, designs.logits(RATIOS), [0.4], hypothesis=claim)
    np.testing.assert_allclose(found, direct, rtol=1e-10, atol=1e-11)
    some = np.random.default_rng(0).random(everything.shape) < 0.3
    np.testing.assert_array_equal(mirror.integrate(curves, designs, RATIOS, [0.4], some, claim)[some], found[some])


@pytest.mark.parametrize("name", ["welch", "pooled", "likelihood"])
def test_the_worst_case_of_a_mirror_image_is_what_its_own_search_finds(name):
    rule, designs = read_rule(name, [2], 0.9).definition, Designs.every_pair([3, 8, 20], [3, 8, 20])
    tail, ratio, length = worst.worst_tail(rule, designs, 0.05)
    own = worst.worst_tail(replace(rule, symmetric=False), designs, 0.05)
    unequal = designs.n1 != designs.n2  # A balanced design has two equal peaks.
    np.testing.assert_allclose(tail, own[0], atol=1e-9)
    np.testing.assert_allclose(ratio[unequal], own[1][unequal], rtol=5e-3)
    np.testing.assert_allclose(length, own[2], rtol=1e-3)
