"""`sweep plan`, `sweep run` and `sweep status`."""

import re
import time
from pathlib import Path
from typing import Annotated

import typer

from sweep.cli.options import Store
from sweep.cli.output import Json, complain, say, say_json
from sweep.io.textfile import MOST_SPEC_BYTES, read_bytes
from sweep.model.errors import InputError, RunError
from sweep.views.live.wording import duration

SpecFile = Annotated[Path, typer.Argument(metavar="SPEC", help="A YAML spec. `sweep init` writes one.")]
StoreOption = Annotated[str | None, typer.Option(help="A path or URL, in place of the spec's store.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the stored results that the spec contradicts.")]


def _cells(count: int) -> str:
    return "1 cell" if count == 1 else f"{count:,} cells"


def plan(spec: SpecFile, store: StoreOption = None, overwrite: Overwrite = False, as_json: Json = False) -> None:
    """Show what a run would compute, and write nothing."""
    from sweep.execution.estimate import estimate
    from sweep.execution.run import preview
    from sweep.spec import read_spec
    from sweep.store.files import connect

    checked = read_spec(spec)
    files = connect(store or checked.store)
    found, script = preview(checked, files, overwrite), None
    if checked.cluster:
        from sweep.execution.batch import job_script

        script = job_script(checked.cluster)
    counts = {"cells": checked.request.cells, "pending": found.pending, "tasks": found.tasks, "bytes": found.bytes}
    time_taken = estimate(found)
    seconds, workers = time_taken.seconds, time_taken.workers
    if as_json:
        extra = {"notes": found.notes} | ({"job_script": script} if script else {})
        say_json(
            {
                "store": files.url,
                **counts,
                "cpu_seconds": time_taken.cpu_seconds,
                "workers": workers,
                "seconds": seconds,
                **extra,
            }
        )
        return
    say(f"store    {files.url}")
    for name, count in counts.items():
        say(f"{name:8} {count:,}")
    say(f"time     roughly {duration(seconds)} on {workers} cores".replace("roughly under", "under"))
    for note in found.notes:
        say(f"note     {note}")
    if script:
        say(f"\nEach job runs this, with the scheduler's address and TLS keys filled in:\n\n{script}")


def run(
    spec: SpecFile,
    store: StoreOption = None,
    scheduler: Annotated[
        str | None, typer.Option(help="A running Dask scheduler: its address or its scheduler file.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=4096, help="Run on this machine, with so many workers.")
    ] = None,
    dashboard: Annotated[
        bool, typer.Option("--dashboard", help="Start a local cluster and its dashboard, however short the run.")
    ] = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no figures or index.html.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Compute what the store lacks, then write the report."""
    from sweep.model.isolation import isolated

    if scheduler and workers:
        raise InputError("--workers starts workers here, and --scheduler uses those it has. Give one of them.")
    started = time.monotonic()
    # The process that tries users' code then loads its libraries while this one does. A wrong guess only costs time.
    has_users_code = spec.is_file() and re.search(rb"(?m)^[^#\n]*python\W?:", read_bytes(spec, MOST_SPEC_BYTES))
    with isolated(preload="sweep.spec.user.adapt" if has_users_code else None):
        from sweep.cli.bar import Bar
        from sweep.execution import run as runner
        from sweep.spec import read_spec
        from sweep.store.files import Folder, connect
        from sweep.views.live.page import SweepPage

        checked = read_spec(spec)
        files = connect(store or checked.store)
        where = runner.Where(None, scheduler, workers, dashboard, isolated=True)
        page = SweepPage(files.url, lambda link: complain(f"Dashboard: {link}"))
        progress = runner.run(checked, files, where, overwrite, [Bar(), page])
    failures, stored = progress.failures, progress.cells - progress.plan.new
    took = f"in {time.monotonic() - started:.1f} s"
    if progress.plan.new:
        reused = f", and {stored:,} were already stored" if stored else ""
        say(f"Computed {_cells(max(progress.plan.new - progress.failed, 0))} {took}{reused}: {files.url}")
    elif progress.plan.work:
        say(f"Added variables to the {stored:,} stored cells {took}: {files.url}")
    else:
        say(f"Nothing to compute: all {stored:,} cells are in {files.url}")
    if isinstance(files, Folder) and not no_report:
        from sweep.cli.views import write_report

        try:
            write_report(files, None, checked.plots, "png")
        except InputError as error:
            complain(f"No report: {error}")
    if failures.kinds:
        them = "it" if failures.cells == 1 else "them"
        raise RunError(f"{failures}\n{_cells(failures.cells)} failed. The next run tries {them} again.")


def status(
    store: Store,
    verify: Annotated[
        bool, typer.Option("--verify", help="Read and check every file. Exits 1 if one is damaged.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Count a store's cells: done, pending and failed."""
    from sweep.store import status as stored
    from sweep.store.files import connect

    counts = stored.status(connect(store), verify)
    if as_json:
        say_json(counts)
    else:
        for name, count in counts.items():
            if type(count) is int and (count or name in ("cells", "done", "pending", "failed", "damaged")):
                say(f"{name.replace('_', ' '):8} {count:,}")
        for failure in counts["failures"]:
            say(stored.describe_failure(failure))
        for one in counts["made_by"]:
            say(f"{one['cells']:,} cells were made by " + ", ".join(" ".join(pair) for pair in one["versions"].items()))
        for key in counts.get("damaged_metadata", ()):
            say(f"{key} is damaged or missing.")
        if replacement := counts.get("replacement"):
            say(
                f"An --overwrite is under way, with {replacement['pending']:,} cells to go. "
                "Until then the store shows the old results."
            )
        if counts["running"]:
            say("A run is writing to this store.")
    if counts.get("damaged") and not counts["running"]:
        raise RunError(
            "Some files are damaged or missing, and their cells count as pending. Run the spec again to repair them."
        )
