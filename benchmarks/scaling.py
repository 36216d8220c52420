"""More workers, more cells, the price of monitoring, and start-up."""

import sys
import threading
import time
import urllib.request
from unittest import mock

from common import SWEEP, compile_for, fresh, process, seconds, show, sweep_run
from distributed import Client, LocalCluster

import sweep
from sweep.execution.progress import Callback

SIMULATION = {"methods": "bootstrap-t", "n1": 5, "n2": 15, "ratio": {"from": 0.1, "to": 10, "points": 21}}
# What such a run loads, which is neither xarray nor Dask. Numba imports the rest of itself on first use.
LIBRARIES = """
import numpy, scipy.special, numba, numcodecs, yaml, typer, psutil, bs4, wrapt
numba.core.registry.cpu_target.target_context.refresh()
"""


def grid(designs, ratios):
    sizes = {"from": 2, "to": designs + 1}
    spread = {"from": 0.01, "to": 100, "points": ratios, "spacing": "log"}
    return {
        "methods": ["hsu", "welch", "banerjee", "pooled", "wald"],
        "n1": sizes,
        "n2": sizes,
        "ratio": spread,
        "level": [0.9, 0.95],
    }


def workers():
    compile_for(SIMULATION)
    spec = {**SIMULATION, "simulation": {"replicates": 1_200_000}}
    one, two = (sweep_run(spec, "--workers", count).wall for count in (1, 2))
    return [
        [
            "one bootstrap-t curve, whole process",
            f"{seconds(one)} on 1 worker, {seconds(two)} on 2",
            f"{one / two:.2f}x",
        ]
    ]


def cells(sides=(32, 100, 317)):
    compile_for(grid(3, 3))
    runs = {side * side * 1000: sweep_run(grid(side, 100)) for side in sides}
    rows, before = [], None
    for count, usage in runs.items():
        growth = (
            f"{usage.wall / before.wall:.1f}x the time, {usage.megabytes / before.megabytes:.2f}x the memory"
            if before
            else ""
        )
        rows.append(
            [f"{count:,} cells", f"{seconds(usage.wall)}, {usage.megabytes:.0f} MB in the largest process", growth]
        )
        before = usage
    return rows


def billion():
    """Only when it is named, since its store takes over 20 GB."""
    return cells((317, 1000))


def start_up():
    def quickest(*command):
        return min(process(*command).wall for _ in range(5))

    xarray = quickest(sys.executable, "-c", "import xarray")
    libraries = quickest(sys.executable, "-c", LIBRARIES)
    helped = quickest(*SWEEP, "--help")
    cell = min(sweep_run({"methods": "welch", "n1": 5, "n2": 15, "ratio": 2}).wall for _ in range(5))
    return [
        ["sweep --help", f"{seconds(helped)}; import xarray takes {seconds(xarray)}", f"{helped / xarray:.2f}x"],
        [
            "a one-cell run",
            f"{seconds(cell)}; importing its libraries takes {seconds(libraries)}",
            f"{cell / libraries:.2f}x",
        ],
    ]


def monitoring():
    spec, loopback = {**SIMULATION, "simulation": {"replicates": 400_000}}, "127.0.0.1:0"
    options = {"host": "127.0.0.1", "dashboard_address": loopback, "worker_dashboard_address": loopback}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)
    # By its address, since a run that owns its scheduler waits at its end for one last reading of the metrics.
    with cluster, Client(cluster.scheduler_address) as client:
        stop = threading.Event()

        def run():
            start = time.perf_counter()
            sweep.run(spec, fresh(".zarr"), client)
            return time.perf_counter() - start

        def watch():  # As an open page and an eager Prometheus would.
            while not stop.wait(1):
                for page in ("sweep.json", "metrics"):
                    urllib.request.urlopen(client.dashboard_link.replace("status", page)).read()

        run()
        watched, unwatched = [], []
        for _ in range(2):
            with mock.patch("sweep.api.SweepPage", lambda _: Callback()):
                unwatched.append(run())
            stop.clear()
            (watcher := threading.Thread(target=watch)).start()
            watched.append(run())
            stop.set()
            watcher.join()
    return [
        [
            "monitoring",
            f"{seconds(min(watched))} with, {seconds(min(unwatched))} without",
            f"{min(watched) / min(unwatched) - 1:+.1%}",
        ],
    ]


if __name__ == "__main__":
    usual = [start_up, workers, cells, monitoring]
    parts = [part for part in (*usual, billion) if part.__name__ in sys.argv[1:]] or usual
    show(["job", "measured", "ratio"], [row for part in parts for row in part()])
