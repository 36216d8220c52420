"""The whole `sweep run configs/atlas.yaml` process against two ways of doing it in SciPy.

The peers compute tail and length of Welch's rule alone, on a random sample of the atlas's cells.
They pay for no start-up, no store and no fiducial quantiles.
"""

import math
import time

import numpy as np
import yaml
from common import CONFIGS, best, fresh, seconds, show, sweep_run
from scipy import integrate, special

import sweep


def length_factor(nu):
    return 2 * math.sqrt(2 / nu) * special.poch(nu / 2, 0.5)


def by_quad(n1, n2, ratio, level):
    """Adaptive quadrature over B = sin²θ, which removes the singularities at the ends."""
    nu1, nu2, nu, xi = n1 - 1, n2 - 1, n1 + n2 - 2, ratio * n2 / (ratio * n2 + n1)
    norm = 2 / special.beta(nu1 / 2, nu2 / 2)

    def integrand(theta, is_tail):
        sin, cos = math.sin(theta), math.cos(theta)
        own, other = xi * sin**2 / nu1, (1 - xi) * cos**2 / nu2
        df = (own + other) ** 2 / (own**2 / nu1 + other**2 / nu2)
        q = special.stdtrit(df, (1 + level) / 2) * math.sqrt(nu * (own + other))
        return norm * sin ** (nu1 - 1) * cos ** (nu2 - 1) * (2 * special.stdtr(nu, -q) if is_tail else q)

    tail, mean = (
        integrate.quad(integrand, 0, math.pi / 2, (kind,), epsabs=1e-10, epsrel=1e-10)[0] for kind in (True, False)
    )
    return tail, length_factor(nu) * mean


def by_grid(n1, n2, ratios, levels):
    """The trapezoid rule on one lattice a design, vectorised over ratios, levels and nodes.

    Its step is the coarsest simple one that we found to keep ten digits on the atlas.
    """
    nu1, nu2, nu = n1 - 1, n2 - 1, n1 + n2 - 2
    step = 1 / math.sqrt(2 / (2 / nu1 + 2 / nu2) + 5 + 30 / min(nu1, nu2) ** 0.5)
    low, high = math.log(special.fdtri(nu1, nu2, 1e-11)), -math.log(special.fdtri(nu2, nu1, 1e-11))
    logits = np.log(ratios * n2 / n1)[:, None]
    ticks = (np.floor((logits + low) / step) + np.arange(int((high - low) / step) + 2)).astype(int)
    w = special.expit(np.arange(ticks.min(), ticks.max() + 1) * step)
    c = special.stdtrit(1 / (w**2 / nu1 + (1 - w) ** 2 / nu2), (1 + levels[:, None]) / 2)
    f, xi = np.exp(ticks * step - logits), special.expit(logits)
    weight = (f ** (nu1 / nu) * nu / (nu1 * f + nu2)) ** (nu / 2)
    weight /= weight.sum(axis=1, keepdims=True)
    q = c[:, ticks - ticks.min()] * np.sqrt(nu * (xi * f + 1 - xi) / (nu1 * f + nu2))
    return (2 * special.stdtr(nu, -q) * weight).sum(axis=2).T, length_factor(nu) * (q * weight).sum(axis=2).T


USERS_RULE = """
import sweep
from scipy import stats

@sweep.rule
def welch(share, n1, n2, level):
    return stats.t.ppf((1 + level) / 2, 1 / (share**2 / (n1 - 1) + (1 - share) ** 2 / (n2 - 1)))
"""


def users_rule():
    """Welch's rule on the atlas's grid, built in and as a user would write it."""
    (file := fresh(".py")).write_text(USERS_RULE)
    grid, rows = yaml.safe_load((CONFIGS / "atlas.yaml").read_text()), []
    for worst_case in (False, True):
        built_in, own = (
            min(sweep_run(grid | {"methods": [method], "worst_case": worst_case}).cpu for _ in range(3))
            for method in ("welch", {"python": f"{file}:welch", "label": "own"})
        )
        rows.append([worst_case, seconds(built_in), seconds(own), f"{own / built_in:.1f}x"])
    show(["worst_case", "built in", "a user's", "slower by"], rows)


def main():
    runs = [sweep_run(CONFIGS / "atlas.yaml", store=(store := fresh(".zarr"))) for _ in range(4)]
    usage, ds = min(runs, key=lambda run: run.cpu), sweep.open(store)
    ours, welch = usage.cpu / ds["tail"].size, ds["tail"].sel({"method": "welch"}).compute()
    ratios, levels, rng = welch.ratio.values, welch.level.values, np.random.default_rng(0)
    designs = rng.integers(2, 51, (300, 2)).tolist()
    cells = [(n1, n2, rng.choice(ratios), rng.choice(levels)) for n1, n2 in designs]
    quad = best(lambda: [by_quad(*cell) for cell in cells], 2, time.process_time) / len(cells)
    grid = best(lambda: [by_grid(*design, ratios, levels) for design in designs], 2, time.process_time) / (
        300 * welch[0, 0].size
    )
    quad_error = max(abs(by_quad(*cell)[0] - welch.loc[cell].item()) for cell in cells)
    grid_error = max(abs(by_grid(n1, n2, ratios, levels)[0] - welch.loc[n1, n2].values).max() for n1, n2 in designs)
    show(
        ["way", "CPU time a cell", "slower by", "largest difference in tail"],
        [
            ["sweep run, whole process", seconds(ours), "", ""],
            ["NumPy on a fixed grid", seconds(grid), f"{grid / ours:.0f}x", f"{grid_error:.0e}"],
            ["scipy.integrate.quad", seconds(quad), f"{quad / ours:,.0f}x", f"{quad_error:.0e}"],
        ],
    )
    print(f"The atlas took {usage.wall:.1f} s, {usage.cpu:.1f} s of CPU time and at most {usage.megabytes:.0f} MB.\n")
    users_rule()


if __name__ == "__main__":
    main()
