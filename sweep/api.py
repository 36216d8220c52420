"""Sweeps from Python."""

import logging
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from sweep.execution import memory
from sweep.execution import run as runner
from sweep.execution.estimate import estimate
from sweep.execution.progress import Callback, Progress, Reporter
from sweep.model.errors import FailedCellsWarning, InputError
from sweep.model.values import whole
from sweep.spec import Spec, read_spec
from sweep.spec.contents import Contents
from sweep.store.files import connect
from sweep.store.manifest import Manifest
from sweep.store.view import assemble, open_view
from sweep.views.live.notebook import NotebookBar, in_notebook
from sweep.views.live.page import SweepPage

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Location = str | os.PathLike[str]


def _warn_of_failures(progress: Progress, depth: int) -> None:
    if progress.failures.kinds:
        warnings.warn(f"some cells failed, and are NaN.\n{progress.failures}", FailedCellsWarning, stacklevel=depth)


def _callbacks(store: str, progress: Callable[[dict[str, Any]], object] | None) -> list[Callback]:
    """The Sweep page comes last, since its last report may wait for those who watch."""
    page = SweepPage(store)
    if progress:
        return [Reporter(lambda state: progress({"dashboard": page.link, **state})), page]
    return [NotebookBar(page), page] if in_notebook() else [page]


def run(
    spec: Location | Mapping[str, Any],
    store: Location | None = None,
    client: Any = None,
    *,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> xr.Dataset:
    """Compute the cells of a spec that its store lacks.

    Parameters
    ----------
    spec : path or dict
        A YAML file, or a dict with the same keys.
    store : path or URL, optional
        Where the results are kept, in place of the spec's `store`.
    client : distributed.Client, optional
        The cluster to run on. By default it is the active client, or the scheduler in `dask.config`.
        With neither, the size of the job decides between threads and a local cluster.
    overwrite : bool, default False
        Whether stored results may be replaced where the spec contradicts them.
    workers : int, optional
        Run on this machine, with so many workers.
    progress : callable, optional
        It is called about once a second with a dict that has the `fraction` done, the `time_left`,
        any `dashboard` link, and what else the Sweep page shows. Without it, a notebook shows a bar.

    Returns
    -------
    xarray.Dataset
        The cells that the spec asks for, read lazily from the store.

    Warns
    -----
    FailedCellsWarning
        If some cells failed. They are NaN.

    Examples
    --------
    >>> import sweep
    >>> ds = sweep.run({"methods": ["hsu", "welch"], "n1": 5, "n2": 15, "ratio": [1, 4]}, "study.zarr")
    >>> ds["coverage"].sel({"method": "welch"}).values.ravel().round(4)
    array([0.9456, 0.9437])
    """
    checked = read_spec(spec)
    files = connect(checked.store if store is None else store)
    where = runner.Where(client, workers=None if workers is None else whole(workers, "workers", 1, 4096))
    callbacks = _callbacks(files.url, progress)
    finished = runner.run(checked, files, where.or_active(checked), overwrite, callbacks)
    for text in finished.plan.revisions:
        logging.getLogger("sweep").warning(text)
    _warn_of_failures(finished, 3)
    return open_view(files, Contents.of(checked))


@dataclass(frozen=True)
class Plan:
    """What a run would do. `sweep.plan` returns one.

    Attributes
    ----------
    cells : int
        The cells that the spec asks for.
    pending : int
        Those of them that the run would compute.
    tasks : int
        About how many Dask tasks that takes.
    seconds : float
        About how long it takes on this machine, or on the spec's cluster.
    bytes : int
        The size of the spec's values, before compression.
    notes : list of str
        What the run would say before it starts.

    Examples
    --------
    >>> import sweep
    >>> sweep.plan({"methods": "welch", "n1": 5, "n2": 15, "ratio": [1, 4]}).bytes
    50
    """

    cells: int
    pending: int
    tasks: int
    seconds: float
    bytes: int
    notes: list[str]
    _plan: Any = field(repr=False, compare=False)

    def visualize(self, filename: Location | None = None) -> "Figure":
        """Draw the tasks of the run, by engine and method, from the spec to the store.

        Parameters
        ----------
        filename : path, optional
            A .png, .svg or .pdf file to write.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import sweep
        >>> figure = sweep.plan({"methods": "welch", "n1": 5, "n2": 15, "ratio": 1}).visualize("plan.png")
        >>> figure.axes[0].texts[0].get_text()
        'spec\\ncells: 1\\nto compute: 1'
        """
        from sweep.views.figures import canvas, task_graph

        figure = task_graph.draw(self._plan)
        if filename is not None:
            canvas.save(figure, Path(filename))
        return figure


def plan(spec: Location | Mapping[str, Any], store: Location | None = None, *, overwrite: bool = False) -> Plan:
    """Find out what `sweep.run` would compute, and write nothing.

    Parameters
    ----------
    spec : path or dict
        A YAML file, or a dict with the same keys.
    store : path or URL, optional
        In place of the spec's `store`. It need not exist.
    overwrite : bool, default False
        Plan a run that may replace stored results.

    Returns
    -------
    Plan

    Examples
    --------
    >>> import sweep
    >>> spec = {"methods": "welch", "n1": 5, "n2": 15, "ratio": [1, 4], "store": "study.zarr"}
    >>> _ = sweep.run(spec)
    >>> found = sweep.plan(spec | {"methods": ["hsu", "welch"]})
    >>> found.cells, found.pending
    (4, 2)
    """
    checked = read_spec(spec)
    found = runner.preview(checked, connect(checked.store if store is None else store), overwrite)
    return Plan(
        checked.request.cells, found.pending, found.tasks, estimate(found).seconds, found.bytes, found.notes, found
    )


def open(store: Location) -> xr.Dataset:
    """Open a whole store, lazily and with every axis sorted.

    The dataset stays right while the store is written to or extended. Reading a damaged part raises `OSError`.

    Parameters
    ----------
    store : path or URL

    Returns
    -------
    xarray.Dataset

    Examples
    --------
    >>> import sweep
    >>> for method in ("welch", "hsu"):
    ...     _ = sweep.run({"methods": method, "n1": 5, "n2": 15, "ratio": 1}, "study.zarr")
    >>> sweep.open("study.zarr")["method"].values.tolist()
    ['hsu', 'welch']
    """
    return open_view(connect(store))


def _in_memory(spec: Spec) -> xr.Dataset:
    manifest = Manifest.of(Contents.of(spec))
    progress, data = memory.evaluate(spec, manifest)
    _warn_of_failures(progress, 4)
    return assemble(manifest, data)


def evaluate(
    methods: Any,
    *,
    n1: Any = None,
    n2: Any = None,
    designs: Any = None,
    ratio: Any = None,
    sd_ratio: Any = None,
    level: Any = None,
    effect: Any = None,
    hypothesis: Mapping[str, Any] | None = None,
    populations: Any = None,
    align: str | Mapping[str, float] | None = None,
    simulation: Mapping[str, Any] | None = None,
    worst_case: bool | None = None,
    future: Any = None,
    problem: str | None = None,
    lazy: bool = False,
) -> xr.Dataset:
    """Compute a study in memory, with no store. The arguments are a spec's keys.

    Parameters
    ----------
    methods : str, function, dict, or a list of them
        Built-in methods by name or as ``{"use": name, option: value}``, or your own functions.
    n1, n2 : int, list or range
        Sample sizes. Every pair is a design, unless one is given as multiples, like ``{"times": [1, 2]}``.
    designs : list of pairs
        Only these designs, in place of `n1` and `n2`.
    ratio : float or list
        The first population's variance over the second's, from 0 to inf.
    sd_ratio : float or list
        The same for standard deviations, in place of `ratio`. The dataset's `ratio` holds their squares.
    level : float or list, default 0.95
        Two-sided confidence levels.
    effect : float or list, optional
        Standardised differences of the means. They add `power`.
    hypothesis : dict, optional
        The claim that `power` is about, such as ``{"alternative": "greater", "margin": -0.2}``.
    populations : str, dict or list, optional
        The distributions of the data. By default they are normal.
    align : {"mean", "median"} or dict, default "mean"
        The centre that the two groups share when the effect is 0. ``{"trim": 0.2}`` is a trimmed mean.
    simulation : dict, optional
        How simulated cells are drawn: `replicates`, `target_se`, `seed` and so on.
    worst_case : bool, optional
        Whether to add each rule's lowest coverage over all ratios.
    future : pair of int, optional
        The sizes of future samples, to predict the difference of their means.
    problem : {"difference-of-means", "variance-of-means"}, optional
    lazy : bool, default False
        Return Dask arrays at once. A selection then computes only its own chunks.

    Returns
    -------
    xarray.Dataset
        The variables that a store of this study would have.

    Examples
    --------
    >>> import sweep
    >>> sweep.evaluate("welch", n1=5, n2=15, ratio=[1, 4])["coverage"].values.ravel().round(4)
    array([0.9456, 0.9437])
    >>> ds = sweep.evaluate("welch", n1=range(2, 5000), n2=range(2, 5000), ratio=[1, 4], lazy=True)
    >>> ds["coverage"].sel(n1=5, n2=15).values.ravel().round(4)
    array([0.9456, 0.9437])
    """
    given = {key: value for key, value in locals().items() if value is not None and key != "lazy"}
    spec = read_spec(given)
    if not lazy:
        return _in_memory(spec)
    from sweep.execution.lazy import arrays

    manifest = Manifest.of(Contents.of(spec))
    return assemble(manifest, arrays(spec, manifest))


def worst_case(
    methods: Any,
    *,
    n1: Any = None,
    n2: Any = None,
    designs: Any = None,
    level: Any = None,
    hypothesis: Mapping[str, Any] | None = None,
    future: Any = None,
    problem: str | None = None,
) -> xr.Dataset:
    """Search all variance ratios, 0 and inf included, for each rule's lowest coverage on normal data.

    Parameters
    ----------
    methods, n1, n2, designs, level, hypothesis, future, problem
        As for `sweep.evaluate`. The methods must be rules.

    Returns
    -------
    xarray.Dataset
        The lowest `coverage`, with the `ratio` where it falls and the `length` there. With a `hypothesis`, also
        the test's largest `size`, which is its power with the effect on a margin, and the `size_ratio` there.

    Examples
    --------
    >>> import sweep
    >>> worst = sweep.worst_case("welch", n1=5, n2=15)
    >>> round(worst["coverage"].item(), 10), round(worst["ratio"].item(), 3)
    (0.9434328479, 2.667)
    """
    given = {key: value for key, value in locals().items() if value is not None}
    spec = read_spec(given | {"ratio": 1, "worst_case": True})
    for label in spec.methods:
        if not spec.has_exact_form(label, "normal"):
            raise InputError(f"{label} is simulated, so it has no exact worst case. Sweep it over a grid of ratios.")
    ds = _in_memory(spec)
    names = {name: str(name).removeprefix("worst_") for name in ds.data_vars if str(name).startswith("worst_")}
    return ds[list(names)].rename(names)
