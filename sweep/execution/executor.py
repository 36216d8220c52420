"""What the schedule asks of a cluster, or of whatever else runs its tasks."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sweep.model.definitions import Method


@dataclass(eq=False)
class Call:
    """One Dask task: `function(*arguments, *results)`, where the results are those of the futures in `inputs`.

    Many calls have the same `function` object, so it holds whatever is large, and is pickled only once.
    """

    engine: str
    methods: Sequence[Method]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    inputs: Sequence[Any] = ()
    commits: bool = True  # Whether it returns a report for the run. If not, its result stays on its worker.

    @property
    def name(self) -> str:
        """Dask shows a task's name up to the first hyphen that is not followed by a plain word."""
        name = re.sub(r"[^\w.=-]", "_", "-".join([self.engine, *(method.label[:40] for method in self.methods)]))
        return "commit_" * bool(self.inputs) + (name if name.replace("-", "").isalpha() else name.replace("-", "_"))


class WorkerKilled(Exception):
    """The process that ran a call died."""


class Executor(Protocol):
    expected: int  # How many tasks can run at once when all workers have joined.
    spare_kills: int  # How often a worker may be put at risk to narrow a crash down to its design.

    def slots(self) -> int:
        """How many tasks can run at once. Raises RunError if none ever will again."""

    def submit(self, calls: Sequence[Call]) -> list[Any]:
        """A future for each call."""

    def outcomes(self, finished: Mapping[Any, Call]) -> list[Any]:
        """For each future: a WorkerKilled, or else the result if its call commits. Raises what a call raised."""
