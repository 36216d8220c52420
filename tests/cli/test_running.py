"""What `sweep run` says, and the processes that it keeps."""

import os
import re
import signal
import subprocess
import tracemalloc
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from helpers import (
    SMALL,
    SWEEP,
    assert_same,
    batches,
    cli,
    plain,
    printed,
    slow_spec,
    started,
    status,
    until,
    write_spec,
)

import sweep
from sweep import InputError
from sweep.cli import running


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


def test_a_terminal_gets_a_bar_with_the_time_left():
    screen, terminal = os.openpty()
    command = [*SWEEP, "run", slow_spec(designs=6), "--no-report"]
    with subprocess.Popen(command, stderr=terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}) as run:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # The end of a terminal's output.
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert run.returncode == 0
    assert re.search(r"━.*%.* of 12 cells, .* s left", shown.decode())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes(number):
    spec = slow_spec(designs=24, store="s.zarr")
    with started(*SWEEP, "run", spec) as run:
        psutil.Process(run.pid).cpu_affinity(psutil.Process().cpu_affinity()[:2])  # So that few tasks are in flight.
        until(lambda: len(batches()) > 70)
        run.send_signal(number)
        assert run.wait(60) == (-9 if number == signal.SIGKILL else 1)
        assert "Traceback" not in run.log()
    stopped, counts, before = plain(), status(), len(batches())
    assert counts["done"] > 0 < counts["pending"]
    assert not counts["running"]
    Path("hurry").touch()
    cli("run", spec, "--no-report")
    assert len(batches()) - before < 144 - 20
    assert_same(plain(), sweep.run(spec, "fresh.zarr"))
    assert ((stopped["coverage"] == plain()["coverage"]) | stopped["coverage"].isnull()).all()


@pytest.mark.system
def test_a_full_disk():
    spec = write_spec(
        {
            "methods": ["hsu", "welch"],
            "n1": {"from": 2, "to": 25},
            "n2": {"from": 2, "to": 25},
            "ratio": {"from": 1, "to": 9, "points": 500},
        }
    )
    Path("disk").mkdir()
    run = f"{' '.join(SWEEP)} run {spec} --store disk/s.zarr --no-report"
    script = (
        f"mount -t tmpfs -o size=9m none disk && ! {run} && cp -r disk/s.zarr full.zarr && mount -o "
        f"remount,size=99m disk && {run} && cp -r disk/s.zarr ."
    )
    done = subprocess.run(["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    assert_same(plain(), sweep.run(spec, "fresh.zarr"))
    full = plain("full.zarr")["tail"]
    assert 0 < full.count() < full.size
    assert ((full == plain()["tail"]) | full.isnull()).all()


def test_a_spec_past_the_limit_is_refused_without_being_read():
    with Path("huge.yaml").open("wb") as file:
        file.truncate(200_000_000)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="past the limit of 1 MB"):
            running.run(Path("huge.yaml"))
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()
