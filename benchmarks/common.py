"""Timing of whole processes and of calls. Each benchmark prints a Markdown table."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import sweep
from sweep.io.tabular import Table

CONFIGS = Path(__file__).parents[1] / "configs"
SWEEP = [sys.executable, "-m", "sweep"]
SCRATCH = tempfile.TemporaryDirectory(prefix="sweep-benchmark-")

compileall.compile_dir(Path(sweep.__file__).parent, quiet=2)  # As pip does when it installs a wheel.


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float  # User and system time, of the process and its children.
    megabytes: float  # The peak of the largest of them.
    output: str


# A child inherits its parent's peak memory, so the command is started from a small go-between.
_GO_BETWEEN = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
if done.returncode:
    sys.exit(done.stderr)
print(json.dumps([time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, done.stdout]))
"""


def process(*command):
    command = [sys.executable, "-c", _GO_BETWEEN, *map(str, command)]
    return Usage(*json.loads(subprocess.run(command, cwd=SCRATCH.name, stdout=subprocess.PIPE, check=True).stdout))


def fresh(suffix):
    return Path(SCRATCH.name) / f"{os.urandom(6).hex()}{suffix}"


def spec_file(spec):
    if not isinstance(spec, dict):
        return spec
    (path := fresh(".yaml")).write_text(json.dumps(spec))
    return path


def sweep_run(spec, *options, store=None):
    return process(*SWEEP, "run", spec_file(spec), "--store", store or fresh(".zarr"), "--no-report", *options)


def compile_for(spec):
    """Runs a small version of the spec, so that no timing includes Numba's one-off compilation."""
    sweep_run({**spec, "simulation": {**spec.get("simulation", {}), "replicates": 1000}})


def best(function, repeats=3, clock=time.perf_counter):
    """The least time of a few calls, after one to warm up."""
    function()
    times = []
    for _ in range(repeats):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def seconds(value):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if value >= 0.9995 * size:
            return f"{value / size:.3g} {unit}"
    return f"{value * 1e9:.3g} ns"


def show(header, rows):
    print(Table(header, [[str(cell) for cell in row] for row in rows]).markdown(), end="\n\n", flush=True)
