"""Plans, and the size of their blocks and tasks."""

import time
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL, assert_same, snapshot

import sweep
from sweep.execution import blocks
from sweep.execution.backlog import Backlog
from sweep.execution.run import preview
from sweep.spec import read_spec
from sweep.store.files import connect


def planned(**spec):
    return preview(read_spec(spec), connect("s.zarr"))


def test_a_plan_writes_nothing_and_counts_what_is_missing():
    found = sweep.plan(SMALL, "s.zarr")
    assert (found.cells, found.pending, found.tasks) == (32, 32, 1)
    assert not list(Path().iterdir())
    sweep.run(SMALL, "s.zarr")
    before = snapshot("s.zarr")
    found = sweep.plan(SMALL | {"ratio": [1, 2], "methods": ["hsu", "wald"], "worst_case": True}, "s.zarr")
    assert (found.cells, found.pending, snapshot("s.zarr")) == (16, 12, before)
    texts = [text.get_text() for text in found.visualize("plan.svg").axes[0].texts]
    assert [text.split("; ")[0] for text in texts[2:]] == [
        "worst-case: hsu, wald\ncells: 8",
        "exact: hsu, wald\ncells: 12",
    ]
    assert Path("plan.svg").read_text().startswith("<?xml")


def test_a_plan_of_the_largest_study():
    sizes = {"from": 2, "to": 1001}
    found = sweep.plan({"methods": "welch", "n1": sizes, "n2": sizes, "ratio": {"from": 1, "to": 2, "points": 10_000}})
    assert found.cells == found.pending == 10**10


def test_a_block_does_not_grow_with_the_number_of_methods():
    def largest(count):
        methods = [{"use": "shrink", "factor": 1 - k / 1000, "label": f"s{k}"} for k in range(count)]
        plan = planned(methods=methods, n1=range(2, 37), n2=range(2, 37), ratio=np.arange(101.0))
        return max(work.pending for work in plan.work)

    assert largest(200) <= 2 * largest(20) < 4_000_000


def test_the_chunks_of_a_diagonal_follow_its_designs():
    plan = planned(methods="welch", designs=[[n, n] for n in range(2, 10_002)], ratio=np.arange(21.0))
    assert len(plan.work) < 200
    assert sum(work.pending for work in plan.work) == 210_000


@pytest.mark.parametrize(
    "spec",
    [
        {"methods": "bootstrap-t", "n1": 100_000, "n2": 100_000, "ratio": 1},
        {"methods": {"use": "bootstrap-t", "resamples": 999_999}, "n1": 5, "n2": 15, "ratio": 1},
        {"methods": "permutation", "n1": 30, "n2": 30, "ratio": np.arange(1.0, 1000)},
    ],
    ids=["large samples", "many resamples", "many ratios"],
)
def test_no_task_is_long(spec):
    plan = planned(**spec, simulation={"replicates": 1000})
    block, _, lacking = plan.start(plan.work[0])
    backlog, tasks = Backlog(block, lacking), []
    while backlog:
        tasks.append(backlog.take(blocks.TASK_SECONDS, blocks.TASK_SECONDS))
    assert max(task.seconds for task in tasks) <= 1.5 * blocks.TASK_SECONDS < plan.seconds / 2
    assert sum(task.todo.sum() * (task.stop - task.start).item() for task in tasks) == 1000 * plan.pending


@pytest.mark.parametrize("goal", [{"replicates": 2500}, {"target_se": 0.004}], ids=str)
def test_values_do_not_depend_on_how_the_work_is_cut(goal, monkeypatch):
    spec = {"methods": ["welch", "yuen"], "n1": 1500, "n2": 1500, "ratio": [1, 4], "populations": "expon"}
    whole = sweep.evaluate(**spec, simulation=goal)
    for module in ("pipeline", "schedule"):
        monkeypatch.setattr(f"sweep.execution.{module}.TASK_SECONDS", 1e-9)
    assert_same(sweep.run(spec | {"simulation": goal}, "s.zarr", workers=3), whole)


def test_a_slow_method_is_told_to_take_smaller_batches_and_then_gets_them():
    sizes = []

    def slow(x, y, rng):
        sizes.append(len(x))
        time.sleep(0.04 * len(x) * (len(x) == 7))  # Only where it is timed.
        return rng.random(len(x))

    spec = {"n1": 5, "n2": 5, "ratio": 1, "simulation": {"replicates": 1020}}
    [note] = planned(methods=sweep.test(slow), **spec).notes
    assert note.startswith("slow: one call on 1,000 data sets may take")
    assert sweep.evaluate(sweep.test(batch=64)(slow), **spec)["replicates"].item() == 1020
    assert (max(sizes), sizes.count(50), sizes.count(20)) == (50, 20, 1)
    with pytest.raises(sweep.InputError, match="slow's batch"):
        sweep.evaluate(sweep.test(batch=0)(slow), **spec)
