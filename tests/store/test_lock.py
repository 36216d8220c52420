"""One run at a time."""

import json
import os
from pathlib import Path

import pytest
from helpers import (
    SMALL,
    SWEEP,
    batches,
    cli,
    plain,
    slow_spec,
    started,
    until,
)

import sweep
from sweep import InputError
from sweep.store import lock
from sweep.store.files import connect


def test_a_second_run_is_refused_while_status_works():
    spec = slow_spec(store="s.zarr")
    Path("hold").touch()
    with started(*SWEEP, "run", spec, "--no-report") as run:
        until(batches)
        assert f"another run (process {run.pid}" in cli("run", spec, status=2).stderr
        counts = json.loads(cli("status", "s.zarr", "--json").stdout)
        assert counts["running"]
        assert counts["pending"] > 0
        Path("hold").unlink()
        assert run.wait(120) == 0


def test_a_lock_from_another_machine_holds_only_while_it_beats(monkeypatch):
    sweep.run(SMALL, "s.zarr")
    monkeypatch.setattr(lock, "BEAT", 0.1)
    monkeypatch.setattr(lock, "PATIENCE", 2.0)
    monkeypatch.setattr(lock, "machine", lambda: os.urandom(4).hex())
    with lock.held(files := connect("s.zarr"), *lock.claim(files)), pytest.raises(InputError, match="another run"):
        sweep.run(SMALL, "s.zarr")
    Path("s.zarr/_sweep/lock/7").write_text(json.dumps({"machine": "far", "host": "far", "pid": 1, "token": "dead"}))
    assert sweep.run({**SMALL, "level": 0.9}, "s.zarr")["coverage"].count() == 32


def test_a_run_that_has_lost_its_lock_stops_writing():
    @sweep.rule
    def usurped(share, n1, n2, level):
        if Path("s.zarr").exists():
            Path("s.zarr/_sweep/lock/99").write_text('{"token": "another"}')
        return 2 + share

    with pytest.raises(sweep.RunError, match="taken this one over"):
        sweep.run({**SMALL, "methods": usurped, "n1": [3, 4, 5]}, "s.zarr")
    assert plain()["coverage"].sel(n1=4).count() == 0  # The trial at either end may spare a task from calling it.
