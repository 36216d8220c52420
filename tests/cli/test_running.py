"""What `sweep run` says, and the processes that it keeps."""

import re
from pathlib import Path

import psutil
from helpers import SMALL, SWEEP, batches, printed, slow_spec, started, until, write_spec


def test_cells_that_only_gain_variables_do_not_count_as_computed():
    def said(**more):
        text = printed("run", write_spec(SMALL | more), "--store", "s.zarr", "--no-report")
        return re.sub(r" in [\d.]+ s|: /.*\n", "", text)

    assert said() == "Computed 32 cells"
    assert said(effect=1) == said(effect=1, worst_case=True) == "Added variables to the 32 stored cells"
    more = {"methods": ["hsu", "welch", "yuen"], "simulation": {"replicates": 100}}
    assert said(**more) == "Computed 16 cells, and 32 were already stored"


def test_the_process_that_tried_a_method_ends_when_a_cluster_takes_over():
    Path("hold").touch()
    with started(*SWEEP, "run", slow_spec(), "--workers", 1) as run:
        [worker] = set(until(batches))
        spawned = [child.pid for child in psutil.Process(run.pid).children() if "spawn_main" in str(child.cmdline())]
        assert spawned == [int(worker)]
