"""Whole `sweep run` processes against vectorised NumPy and SciPy, per replicate and cell, at (5, 15).

A peer draws its data once for all ratios, and is timed without its imports.
"""

import time

import numpy as np
from common import best, compile_for, seconds, show, sweep_run
from scipy import stats

RATIOS = np.geomspace(0.01, 100, 21)


def numpy_bootstrap(replicates, ratios):
    rng = np.random.default_rng(0)
    first, y = rng.normal(size=(replicates, 5)), rng.normal(size=(replicates, 15))
    rows = np.arange(replicates)[:, None, None]

    def studentise(x, y):
        return x.mean(-1) - y.mean(-1), np.sqrt(x.var(-1, ddof=1) / 5 + y.var(-1, ddof=1) / 15)

    for ratio in ratios:
        x = first * np.sqrt(ratio)
        d, f = studentise(x, y)
        again, error = studentise(
            *(z[rows, rng.integers(z.shape[1], size=(replicates, 999, z.shape[1]))] for z in (x, y))
        )
        high, low = d - f * np.partition((again - d[:, None]) / error, [24, 974])[:, [24, 974]].T
        yield np.mean((low < 0) & (high > 0)), np.mean(high - low)


def scipy_welch(replicates, ratios):
    rng = np.random.default_rng(0)
    x, y = rng.laplace(size=(replicates, 5)), rng.laplace(size=(replicates, 15))
    for ratio in ratios:
        low, high = stats.ttest_ind(x * np.sqrt(ratio), y, axis=1, equal_var=False).confidence_interval()
        yield np.mean((low < 0) & (high > 0)), np.mean(high - low)


def main():
    rows = []
    for name, keys, ratios, replicates, peer, batch in (
        ("bootstrap-t, 21 ratios", {"methods": "bootstrap-t"}, RATIOS, 200_000, numpy_bootstrap, 100),
        ("bootstrap-t, 1 ratio", {"methods": "bootstrap-t"}, [1.0], 1_000_000, numpy_bootstrap, 100),
        (
            "welch on Laplace data, 21 ratios",
            {"methods": "welch", "populations": "laplace"},
            RATIOS,
            20_000_000,
            scipy_welch,
            20_000,
        ),
    ):
        spec = {**keys, "n1": 5, "n2": 15, "ratio": list(ratios), "simulation": {"replicates": replicates}}
        compile_for(spec)
        ours = sweep_run(spec, "--workers", 1).cpu / (replicates * len(ratios))
        theirs = best(lambda: list(peer(batch, ratios)), 3, time.process_time) / (batch * len(ratios))  # noqa: B023
        rows.append([name, f"{replicates:,}", seconds(ours), seconds(theirs), f"{theirs / ours:.0f}x"])
    show(["job", "replicates", "sweep run", "peer", "peer is slower by"], rows)


if __name__ == "__main__":
    main()
