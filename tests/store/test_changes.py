"""Creating, extending and overwriting stores."""

import subprocess
import sys
from dataclasses import replace

import pytest
import xarray as xr
from helpers import (
    SMALL,
    assert_same,
    batches,
    crashes,
    plain,
    slow_spec,
    snapshot,
    status,
)
from hypothesis import given
from hypothesis import strategies as st

import sweep
from sweep import InputError
from sweep.execution.run import preview
from sweep.problems import DEFAULT
from sweep.spec import read_spec
from sweep.store import layout
from sweep.store.files import connect
from sweep.store.view import open_view

MIXED = {
    **SMALL,
    "effect": 0.5,
    "populations": ["normal", "uniform"],
    "simulation": {"replicates": 1500},
    "worst_case": True,
}


@pytest.fixture
def small_chunks(monkeypatch):
    """Several chunks on every axis, with ragged edges."""
    monkeypatch.setattr(layout, "choose_chunks", lambda sizes, *_: (2, 1, 3, 2))


def pending(spec, store="s.zarr"):
    return preview(read_spec(spec), connect(store)).pending


def test_plain_xarray_reads_what_was_computed():
    spec = {**MIXED, "methods": ["hsu", {"use": "welch", "label": "a much longer label, with ü"}], "effect": [0, 1]}
    returned = sweep.run(spec, "s.zarr")
    assert returned["coverage"].chunks is not None
    xr.testing.assert_identical(plain(), sweep.evaluate(**spec))
    xr.testing.assert_identical(plain(), returned.load())
    assert plain()["power"].dims == ("method", "n1", "n2", "ratio", "level", "population", "effect")
    assert (
        plain()["ratio"][0] == plain()["effect"][0] == plain()["coverage_se"].min() == 0
    )  # Zeros are not fill values.
    assert all({"definition", "units"} <= set(array.attrs) for array in plain().variables.values())
    assert_same(xr.open_zarr("s.zarr", consolidated=False), plain())
    check = "import sys, xarray; print(xarray.open_zarr('s.zarr')['tail'].count().values, 'sweep' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-W", "error", "-c", check], capture_output=True, text=True, check=True).stdout
        == "64 False\n"
    )


def test_excluded_cells_are_neither_pending_nor_failed():
    ds = sweep.run({"methods": "welch", "designs": [[3, 15], [5, 5]], "ratio": [1, 2]}, "s.zarr")
    assert (ds["status"].sel(n1=3, n2=5) == 0).all()
    assert ds["coverage"].count() == 4
    assert [status()[key] for key in ("cells", "done", "pending", "failed", "excluded")] == [4, 4, 0, 0, 4]


def test_a_finished_spec_changes_nothing():
    sweep.run(MIXED, "s.zarr")
    before = snapshot("s.zarr")
    sweep.run(MIXED, "s.zarr")
    less = {"methods": "welch", "designs": [[3, 15], [5, 5]], "ratio": 2}
    assert_same(sweep.run(less, "s.zarr"), sweep.evaluate(**less))
    assert snapshot("s.zarr") == before


EXTENSIONS = {
    "methods": ({"methods": [{"use": "yuen", "label": "a label longer than any before"}, "hsu", "welch"]}, 32),
    "n1": ({"n1": [2, 3, 4, 5]}, 64),
    "n2": ({"n2": [5, 9, 15]}, 32),
    "ratio": ({"ratio": [0, 0.1, 0.5, 1, 2, "inf"]}, 32),
    "level": ({"level": [0.9, 0.95, 0.99]}, 128),
    "populations": ({"populations": ["laplace", "normal", "uniform"]}, 32),
    "effect": ({"effect": [0.2, 0.5]}, 64),
    "replicates": ({"simulation": {"replicates": 3200}}, 32),
}


@pytest.mark.parametrize(("more", "new"), EXTENSIONS.values(), ids=EXTENSIONS)
@pytest.mark.usefixtures("small_chunks")
def test_an_extension_computes_only_the_new_cells(more, new):
    first = sweep.run(MIXED, "s.zarr")
    assert pending(MIXED | more) == new
    sweep.run(MIXED | more, "s.zarr")
    assert_same(plain(), sweep.evaluate(**MIXED | more))
    assert status(verify=True)["damaged"] == status()["pending"] == 0
    if "simulation" not in more:
        assert_same(first, sweep.evaluate(**MIXED))  # It was opened before the cells moved.


@pytest.mark.parametrize(
    "more",
    [{"populations": ["expon", "normal"]}, {"effect": 1}, {"worst_case": True}, {"methods": ["hsu", "welch", "yuen"]}],
    ids=str,
)
def test_an_extension_can_add_dimensions_and_variables(more):
    first = sweep.run(SMALL, "s.zarr")
    sweep.run(SMALL | more, "s.zarr")
    assert_same(plain(), sweep.evaluate(**SMALL | more))
    assert_same(first, sweep.run(SMALL, "s.zarr"))


def subsets(*values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=3, unique_by=str)


specs = st.fixed_dictionaries(
    {
        "methods": subsets("hsu", "welch", "yuen"),
        "designs": subsets([5, 5], [5, 9], [7, 5], [6, 6], [9, 8]),
        "ratio": subsets(0, 0.3, 1, 2, 9),
        "level": subsets(0.8, 0.9, 0.95),
        "simulation": st.just({"replicates": 1000}),
    },
    optional={"effect": subsets(0.5, 1), "populations": subsets("normal", "uniform"), "worst_case": st.booleans()},
)


@given(sequence=st.lists(specs, min_size=2, max_size=3))
def test_any_sequence_of_specs_keeps_every_result(sequence, tmp_path_factory):
    store = tmp_path_factory.mktemp("sequence") / "s.zarr"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "choose_chunks", lambda sizes, *_: (2, 2, 3, 2))
        returned = [sweep.run(spec, store) for spec in sequence]
    for spec, ds in zip(sequence, returned, strict=True):
        # A cell waits for the effects that a later spec brought, but keeps all that it had.
        assert_same(ds.drop_vars("status"), sweep.evaluate(**spec).drop_vars("status"))
    assert all(index.is_monotonic_increasing for index in plain(store).indexes.values())


def test_raising_replicates_reuses_the_old_ones():
    sweep.run(slow_spec(designs=1, simulation={"replicates": 3500}), "s.zarr")
    assert len(batches()) == 4
    sweep.run(slow_spec(designs=1, simulation={"replicates": 6000}), "s.zarr")
    assert len(batches()) == 4 + 3  # The half batch is drawn again, whole.
    assert sweep.run(slow_spec(designs=1, simulation={"replicates": 2000}), "s.zarr")["replicates"].max() == 6000
    assert len(batches()) == 7


def test_lowering_the_target_error_gives_what_a_fresh_run_would():
    for target in (0.01, 0.002):
        ds = sweep.run(spec := MIXED | {"simulation": {"target_se": target}}, "s.zarr")
    assert_same(ds, sweep.evaluate(**spec))


@pytest.mark.parametrize(
    ("change", "named", "spoilt"),
    [
        ({"simulation": {"replicates": 1500, "seed": 7}}, "seed was 0, now 7", 32),
        ({"simulation": {"replicates": 1500, "always": True}}, "always was false, now true", 32),
        ({"methods": ["hsu", {"use": "wald", "label": "welch"}]}, "method welch: use was welch, now wald", 32),
        ({"populations": ["normal", {"use": "expon", "label": "uniform"}]}, "population uniform", 32),
        ({"future": [2, 2]}, "future was", 64),
    ],
)
def test_a_change_to_stored_results_needs_overwrite(change, named, spoilt):
    sweep.run(MIXED, "s.zarr")
    before = snapshot("s.zarr")
    with pytest.raises(InputError, match=named):
        sweep.run(MIXED | change, "s.zarr")
    assert snapshot("s.zarr") == before
    assert preview(read_spec(MIXED | change), connect("s.zarr"), overwrite=True).pending == spoilt
    sweep.run(MIXED | change, "s.zarr", overwrite=True)
    assert_same(plain(), sweep.evaluate(**MIXED | change))


def test_a_replacement_that_fails_destroys_nothing():
    @sweep.rule
    def broken(share, n1, n2, level):
        return 2 + share / (n1 != 5)

    before = sweep.run(SMALL, "s.zarr").load()
    with pytest.raises(sweep.RunError, match="keeps its old results"):
        sweep.run({**SMALL, "methods": {"use": broken, "label": "welch"}}, "s.zarr", overwrite=True)
    assert_same(plain(), before)
    assert status()["replacement"]["failed"] == 8


@pytest.mark.parametrize(
    "second",
    [
        {"n1": [3, 4, 5], "simulation": {"replicates": 2000}},
        {"simulation": {"replicates": 2000}},
        {"methods": ["hsu", "welch"]},
        {"simulation": {"replicates": 1000, "seed": 1}},
    ],
    ids=["extend", "raise", "append", "overwrite"],
)
def test_a_crash_before_any_write_loses_nothing(second, monkeypatch):
    # The other measures take the same steps, and the time grows as the square of their number.
    kept = [m for m in DEFAULT.schema.measures if m.essential or m.name in ("coverage_se", "replicates")]
    statistics = [statistic for statistic in DEFAULT.schema.statistics if statistic.name != "length_median"]
    monkeypatch.setitem(vars(DEFAULT), "schema", replace(DEFAULT.schema, measures=kept, statistics=statistics))
    first = {**SMALL, "methods": "welch", "populations": ["normal", "uniform"], "simulation": {"replicates": 1000}}
    old, new = sweep.run(first, "first.zarr").load(), sweep.evaluate(**first | second)
    for number in crashes("first.zarr", first | second, overwrite=True):
        seen = open_view(connect("s.zarr"), dask=False)["coverage"].sel({"n1": old["n1"], "method": ["welch"]}).load()
        assert ((seen == old["coverage"]) | (seen == new["coverage"].sel(n1=old["n1"]))).all(), number
        if "coverage" in (theirs := xr.open_zarr("s.zarr", chunks=None)):
            assert ((theirs["coverage"] == old["coverage"]) | (theirs["coverage"] == new["coverage"])).all()
        sweep.run(first | second, "s.zarr", overwrite=True)
        assert_same(open_view(connect("s.zarr"), dask=False), new)
    assert number > 10
