"""Worst cases, calibration, and intervals for data, each beside its yardstick."""

import itertools
import time

import numpy as np
from common import best, seconds, show
from scipy import integrate, optimize, special, stats

import sweep


def fiducial_by_quad(share, n1, n2, level):
    norm = 1 / (np.sqrt(n1 - 1) * special.beta(0.5, (n1 - 1) / 2))

    def excess(c):
        def integrand(t):
            return (
                norm
                * (1 + t * t / (n1 - 1)) ** (-n1 / 2)
                * special.stdtr(n2 - 1, (share**0.5 * t - c) / (1 - share) ** 0.5)
            )

        return 2 * integrate.quad(integrand, -np.inf, np.inf, epsabs=1e-11)[0] - (1 - level)

    return optimize.brentq(excess, 1.5, 4, xtol=1e-10)


def main():
    grid, cpu = {"n1": range(2, 51), "n2": range(2, 51)}, time.process_time
    cell = best(lambda: sweep.evaluate("welch", **grid, ratio=np.geomspace(0.01, 100, 101)), 3, cpu) / (49 * 49 * 101)
    worst = best(lambda: sweep.worst_case("welch", **grid), 3, cpu) / (49 * 49)
    rows = [
        [
            "a worst case, among 2,401",
            seconds(worst),
            "a cell, among 242,501",
            seconds(cell),
            f"{worst / cell:.0f} cells",
        ]
    ]
    cell = best(lambda: sweep.evaluate("welch", n1=5, n2=15, ratio=2))
    worst = best(lambda: sweep.worst_case("welch", n1=5, n2=15))
    rows.append(["one worst case", seconds(worst), "one cell", seconds(cell), f"{worst / cell:.1f} cells"])

    sweep.critical_value("calibrated", share=0.5, n1=31, n2=31)
    jobs, start = list(itertools.product([2, 3, 6, 12], [4, 9, 30], [0.9, 0.95, 0.99])), cpu()
    for n1, n2, level in jobs:
        sweep.critical_value("calibrated", share=0.5, n1=n1, n2=n2, level=level)
    rows.append(["a calibration", seconds((cpu() - start) / len(jobs)), "", "", ""])

    def versus(name, ours, peer, theirs):
        ours, theirs = best(ours, 5), best(theirs, 5)
        rows.append([name, seconds(ours), peer, seconds(theirs), f"{theirs / ours:.1f}x faster"])

    rng = np.random.default_rng(0)
    for count, n1, n2 in ((1, 5, 15), (100_000, 5, 15), (1000, 1000, 3000)):
        x, y = rng.normal(size=(count, n1)), rng.normal(size=(count, n2))
        versus(
            f"{count:,} Welch intervals at ({n1}, {n2})",
            lambda x=x, y=y: sweep.interval(x, y, "welch", axis=1),
            "scipy.stats.ttest_ind",
            lambda x=x, y=y: stats.ttest_ind(x, y, axis=1, equal_var=False).confidence_interval(),
        )
    for shares in (np.array([0.3]), np.linspace(0.05, 0.95, 50)):
        at = {"n1": 5, "n2": 15, "level": 0.95}
        np.testing.assert_allclose(
            sweep.critical_value("fiducial", share=shares[0], **at), fiducial_by_quad(shares[0], **at), rtol=1e-8
        )
        versus(
            f"{len(shares)} fiducial quantiles",
            lambda shares=shares, at=at: sweep.critical_value("fiducial", share=shares, **at),
            "quad and brentq",
            lambda shares=shares, at=at: [fiducial_by_quad(share, **at) for share in shares],
        )
    show(["job", "time", "yardstick", "its time", "ratio"], rows)


if __name__ == "__main__":
    main()
