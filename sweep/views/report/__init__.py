"""The report: a folder of figures, and a page that shows them with the findings. It needs no network."""

import json
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import xarray as xr
import yaml

from sweep.analysis import tables, targets
from sweep.analysis.overall import overall
from sweep.analysis.slices import choose
from sweep.analysis.study import is_shown, labels, study
from sweep.io.outfile import replacing
from sweep.model.errors import InputError, listing
from sweep.views import figures
from sweep.views.figures.canvas import save
from sweep.views.report import gallery
from sweep.views.report.cautions import Failure, cautions
from sweep.views.report.findings import findings
from sweep.views.report.parallel import in_parallel

_SIGNATURE = '<meta name="generator" content="bf-sweep">'
_SMALL = 20_000_000  # Bytes of a dataset that is read once, and not for each figure.


def _last_page(folder: Path) -> str:
    return page.read_text("utf-8", "replace") if (page := folder / "index.html").is_file() else _SIGNATURE


def last_plots(folder: Path) -> list[str] | None:
    """The kinds of figure that were asked for when the report in a folder was written. A store does not keep them."""
    found = re.search(r'<meta name="plots" content="([^"]*)">', _last_page(folder))
    return [kind for kind in found[1].split() if kind in figures.KINDS] if found else None


def write_report(
    ds: xr.Dataset,
    folder: Path,
    name: str,
    plots: Sequence[str] | None = None,
    form: str = "png",
    failures: Callable[[], Sequence[Failure]] = tuple,
) -> Path:
    """Writes the page and its figures, and returns the page's path. The page shows PDF figures as PNG.

    `failures` gives the causes of failed cells, which the store knows and the dataset does not.
    """
    page = folder / "index.html"
    if _SIGNATURE not in (before := _last_page(folder)):
        raise InputError(
            f"{page} is not a bf-sweep report, so it is left alone. Move it, or give `sweep report` another --out."
        )
    ds = ds.compute() if ds.nbytes < _SMALL else ds
    kinds = gallery.suitable(ds) if plots is None else plots
    content, drawn = _parts(ds, kinds, folder, form, failures)
    shown = [figure for figure in drawn if not isinstance(figure, str)]
    left_out = gallery.left_out(ds, kinds) + [reason for reason in drawn if isinstance(reason, str)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    template = environment.get_template("page.html")
    text = template.render(content, name=name, plots=plots, figures=shown, left_out=left_out)
    with replacing(page) as draft:
        draft.write_text(text, "utf-8")
    # A figure that the last report showed and this one does not would show old results.
    stems = {Path(file).stem for figure in shown for file in figure["files"]}
    for file in set(re.findall(r'(?:src|href)="([\w-]+\.(?:png|svg|pdf))"', before)):
        if Path(file).stem not in stems:
            (folder / file).unlink(missing_ok=True)
    return page


def _parts(
    ds: xr.Dataset, kinds: Sequence[str], folder: Path, form: str, failures: Callable[[], Sequence[Failure]]
) -> tuple[dict[str, Any], list[dict[str, Any] | str]]:
    """The page's text and tables, and its figures, made side by side."""
    views, content = list(gallery.views(ds, kinds)), cache(partial(_content, ds, failures))
    if "map" in kinds:  # A map asks what the findings ask, so it waits for their answers.
        content()
    # The slowest figures start first, so that the processes finish together.
    order = sorted(range(len(views)), key=lambda k: -figures.KINDS[views[k].kind].cost)
    jobs: list[Callable[[], Any]] = [content, *(partial(_figure, views[k], folder, form) for k in order)]
    drawn = in_parallel(jobs, 8 if ds.nbytes < _SMALL else 2)[1:]  # Each process holds chunks of a large store.
    return content(), [drawn[order.index(k)] for k in range(len(views))]


def _figure(view: gallery.View, folder: Path, form: str) -> dict[str, Any] | str:
    """Saves a figure and says what the page needs of it, or says why there is none."""
    try:
        figure = figures.draw(view.kind, view.ds, view.options)
    except InputError as error:
        return f"No {view.stem} figure: {error}"
    files = list(dict.fromkeys([f"{view.stem}.{form.replace('pdf', 'png')}", f"{view.stem}.{form}"]))
    for file in files:
        save(figure, folder / file)
    return {"files": files, "caption": figure.caption, "width": figure.get_figwidth()}


def _content(ds: xr.Dataset, failures: Callable[[], Sequence[Failure]]) -> dict[str, Any]:
    about, rows = study(ds), overall(ds)
    chosen = choose(ds, whole=["method", "population"]) if any(row.lowest for row in rows) else None
    level, detail = (chosen.ds if chosen else ds)["level"].to_numpy()[0].item(), None
    if chosen and chosen.available > 1:
        detail = tables.by_design(chosen.shown, ds["coverage"].size, chosen.designs)
    spec = {key: _shortened(value) for key, value in about.spec.items()}
    axes = [dim for dim in ("n1", "n2", "ratio", "level", "population", "effect") if dim in ds.dims]
    return {
        "title": ds.attrs["title"],
        "cautions": list(cautions(ds, failures() if any("incomplete" in row.verdicts for row in rows) else ())),
        "findings": findings(ds, rows, level),
        "reference": about.problem.reference,
        "targets": dict(zip(ds["method"].to_numpy(), targets.kinds(ds).to_numpy(), strict=True)),
        "by_target": "population" in ds.dims,
        "overall": tables.by_method(ds, rows),
        "detail": detail,
        "detail_scope": chosen and f"{len(chosen.designs)} of {chosen.available:,} designs, at level {level:.10g}",
        "axes": [
            (dim, listing([_rounded(dim, label) for label in labels(ds, dim)]), ds[dim].attrs["definition"])
            for dim in axes
        ],
        "methods": [
            (label, about.entry(label), {k: v for k, v in given.items() if k not in ("label", "use")})
            for label, given in about.methods.items()
        ],
        "measures": [
            (name, ds[name].attrs["definition"]) for name in map(str, ds) if name != "status" and is_shown(name)
        ],
        "notation": about.problem.notation,
        "simulation": about.spec.get("simulation"),
        "spec": yaml.safe_dump(spec, default_flow_style=None, width=110, sort_keys=False, allow_unicode=True),
        "versions": json.loads(ds.attrs["versions"]),
    }


def _rounded(dim: str, label: Any) -> Any:
    return float(f"{label:.4g}") if dim == "ratio" else label


def _shortened(value: Any) -> Any:
    if isinstance(value, list) and len(value) > 1000:
        return [*value[:10], f"... {len(value):,} values in all; the store's spec attribute has them"]
    return value
