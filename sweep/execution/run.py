"""A run from end to end: lock the store, lay it out, plan, compute, and publish."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from sweep.execution.executor import Executor
from sweep.execution.plan import Plan
from sweep.execution.progress import Callback, Progress
from sweep.execution.schedule import execute
from sweep.execution.tasks import LockedStore
from sweep.execution.threads import LONG, SHORT, Isolated, cores, in_process
from sweep.model import isolation
from sweep.model.errors import InputError, RunError
from sweep.spec import Spec
from sweep.spec.contents import Contents
from sweep.store.changes import Change
from sweep.store.chunk import Chunk
from sweep.store.creation import taken
from sweep.store.files import Files
from sweep.store.layout import Key

_ASYNCHRONOUS = (
    "sweep.run waits for its tasks, so it cannot use an asynchronous client. "
    "Make one with Client(address), without asynchronous=True, and call sweep.run from another thread if need be."
)


@dataclass(frozen=True)
class Where:
    """Where the user wants tasks to run. With nothing set, the spec's cluster or the size of the job decides."""

    client: Any = None
    scheduler: str | None = None
    workers: int | None = None
    dashboard: bool = False
    isolated: bool = False  # Whether users' methods run in processes of their own, however short the job.
    get: Any = None  # A scheduler of Dask's that is not a cluster.

    def or_active(self, spec: Spec) -> "Where":
        """If nothing else says where: the active client, or the scheduler in Dask's config."""
        import dask.base

        # Asking Dask imports `distributed`, which takes half a second and has no client if it is not loaded yet.
        configured = "distributed" in sys.modules or dask.config.get("scheduler", None)
        if self != Where() or spec.cluster or not configured:
            return self
        try:
            get = dask.base.get_scheduler()
        except RuntimeError as error:
            raise InputError(_ASYNCHRONOUS if "asynchronous" in str(error) else str(error)) from None
        client = getattr(get, "__self__", None)
        return Where(client) if hasattr(client, "nthreads") else Where(get=get)


def preview(spec: Spec, files: Files, overwrite: bool = False) -> Plan:
    """The plan that a run would follow. Writes nothing."""
    change = Change.plan(files, Contents.of(spec), overwrite)
    return Plan.make(spec, change.new, change.preview(), change.touched())


def run(
    spec: Spec, files: Files, where: Where, overwrite: bool = False, callbacks: Sequence[Callback] = ()
) -> Progress:
    """Computes what the store lacks. Cells that fail are listed in the result; anything worse raises."""
    with ExitStack() as stack:  # Whatever can be refused is, before anything is created.
        if getattr(where.client, "asynchronous", False) or getattr(where.client, "_asynchronous", False):
            raise InputError(_ASYNCHRONOUS)
        if where.scheduler:
            from sweep.execution.clusters import existing

            where = replace(where, client=stack.enter_context(existing(where.scheduler)))
        elif spec.cluster and not (where.client or where.workers):
            from sweep.execution.batch import check

            check(spec.cluster)
        try:
            with taken(files, Contents.of(spec), overwrite) as (change, token):
                progress = _compute(spec, change, LockedStore(change.store, token), where, list(callbacks))
                if change.replaces and progress.failed_pairs & change.spoilt:
                    text = "The replacement has failed cells, so the store keeps its old results."
                    raise RunError(f"{progress.failures}\n{text}")
                if change.replaces:
                    change.promote()
                return progress
        except OSError as error:
            raise RunError(
                f"cannot write to {files.url}: {error.strerror or error}. What was finished is safe; "
                "run the same command to go on."
            ) from error


def _checked_plan(spec: Spec, change: Change) -> Plan:
    """Checks every file that the spec covers, and puts right what needs no computing."""
    store, manifest = change.store, change.new
    recorded = store.recorded()

    def repaired(key: Key) -> Chunk:
        if (chunk := store.load(key, manifest.wanted(key), "check", str(key) in recorded)).changed:
            store.save(change.derived(chunk))
        return chunk

    plan = Plan.make(spec, manifest, repaired, set() if change.is_new else None)
    plan.read = lambda key: store.load(key, manifest.wanted(key), "record", str(key) in recorded)
    return plan


def _compute(spec: Spec, change: Change, store: LockedStore, where: Where, callbacks: list[Callback]) -> Progress:
    plan = _checked_plan(spec, change)
    for callback in callbacks:
        callback.planned(plan)
    if not plan.work:
        return Progress(plan)
    with _executor(plan, where, store, callbacks) as executor:
        progress = Progress(plan)
        try:
            execute(store, executor, progress, callbacks)
            progress.state = "failed" if progress.failures.kinds else "finished"
        except Exception as error:
            progress.error = str(error)
            raise
        finally:
            progress.state = progress.state.replace("running", "stopped")
            for callback in callbacks:
                callback.ended(progress)
    return progress


@contextmanager
def _executor(plan: Plan, where: Where, store: LockedStore, callbacks: list[Callback]) -> Iterator[Executor]:
    # A user's method may hold the GIL or crash, so workers that are asked for by number are processes.
    processes = where.dashboard or plan.seconds > LONG or (plan.runs_users_code and (where.workers or where.isolated))
    jobs = plan.spec.cluster if where.workers is None else None
    if where.get or not (where.client or jobs or processes):
        with in_process(plan.seconds, where.workers, where.get) as executor:
            yield executor
        return
    if where == Where(isolated=True) and not jobs and plan.seconds < SHORT:
        yield Isolated()
        return
    isolation.release()
    from sweep.execution import batch, clusters
    from sweep.execution.remote import Remote

    with ExitStack() as stack:
        if where.client:
            remote = Remote(where.client)
        else:
            remote = stack.enter_context(batch.batch(jobs) if jobs else clusters.local(where.workers or cores()))
        stack.callback(remote.stop)
        remote.check(store)
        for callback in callbacks:
            callback.connected(remote.client)
        yield remote
