"""The commands that show a store or a method."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import SMALL, cli, printed, write_spec

import sweep

NASTY = ["=1+1", "<script>alert(1)</script>", r"_$\bad{$ & 5%|x"]


def test_commands_say_what_there_is(tmp_path_factory):
    sweep.run(
        {"methods": "hsu", "n1": [3, 5, 8], "n2": 5, "ratio": 1}, store := tmp_path_factory.mktemp("a") / "s.zarr"
    )
    assert "3, 5, 8" in cli("plot", store, "coverage", "--out", "a.png", "--n1", 4, status=2).stderr
    assert "no store" in cli("table", "absent.zarr", status=2).stderr
    assert not list(Path().iterdir())
    listed = printed("methods")
    assert all(word in listed for word in ("hsu-scheffe", "Banerjee 1960", "proven", "prior_power"))
    printed("critical-values", "calibrated", "--n1", 5, "--n2", "5,9", "--out", "c.csv")
    row = pd.read_csv("c.csv").iloc[30]
    assert row["critical_value"] == pytest.approx(
        sweep.critical_value("calibrated", **row[["share", "n1", "n2", "level"]])
    )


def test_labels_stay_text_everywhere():
    methods = [{"use": name, "label": label} for name, label in zip(("hsu", "welch", "banerjee"), NASTY, strict=True)]
    printed("run", write_spec({**SMALL, "methods": methods, "store": "s.zarr", "plots": ["coverage"]}))
    page = Path("s-report/index.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert r"\_\$\textbackslash{}bad\{\$ \& 5\%\textbar{}x" in printed("table", "s.zarr", "--format", "latex")
    assert r"\_\$\\bad{\$ &amp; 5%\|x" in printed("table", "s.zarr", "--format", "markdown")
    printed("export", "s.zarr", "a.csv")
    assert "'=1+1" in set(pd.read_csv("a.csv")["method"])


def test_a_design_outside_the_study_is_refused_and_not_shown_as_an_empty_table():
    sweep.run({"methods": "hsu", "designs": [[4, 5], [6, 7]], "ratio": 1}, "s.zarr")
    with pytest.raises(sweep.InputError, match="part of the study"):
        printed("table", "s.zarr", "--n1", 4, "--n2", 7)
