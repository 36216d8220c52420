"""The trial of a procedure that is declared equivariant."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import sweep
from sweep.problems import DEFAULT
from sweep.spec.entries import read_method


def limits(x, y, level):
    return np.array(stats.ttest_ind(x, y, axis=1).confidence_interval(level))


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x, y, level, rng: 0.9 * limits(x, y, level), "a shift of x"),
        (lambda x, y, level, rng: limits(x, y, level) + 0.01 * y.mean(axis=1), "a shift of y"),
        (lambda x, y, level, rng: limits(x, y, level) + np.array([[-0.1], [0.1]]), "multiplying both samples"),
        (lambda x, y, level, rng: np.maximum(limits(x, y, level), -3), "a shift of x"),
    ],
)
def test_a_false_claim_is_refused(function, cause):
    with pytest.raises(sweep.InputError, match=f"declared equivariant, but its limits do not follow {cause}"):
        sweep.evaluate(sweep.procedure(equivariant=True)(function), n1=5, n2=8, ratio=1)


def test_a_randomised_procedure_passes_and_the_claim_is_part_of_its_identity():
    def jittered(x, y, level, rng):
        return limits(x, y, level) + rng.normal(size=len(x)) * x.std(axis=1) / 10

    plain = read_method(sweep.procedure(jittered), DEFAULT, Path())
    declared = read_method(sweep.procedure(equivariant=True)(jittered), DEFAULT, Path())
    assert plain.identity != declared.identity
    assert 0.93 < sweep.evaluate(jittered, n1=5, n2=8, ratio=1)["coverage"].item() < 0.96
