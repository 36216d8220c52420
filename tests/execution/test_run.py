"""Where a run's tasks go, and how it ends."""

import asyncio
import errno
import signal
import time
from pathlib import Path

import dask
import pytest
from distributed import Client
from helpers import (
    SMALL,
    SWEEP,
    assert_same,
    cli,
    plain,
    started,
    status,
    until,
    write_spec,
)

import sweep
from sweep.execution import tasks
from sweep.store import layout
from sweep.store.files import Folder

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "processes": False}
MIXED = {**SMALL, "methods": ["welch", "welch-1947", "bootstrap-t"], "simulation": {"replicates": 200}}


def test_the_active_client_runs_tasks_named_for_engine_and_method(monkeypatch):
    monkeypatch.setattr(layout, "choose_chunks", lambda *_: (1, 1, 4, 1))  # Then the workers build some blocks.
    with Client(**LOOPBACK, n_workers=1, threads_per_worker=2, worker_dashboard_address="127.0.0.1:0") as client:
        sweep.run(MIXED, "s.zarr")
        names = client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.task_prefixes))
    assert {name.removeprefix("commit_") for name in names} == {"exact_welch_welch_1947", "simulated-bootstrap-t"}
    assert_same(plain(), sweep.evaluate(**MIXED))


def test_a_workers_full_disk_is_not_taken_for_a_lost_scheduler(monkeypatch):
    def save(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tasks.LockedStore, "save", save)
    with (
        Client(**LOOPBACK, n_workers=1, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0"),
        pytest.raises(sweep.RunError, match=r"cannot write to .*No space left"),
    ):
        sweep.run(SMALL, "s.zarr")


def test_the_scheduler_in_dasks_config_is_used():
    graphs = []

    def get(graph, keys, **options):
        graphs.append(graph)
        return dask.get(graph, keys)

    for name, scheduler in {"own": get, "sync": "synchronous", "threads": "threads", "processes": "processes"}.items():
        with dask.config.set(scheduler=scheduler, num_workers=1):
            sweep.run(SMALL, name)
        assert_same(plain(name), sweep.evaluate(**SMALL))
    assert [list(graph) for graph in graphs] == [["exact-hsu-welch"]]


def test_an_asynchronous_client_is_refused_before_anything_is_made():
    async def attempt():
        async with Client(**LOOPBACK, n_workers=0, asynchronous=True) as client:
            for given in (client, None):
                with pytest.raises(sweep.InputError, match="asynchronous client"):
                    sweep.run(SMALL, "s.zarr", given)

    asyncio.run(attempt())
    assert not list(Path().iterdir())


def test_a_file_system_that_remembers_missing_files_repeats_no_task(monkeypatch):
    hidden, read, names, computed = set(), Folder.read, Folder.names, []

    def stale_read(files, key):  # Each record stays unseen after it is written, until its folder is listed.
        return None if key in hidden else read(files, key)

    def stale_write(files, key, *rest, write=Folder.write, **named):
        write(files, key, *rest, **named)
        hidden.update([key] if "generation-" in key else [])

    monkeypatch.setattr(Folder, "read", stale_read)
    monkeypatch.setattr(Folder, "write", stale_write)
    monkeypatch.setattr(
        Folder, "names", lambda files, key="": ("generation" in key and hidden.clear(), names(files, key))[1]
    )
    monkeypatch.setattr(tasks, "_PAUSES", (0, 0, 0))

    @sweep.procedure
    def counted(x, y, level, rng):
        computed.append(len(x))
        return x[:, 0] - 1, x[:, 0] + 1

    spec = {"methods": counted, "n1": [3, 4], "n2": 5, "ratio": 1, "simulation": {"replicates": 5000}}
    ds = sweep.run(spec, "s.zarr").load()
    assert computed.count(1000) == 10
    assert_same(ds, sweep.evaluate(**spec))


def test_an_error_fails_only_the_cells_that_raise_it():
    @sweep.procedure
    def fussy(x, y, level, rng):
        if level == 0.99 or (len(x) > 100 and x.std() > 3 * y.std()):
            raise ValueError(f"not at {level}")
        return x[:, 0] - 1, x[:, 0] + 1

    keys = {"n1": 5, "n2": 5, "simulation": {"replicates": 2000}}
    with pytest.warns(sweep.FailedCellsWarning, match=r"ratio 1.0, level 0.99: .*not at 0.99"):
        ds = sweep.evaluate(fussy, ratio=[1, 100], level=[0.9, 0.95, 0.99], **keys)
    assert ds["status"].squeeze().values.tolist() == [[2, 2, 3], [3, 3, 3]]
    assert_same(ds.sel(ratio=[1], level=[0.9, 0.95]), sweep.evaluate(fussy, ratio=1, level=[0.9, 0.95], **keys))


@pytest.mark.parametrize(
    ("number", "rows", "options"),
    [(signal.SIGINT, 100, ["--workers=1"]), (signal.SIGTERM, 100, []), (signal.SIGINT, 0, [])],
)
def test_one_signal_stops_a_run_whose_method_hangs(number, rows, options):
    """With 0 rows it hangs in the trial that is made while the spec is read."""
    Path("mine.py").write_text(
        f"import pathlib, re, sweep\n@sweep.procedure\ndef stuck(x, y, level, rng):\n    if len(x) > {rows}:\n"
        "        pathlib.Path('hangs').touch()\n        re.match('(a+)+b', 'a' * 60)\n    return x[:, 0], x[:, 0] + 1"
    )
    spec = write_spec({**SMALL, "methods": ["welch", {"python": "mine.py:stuck"}], "ratio": 1, "store": "s.zarr"})
    with started(*SWEEP, "run", spec, *options) as run:
        until(Path("hangs").exists)
        run.send_signal(number)
        assert run.wait(60) == 1
        assert "Still running: stuck" in run.log()
        assert "Traceback" not in run.log(), run.log()
    assert not (Path("s.zarr").exists() and status()["running"])


@pytest.mark.parametrize(
    ("code", "options"),
    [
        (
            "@sweep.procedure\ndef fatal(x, y, level, rng):\n"
            "    return len(x) > 100 and ctypes.string_at(0) or (x[:, 0], x[:, 0] + 1)",
            ["--workers=2"],
        ),
        ("@sweep.rule\ndef fatal(share, n1, n2, level):\n    return ctypes.string_at(0)", []),
    ],
    ids=["after its trial, on a cluster", "always"],
)
def test_a_method_that_crashes_the_interpreter_fails_only_its_own_cells(code, options):
    Path("mine.py").write_text(f"import ctypes, sweep\n{code}")
    spec = write_spec({**SMALL, "n1": 3, "n2": 5, "methods": ["welch", {"python": "mine.py:fatal"}], "store": "s.zarr"})
    assert "fatal: 4 failed" in cli("run", spec, "--no-report", *options, status=1).stderr
    assert plain()["status"].max(["n1", "n2", "ratio", "level"]).values.tolist() == [3, 2]


def test_the_command_and_python_give_a_users_method_one_fingerprint():
    Path("mine.py").write_text("import sweep\n@sweep.rule\ndef mine(share, n1, n2, level):\n    return 2 + share / n1")
    spec = write_spec({**SMALL, "n1": 3, "n2": 5, "methods": [{"python": "mine.py:mine"}], "store": "s.zarr"})
    sweep.run(spec)
    assert "Nothing to compute" in cli("run", spec, "--no-report").stdout


def test_progress_is_reported():
    states = []
    sweep.run(SMALL, "s.zarr", progress=states.append)
    assert (states[0]["fraction"], states[-1]["fraction"], states[-1]["state"]) == (0, pytest.approx(1), "finished")
    assert [row["done"] for row in states[-1]["methods"]] == [16, 16]


def test_a_method_that_is_slower_than_its_trial_still_stores_as_it_goes():
    seen = []

    @sweep.procedure
    def deceptive(x, y, level, rng):
        if len(x) > 100:
            time.sleep(0.2)
            seen.append(status()["done"])
        return x[:, 0], x[:, 0] + 1

    sweep.run(
        {"methods": deceptive, "n1": range(2, 12), "n2": 5, "ratio": 1, "simulation": {"replicates": 1000}}, "s.zarr"
    )
    assert len(set(seen)) >= 2
