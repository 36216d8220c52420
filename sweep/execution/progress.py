"""A run's state, which the progress bar, the dashboard and the metrics all show."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from sweep.execution.blocks import Summary
from sweep.execution.plan import Plan, Work
from sweep.execution.tasks import Report
from sweep.model.schema import CELLS
from sweep.store.status import Failures


class Callback:
    """Receives a run's events. Override what you need."""

    def planned(self, plan: Plan) -> None:
        """The store is laid out, and this is what it lacks."""

    def connected(self, client: Any) -> None:
        """The run has a distributed client."""

    def advanced(self, progress: "Progress") -> None:
        """Called after every commit, and at least twice a second."""

    def ended(self, progress: "Progress") -> None:
        """Called once, however the run ends, while its client is still open."""


class Reporter(Callback):
    """Hands a snapshot to a function once a second, and at the end."""

    def __init__(self, receive: Callable[[dict[str, Any]], object]) -> None:
        self.receive, self.sent = receive, -1.0

    def advanced(self, progress: "Progress") -> None:
        if time.monotonic() - self.sent >= 1:
            self.ended(progress)

    def ended(self, progress: "Progress") -> None:
        self.sent = time.monotonic()
        self.receive(progress.snapshot())


@dataclass
class _Timing:
    """Seconds, for one kind of work."""

    left: float = 0.0  # Estimated.
    estimated: float = 0.0  # For the tasks that are stored.
    taken: float = 0.0  # By those.

    @property
    def pace(self) -> float:
        """Real seconds for an estimated one. Short tasks are mostly overhead, so less than a second counts in part."""
        return (self.taken / self.estimated) ** min(self.taken, 1) if self.estimated else 1.0


class Progress:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.state, self.workers = plan, "running", 0
        self.error: str | None = None
        self.started = self.last_commit = time.monotonic()
        self.cells, self.pending = plan.spec.request.cells, dict.fromkeys(plan.spec.methods, 0)
        self.seconds_planned, self.pending_at_start = plan.seconds, plan.pending
        self._timings: dict[Hashable, _Timing] = defaultdict(_Timing)
        self.lowest: Any = None
        self._failures: dict[Work, Any] = {}
        self._settled, self._failed = Counter[int](), Counter[int]()
        for work in plan.blocks:
            self._count(work, work.summary, 1)

    def _count(self, work: Work, summary: Summary, sign: int) -> None:
        self._timings[work.group.kind].left += sign * summary.seconds
        self.lowest = min(filter(None, (self.lowest, summary.lowest)), default=None)
        if work.group.engine.family == CELLS:
            for names, cells in zip(work.group.names, summary.pending, strict=True):
                self.pending[names[0]] += sign * cells
            for total, own in ((self._settled, summary.settled), (self._failed, summary.failed)):
                (total.update if sign > 0 else total.subtract)(own)

    def record(self, work: Work, before: Summary, report: Report) -> None:
        self._count(work, before, -1)
        self._count(work, report.summary, 1)
        self.last_commit, timing = time.monotonic(), self._timings[work.group.kind]
        timing.estimated += report.estimated
        timing.taken += report.computing + report.storing
        if report.summary.failures:
            self._failures[work] = report.summary.failures

    def pace(self, work: Work) -> float:
        return self._timings[work.group.kind].pace

    def _each_failure(self) -> list[Any]:
        return [failure for listed in self._failures.values() for failure in listed]

    @property
    def failures(self) -> Failures:
        failures = Failures()
        for failure in self._each_failure():
            failures.add(self.plan.manifest, *failure)
        return failures

    @property
    def failed_pairs(self) -> set[tuple[str, ...]]:
        return {self.plan.manifest.names(key) for key, *_ in self._each_failure()}

    @property
    def failed(self) -> int:
        return self._failed.total()

    @property
    def settled(self) -> int:
        """Cells that are done or have failed."""
        return self.cells - sum(self.pending.values())

    @property
    def fraction(self) -> float:
        """Of this run's work, by estimated cost."""
        left = sum(timing.left for timing in self._timings.values())
        return min(max(1 - left / self.seconds_planned, 0.0), 1.0) if self.seconds_planned else 1.0

    @property
    def seconds_left(self) -> float:
        """For one worker, at the pace of the tasks so far."""
        return max(sum(timing.left * timing.pace for timing in self._timings.values()), 0.0)

    @property
    def time_left(self) -> float | None:
        """The time since the start is no guide: it may have gone on compiling, or on waiting for workers."""
        if self.last_commit == self.started:
            return None
        seconds = self.seconds_left / max(self.workers, 1)
        return max(seconds - (time.monotonic() - self.last_commit), seconds / 2)

    def snapshot(self) -> dict[str, Any]:
        """The state as plain data."""
        elapsed, failed = time.monotonic() - self.started, dict.fromkeys(self.pending, 0)
        for key, _, count, _ in self._each_failure():
            failed[self.plan.manifest.names(key)[0]] += count * (key.family == CELLS)
        each = self.cells // len(self.pending)
        return {
            "state": self.state,
            "error": self.error,
            "workers": self.workers,
            "fraction": self.fraction,
            "elapsed": elapsed,
            "time_left": self.time_left if self.state == "running" else None,
            "rate": (self.pending_at_start - sum(self.pending.values())) / max(elapsed, 1e-9),
            "idle": time.monotonic() - self.last_commit,
            "methods": [
                {"method": label, "done": each - pending - failed[label], "pending": pending, "failed": failed[label]}
                for label, pending in self.pending.items()
            ],
            "failures": list(self.failures.kinds.values()),
            "lowest": self._lowest(),
            "map": self.plan.map.snapshot(finished=self._settled, failed=self._failed),
        }

    def _lowest(self) -> dict[str, Any] | None:
        if self.lowest is None:
            return None
        (shortfall, key, place), manifest = self.lowest, self.plan.manifest
        (measure, axis), where = manifest.contents.schema.watched[CELLS], manifest.describe(key, place)
        return {measure: shortfall + manifest.cell(key, place)[axis], "method": manifest.names(key)[0], "where": where}
