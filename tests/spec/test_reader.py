"""Specs as people type them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from helpers import ROOT, SMALL, SWEEP, assert_same, cli, write_spec
from hypothesis import given, settings
from hypothesis import strategies as st

import sweep
from sweep import InputError
from sweep.spec import read_spec
from sweep.spec.reader import KEYS

CLEAN = "methods: [hsu, welch]\nn1: [3, 5]\nn2: 10\nratio: [0.001, 1, inf]\nlevel: [0.9, 0.95]\n"


def changed(line):
    key = line.partition(":")[0]
    return "".join(old for old in CLEAN.splitlines(True) if not old.startswith(key + ":")) + line + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# Étude\n---\n" + CLEAN.upper() + "\n\n",
        CLEAN.replace(": ", ":\xa0"),
        changed("methods: [Welch, HSU, welch]"),
        changed("methods: welch, hsu"),
        changed("methods:\n- use: welch\n- {Use: hsu}"),
        changed("n1: [5,3,5.0,'3']"),
        changed("n1: {from: 3, to: 6, step: 2}"),
        changed("n2: 010"),
        changed("n2: 1e1"),
        changed("ratio: [.inf, 1e-3, 1/1, Infinity]"),
        changed("ratio: [{from: 1e-3, to: 1, points: 2, spacing: Log}, ∞]"),
        changed("level: [95%, 90 %]"),
        changed("level: {from: 0.9, to: 0.95, step: 0.05}"),
    ],
)
def test_spellings_give_the_same_spec(text):
    assert read_spec(write_spec(text)).request == read_spec(write_spec(CLEAN, "clean.yaml")).request


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings(encoding):
    Path("a.yaml").write_bytes(("# Étude à deux\n" + CLEAN).encode(encoding))
    assert read_spec("a.yaml").request == read_spec(write_spec(CLEAN)).request


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ratios: 1", "6: unknown key 'ratios'. Did you mean ratio?"),
        ("methods:\n  - hsu\n  - welsh", "7: unknown method 'welsh'. Did you mean welch?"),
        ("N1: 4", "6: duplicate key 'N1'; it is also on line 2"),
        ("n1: [1, 5]", "5: n1 1 is too small"),
        ("n1: 2.5", "5: n1 2.5 is not a whole number"),
        ("n1: true", "5: n1 True is not a number"),
        ("n1: []", "5: n1 is empty"),
        ("n1: [1,000]", "5: 1,000 reads as two numbers"),
        ("n1: [10, 2,500]", "5: 2,500 reads as two numbers"),
        ("n1: {from: 2, to: 2,000}", "5: a comma splits"),
        ("n1: 1:20", "5: n1 '1:20' is not a number"),
        ("n1: {from: 2, to: 9e6}", "5: n1 has 8,999,999 values, past the limit"),
        ("n1: {from: 9, to: 3}", "5: the range of n1 runs backwards"),
        ("ratio: -1", "5: ratio -1 is negative"),
        ("ratio: .nan", "5: ratio nan is not a number"),
        ("ratio: 0,5", "5: ratio '0,5' has a comma"),
        ("ratio: {from: 0, to: 1, points: 5, spacing: log}", "5: a log range"),
        ("ratio: {from: 1, to: 2, points: 1e12}", "5: points 1e+12 is past the limit"),
        ("level: 95", "5: level 95 is not between 0 and 1. Did you mean 0.95?"),
        ("designs: [[3, 4]]", "6: designs stands in place of n1 and n2"),
        ("methods: [shrink]", "5: shrink needs factor"),
        (
            "methods: [{use: shrink, factor: 0.5}, {use: shrink, factor: 0.6}]",
            "5: two different methods have the label",
        ),
        ("methods: [{use: bayes, prior_power: -1}]", "5: bayes cannot be computed"),
        ("methods: [{use: pretest,\n  alhpa: 0.1}]", "6: unknown option of pretest, 'alhpa'. Did you mean alpha?"),
        ("simulation:\n  seed: 1\n  replicate: 5", "8: unknown key 'replicate'"),
        ("ratio: {from: 1, to: 2, step: 1e-300}", "5: ratio has countless values, past the limit"),
        ("simulation: {target_se: 1e-200}", "6: target_se 1e-200 is not between 1e-12 and 1"),
        ("sd_ratio: 2", "6: sd_ratio stands in place of ratio"),
        ("ratio: {each: [1, 2]}", "5: each stands only for an option"),
        ("n2: {times: [1, 0]}", "5: times 0 is not a positive number"),
        ("n2:\n  times: 0.25", "6: 0.25 times 3 is not a sample size"),
        ("n2: [5, {times: 2}]", "5: times stands only for the whole of n1 or n2"),
        ("methods:\n- hsu\n- use: yuen\n  trim: {each: [0.1, 0.7]}", "8: trim 0.7 is not between"),
        ("methods: {use: yuen, trim: {each: []}}", "5: each is empty"),
        ("methods: {use: yuen, trim: {each: {from: 0, to: 0.4, points: 5000}}}", "5: each gives 5,000 items, past"),
        ("populations:\n- normal\n- use: poisson\n  mu: -1", "9: mu -1 is impossible for poisson"),
        ("populations:\n- group1: expon\n  group2:\n    use: t\n    df: x", "10: df 'x' is not a number"),
        ("populations: {file: a.csv, where: control}", "6: where 'control' must name a column"),
        ("n1: 3\x01", "5: this is not valid YAML"),
        ("align: mode", "6: align 'mode' is not mean, median or a trimmed mean"),
        ("align: {trim: 20}", "6: trim 20 is not between 0 and 0.5"),
        ("align: [mean, median]", "6: align takes one of"),
        ("plots: [tradeof]", "6: unknown plot 'tradeof'"),
        ("n1: [3, 5", "5: this is not valid YAML"),
        ("simulation:\n\tseed: 1", "7: this is not valid YAML"),
        ("n1: !!python/object/apply:os.getcwd []", "5: the tag"),
    ],
)
def test_a_mistake_is_placed_and_explained(line, message):
    with pytest.raises(InputError) as caught:
        read_spec(write_spec(changed(line)))
    assert str(caught.value).startswith("study.yaml:" + message)


def test_a_mistake_exits_2_and_creates_nothing():
    done = cli("run", write_spec(changed("level: 95")), status=2)
    assert len(done.stderr.splitlines()) == 1
    assert [path.name for path in Path().iterdir()] == ["study.yaml"]
    assert "cannot read" in cli("plan", "absent.yaml", status=2).stderr


def test_generated_values_are_rounded_and_labels_are_as_typed():
    ds = sweep.evaluate(
        ["IM", {"use": "welch", "label": "Mine"}],
        n1=3,
        n2=4,
        ratio={"from": 0.01, "to": 100, "points": 41, "spacing": "log"},
    )
    assert ds["method"].values.tolist() == ["Mine", "im"]
    assert ds.sel(ratio=0.1)["coverage"].dims == ("method", "n1", "n2", "level")


def test_the_resolved_spec_gives_the_same_dataset():
    ds = sweep.evaluate(
        **SMALL,
        effect=np.array([0.5]),
        populations=["normal", {"group1": "uniform", "group2": {"use": "t", "df": 5}}],
        future=[2, np.inf],
    )
    assert_same(sweep.evaluate(**json.loads(ds.attrs["spec"])), ds)


BOMB = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "#" * 2_000_000,
        "n1: " + "[" * 100_000,
        "n1: &a [*a]",
        BOMB,
        changed("n1: {from: 2, to: 1000000}").replace("n2: 10", "n2: {from: 2, to: 1000000}"),
        changed("ratio: [" + "{from: 1, to: 2, points: 900000}, " * 5000 + "]"),
    ],
    ids=["size", "nesting", "cycle", "aliases", "cells", "ranges"],
)
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's data")
def test_input_past_a_limit_is_refused_under_a_memory_cap(text):
    capped = ["sh", "-c", 'ulimit -d 1000000; exec "$@"', "sh", *SWEEP, "run", write_spec(text)]
    done = subprocess.run(capped, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, "past the limit" in done.stderr) == (2, True), done.stderr


words = st.sampled_from(
    [
        *KEYS,
        "use",
        "label",
        "from",
        "to",
        "step",
        "points",
        "group1",
        "group2",
        "file",
        "python",
        "welch",
        "shrink",
        "factor",
        "t",
        "df",
        "inf",
        "95%",
        "jobs",
        "slurm",
        "seed",
        *("each", "times", "trim", "yuen", "median", "reflect", "where", "poisson", "mu", "g-and-h", "g", "fleishman"),
    ]
)
leaves = st.none() | st.booleans() | st.integers(-2, 30) | st.integers() | st.floats() | st.text(max_size=5) | words
trees = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4), max_leaves=8
)


def reads_or_refuses(source):
    try:
        assert read_spec(source).request.cells > 0
    except InputError as error:
        assert str(error)


@settings(max_examples=max(300, settings().max_examples))
@given(st.dictionaries(st.sampled_from(KEYS), trees, max_size=2))
def test_fuzzed_values_never_crash_the_reader(keys):
    reads_or_refuses({**SMALL, **keys})


@settings(max_examples=max(300, settings().max_examples))
@given(
    edits=st.lists(
        st.tuples(
            st.integers(0, len(CLEAN)), st.integers(0, 3), st.text("[]{}:,-&*!|>%#'\"?<\\ \t\n0e._a\0é", max_size=4)
        ),
        max_size=4,
    )
)
def test_fuzzed_text_never_crashes_the_reader(edits, tmp_path_factory):
    text = CLEAN
    for at, cut, insert in edits:
        text = text[:at] + insert + text[at + cut :]
    reads_or_refuses(write_spec(text, tmp_path_factory.getbasetemp() / "fuzz.yaml"))


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_every_config_loads(path):
    assert read_spec(path).request.cells > 100


def test_numbers_as_numpy_and_xarray_hand_them_over():
    designs = read_spec({**SMALL, "n1": None, "n2": None, "designs": list(np.array([[3, 4], [2, 9]]))}).request.designs
    assert designs == [[2, 9], [3, 4]]
    assert sweep.sample_size("pooled", power=0.8, difference=xr.DataArray(0.5), sd1=np.array(1.0)).n1 == 64
    assert sweep.advise(n1=8, n2=9, ratio=np.array([1, 4]), methods="hsu").ratio == (1, 4)


def test_a_range_is_not_rounded_out_of_bounds():
    with pytest.raises(InputError, match="level 1 is not between 0 and 1"):
        read_spec({**SMALL, "level": {"from": 0.9, "to": 1 - 1e-13, "points": 3}})


def test_a_long_list_of_choices_is_cut_once():
    with pytest.raises(InputError, match="Choose from: normal") as caught:
        read_spec({**SMALL, "populations": "????"})
    assert str(caught.value).count("...") == 1


def test_a_method_typed_as_on_the_command_line_is_shown_as_a_spec_writes_it():
    with pytest.raises(InputError, match=r"Write it as \{use: yuen, trim: 0.1\}"):
        read_spec({"methods": "yuen:trim=0.1", "n1": 5, "n2": 5, "ratio": 1})
