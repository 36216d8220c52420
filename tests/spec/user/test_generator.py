"""Populations that users' own functions draw, and procedures with targets of their own."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL
from scipy import stats

import sweep
from sweep import InputError
from sweep.engines.populations import MEDIAN, centre
from sweep.spec import read_spec


def population(body="rng.gamma(shape, size=size)", **keys):
    Path("mine.py").write_text(f"import numpy as np\ndef costs(size, rng, shape=4):\n    return {body}\n")
    (found,) = read_spec({**SMALL, "populations": {"python": "mine.py:costs", **keys}}).populations.values()
    return found


def test_a_generator_is_standardised_by_what_is_declared():
    found = population(shape=9, mean=9, sd=3)
    Path("mine.py").unlink()
    law = pickle.loads(pickle.dumps(found)).first
    expected = (np.random.default_rng(1).gamma(9, size=6) - 9) / 3
    np.testing.assert_array_equal(law.draw(np.random.default_rng(1), (2, 3)).ravel(), expected)
    assert found.label == "costs"
    assert found.coordinates["skewness"] == pytest.approx(2 / 3, abs=0.03)
    assert centre(law, MEDIAN) == pytest.approx((stats.gamma.median(9) - 9) / 3, abs=0.003)


def test_an_edit_changes_its_identity():
    first, same = (population(mean=4, sd=2).identity for _ in range(2))
    assert first == same != population("rng.normal(4, 2, size)", mean=4, sd=2).identity


def test_a_function_in_python_with_a_heavy_tail_and_attributes():
    def revenue(size, rng):
        return (rng.random(size) < 0.05) * rng.lognormal(0, 1.5, size)

    revenue.mean = 0.05 * np.exp(1.125)
    revenue.sd = np.sqrt(0.05 * np.exp(4.5) - revenue.mean**2)
    assert read_spec({**SMALL, "populations": revenue}).populations["revenue"].first.discrete


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, r"needs its exact mean and sd declared.* mean (3.99|4.00)"),
        ({"mean": 4.1, "sd": 2}, "declared to have mean 4.1"),
        ({"mean": 4, "sd": 4}, "declared to have sd 4"),
        ({"mean": 4, "sd": -2}, "sd -2 is impossible"),
        ({"mean": 4, "sd": 2, "rate": 1}, r"must take \(size, rng, rate\)"),
        ({"mean": 0, "sd": 1, "body": "np.random.normal(size=size)"}, "randomness from rng"),
        ({"mean": 0, "sd": 1, "body": "rng.normal(size=3)"}, r"mine.py:2: costs returned shape \(3,\)"),
        ({"mean": 0, "sd": 1, "body": "np.log(rng.normal(size=size))"}, "not finite"),
    ],
)
def test_a_faulty_generator_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        population(**keys)


def test_a_procedure_is_judged_against_its_declared_target():
    def signs(x, y, level, rng):
        """The second and the ninth of ten values hold the median with probability 1 − 22/1024."""
        return np.sort(x)[:, 1] - y[:, 0], np.sort(x)[:, 8] - y[:, 0]

    keys = {"n1": 10, "n2": 2, "ratio": np.inf, "populations": {"use": "lognorm", "s": 1.5}}
    ds = sweep.evaluate(sweep.procedure(signs, target="median"), **keys)
    assert ds["coverage"].item() == pytest.approx(1 - 22 / 1024, abs=4 * ds["coverage_se"].item())
    assert sweep.evaluate(sweep.procedure(signs), **keys)["coverage"].item() < 0.8
    trimmed = read_spec({**keys, "methods": sweep.procedure(signs, target={"trim": 0.1})}).methods["signs"]
    assert trimmed.definition.trim == 0.1
    with pytest.raises(InputError, match="target 'mode' is not mean, median or a trimmed mean"):
        sweep.evaluate(sweep.procedure(signs, target="mode"), **keys)
