"""Reads what one tab shows, and reads again only what may have changed. It runs off the event loop."""

import time
from dataclasses import dataclass
from typing import Any

from sweep.analysis.targets import legend_labels
from sweep.model.schema import FAILED, PENDING
from sweep.store.files import Files
from sweep.views.explorer.design import Design, read_design
from sweep.views.explorer.plane import Plane, read_plane
from sweep.views.explorer.selection import Query, Selection, select
from sweep.views.explorer.source import Source
from sweep.views.styles import Style, styles


@dataclass(frozen=True)
class Reading:
    selection: Selection
    design: Design
    plane: Plane | None  # None until it is read.
    styles: dict[str, Style]
    legend: dict[str, str]
    failures: list[dict[str, Any]]  # Of the methods that have failed cells on screen.
    running: bool


class Reader:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.forget()

    def forget(self) -> None:
        self.source: Source | None = None
        self._plane: tuple[object, Plane | None] = None, None
        self._design: tuple[object, Design] | None = None
        self._due = float("inf")

    def is_stale(self) -> bool:
        return self.source is None or self.source.may_have_changed() or time.monotonic() > self._due

    def reopen(self) -> None:
        self.forget()
        self.source = Source(self.files)

    def read(self, query: Query, *, with_plane: bool) -> Reading:
        """Without `with_plane`, the slow reading of the map is left out unless it is at hand."""
        assert self.source
        ds, started = self.source.ds, time.monotonic()
        selection = select(ds, query)
        key = [selection.methods, *(label for dim, label in selection.labels.items() if dim not in ("method", "ratio"))]
        if self._design is None or self._design[0] != key:
            self._design = key, read_design(ds, selection)
        design, mapped = self._design[1], selection.labels["method"]
        key = [selection.labels.get(dim) for dim in ("method", "level", "population", "ratio")]
        if self._plane[0] != key and with_plane:
            self._plane = key, read_plane(ds, selection)
        plane = self._plane[1] if self._plane[0] == key else None
        failed = {*design.count(FAILED), *[mapped] * bool(plane and plane.count("failed"))}
        if failed or design.count(PENDING) or (plane and plane.count("pending")):
            # A short run may fill these in between two looks at the lock.
            self._due = time.monotonic() + 5 + 20 * (time.monotonic() - started)
        failures = [kind for kind in self.source.failures if kind["method"] in failed] if failed else []
        legend = legend_labels(selection.part(ds, "population"))
        return Reading(selection, design, plane, styles(ds), legend, failures, self.source.running)
