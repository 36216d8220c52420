"""A user's smooth rule, as a Chebyshev series, against the rule itself."""

import numpy as np
import oracle
import pytest
from scipy import special

import sweep
from sweep.engines.worst import worst_tail
from sweep.inference.rules import read_rule
from sweep.model.definitions import Designs, Points


@pytest.mark.parametrize("design", [(2, 2), (3, 40), (2, 10**6)])
@pytest.mark.parametrize("alpha", [0.05, 1e-6])
def test_the_series_agrees_with_the_rule_at_every_share(design, alpha):
    rule = read_rule(sweep.rule(lambda share, n1, n2, level: oracle.welch(n1, n2, level)(share, 1 - share)), [2], 0.9)
    logits = np.concatenate(
        [[-1000, 1000, -300, 70], np.random.default_rng(0).normal(0, [[1], [25]], (2, 300)).ravel()]
    )
    at = Points(special.expit(logits), special.expit(-logits), Designs.one(*design).repeat(len(logits)), alpha)
    np.testing.assert_allclose(rule.definition.on_mesh(at), rule.definition(at), rtol=1e-12)


def test_a_rule_may_jump_at_the_boundary_itself():
    rule = read_rule(sweep.rule(lambda share, n1, n2, level: np.where(share == 1, 1.0, 2 + share / n1)), [2], 0.9)
    tail, ratio, _ = worst_tail(rule.definition, Designs.one(5, 15), 0.05)
    assert (tail.item(), ratio.item()) == (pytest.approx(2 * special.stdtr(4, -1)), np.inf)


def test_a_large_study_calls_a_smooth_rule_once_a_design_and_scans_a_sample():
    sizes = []

    @sweep.rule
    def smooth(share, n1, n2, level):
        sizes.append(len(share))
        return oracle.welch(n1, n2, level)(share, 1 - share)

    designs = Designs.every_pair(range(2, 42), range(2, 42))
    own, built_in = (worst_tail(read_rule(one, [2], 0.9).definition, designs, 0.05) for one in (smooth, "welch"))
    np.testing.assert_allclose(own[0], built_in[0], rtol=1e-8)
    assert (sizes.count(97), sizes.count(1800)) == (1600, 8)


def test_a_notch_that_only_the_sample_shows_is_found_at_every_design():
    def notched(share):
        return np.where(abs(share - 0.508) < 0.002, 0.5, 2.0)

    rule = read_rule(sweep.rule(lambda share, n1, n2, level: notched(share) if n1 > 20 else 2.0), [2], 0.9).definition
    rule.breaks(Designs.every_pair(range(2, 21), range(2, 21)), 0.05)
    breaks = rule.breaks(Designs.every_pair(range(15, 31), range(21, 26)), 0.05).reshape(16, 5, -1)
    assert np.isinf(breaks[:6]).all()
    np.testing.assert_allclose(special.expit(breaks[6:]), np.broadcast_to([0.506, 0.51], (10, 5, 2)), rtol=1e-9)


@pytest.mark.parametrize("width", [0.3, 0.12, 0.03])
def test_a_smooth_dip_is_found_by_the_search_of_all_ratios(width):
    def dipped(share, n1, n2, level):
        return 2 - 0.3 * np.exp(-(((share - 0.555) / width) ** 2))

    tail, ratio, _ = worst_tail(read_rule(sweep.rule(dipped), [2], 0.9).definition, Designs.one(10**6, 10**6), 0.05)
    assert tail.item() == pytest.approx(2 * special.ndtr(-1.7), abs=2e-5)
    assert ratio.item() == pytest.approx(0.555 / 0.445, rel=1e-2)
