"""Power and sample sizes, and the corners of the exact engine, against SciPy's quad."""

import math
import time

import numpy as np
from common import best, seconds, show
from exact import by_quad
from scipy import integrate, special

import sweep

TRIAL = {"difference": -4, "sd1": 18, "sd2": 30, "alternative": "equivalent", "margin": (-19.2, 19.2)}


def by_nested_quad(n1, n2):
    """Welch's equivalence power, by quad over B = sin²θ of quad over S, both to 1e-10."""
    nu1, nu2, nu = n1 - 1, n2 - 1, n1 + n2 - 2
    se = math.sqrt(TRIAL["sd1"] ** 2 / n1 + TRIAL["sd2"] ** 2 / n2)
    xi, (low, high) = TRIAL["sd1"] ** 2 / n1 / se**2, ((end - TRIAL["difference"]) / se for end in TRIAL["margin"])
    norm = 2 / special.beta(nu1 / 2, nu2 / 2)
    log_norm = math.log(2) + nu / 2 * math.log(nu / 2) - math.lgamma(nu / 2)

    def inner(s, q):
        inside = (math.erfc((q * s - high) / math.sqrt(2)) - math.erfc(-(low + q * s) / math.sqrt(2))) / 2
        return inside * math.exp(log_norm + (nu - 1) * math.log(s) - nu * s * s / 2)

    def outer(theta):
        sin, cos = math.sin(theta), math.cos(theta)
        own, other = xi * sin**2 / nu1, (1 - xi) * cos**2 / nu2
        q = special.stdtrit((own + other) ** 2 / (own**2 / nu1 + other**2 / nu2), 0.95) * math.sqrt(nu * (own + other))
        given = integrate.quad(inner, 0, min((high - low) / (2 * q), 6), (q,), epsabs=1e-10, epsrel=1e-10)[0]
        return norm * sin ** (nu1 - 1) * cos ** (nu2 - 1) * given

    return integrate.quad(outer, 0, math.pi / 2, epsabs=1e-10, epsrel=1e-10)[0]


def cpu(function, repeats=3):
    return best(function, repeats, time.process_time)


def main():
    n, pairs = np.arange(2, 102), np.random.default_rng(0).integers(2, 102, (40, 2)).tolist()
    grid = cpu(lambda: sweep.power("welch", n1=n[:, None], n2=n, **TRIAL)) / n.size**2
    nested = cpu(lambda: [by_nested_quad(*pair) for pair in pairs], 1) / len(pairs)
    error = max(abs(by_nested_quad(n1, n2) - sweep.power("welch", n1=n1, n2=n2, **TRIAL)) for n1, n2 in pairs)
    rows = [
        ["One equivalence power", seconds(cpu(lambda: sweep.power("welch", n1=17, n2=17, **TRIAL), 30)), ""],
        [
            "One of 100 × 100",
            seconds(grid),
            f"{nested / grid:.0f}x as fast as nested quad, and within {error:.0e} of it",
        ],
    ]
    for name, keys in {
        "A sample size": {},
        "The best split": {"allocation": "best"},
        "The same, over ranges of both SDs": {"allocation": "best", "sd1": (10, 18), "sd2": (20, 30)},
    }.items():
        rows.append([name, seconds(cpu(lambda keys=keys: sweep.sample_size("welch", power=0.9, **TRIAL | keys))), ""])
    for rule in ("calibrated", "tempered"):  # They keep each design's solution, so every call is for a new trial.
        trials = [TRIAL | {"sd2": sd2, "allocation": "best"} for sd2 in np.geomspace(10, 300, 11)]
        sweep.sample_size(rule, power=0.9, **trials.pop())
        start = time.process_time()
        for trial in trials:
            sweep.sample_size(rule, power=0.9, **trial)
        rows.append([f"The best split for {rule}", seconds((time.process_time() - start) / len(trials)), ""])

    levels = np.linspace(0.5, 0.9999, 10_000)
    ours = cpu(lambda: sweep.evaluate("welch", n1=5, n2=15, ratio=2, level=levels)) / len(levels)
    quad = cpu(lambda: [by_quad(5, 15, 2, level) for level in levels[::100]]) / 100
    rows.append(["One of 10,000 levels on one design and ratio", seconds(ours), f"{quad / ours:.0f}x as fast as quad"])
    for n2 in (10**6, 10**7):
        keys = {"n1": 2, "n2": n2, "ratio": np.geomspace(1e-8, 1e4, 1000), "effect": 30}
        usual, steep = (
            cpu(lambda level=level, keys=keys: sweep.evaluate("welch", level=level, **keys))
            for level in (0.95, 0.999999)
        )
        against = f"{steep / usual:.1f}x the cost at level 0.95"
        rows.append([f"Power at (2, {n2:,}), effect 30 and level 0.999999", seconds(steep / 1000), against])
    show(["Job", "CPU time", "Against"], rows)


if __name__ == "__main__":
    main()
