"""Commands that show a store: `table`, `plot`, `report`, `export` and `dashboard`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sweep.cli.loading import load
from sweep.cli.options import Store, split
from sweep.cli.output import Format, TableFormat, say, show
from sweep.model.errors import InputError, brief

if TYPE_CHECKING:
    import xarray as xr

    from sweep.store.files import Files

Labels = Annotated[
    list[str] | None, typer.Option(help="Select these values. Repeat the option, or use commas.", metavar="VALUES")
]
Where = Annotated[
    list[str] | None, typer.Option(help="Select by a crossed option, like trim=0.1,0.2.", metavar="NAME=VALUES")
]


class Rows(StrEnum):
    design = "design"
    method = "method"


class FigureFormat(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


def _labels(ds: "xr.Dataset", where: list[str] | None, typed: dict[str, list[str] | None]) -> dict[str, Any]:
    """The selection that the options ask for."""
    for condition in where or ():
        name, equals, text = (part.strip() for part in condition.partition("="))
        if not (name and equals and text):
            raise InputError(f"--where takes a name and its values, like trim=0.1,0.2, and not {brief(condition)}.")
        typed[name] = [*(typed.get(name) or ()), text]
    # A label may itself hold a comma.
    known = {name: set(map(str, ds[name].to_numpy().tolist())) for name in typed if typed[name] and name in ds.coords}
    return {
        name: [part for text in texts for part in ([text] if text in known.get(name, ()) else split([text]))]
        for name, texts in typed.items()
        if texts and split(texts)
    }


def _open(store: str, where: list[str] | None = None, **typed: list[str] | None) -> "xr.Dataset":
    """Lazy, but without Dask, whose import and tasks would cost more than reading chunk by chunk."""
    from sweep.analysis.select import sel
    from sweep.store.files import connect
    from sweep.store.view import open_view

    ds = open_view(connect(store), dask=False)
    return sel(ds, **_labels(ds, where, typed))


def table(
    store: Store,
    form: Format = TableFormat.terminal,
    measure: Annotated[
        str | None, typer.Option(help="Tabulate this, such as coverage, tail, power or relative_length.")
    ] = None,
    rows: Annotated[
        list[str] | None, typer.Option(help="The axes that make the rows, like n1,n2.", metavar="NAMES")
    ] = None,
    columns: Annotated[
        list[str] | None, typer.Option(help="The axes that make the columns. Default: method.", metavar="NAMES")
    ] = None,
    digits: Annotated[int | None, typer.Option(min=0, max=17, help="The number of decimals.")] = None,
    se: Annotated[
        bool | None, typer.Option("--se/--no-se", help="Show a measure's standard errors. Default: except in CSV.")
    ] = None,
    tolerance: Annotated[
        str | None,
        typer.Option(
            help="The error allowed, as a fraction of α. Bradley's criteria are 0.1 and 0.5.", metavar="NUMBER"
        ),
    ] = None,
    by: Annotated[
        Rows | None,
        typer.Option(help="A verdict for each design, or each method's worst. Default: design, up to 200 rows."),
    ] = None,
    method: Labels = None,
    n1: Labels = None,
    n2: Labels = None,
    ratio: Labels = None,
    level: Labels = None,
    population: Labels = None,
    effect: Labels = None,
    where: Where = None,
) -> None:
    """Print each method's lowest coverage and verdict, or any measure by any rows and columns."""
    load("sweep.analysis.pivot")
    from sweep.analysis import pivot, tables
    from sweep.analysis.verdicts import read_tolerance

    ds = _open(
        store, where, method=method, n1=n1, n2=n2, ratio=ratio, level=level, population=population, effect=effect
    )
    allowed = None if tolerance is None else read_tolerance(tolerance)
    if measure or rows or columns:
        if by:
            raise InputError("--by applies to the table of verdicts. For a measure, use --rows and --columns.")
        down, across = (None if names is None else split(names) for names in (rows, columns))
        measure = measure or "coverage"
        say(pivot.format_table(ds, measure, down, across, form=form.value, digits=digits, se=se, tolerance=allowed))
        return
    count, options = tables.row_count(ds), tables.Options(allowed or 0.0, digits, form == TableFormat.csv)
    if not count:
        raise InputError("none of these cells is part of the study. Select others.")
    if by == Rows.design and count > 1_000_000:
        raise InputError(f"{count:,} rows are past the limit of 1,000,000. Select fewer, or use `sweep export`.")
    each = by == Rows.design or (by is None and count <= tables.MOST_ROWS)
    show((tables.by_design if each else tables.by_method)(ds, options=options), form)


def plot(
    store: Store,
    kind: Annotated[
        str,
        typer.Argument(
            metavar="KIND",
            help="A measure, such as coverage, tail, length, mean-length or power; "
            "or domination, tradeoff, frontier, map, tails, conditional, nested-loop or zip.",
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file. Default: KIND.png.")] = None,
    x: Annotated[
        str | None,
        typer.Option(help="The x axis: n1, n2, n, ratio, sd_ratio, effect, level, population or a crossed option."),
    ] = None,
    panels: Annotated[list[str] | None, typer.Option(help="Factors to split into panels by.", metavar="NAMES")] = None,
    measure: Annotated[str | None, typer.Option(help="What nested-loop shows. Default: coverage or tail.")] = None,
    colour: Annotated[
        str | None, typer.Option("--colour", "--color", help="What colours a map: coverage or dominance.")
    ] = None,
    width: Annotated[
        str | None, typer.Option(help="A journal's single or double column, or a length like 85mm or 3.3in.")
    ] = None,
    caption: Annotated[bool, typer.Option("--caption", help="Draw the caption in the image.")] = False,
    share_y: Annotated[bool, typer.Option("--share-y/--free-y", help="Give all panels the same limits.")] = True,
    method: Labels = None,
    n1: Labels = None,
    n2: Labels = None,
    ratio: Labels = None,
    level: Labels = None,
    population: Labels = None,
    effect: Labels = None,
    where: Where = None,
) -> None:
    """Draw one figure, and print its caption. With no selection it picks a readable slice, and says which."""
    load("sweep.views.figures")
    from sweep.accessor import Plots
    from sweep.views.figures import canvas

    canvas.check_format(out := out or Path(f"{kind.lower()}.png"))
    ds = _open(store)
    typed = {"method": method, "n1": n1, "n2": n2, "ratio": ratio, "level": level}
    labels = _labels(ds, where, typed | {"population": population, "effect": effect})
    figure = Plots(ds)(
        kind,
        x=x,
        panels=split(panels),
        measure=measure,
        colour=colour,
        width=width,
        caption=caption,
        share_y=share_y,
        **labels,
    )
    canvas.save(figure, out)
    say(f"Wrote {out}. {figure.caption}")


def _beside(files: "Files") -> Path:
    """The usual folder of a store's report."""
    from sweep.store.files import Folder

    return (files.root.parent if isinstance(files, Folder) else Path()) / f"{_name(files)}-report"


def _name(files: "Files") -> str:
    return Path(files.url).name.removesuffix(".zarr")


def write_report(files: "Files", folder: Path | None, plots: Sequence[str] | None, form: str) -> None:
    load("sweep.views.report")
    from sweep.store.status import status
    from sweep.views import report

    ds, folder = _open(files.url), folder or _beside(files)
    say(f"Report: {report.write_report(ds, folder, _name(files), plots, form, lambda: status(files)['failures'])}")


def report(
    store: Store,
    out: Annotated[Path | None, typer.Option(help="The folder. Default: x-report beside x.zarr.")] = None,
    form: Annotated[
        FigureFormat, typer.Option("--format", case_sensitive=False, help="The format of the figures.")
    ] = FigureFormat.png,
    plots: Annotated[
        list[str] | None,
        typer.Option(help="The kinds of figure. Default: those of the store's last report.", metavar="KINDS"),
    ] = None,
) -> None:
    """Write index.html, with findings, tables and figures."""
    load("sweep.views.report")
    from sweep.store.files import connect
    from sweep.views.figures import find_kind
    from sweep.views.report import last_plots

    files, asked = connect(store), list(dict.fromkeys(map(find_kind, split(plots))))
    write_report(files, out, asked or last_plots(_beside(files)), form.value)


def export(
    store: Store,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv, .tsv or .parquet file.")],
    method: Labels = None,
    n1: Labels = None,
    n2: Labels = None,
    ratio: Labels = None,
    level: Labels = None,
    population: Labels = None,
    where: Where = None,
) -> None:
    """Write the cells as one tidy table."""
    load("sweep.analysis.export")
    from sweep.analysis import export as tidy

    ds = _open(store, where, method=method, n1=n1, n2=n2, ratio=ratio, level=level, population=population)
    say(f"Wrote {tidy.export(ds, file):,} rows to {file}")


def dashboard(
    store: Store,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The port to serve on. Default: 5006, or a free one.")
    ] = None,
) -> None:
    """Explore a store in the browser, also while it is being written."""
    load("sweep.views.explorer.server")
    from sweep.store.files import connect
    from sweep.views.explorer.server import serve

    serve(connect(store), port, lambda link: say(f"Explorer: {link} (Ctrl-C stops it)"))
