"""The time left, on a clock that the tests move."""

from dataclasses import replace
from types import SimpleNamespace

import numba
import pytest
from numba.core import event

from sweep.execution import clock, progress
from sweep.execution.run import preview
from sweep.execution.tasks import Report
from sweep.spec import read_spec
from sweep.store.files import connect


@pytest.fixture
def now(monkeypatch):
    now = SimpleNamespace(seconds=0.0)
    now.monotonic = now.perf_counter = lambda: now.seconds
    for module in (clock, progress):
        monkeypatch.setattr(module, "time", now)
    return now


def test_the_clock_stands_still_while_numba_compiles(now):
    class Slow(event.Listener):
        def on_start(self, _):
            now.seconds += 20

        def on_end(self, _):
            pass

    start = clock.clock()
    with event.install_listener("numba:compile", Slow()):
        assert numba.njit(lambda: 1)() == 1
    now.seconds += 3
    assert (now.seconds, clock.clock() - start) == (23, pytest.approx(3))


def test_the_time_left_follows_the_tasks_and_the_workers_but_not_the_wait_for_them(now):
    spec = {"methods": "bootstrap-t", "n1": 5, "n2": 15, "ratio": 1, "simulation": {"replicates": 10**7}}
    state = progress.Progress(preview(read_spec(spec), connect("s.zarr")))
    [work] = state.plan.work
    now.seconds += 3600
    assert state.time_left is None
    a_tenth_done = replace(work.summary, seconds=0.9 * work.seconds)
    state.record(work, work.summary, Report(a_tenth_done, None, [[1]], work.seconds / 10, computing=19, storing=1))
    state.workers = 2
    assert state.time_left == pytest.approx(90)
    state.workers, now.seconds = 6, now.seconds + 10
    assert state.time_left == pytest.approx(20)
