import numpy as np
import pytest
from scipy import integrate, stats

import sweep

X = np.array([5.1, 4.9, 6.2, 5.8, 7.4, 4.4, 5.5])


@pytest.mark.parametrize("power", [1, 2.5])
def test_one_sample_prediction_against_the_posterior(power):
    rng, n, m = np.random.default_rng(0), len(X), 4
    sigma = np.sqrt((n - 1) * X.var(ddof=1) / rng.chisquare(n + power - 2, 20_000))
    later = rng.normal(rng.normal(X.mean(), sigma / np.sqrt(n)), sigma, (m, 20_000))
    law = sweep.predictive(X, prior_power=power)
    mean, sd = law.rvs(m, 20_000, 1)
    pairs = [(later[0], law.observation.cdf), (later.mean(0), law.mean(m).cdf), (later.std(0, ddof=1), law.sd(m).cdf)]
    pairs.append(((later.mean(0) - X.mean()) / later.std(0, ddof=1), (mean - X.mean()) / sd))
    assert min(stats.kstest(*pair).pvalue for pair in pairs) > 0.001
    assert integrate.fixed_quad(lambda s: law.pdf(mean=6, sd=s, m=m), 0, 40, n=300)[0] == pytest.approx(
        law.mean(m).pdf(6), rel=1e-6
    )
