"""One browser tab: it keeps the address, reads what that asks for, and sends it to the plots and the page."""

import asyncio
import base64
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import parse_qs, urlencode

import jinja2
from bokeh import events, models
from bokeh.core import properties
from bokeh.document import Document
from bokeh.model import DataModel

from sweep.io.tabular import format_coverage, format_ratio
from sweep.model.errors import InputError, RunError
from sweep.store.files import Files
from sweep.views.explorer.curves import MARKERS, STATE_COLOURS, Curves, Limits, dash_pattern
from sweep.views.explorer.design import PLOTS
from sweep.views.explorer.design_map import DesignMap
from sweep.views.explorer.downloads import FORMATS, download
from sweep.views.explorer.reader import Reader, Reading
from sweep.views.explorer.selection import select

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
_TEMPLATES.globals |= {"dash_pattern": dash_pattern, "state_colours": STATE_COLOURS, "formats": FORMATS}
_TEMPLATES.globals |= {"markers": MARKERS, "format_coverage": format_coverage, "format_ratio": format_ratio}
_PAUSE = 1.5  # Seconds between two looks at the store.
_RESCALING = ("n1", "n2", "level", "population", "effect")  # A change of these ends a vertical zoom.


class Bridge(DataModel):
    """Carries messages between this module and the script in page.html."""

    asked = properties.Any(default=None)  # A `number`, and changes to the `query` or a `download`.
    shown = properties.Any(default=None)  # The `number` that it answers, the `query`, and HTML `parts`.
    file = properties.Any(default=None)


def _zoom(query: dict[str, list[str]], plot: str) -> dict[str, Limits]:
    zoom = {}
    for side in "xy":
        with suppress(KeyError, ValueError):
            low, high = map(float, query[f"{plot}.{side}"][0].split(","))
            if math.isfinite(high - low) and low < high and (low > 0 or side == "y" or plot == "tail"):
                zoom[side] = low, high
    return zoom


class Explorer:
    def __init__(self, files: Files, document: Document) -> None:
        self.reader, self.document, self.name = Reader(files), document, files.url.rpartition("/")[2]
        self.query: dict[str, list[str]] = {}
        self.changed: set[str] = set()  # The keys of the query that the user last changed.
        self.number = self.version = 0  # Of the browser's last message, and of the query.
        self.wanted: list[list[str]] = []  # Downloads.
        self.woken = asyncio.Event()
        self.task: asyncio.Task | None = None
        self.curves, self.map, self.bridge = {name: Curves(name) for name in PLOTS}, DesignMap(), Bridge(name="bridge")
        self.bridge.on_change("asked", lambda _attr, _old, message: self._asked(message))
        for attribute in ("shown", "file"):
            self.bridge.js_on_change(attribute, models.CustomJS(code=f"explorer.{attribute}(cb_obj.{attribute})"))
        self.map.plot.on_event(events.Tap, self._clicked)
        for name, curves in self.curves.items():
            curves.plot.on_event(events.RangesUpdate, partial(self._zoomed, name))
            curves.plot.on_event(events.Reset, partial(self._zoomed, name))
        document.title, document.template = "bf-sweep explorer", _TEMPLATES.get_template("page.html")
        with document.models.freeze():  # Bokeh would go through all the models for each root.
            for root in (self.bridge, self.map.plot, *(curves.plot for curves in self.curves.values())):
                document.add_root(root)
        document.js_on_event(
            "document_ready", models.CustomJS(args={"bridge": self.bridge}, code="explorer.start(bridge)")
        )
        document.js_on_event("connection_lost", models.CustomJS(code="explorer.lost()"))
        document.on_session_destroyed(lambda _context: self.task and self.task.cancel())

    def _asked(self, message: dict[str, Any]) -> None:
        self.number = message["number"]
        if message["download"]:
            self.wanted.append(message["download"])
        self._change(parse_qs(message["query"], keep_blank_values=True))

    def _change(self, changes: dict[str, list[str]]) -> None:
        if changes.keys() & _RESCALING:
            self.query = {key: value for key, value in self.query.items() if not key.endswith(".y")}
        self.query, self.changed, self.version = self.query | changes, set(changes), self.version + 1
        self.woken.set()
        # Nothing is read before the browser has spoken, and so has passed the server's check of its origin.
        self.task = self.task or asyncio.create_task(self._follow())

    def _clicked(self, event: Any) -> None:
        if design := self.map.design_at(event.x, event.y):
            self._tell(busy=True)
            self._change({"n1": [str(design[0])], "n2": [str(design[1])]})

    def _zoomed(self, plot: str, event: Any) -> None:
        curves = self.curves[plot]
        self.query = {key: value for key, value in self.query.items() if not key.startswith(f"{plot}.")}
        for side, span in (("x", curves.plot.x_range), ("y", curves.plot.y_range)):
            if (span.start, span.end) != (span.reset_start, span.reset_end) and not isinstance(event, events.Reset):
                self.query[f"{plot}.{side}"] = [f"{span.start:.10g},{span.end:.10g}"]
        curves.zoomed(_zoom(self.query, plot))
        self._tell()

    async def _follow(self) -> None:
        while True:
            asked, started = self.woken.is_set(), time.monotonic()
            self.woken.clear()
            try:
                await self._refresh(asked)
            except Exception as error:
                if not isinstance(error, InputError | RunError | OSError):
                    logging.getLogger("sweep").exception("The explorer could not show the store.")
                self.reader.forget()
                self._later(self._fail, "The store is gone or cannot be read", error)
            with suppress(TimeoutError):  # Following a large store must leave its run most of the machine.
                await asyncio.wait_for(self.woken.wait(), max(_PAUSE, 3 * (time.monotonic() - started)))

    async def _refresh(self, asked: bool) -> None:
        if await asyncio.to_thread(self.reader.is_stale):
            await asyncio.to_thread(self.reader.reopen)
        elif not asked:
            return
        query, version = dict(self.query), self.version
        while self.wanted:
            await self._download(query, *self.wanted.pop(0))
        for with_plane in (False, True) if asked else (True,):  # The curves need not wait for the map.
            reading = await asyncio.to_thread(self.reader.read, query, with_plane=with_plane)
            self._later(self._show, reading, version)
            if reading.plane or self.woken.is_set():
                return

    async def _download(self, query: dict[str, list[str]], plot: str, suffix: str) -> None:
        assert self.reader.source
        ds = self.reader.source.ds
        try:
            name, content = await asyncio.to_thread(lambda: download(ds, select(ds, query), plot, suffix))
            file = {"name": name, "content": base64.b64encode(content).decode()}
        except InputError as error:
            file = {"error": f"Nothing was downloaded: {error}"}
        self._later(partial(self.bridge.update, file=file | {"time": str(time.time())}))

    def _later(self, function: Callable[..., None], *arguments: Any) -> None:
        """Bokeh lets models change only in a callback, which holds the document's lock."""
        self.document.add_next_tick_callback(partial(function, *arguments))

    def _show(self, reading: Reading, version: int) -> None:
        if version != self.version:  # The user has moved on.
            return
        selection, design = reading.selection, reading.design
        self.query = {
            key: value for key, value in self.query.items() if key not in selection.labels
        } | selection.query()
        self.document.hold("combine")
        try:
            for name in design.measures:
                self.curves[name].show(design, reading.styles, reading.legend, _zoom(self.query, name))
            if reading.plane:
                self.map.show(reading.plane)
            self.map.mark(selection.labels["n1"], selection.labels["n2"])
        finally:
            self.document.unhold()
        notices = [notice for dim, notice in selection.notices.items() if dim in self.changed]
        macros: Any = _TEMPLATES.get_template("parts.html").make_module(vars(reading) | {"notices": notices})
        parts = {
            name: str(getattr(macros, name)()) for name in ("controls", "methods", "status", "causes", "map_notes")
        }
        parts |= {f"{name}_notes": str(macros.notes(design.notes[name])) for name in design.measures}
        self._tell(parts=parts, plots=[*design.measures, "map"], number=self.number, busy=not reading.plane, error="")

    def _fail(self, what: str, error: Exception) -> None:
        self._tell(number=self.number, busy=False, error=f"{what}: {error}")

    def _tell(self, **news: Any) -> None:
        address = urlencode(self.query, doseq=True, safe=",")
        self.bridge.shown = (self.bridge.shown or {}) | {"name": self.name, "query": address} | news
