"""The bootstrap of Yuen's statistic, against resamples that SciPy studentises."""

import numpy as np
import pytest
from scipy import stats

import sweep

RNG = np.random.default_rng(3)


@pytest.mark.parametrize(
    ("x", "y", "trim"),
    [(RNG.lognormal(size=15), RNG.lognormal(size=22), 0.2), (RNG.poisson(9, 31) / 10, RNG.poisson(4, 12) / 10, 0.1)],
)
@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy warns of a constant resample.
def test_each_limit_cuts_off_its_share_of_the_pivots(x, y, trim):
    count, rng = 40_000, np.random.default_rng(0)
    found = sweep.interval(x, y, {"use": "yuen-bootstrap", "trim": trim, "resamples": count - 1}, 0.9)
    assert found.estimate == pytest.approx(stats.trim_mean(x, trim) - stats.trim_mean(y, trim))
    error = found.estimate / stats.ttest_ind(x, y, equal_var=False, trim=trim).statistic
    first, second = (rng.choice(one - stats.trim_mean(one, trim), (count, len(one))) for one in (x, y))
    pivots = stats.ttest_ind(first, second, axis=1, equal_var=False, trim=trim).statistic
    beyond = [
        np.mean(pivots > (found.estimate - found.low) / error),
        np.mean(pivots < (found.estimate - found.high) / error),
    ]
    assert beyond == pytest.approx([0.05, 0.05], abs=4 * np.sqrt(2 * 0.05 * 0.95 / count))


def test_a_constant_resample_is_no_fault_of_the_data():
    x, y = np.array([1, 2, 2, 3, 3, 4, 9]), np.array([0, 1, 1, 1, 2, 2, 5])
    found, other_units = (sweep.interval(x * unit + 7, y * unit + 7, "yuen-bootstrap", 0.8) for unit in (1, 0.1))
    assert (other_units.low, other_units.high) == pytest.approx((found.low / 10, found.high / 10))
    with pytest.raises(sweep.InputError, match="constant once trimmed"):
        sweep.interval([0, 1, 1, 1, 5], [0, 2, 2, 2, 3], "yuen-bootstrap")
