"""Every method on grids of several shapes: CPU time a cell through `sweep.evaluate`, and against Welch's."""

import sys
import time

import numpy as np
from common import best, seconds, show
from scipy import special

import sweep
from sweep.model.records import REQUIRED
from sweep.problems.means.table import METHODS
from sweep.spec import read_spec


@sweep.rule
def users_rule(share, n1, n2, level):
    return special.stdtrit(1 / (share**2 / (n1 - 1) + (1 - share) ** 2 / (n2 - 1)), (1 + level) / 2)


def ratios(points, reach=100):
    return np.geomspace(1 / reach, reach, points)


SHAPES = {
    "one cell": {"n1": 5, "n2": 15, "ratio": 2},
    "49² designs × 101 ratios": {"n1": range(2, 51), "n2": range(2, 51), "ratio": ratios(101)},
    "100,000 ratios": {"n1": 5, "n2": 15, "ratio": ratios(100_000)},
    "100,000 designs": {"n1": range(2, 318), "n2": range(2, 319), "ratio": 2},
    "200 levels": {"n1": [3, 8], "n2": [5, 30], "ratio": ratios(101), "level": np.linspace(0.5, 0.9975, 200)},
    "n = 2 against 1e6": {"n1": 2, "n2": 10**6, "ratio": ratios(10_000, 1e9)},
}
SOLVED = ("calibrated", "rectangle", "tempered")
NEEDED = {"prior_power": 1.5, "factor": 0.85, "slope": 1}


def per_cell(method, keys):
    cells = []
    spent = best(
        lambda: cells.append(sweep.evaluate(method, **keys, worst_case=False)["coverage"].size), 1, time.process_time
    )
    return spent / cells[0]


def is_simulated(method):
    spec = read_spec({"methods": method, **SHAPES["one cell"]})
    return not spec.has_exact_form(*spec.methods, "normal")


def main():
    methods = {
        e.name: {"use": e.name, **{o.name: NEEDED[o.name] for o in e.options if o.default is REQUIRED}} for e in METHODS
    }
    procedures = {name: methods.pop(name) for name in list(methods) if is_simulated(methods[name])}
    methods = {
        "welch": "welch",
        **methods,
        "shrink, rule A": {**methods["shrink"], "central": 0.5},
        "a user's rule": users_rule,
    }
    rows, welch = [], {}
    for name in sys.argv[1:] or methods:
        row = [name]
        for shape, keys in SHAPES.items():
            # Those that solve for each design are timed once that is done, and not on many designs.
            if name in (*SOLVED, "a user's rule") and shape in ("100,000 designs", "200 levels"):
                row.append("")
                continue
            if name in SOLVED and "²" in shape:
                keys = {**keys, "n1": range(2, 51, 3), "n2": range(2, 51, 3)}
                row.append(f"{per_cell(methods[name], keys) / per_cell('welch', keys):.1f}x")
                continue
            cost = per_cell(methods[name], keys)
            row.append(f"{cost / welch[shape]:.1f}x" if shape in welch else seconds(welch.setdefault(shape, cost)))
        rows.append(row)
    rows.append(
        [
            "welch, with power",
            *(f"{per_cell('welch', {**keys, 'effect': 0.5}) / welch[shape]:.1f}x" for shape, keys in SHAPES.items()),
        ]
    )
    show(["method", *SHAPES], rows)
    grids = {"(5, 15), 1 ratio": (5, 15, 1), "(5, 15), 21 ratios": (5, 15, 21), "(100, 300), 21 ratios": (100, 300, 21)}
    rows = []
    for name, method in {**procedures, "welch": "welch", "fiducial": "fiducial"}.items() if not sys.argv[1:] else ():
        shared = {"simulation": {"replicates": 2000, "always": True}}
        rows.append(
            [
                name,
                *(
                    seconds(per_cell(method, {"n1": a, "n2": b, "ratio": ratios(r), **shared}) / 2000)
                    for a, b, r in grids.values()
                ),
            ]
        )
    show(["simulated, a replicate and cell", *grids], rows)
    keys = {"problem": "variance-of-means", "n1": range(3, 23, 2), "n2": range(2, 22, 2), "ratio": ratios(21)}
    names = () if sys.argv[1:] else ("fiducial", "mls", "satterthwaite")
    show(["variance of means", "a cell"], [[name, seconds(per_cell(name, keys))] for name in names])


if __name__ == "__main__":
    main()
