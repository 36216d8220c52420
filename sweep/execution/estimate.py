"""How long a plan will take on this machine."""

import math
import time
from dataclasses import dataclass

from sweep.execution.backlog import Backlog
from sweep.execution.blocks import BLOCK_SECONDS, TASK_SECONDS
from sweep.execution.plan import Group, Plan, Work
from sweep.execution.threads import LONG, cores

_START, _CLUSTER_START = 1.0, 3.0  # Seconds.
_STORING = 4e-9  # Seconds a byte.
_TRIAL = 3.0  # Seconds after which no further group is timed.


def _pace(plan: Plan, work: Work) -> float:
    """Real seconds for an estimated one, by a small task. The one before it loads the kernels."""
    block, chunks, lacking = plan.start(work)
    backlog = Backlog(block, lacking)
    tasks = [backlog.take(0.02, TASK_SECONDS) for _ in range(2) if backlog]
    if len(tasks) < 2 or not 0 < max(task.seconds for task in tasks) < 2:
        return 1.0
    block.compute(tasks[0], lambda: chunks)
    start = time.thread_time()
    block.compute(tasks[1], lambda: chunks)
    return (time.thread_time() - start) / tasks[1].seconds


def _processor_seconds(plan: Plan) -> float:
    """The engines' estimates, corrected by timing a little of the work that weighs most."""
    groups: dict[Group, list[Work]] = {}
    for work in plan.work:
        groups.setdefault(work.group, []).append(work)
    total, timed, paces = 0.0, 0, dict[object, float]()
    started = time.monotonic()
    for blocks in sorted(groups.values(), key=lambda blocks: -sum(work.seconds for work in blocks)):
        seconds, group = sum(work.seconds for work in blocks), blocks[0].group
        # A user's method was timed when the spec was read, and is not run in this process.
        if seconds > 0.5 and not group.foreign and (not timed or time.monotonic() - started < _TRIAL):
            paces[group.engine] = _pace(plan, blocks[len(blocks) // 4])
            timed += 1
        total += seconds * (1.0 if group.foreign else paces.get(group.engine, 1.0))
    return total + _STORING * plan.bytes * plan.pending / plan.spec.request.cells + BLOCK_SECONDS * len(plan.work)


@dataclass(frozen=True)
class Estimate:
    cpu_seconds: float
    workers: int
    seconds: float  # Of the whole command, with its start-up and without its report.


def estimate(plan: Plan) -> Estimate:
    processor, cluster = _processor_seconds(plan), plan.spec.cluster
    if cluster:
        from sweep.execution.batch_settings import resolve

    workers = cluster["jobs"][1] * resolve(cluster).threads if cluster else cores()
    start = _START + _CLUSTER_START * (plan.seconds > LONG or plan.runs_users_code)
    return Estimate(processor, workers, start + processor / max(min(workers, math.ceil(processor / 0.1)), 1))
