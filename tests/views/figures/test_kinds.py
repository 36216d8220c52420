"""Figures draw the data, and their legends and captions say what is drawn."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from typer.testing import CliRunner

import sweep
from sweep import InputError
from sweep.analysis.measures import MEASURES
from sweep.cli import app
from sweep.spec.model import PLOTS
from sweep.views.figures import KINDS, canvas

RATIOS = [0, {"from": 0.01, "to": 100, "points": 17, "spacing": "log"}, "inf"]
NASTY = ["=1+1", "<script>alert(1)</script>", r"_$\bad{$ & 5%|x"]
FEW = {"replicates": 300}


@pytest.fixture(scope="module")
def ds():
    keys = {"n1": [3, 5, 8], "n2": [5, 9, 15], "ratio": RATIOS, "level": [0.9, 0.95], "effect": [-1, 0, 0.5]}
    return sweep.evaluate(["im", "welch", "banerjee"], **keys)


def line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def titles(figure):
    return [ax.get_title().replace("\n", ", ") for ax in figure.axes if ax.get_title()]


def test_figures_draw_the_data(ds):
    design = ds.sweep.sel(n1=5, n2=15, level=0.95)
    welch, inner = design.sweep.sel(method="welch"), slice(1, -1)
    upper, lower = design.sweep.plot.tradeoff().axes
    np.testing.assert_array_equal(line(upper, "welch").get_xydata().T, [ds["ratio"][inner], welch["coverage"][inner]])
    np.testing.assert_array_equal(line(lower, "welch").get_ydata(), design.sweep.relative_length().loc["welch"][inner])
    assert {"0", "∞"} <= {text.get_text() for text in lower.get_xticklabels()}
    (ax,) = design.sweep.plot.domination().axes
    np.testing.assert_array_equal(line(ax, "welch").get_xydata().T, [design.sweep.share, welch["tail"]])
    assert [(x, y > 1) for x, y in (text.get_position() for text in ax.texts)] == [(1, True)]  # Least favourable.
    assert line(design.sweep.plot.frontier().axes[0], "welch").get_ydata()[1] == welch["coverage"].min().item()
    image = ds.sweep.plot.map(method="welch").axes[0].images[0].get_array()
    np.testing.assert_array_equal(image.T, ds["coverage"].loc["welch", ..., 0.95].min("ratio"))
    assert "banerjee" in legend(ds.sweep.plot.map(colour="dominance"))


def test_power_is_not_drawn_at_effect_0(ds):
    figure = ds.sweep.plot.power(n1=5, n2=15)
    expected = ds["power"].loc["welch", 5, 15, :, 0.95, 0.5][1:-1]
    np.testing.assert_array_equal(line(figure.axes[0], "welch").get_ydata(), expected)
    assert "The effect is 0.5; not shown: -1, 0." in figure.caption


@pytest.mark.parametrize("x", ["n1", "n2", "level", "effect"])
def test_a_measure_against_any_axis(ds, x):
    cell = {"n1": 5, "n2": 9, "ratio": 10, "level": 0.9, "effect": 0.5}
    cell.pop(x)
    (ax,) = ds.sweep.plot.power(x=x, **cell).axes
    np.testing.assert_array_equal(line(ax, "welch").get_xydata().T, [ds[x], ds["power"].loc["welch"].sel(cell)])


def test_a_line_against_n_keeps_to_one_allocation():
    designs = [[n, -(-n * top // bottom)] for n in (5, 11, 20, 41) for top, bottom in ((1, 1), (3, 2))]
    ds = sweep.evaluate("welch", designs=designs, ratio=4)
    figure = ds.sweep.plot.coverage()
    assert titles(figure) == ["n₂/n₁ = 1", "n₂/n₁ = 1.5"]
    expected = [[n1, ds["coverage"].sel(n1=n1, n2=n2).item()] for n1, n2 in designs[1::2]]
    np.testing.assert_array_equal(line(figure.axes[1], "welch").get_xydata(), expected)


def test_panels_share_their_limits_unless_told_otherwise(ds):
    figure = ds.sweep.plot.coverage(x="n1", panels="ratio", ratio=[1, 10], n2=[5, 15])
    assert titles(figure) == [f"ratio = {ratio}, n₂ = {n2}" for ratio in (1, 10) for n2 in (5, 15)]
    assert len({ax.get_ylim() for ax in figure.axes}) == 1
    assert len({ax.get_ylim() for ax in ds.sweep.plot.coverage(n1=5, share_y=False).axes}) == 3
    assert len(ds.sweep.plot.coverage(n1=5, n2=5, level=[0.9, 0.95]).axes) == 2


def test_the_caption_is_drawn_only_if_asked_and_the_width_is_exact(ds):
    plain, captioned = (ds.sweep.plot.domination(n1=5, width="85mm", caption=wanted) for wanted in (False, True))
    assert (plain.get_supxlabel(), plain.get_figwidth()) == ("", pytest.approx(85 / 25.4))
    assert captioned.get_supxlabel().split() == plain.caption.split()
    assert "The true share ξ is (σ1²/n1)/" in plain.caption


def test_sixteen_methods_look_different_and_match_their_keys():
    named = ["hsu", "welch", "fiducial", "banerjee", "wald", "laplace", "pooled", "edgeworth", "cochran-cox", "pretest"]
    shrunk = [{"use": "shrink", "factor": 0.9 + k / 100, "label": f"rule-{name}"} for k, name in enumerate("abcdef")]
    figure = sweep.evaluate([*named, *shrunk], n1=5, n2=15, ratio=RATIOS).sweep.plot.coverage()
    looks = []
    for key, name in zip(figure.legends[0].legend_handles, legend(figure), strict=True):
        curve = line(figure.axes[0], name)
        looks.append((curve.get_color(), curve.get_marker(), str(curve._unscaled_dash_pattern)))
        assert looks[-1] == (key.get_color(), key.get_marker(), str(key._unscaled_dash_pattern))
    assert len({look[1:] for look in looks}) == len(looks) == 16
    assert (
        min(np.linalg.norm(np.subtract(to_rgb(a[0]), to_rgb(b[0]))) for a, b in itertools.combinations(looks, 2)) > 0.2
    )


def test_a_method_keeps_its_style_and_length_needs_no_stored_hsu(ds):
    alone = sweep.evaluate("welch", n1=5, n2=15, ratio=RATIOS)
    first, second = (line(data.sweep.plot.length(n1=5, n2=15).axes[0], "welch") for data in (alone, ds))
    assert first.get_color() == second.get_color()
    np.testing.assert_array_equal(first.get_xydata(), second.get_xydata())


@pytest.mark.parametrize("others", [["welch"], ["hsu", "welch", "fiducial"]], ids=len)
def test_a_wild_method_runs_off_the_scale_with_its_value(others):
    ds = sweep.evaluate([*others, "pooled"], n1=5, n2=15, ratio=RATIOS)
    (ax,) = ds.sweep.plot.coverage().axes
    assert 0.9 < ax.get_ylim()[0] < ds["coverage"].loc["welch"].min()
    assert f"{ds['coverage'].min().item():.3g}" in [text.get_text() for text in ax.texts]


def test_infinite_lengths_are_marked_and_the_other_problem_has_its_own_words():
    ds = sweep.evaluate(["mls", "satterthwaite"], problem="variance-of-means", n1=8, n2=5, ratio=[0.1, 1])
    for figure in (ds.sweep.plot.length(), ds.sweep.plot.frontier()):
        assert any("∞" in text.get_text() for text in figure.axes[0].texts)
        assert "satterthwaite" in legend(figure)
        assert "number of groups" in figure.caption
        assert "hsu" not in figure.caption.lower()


def test_simulated_cells_show_their_errors_tails_and_targets():
    ds = sweep.evaluate(["welch", "yuen"], n1=5, n2=9, ratio=[1, 2, 4], populations=["expon", "normal"], simulation=FEW)
    welch = ds.sweep.sel(method="welch", population="expon")
    band = welch.sweep.plot.coverage().axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((welch["coverage"] + 2 * welch["coverage_se"]).max())
    figure = ds.sweep.plot.tails()
    for ax, name in zip(figure.axes, ("tail_lower", "tail_upper"), strict=False):
        np.testing.assert_array_equal(line(ax, "welch").get_ydata(), welch[name].values.ravel())
    assert legend(figure) == ["welch", "yuen (trimmed mean 0.2)"]
    assert legend(ds.sweep.plot.frontier(method=["welch", "yuen"], population="normal")) == ["welch", "yuen"]
    (ax,) = ds.sweep.plot.tail(x="population", ratio=2).axes
    np.testing.assert_array_equal(line(ax, "yuen").get_ydata(), ds["tail"].loc["yuen", 5, 9, 2, 0.95])


def test_a_measure_against_a_crossed_option():
    methods = ["welch", {"use": "bayes", "prior_power": {"each": [1, 1.5, 2]}}]
    ds = sweep.evaluate(methods, n1=5, n2=9, ratio=2)
    (ax,) = ds.sweep.plot.coverage(x="prior_power").axes
    bayes = ds.sweep.sel(prior_power=slice(0, 2)).sortby("prior_power")
    np.testing.assert_array_equal(line(ax, "bayes").get_xydata().T, [[1, 1.5, 2], bayes["coverage"].values.ravel()])
    assert set(line(ax, "welch").get_ydata()) == {ds["coverage"].loc["welch"].item()}
    crossed = {"use": "g-and-h", "g": {"each": [0.2, 0.5]}, "h": {"each": [0, 0.1]}}
    ds = sweep.evaluate("welch", n1=5, n2=9, ratio=2, populations=[crossed, "normal"], simulation=FEW)
    figure = ds.sweep.plot.tail(x="g")
    assert titles(figure) == [f"g-and-h, h = {h}, n₁ = 5, n₂ = 9" for h in (0, 0.1)]
    np.testing.assert_array_equal(line(figure.axes[1], "welch").get_ydata(), ds.sweep.sel(h=0.1)["tail"].values.ravel())
    assert "for want of a finite g: normal" in figure.caption


def test_the_nested_loop_has_a_step_for_each_scenario(ds):
    part = ds.sweep.sel(ratio=[0.1, 1, 10], level=0.95)
    ax, below = part.sweep.plot.nested_loop(measure="tail").axes
    np.testing.assert_array_equal(line(ax, "welch").get_ydata()[1::3], part["tail"].loc["welch"].values.ravel())
    assert below.texts[1].get_text() == "ratio: 0.1, 1, 10"
    np.testing.assert_array_equal(np.unique(below.patches[1].get_data().values, return_inverse=True)[1], [0, 1, 2] * 9)


@pytest.mark.parametrize(
    "population", ["contaminated", {"group1": {"use": "poisson", "mu": 3}, "group2": {"use": "expon", "reflect": True}}]
)
def test_the_zip_plot_shows_the_studys_own_intervals(population):
    simulation = {"replicates": 1000, "seed": 7, "estimator": "counting"}
    ds = sweep.evaluate(["pooled", "mann-whitney"], n1=5, n2=15, ratio=9, populations=population, simulation=simulation)
    figure = ds.sweep.plot.zip()
    ends = np.array(figure.axes[0].collections[0].get_segments())[..., 0]
    misses = (ends[:, 0] > 0) | (ends[:, 1] < 0)
    assert misses.mean() == pytest.approx(ds["tail"].loc["pooled"].item())
    assert misses.tolist() == sorted(misses)
    assert "left out: mann-whitney" in figure.caption


def test_a_large_or_sparse_dataset_gets_a_readable_slice():
    large = sweep.evaluate("welch", n1=range(2, 12), n2=range(2, 12), ratio=[1, 2], level=[0.9, 0.95, 0.99])
    assert len((figure := large.sweep.plot.coverage()).axes) == 6
    assert "The level is 0.95; not shown: 0.9, 0.99. 6 of 100 designs are shown." in figure.caption
    assert len(sweep.evaluate("welch", designs=[[3, 9], [5, 5], [8, 2]], ratio=[1, 2]).sweep.plot.coverage().axes) == 3


def test_the_spec_and_the_help_know_every_kind(ds):
    assert set(PLOTS) == set(KINDS)
    others = {kind for kind in KINDS if kind.replace("-", "_") not in MEASURES}
    for text in (ds.sweep.plot.tail.__doc__, CliRunner().invoke(app, "plot --help").stdout):
        assert others <= set(re.findall(r"[\w-]+", re.sub(r"-\s+", "-", text)))


@pytest.mark.parametrize(
    ("kind", "ratio"),
    [
        *itertools.product(["tradeoff", "frontier"], [[1], [0, np.inf], [0, 1e-9, 1e12]]),
        *(
            (kind, [0, 1])
            for kind in ("domination", "map", "adjusted-power", "tails", "nested-loop", "lowest-coverage")
        ),
    ],
    ids=str,
)
def test_odd_grids_and_labels_are_drawn(kind, ratio):
    methods = [{"use": use, "label": label} for use, label in zip(("hsu", "welch", "bootstrap-t"), NASTY, strict=True)]
    population = {"use": "normal", "label": NASTY[2]}
    ds = sweep.evaluate(methods, n1=2, n2=3, ratio=ratio, effect=1, populations=population, simulation=FEW)
    canvas.save(figure := ds.sweep.plot(kind), Path("figure.svg"))
    names = legend(figure) if figure.legends else titles(figure)
    assert [name.removesuffix(" (median length)") for name in names] == NASTY


def test_wrong_options_are_refused(ds):
    for kind, options, message in (
        ("power", {"x": "n3"}, "unknown factor for x"),
        ("coverage", {"panels": "effect"}, "unknown factor for panels"),
        ("coverage", {"colour": "dominance"}, "That is for map"),
        ("coverage", {"width": "wide"}, "single, double"),
        ("coverage", {"x": "n1", "panels": ["ratio", "n2"]}, "57 panels"),
    ):
        with pytest.raises(InputError, match=message):
            ds.sweep.plot(kind, **options)


@pytest.mark.parametrize(("form", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plot_command(form, start):
    sweep.run({"methods": "welch", "n1": [3, 5], "n2": 5, "ratio": 1, "level": [0.9, 0.95], "effect": 1}, "s.zarr")
    arguments = f"plot s.zarr power --x n1 --out a.{form} --level 90% --width single"
    assert "against n₁" in CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert Path(f"a.{form}").read_bytes().startswith(start)


def test_a_nested_loop_is_not_cut_where_that_would_fill_it_with_lines():
    ds = sweep.evaluate(["welch", "pooled"], n1=[10, 20, 30], n2=[10, 20, 40], ratio=[0.25, 0.5, 2, 4])
    low, high = ds.sweep.plot.nested_loop().axes[0].get_ylim()
    assert low < ds["coverage"].min() < ds["coverage"].max() < high


def test_large_tails_do_not_flatten_those_near_the_level():
    ds = sweep.evaluate("pooled", n1=2, n2=50, ratio=[0.5, 1, 100])
    ax = ds.sweep.plot.tail().axes[0]
    assert (ax.transScale + ax.transLimits).transform([1, 0.05])[1] > 0.2


def test_a_high_level_keeps_its_digits():
    ds = sweep.evaluate("welch", n1=[10, 30], n2=30, ratio=[1, 4], level=0.999999)
    assert f"✖ {ds['coverage'].min().item():.7f}" == ds.sweep.plot.map().axes[0].get_title("right")
    assert f"{ds['tail'].max().item():.7f}" in ds.sweep.format_table("tail")
