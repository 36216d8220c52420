"""What one scheduler can feed, with hundreds of real Dask workers that stand in for a large cluster.

python benchmarks/stand_ins.py [WORKERS [PART...]], where a part is "saturation" or a word of a study's name.

The workers share two processes on loopback. The scheduler shares this process with the run, as it does when a run
starts its own cluster. In the first table, tasks sleep for their planned time and make up their statistics, and the
rest is a real run that writes a real store. In the second, the workers answer tasks without running them, so that they
leave the scheduler a core of its own. When they answer faster than it can feed them, it is saturated.
"""

import asyncio
import logging
import os
import queue
import resource
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial

import dask.config
import numpy as np
import psutil
from common import fresh, seconds, show
from distributed import Client, LocalCluster, Worker

import sweep
from sweep.execution import tasks
from sweep.execution.direct import DirectBlock
from sweep.execution.executor import Call
from sweep.execution.remote import Remote
from sweep.execution.run import preview
from sweep.execution.sequential import SequentialBlock
from sweep.problems.exact import ExactEngine
from sweep.problems.simulated import SimulationEngine
from sweep.spec import read_spec
from sweep.store.files import connect

WARM_UP, MEASURED = 15, 15  # Seconds of each run.
LONG = {"replicates": 10_000_000}  # No run is left to finish.
BOOTSTRAP = {"use": "bootstrap-t", "resamples": 9999}
STUDIES = {
    "one simulated cell": {"methods": BOOTSTRAP, "n1": 10, "n2": 10, "ratio": 1, "simulation": {"replicates": 10**9}},
    "25 methods on 20 designs": {
        "methods": [BOOTSTRAP | {"resamples": 9999 - 20 * m, "label": f"m{m}"} for m in range(25)],
        **{"n1": range(6, 11), "n2": range(7, 11), "ratio": 1, "simulation": LONG},
    },
    "an exact sweep": {"methods": "calibrated", "n1": range(2, 702), "n2": range(2, 702), "ratio": 1},
}
# Hundreds of workers that watch one process would measure only each other.
QUIET = {"admin.system-monitor.interval": "1h", "admin.tick.interval": "1h", "worker.profile.enabled": False}
ASLEEP = []  # In a process of workers: the start and end of each sleep.
ONE_BATCH = {}  # And the statistics that stand for those of every batch.


def sleeping(compute):
    def sleep_and_compute(block, task, load):
        ASLEEP.append((time.time(), time.time() + task.seconds))
        time.sleep(task.seconds)
        return compute(block, task, load)

    return sleep_and_compute


def integrate(engine, cells, todo, statistics):
    return {statistic.name: np.full(todo.shape, 0.05) for statistic in statistics}


def simulator(engine, cells, method, todo, statistics, real=SimulationEngine.simulator):
    if not ONE_BATCH:
        ONE_BATCH.update(real(engine, cells, method, todo, statistics)(engine.batch(cells, 0, 100)))
    return lambda batch: ONE_BATCH


def answer_after(delay, dask_worker):
    """From now on the worker says that each task has finished `delay` seconds after the one before."""
    free = 0.0

    def compute_task(key, run_id, stimulus_id, **_):
        nonlocal free
        free = max(free, time.time()) + delay
        message = {"op": "task-finished", "status": "OK", "key": key, "run_id": run_id, "stimulus_id": stimulus_id}
        message |= {"nbytes": 1000, "type": b"", "typename": "", "metadata": {}, "thread": 0}
        message["startstops"] = [{"action": "compute", "start": free - delay, "stop": free}]
        dask_worker.loop.call_later(free - time.time(), dask_worker.batched_send, message)

    dask_worker.stream_handlers |= {"compute-task": compute_task, "free-keys": lambda **_: None}
    dask_worker.batched_stream.comm.deserialize = False


async def host(address, count):
    ExactEngine.compute, SimulationEngine.simulator = integrate, simulator
    sweep.evaluate(BOOTSTRAP, n1=10, n2=10, ratio=1)  # It loads the kernels, and makes the one batch.
    for kind in (DirectBlock, SequentialBlock):
        kind.compute = sleeping(kind.compute)
    dask.config.set({f"distributed.{key}": value for key, value in QUIET.items()})
    logging.disable(logging.WARNING)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "nthreads": 1, "memory_limit": 0}
    workers = [await Worker(address, **options) for _ in range(count)]
    for worker in workers:
        for name in worker.periodic_callbacks.keys() - {"heartbeat"}:
            worker.periodic_callbacks[name].stop()
    await workers[0].finished()


class Enough(Exception):
    pass


class Cluster:
    def __init__(self, stack, count):
        def start(*command):
            process = subprocess.Popen([sys.executable, *map(str, command)], stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return psutil.Process(process.pid)

        cluster = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs="critical")
        self.count, self.client = count, stack.enter_context(Client(stack.enter_context(cluster)))
        parts = (count // 2, count - count // 2)
        self.hosts = [start(__file__, "host", cluster.scheduler_address, part) for part in parts]
        self.client.wait_for_workers(count, timeout=300)
        self.one_in_each = list({pid: worker for worker, pid in self.client.run(os.getpid).items()}.values())

    def sample(self):
        """The time, the tasks that have finished, and the CPU time of this process and of the workers."""

        def finished(dask_scheduler):
            return sum(prefix.state_counts["memory"] for prefix in dask_scheduler.task_prefixes.values())

        count = self.client.run_on_scheduler(finished)
        clocks = [sum(process.cpu_times()[:2]) for process in (psutil.Process(), *self.hosts)]
        return np.array([time.time(), count, clocks[0], sum(clocks[1:])])

    def run(self, name):
        samples = []

        def watch(state):
            if state["state"] == "running" and state["elapsed"] > WARM_UP + MEASURED * len(samples):
                samples.append(self.sample())
                if len(samples) == 2:
                    raise Enough

        with suppress(Enough):
            sweep.run(STUDIES[name], fresh(".zarr"), self.client, progress=watch)
        asleep = self.client.run(lambda: sys.modules["__main__"].ASLEEP, workers=self.one_in_each)
        spans = np.concatenate(list(asleep.values())).clip(samples[0][0], samples[1][0])
        wall, count, *clocks = samples[1] - samples[0]
        busy = np.diff(spans).sum() / (self.count * wall)
        return [name, f"{busy:.0%}", f"{count / wall:.0f}", *(seconds(clock / count) for clock in clocks)]

    def saturate(self, delay):
        """Submits a run's tasks as a run does: two for each worker, and a commit for each hundred."""
        plan = preview(read_spec(STUDIES["one simulated cell"]), connect(fresh(".zarr")))
        block, _, task = plan.start(plan.work[0])
        call = partial(Call, "simulated", block.cells.methods, partial(tasks.compute, plan.manifest.layout, block))
        self.client.run(answer_after, delay)
        remote, finished, running, ready, samples = Remote(self.client), queue.SimpleQueue(), {}, [], []
        start = time.monotonic()
        while len(samples) < 2:
            calls = [call((task,)) for _ in range(2 * self.count - len(running))]
            if len(ready) >= 100:
                calls, ready = [*calls, call((task,), ready)], []
            for future, own in zip(remote.submit(calls), calls, strict=True):
                running[future] = own
                future.add_done_callback(finished.put)
            time.sleep(0.2)
            done = [finished.get() for _ in range(finished.qsize())]
            ready += [future for future in done if not running.pop(future).inputs]
            if time.monotonic() - start > 3 + 5 * len(samples):
                samples.append(self.sample())
        remote.stop()
        wall, count, *clocks = samples[1] - samples[0]
        shares = (f"{clock / wall:.0%}" for clock in clocks)
        return [seconds(delay), f"{self.count / delay:,.0f}", f"{count / wall:,.0f}", *shares]


def main(count=500, *names):
    with ExitStack() as stack:
        cluster = Cluster(stack, int(count))
        header = [f"{count} workers", "busy", "tasks a second", "CPU a task: scheduler and run", "workers"]
        show(header, [cluster.run(name) for name in STUDIES if not names or any(part in name for part in names)])
        if not names or "saturation" in names:
            header = ["a task takes", "tasks a second: wanted", "fed", "of a core: scheduler and run", "workers"]
            show(header, [cluster.saturate(cluster.count / rate) for rate in (500, 4000)])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if sys.argv[1:2] == ["host"]:
        asyncio.run(host(sys.argv[2], int(sys.argv[3])))
    else:
        main(*sys.argv[1:])
