"""The schedule against an executor that finishes tasks in any order, and kills some."""

import random
from concurrent.futures import Future
from types import SimpleNamespace

import pytest
from helpers import assert_same

import sweep
from sweep.execution import memory, pipeline, schedule
from sweep.execution.executor import WorkerKilled
from sweep.execution.threads import Inline
from sweep.store import layout


class Shuffled(Inline):
    """Each time that the schedule looks, one call that it picks at random finishes, or with no seed the oldest."""

    def __init__(self, workers, seed=None, deaths=0.0):
        self.workers, self.random, self.deaths = workers, random.Random(seed), deaths
        self.in_order = seed is None
        self.queued, self.computing_during_commits, self.finished = [], [], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert not self.queued

    def slots(self):
        return self.workers

    def submit(self, calls):
        self.queued += (new := [(call, Future()) for call in calls])
        if self.queued:
            call, future = self.queued.pop(0 if self.in_order else self.random.randrange(len(self.queued)))
            if call.inputs:
                self.computing_during_commits.append(sum(not other.commits for other, _ in self.queued))
            result = self.run(call)  # A worker may die after its commit has been written.
            future.set_result(WorkerKilled() if self.queued and self.random.random() < self.deaths else result)
            self.finished.append(call)
        return [future for _, future in new]


@pytest.fixture
def evaluate_on(monkeypatch):
    def evaluate(executor, spec):
        with monkeypatch.context() as patch:
            patch.setattr(memory, "in_process", lambda _: executor)
            patch.setattr(schedule, "_task_seconds", lambda *_: (1e-9, 1e-9))
            patch.setattr(pipeline, "_WORK_A_BYTE", 0)
            return sweep.evaluate(**spec)

    return evaluate


SIMULATED = {"methods": ["welch", "hsu"], "n1": [4, 9], "n2": 6, "ratio": [1, 9], "populations": "expon"}


@pytest.mark.parametrize("deaths", [0, 0.15])
@pytest.mark.parametrize(
    "spec",
    [
        SIMULATED | {"simulation": {"replicates": 12_500}},
        SIMULATED | {"simulation": {"target_se": 0.002}},
        {"methods": ["welch", "hsu"], "n1": [3, 4, 5], "n2": [3, 4, 5], "ratio": [0.5, 2], "worst_case": True},
    ],
    ids=["replicates", "target_se", "exact"],
)
def test_values_do_not_depend_on_the_order_in_which_tasks_finish_or_die(spec, deaths, evaluate_on):
    whole = sweep.evaluate(**spec)
    for seed, workers in enumerate((2, 3, 8)):
        assert_same(evaluate_on(Shuffled(workers, seed, deaths), spec), whole)


@pytest.mark.parametrize("deaths", [0, 0.5])
def test_short_blocks_share_a_task(deaths, monkeypatch):
    spec = {"methods": ["welch", "hsu"], "n1": range(2, 12), "n2": range(2, 12), "ratio": [1, 4]}
    whole, executor = sweep.evaluate(**spec), Shuffled(2, 0, deaths)
    monkeypatch.setattr(layout, "choose_chunks", lambda *_: (1, 1, 2, 1))
    monkeypatch.setattr(memory, "in_process", lambda _: executor)
    assert_same(sweep.evaluate(**spec), whole)
    assert deaths or len(executor.finished) < 10  # There are 55 blocks.


def test_one_cell_keeps_every_worker_busy_while_it_is_committed(evaluate_on):
    executor = Shuffled(8)
    evaluate_on(executor, SIMULATED | {"methods": "welch", "n1": 4, "simulation": {"replicates": 120_000}})
    assert sum(not call.commits for call in executor.finished) == 120
    assert min(executor.computing_during_commits[:3]) >= 8


def test_results_do_not_wait_for_workers_that_have_yet_to_join(evaluate_on, monkeypatch):
    executor = Shuffled(1)
    executor.expected = 50
    monkeypatch.setattr(pipeline, "time", SimpleNamespace(monotonic=lambda: 3 * len(executor.finished)))
    evaluate_on(executor, SIMULATED | {"methods": "welch", "n1": 4, "simulation": {"replicates": 40_000}})
    assert len(next(call for call in executor.finished if call.commits).inputs) == 4
