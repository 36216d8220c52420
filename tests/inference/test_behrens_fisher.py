import numpy as np
import oracle
import pytest
from scipy import integrate, stats

import sweep


def test_the_behrens_fisher_distribution():
    law = sweep.BehrensFisher(n1=4, n2=9, angle=30)
    assert 2 * law.sf(2.5) == pytest.approx(oracle.two_students_tail(2.5, 0.5, 3, np.sqrt(0.75), 8), rel=1e-10)
    assert integrate.quad(law.pdf, -1, 2)[0] == pytest.approx(law.cdf(2) - law.cdf(-1), abs=1e-9)
    assert law.pdf(0) == pytest.approx(law.pdf(1e-5))
    np.testing.assert_allclose(
        law.cdf(law.ppf([0, 1e-9, 0.3, 0.5, 0.975, 1])), [0, 1e-9, 0.3, 0.5, 0.975, 1], rtol=1e-9
    )
    assert stats.kstest(law.rvs(20_000, 0), law.cdf).pvalue > 0.001
    # Kim and Cohen (1996), Table 1.
    assert sweep.behrens_fisher_table(n1=9, n2=13, level=0.9).loc[9, 13, 45] == pytest.approx(1.83496, abs=1e-5)
