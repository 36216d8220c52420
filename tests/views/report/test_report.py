"""The report, read as a referee would."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA
from scipy import stats
from typer.testing import CliRunner

import sweep
from sweep import FailedCellsWarning, InputError
from sweep.cli import app
from sweep.cli.views import write_report
from sweep.store.files import connect
from sweep.views.report import gallery


def text(spec, kinds=()):
    sweep.run(spec, "s.zarr")
    write_report(connect("s.zarr"), None, kinds, "png")
    return html.unescape(Path("s-report/index.html").read_text("utf-8"))


def test_it_states_findings_and_needs_no_network():
    spec = {"methods": ["im", "welch", "banerjee"], "n1": [3, 5, 8], "n2": [5, 9, 15], "ratio": [0, 1, "inf"]}
    page = text(spec | {"effect": [0, 1]})
    assert "welch under-covers in all 9 designs" in page
    assert "banerjee dominates im in 8 of 9 designs" in page
    power = sweep.open("s.zarr")["power"].loc["welch"].sel(effect=1).load()
    assert f"{power.min().item():.2f} to {power.max().item():.2f} for welch" in page
    assert "With power adjusted for size" in page
    assert f"bf-sweep {sweep.__version__}" in page
    write_report(connect("s.zarr"), None, ["map"], "pdf")
    files = set(re.findall(r'(?:src|href)="(?!data:)([^"]*)"', Path("s-report/index.html").read_text("utf-8")))
    assert files == {"map.png", "map.pdf", "map-dominance.png", "map-dominance.pdf"}
    assert all((Path("s-report") / file).is_file() for file in files)
    Path("s-report/index.html").write_text("mine")
    with pytest.raises(InputError, match="left alone"):
        write_report(connect("s.zarr"), None, [], "png")
    assert Path("s-report/index.html").read_text() == "mine"


def test_it_says_what_failed_and_does_not_rank_it():
    @sweep.rule
    def fragile(share, n1, n2, level):
        if np.any(n1 == 7):
            raise ValueError("seven is too many")
        return 0 * share + 1.5

    with pytest.warns(FailedCellsWarning):
        page = text({"methods": ["hsu", "welch", fragile], "n1": [5, 7], "n2": 9, "ratio": [1, 2], "effect": 1})
    assert re.search(r"cells of fragile failed, among them .*7.*seven is too many", page)
    findings = page[page.index("<h2>Findings") : page.index("<h2>Tables")]
    assert re.findall(r"[^>]*fragile", findings) == ["Not judged or ranked, for lack of some cells: fragile"]


def test_every_population_has_findings_and_one_left_out_of_figures_is_named():
    populations = [{"use": "gamma", "a": a, "label": f"gamma {a}"} for a in range(1, 10)]
    spec = {"methods": "welch", "n1": 5, "n2": 15, "ratio": 16, "simulation": {"replicates": 2000}}
    page = text(spec | {"populations": populations}, ["length"])
    assert all(f"Level 0.95, gamma {a} data" in page for a in range(1, 10))
    assert "The misses of welch fall unequally" in page
    assert "The population is gamma 1, one of 9" in page
    assert "no tradeoff figure for gamma 9" in gallery.left_out(sweep.open("s.zarr"), ["tradeoff"])[0]


def test_a_study_of_tests_alone_has_no_lengths():
    spec = {"methods": "mann-whitney", "n1": 9, "n2": 9, "ratio": 2, "effect": 1, "simulation": {"replicates": 500}}
    page, ds = text(spec), sweep.open("s.zarr")
    assert f"power is {ds['power'].values.item():.2f} for mann-whitney" in page
    assert gallery.suitable(ds) == ["coverage", "power", "tails"]
    with pytest.raises(InputError, match="a test gives no interval"):
        ds.sweep.plot.length()
    mixed = sweep.evaluate(**spec | {"methods": ["mann-whitney", "welch"]})
    assert mixed.sweep.dominance()["verdict"].loc["welch", "mann-whitney"].item() == "incomparable"
    assert "no length relative to hsu for mann-whitney" in mixed.sweep.plot.tradeoff().caption


def test_a_released_store_opens_in_every_view():
    for arguments in (["table"], ["table", "--measure", "relative_length"], ["report", "--out", "report"]):
        done = CliRunner().invoke(app, [*arguments, str(DATA / "version-1.zarr")], catch_exceptions=False)
        assert "welch" in done.stdout or Path("report/tails.png").is_file()


def test_a_rank_test_is_reported_as_a_test_with_its_own_null():
    spec = {"methods": ["welch", "mann-whitney"], "n1": 40, "n2": 40, "ratio": [1, 16], "populations": "expon"}
    page = text(spec | {"simulation": {"replicates": 500}})
    ds = sweep.open("s.zarr").load()
    assert f"highest rejection rate on the grid is {ds['tail'].max().item():.3f} ± " in page
    assert "mann-whitney under-covers" not in page
    assert "For mann-whitney, the null hypothesis is P(X > Y) = P(X < Y)." in page
    figure = ds.sweep.plot.nested_loop()
    assert figure.axes[0].get_ylabel() == "tail probability"
    assert "P(X > Y)" in figure.caption


def test_a_lowest_coverage_is_qualified_unless_every_design_was_searched():
    page = text({"methods": "pooled", "designs": [[3, 30], [30, 2]], "ratio": 4})
    assert "Its lowest coverage, so far as is known, is" in page


def test_a_report_is_written_again_with_the_figures_that_were_asked_for():
    def figures(*arguments):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        return {path.name for path in Path(arguments[-1] if "--out" in arguments else "s-report").glob("*.*g")}

    Path("s.yaml").write_text("{methods: welch, n1: 5, n2: 9, ratio: 1, store: s.zarr, plots: [tail]}")
    assert figures("run", "s.yaml") == {"tail.png"}
    assert figures("report", "s.zarr", "--format", "svg", "--out", "other") == {"tail.svg"}
    assert figures("report", "s.zarr", "--plots", "Mean_Length") == {"mean-length.png"}


def test_cells_of_an_earlier_spec_that_wait_only_for_their_power_are_still_shown():
    spec = {"methods": ["welch", "hsu"], "n1": 5, "n2": 9, "ratio": [1, 4], "simulation": {"replicates": 100}}
    before = sweep.run(spec, "s.zarr")["coverage"].loc["welch"].sel(ratio=4).values.item()
    page = text(spec | {"populations": ["expon"], "effect": 0.5})
    assert f"Its lowest coverage on the grid is {before:.10f}" in page
    assert "The power of hsu, welch is not reported, for lack of some cells." in page
    normal = sweep.open("s.zarr").sweep.sel(population="normal")
    assert f"{before:.4f}" in normal.sweep.format_table("coverage", digits=4)
    assert "pending" in normal.sweep.format_table("power")


def test_it_gives_the_largest_size_of_a_test_of_a_margin():
    claim = {"hypothesis": {"alternative": "greater", "margin": -1}, "effect": 0, "worst_case": True}
    page = text({"methods": ["hsu", "pooled"], "n1": [4, 9], "n2": 9, "ratio": 1, "level": 0.9} | claim)
    # The worst case for Student's test has all the variance in the sample of 4.
    size = stats.t.sf(stats.t.ppf(0.95, 11) * np.sqrt(3 * 4 / 11 * (1 / 4 + 1 / 9)), 3)
    assert f"over all ratios and designs, is 0.05 for hsu; {size:.4g} for pooled." in page
