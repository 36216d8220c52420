"""One Welch sweep, as users would otherwise do it. Needs the bench extra, and R.

All three are whole processes. R simulates only the first design, since it takes a second a cell.
"""

import sys
from pathlib import Path

import numpy as np
import xarray as xr
from common import compile_for, fresh, process, seconds, show, sweep_run

import sweep

N1, N2, RATIOS = list(range(3, 23)), list(range(4, 44, 2)), np.geomspace(0.01, 100, 41).tolist()
HERE = Path(__file__).parent

XYZPY = """
import sys; sys.path.insert(0, {here!r})
import xyzpy
from exact import by_quad
runner = xyzpy.Runner(by_quad, ["tail", "length"], constants={{"level": 0.95}})
runner.run_combos({{"n1": {n1}, "n2": {n2}, "ratio": {ratios}}}, verbosity=0).to_zarr({store!r}, zarr_format=2)
"""
R = """
set.seed(1)
for (ratio in c({ratios})) {{
  limits <- replicate(10000, t.test(rnorm({n1}, sd = sqrt(ratio)), rnorm({n2}))$conf.int)
  cat(mean(limits[1, ] > 0 | limits[2, ] < 0), "")
}}
"""


def main():
    spec, cells = {"methods": "welch", "n1": N1, "n2": N2, "ratio": RATIOS}, len(N1) * len(N2) * len(RATIOS)
    compile_for(spec)
    ours = sweep_run(spec, store=(store := fresh(".zarr")))
    tail = sweep.open(store)["tail"].values.squeeze()
    theirs = process(
        sys.executable,
        "-c",
        XYZPY.format(here=str(HERE), n1=N1, n2=N2, ratios=RATIOS, store=str(other := fresh(".zarr"))),
    )
    few = RATIOS[::5]
    r = process("Rscript", "-e", R.format(ratios=", ".join(map(str, few)), n1=N1[0], n2=N2[0]))
    errors = [
        abs(xr.open_zarr(other)["tail"].values - tail).max(),
        abs(np.array(r.output.split(), float) - tail[0, 0, ::5]).max(),
    ]
    show(
        ["tool", "cells", "whole process", "a cell", "largest difference in tail"],
        [
            ["sweep run", f"{cells:,}", seconds(ours.wall), seconds(ours.wall / cells), ""],
            [
                "xyzpy with scipy.integrate.quad",
                f"{cells:,}",
                seconds(theirs.wall),
                seconds(theirs.wall / cells),
                f"{errors[0]:.0e}",
            ],
            [
                "R, t.test on 10,000 replicates",
                len(few),
                seconds(r.wall),
                seconds(r.wall / len(few)),
                f"{errors[1]:.0e}",
            ],
        ],
    )


if __name__ == "__main__":
    main()
