"""Draws the figures of this folder again.

The picture of the explorer is the screenshot that its test keeps if SWEEP_SCREENSHOTS names a folder.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import sweep

FOLDER = Path(__file__).parent
CONFIGS = FOLDER.parents[1] / "configs"

with TemporaryDirectory() as stores:
    paper = sweep.run(CONFIGS / "paper.yaml", f"{stores}/paper.zarr")
    conjecture = sweep.run(CONFIGS / "conjecture.yaml", f"{stores}/conjecture.zarr")
    ratios = [0, {"from": 0.01, "to": 100, "points": 41, "spacing": "log"}, "inf"]
    tutorial = sweep.evaluate(["welch", "banerjee", "hsu"], n1=5, n2=15, ratio=ratios)
    rules = ["hsu", "welch", "fiducial", "calibrated", "welch-aspin", "tempered"]
    fisher = sweep.evaluate(rules, n1=7, n2=7, ratio=1, level=0.9)
    figures = {
        "tutorial": tutorial.sweep.plot.tradeoff(),
        "tradeoff": paper.sweep.plot.tradeoff(n1=5, method=["hsu", "welch", "fiducial", "bootstrap-t"]),
        "conjecture-domination": conjecture.sweep.plot.domination(),
        "conjecture-length": conjecture.sweep.plot.length(),
        "conditional": fisher.sweep.plot.conditional(caption=True),
    }
for name, figure in figures.items():
    figure.savefig(FOLDER / f"{name}.png", dpi=130)
