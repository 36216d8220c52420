"""What several test files share."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import xarray as xr
from typer.testing import CliRunner

import sweep
from sweep.cli import app
from sweep.model.definitions import Procedure, Rule, Test
from sweep.model.records import REQUIRED, read_options
from sweep.problems.means.table import METHODS
from sweep.store import lock
from sweep.store import status as stored
from sweep.store.files import Folder, connect

ROOT, DATA = Path(__file__).parents[1], Path(__file__).parent / "data"
SWEEP = [sys.executable, "-m", "sweep"]
SMALL = {"methods": ["hsu", "welch"], "n1": [3, 5], "n2": [5, 15], "ratio": [0, 0.5, 2, "inf"]}
_NEEDED = {"prior_power": 1.5, "factor": 0.9, "slope": 1.0}


def _as_typed(entry):
    return {"use": entry.name, **{o.name: _NEEDED[o.name] for o in entry.options if o.default is REQUIRED}}


def _is(kind, entry):
    options = {key: value for key, value in _as_typed(entry).items() if key != "use"}
    return isinstance(entry.build(**read_options(entry.name, entry.options, options)), kind)


# From the table, so that a new method inherits every property.
RULES = {entry.name: _as_typed(entry) for entry in METHODS if _is(Rule, entry)}
PROCEDURES = [entry.name for entry in METHODS if _is(Procedure, entry)]
TESTS = [entry.name for entry in METHODS if _is(Test, entry)]


def write_spec(spec, name="study.yaml"):
    Path(name).write_text(spec if isinstance(spec, str) else json.dumps(spec), "utf-8")
    return name


def cli(*arguments, status=0):
    done = subprocess.run([*SWEEP, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def printed(*arguments):
    """What a command prints, without the second that a new process takes."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def status(store="s.zarr", verify=False):
    return stored.status(connect(store), verify)


def plain(store="s.zarr"):
    """The store as xarray alone reads it, with the labels that were appended put in order."""
    ds = xr.open_zarr(store).load()
    return ds.sortby([dim for dim in ("method", "population") if dim in ds.dims])


def assert_same(first, second):
    """Bit for bit, in every variable."""
    xr.testing.assert_equal(first.load(), second.load())


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in Path(folder).rglob("*") if path.is_file()}


def crashes(first, spec, step=1, **options):
    """Runs the spec on a copy of the store `first`. Then for each write or removal of that run, in turn, puts in
    s.zarr what the death of the process just before it would have left, and yields its number.
    """
    numbers, states, one_at_a_time = itertools.count(), [], threading.RLock()

    def watched(real):
        def method(self, key, *rest, **named):
            with one_at_a_time:
                if lock.FOLDER not in key and (number := next(numbers)) % step == 0:
                    # Files are replaced and never changed, so links will do.
                    shutil.copytree("s.zarr", f"states/{number}", False, shutil.ignore_patterns("lock"), os.link)
                    states.append(number)
                real(self, key, *rest, **named)

        return method

    shutil.copytree(first, "s.zarr")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("write", "copy", "remove"):
            patch.setattr(Folder, name, watched(getattr(Folder, name)))
        sweep.run(spec, "s.zarr", **options)
    for number in states:
        shutil.rmtree("s.zarr")
        Path(f"states/{number}").rename("s.zarr")
        yield number


def until(condition, patience=120):
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        with suppress(OSError, ValueError):
            if found := condition():
                return found
        time.sleep(0.05)
    raise TimeoutError(condition)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def end(process):
    """Kills a process that a test started, and its children."""
    family = []
    with suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for child in family:
        with suppress(psutil.Error):
            child.kill()
    process.wait()


@contextmanager
def started(*command, env=None, **options):
    """A background process. `.log()` is what it has printed."""
    path = Path(f"{os.urandom(4).hex()}.log").absolute()
    with path.open("w") as log:
        process = subprocess.Popen(
            [*map(str, command)], stdout=log, stderr=log, env=os.environ | (env or {}), **options
        )
    process.log = path.read_text
    try:
        yield process
    finally:
        end(process)


@contextmanager
def scheduler(*options, env=None):
    """A `dask scheduler` process on loopback. Yields it, with its `.file` and `.dashboard`."""
    file, port = Path("scheduler.json").absolute(), free_port()
    where = ["--host", "127.0.0.1", "--port", "0", "--dashboard-address", f"127.0.0.1:{port}", "--scheduler-file", file]
    with started(sys.executable, "-m", "dask", "scheduler", *where, *options, env=env) as process:
        process.address = until(lambda: json.loads(file.read_text()))["address"]
        process.file, process.dashboard = file, f"http://127.0.0.1:{port}"
        yield process


def worker(address, *options, prefix=(), **popen):
    """A `dask worker` process, started in a folder that holds none of the test's files."""
    Path("elsewhere").mkdir(exist_ok=True)
    where = ["--host", "127.0.0.1", "--nthreads", "1", "--dashboard-address", "127.0.0.1:0"]
    return started(
        *prefix, sys.executable, "-m", "dask", "worker", address, *where, *options, **{"cwd": "elsewhere", **popen}
    )


def listening(process):
    """The addresses on which a process and its children listen."""
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    return [c.laddr.ip for member in family for c in member.net_connections() if c.status == psutil.CONN_LISTEN]


# A procedure that leaves a trace of each batch. It takes its time unless the file `hurry` exists, and waits while
# the file `hold` does.
SLOW = """
import os, time
import numpy as np
import sweep

@sweep.procedure
def slow(x, y, level, rng, folder="."):
    if len(x) > 100:
        with open(folder + "/batches", "a") as trace:
            trace.write(f"{os.getpid()}\\n")
        while os.path.exists(folder + "/hold") and os.path.getsize(folder + "/batches") > 80:
            time.sleep(0.05)
    time.sleep(0.001 if len(x) < 100 or os.path.exists(folder + "/hurry") else 0.05)
    d = x.mean(axis=1) - y.mean(axis=1)
    return d - 1, d + 1
"""


def slow_spec(name="study.yaml", designs=8, **more):
    Path("slow.py").write_text(SLOW)
    methods = [{"python": "slow.py:slow", "folder": str(Path.cwd())}, *more.pop("methods", ["welch"])]
    spec = {
        "methods": methods,
        "n1": {"from": 2, "to": designs + 1},
        "n2": 5,
        "ratio": 1,
        "simulation": {"replicates": 6000},
    }
    return write_spec(spec | more, name)


def batches():
    return Path("batches").read_text().split() if Path("batches").exists() else []
