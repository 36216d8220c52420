"""An edit to a data file that a user's function reads is noticed, at whatever design it is read."""

from contextlib import nullcontext
from pathlib import Path

import pytest
from helpers import SMALL

import sweep
from sweep.model.isolation import isolated
from sweep.spec import read_spec
from sweep.spec.contents import Contents

MINE = """
import numpy as np
import sweep

KEPT = {}

@sweep.rule
def by_design(share, n1, n2, level):
    return np.loadtxt(f"tables/{n1}/k.txt") + 0 * share

@sweep.rule
def by_level(share, n1, n2, level):
    if level < 0.98:
        return 2
    with open("tables/4/k.txt") as file:
        return float(next(file))

@sweep.procedure
def read_once(x, y, level, rng):
    if not KEPT:
        KEPT[4] = np.loadtxt("tables/4/k.txt")
    half = KEPT.get(x.shape[1], 1) + 0 * x[:, 0]
    return -half, half

def rare(size, rng):
    return rng.normal(size=size) + (np.loadtxt("tables/4/k.txt") / 1e6 if size > 500 else 0)
"""


def table(n1, k):
    Path(f"tables/{n1}").mkdir(parents=True, exist_ok=True)
    Path(f"tables/{n1}/k.txt").write_text(str(k))


@pytest.fixture(autouse=True)
def _files():
    Path("mine.py").write_text(MINE)
    for n1 in (3, 4, 5):
        table(n1, 2)


@pytest.mark.parametrize(
    ("keys", "place"),
    [
        ({"methods": {"python": "mine.py:by_design"}}, isolated),
        ({"methods": {"python": "mine.py:by_level"}, "level": [0.9, 0.99]}, nullcontext),
        ({"methods": {"python": "mine.py:read_once"}}, nullcontext),
        ({"populations": {"python": "mine.py:rare", "mean": 0, "sd": 1}}, nullcontext),
    ],
)
def test_a_file_that_the_fixed_inputs_miss(keys, place):
    def contents():
        return Contents.of(read_spec({**SMALL, "n1": [3, 4, 5], **keys}))

    with place():
        first, same = contents(), contents()
        table(4, 3.25)
        (difference,) = first.conflicts(contents())
    assert "the data in tables/4/k.txt have changed" in difference
    assert not first.conflicts(same)


def test_a_store_remembers_the_files_of_every_run():
    def coverage(n1, **options):
        spec = {"methods": {"python": "mine.py:by_design"}, "n1": n1, "n2": 9, "ratio": 0}
        return sweep.run(spec, "s.zarr", **options)["coverage"].values.item()

    assert [coverage(3), coverage(4)] == pytest.approx([0.919484] * 2, abs=1e-6)  # P(|T(8)| < 2)
    table(3, 3)
    assert coverage(4) == pytest.approx(0.919484, abs=1e-6)
    with pytest.raises(sweep.InputError, match=r"tables/3/k\.txt have changed"):
        coverage(3)
    assert coverage(3, overwrite=True) == pytest.approx(0.982928, abs=1e-6)
