"""The jumps and kinks of rules that do not declare them."""

import numpy as np
import oracle
import pytest
from scipy import special

import sweep
from sweep.engines.breaks import find_breaks


@pytest.mark.parametrize(
    ("function", "cuts"),
    [
        (lambda w: 2 + 1e-7 * (w > 0.37), [0.37]),
        (lambda w: 2 + abs(w - 0.6), [0.6]),
        (lambda w: np.where(abs(w - 0.5) < 0.0025, 0.5, 2.0), [0.4975, 0.5025]),
    ],
    ids=["small jump", "kink", "notch"],
)
def test_a_rule_that_is_smooth_at_every_other_design(function, cuts):
    rule = sweep.rule(lambda share, n1, n2, level: function(share) if n1 == 3 else 2.0)
    expected = oracle.measures(lambda w, _: function(w), 3, 8, 0.45, cuts=special.logit(cuts))[0]
    assert sweep.evaluate(rule, n1=3, n2=8, ratio=0.45)["tail"].item() == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(("n1", "n2"), [(7, 10), (200, 150), (300, 20), (500, 400)])
def test_every_jump_of_welchs_rule_with_rounded_degrees_of_freedom(n1, n2):
    def rounded(logits):
        share = special.expit(logits)
        return special.stdtrit(np.round(1 / (share**2 / (n1 - 1) + (1 - share) ** 2 / (n2 - 1))), 0.975)

    a, b = 1 / (n1 - 1), 1 / (n2 - 1)
    roots = np.concatenate([np.roots([a + b, -2 * b, b - 1 / df]) for df in np.arange(1.5, n1 + n2 - 2)])
    expected = special.logit(np.sort(roots[(roots > 0) & (roots < 1)]))
    np.testing.assert_allclose(find_breaks(rounded), expected, atol=1e-9)
