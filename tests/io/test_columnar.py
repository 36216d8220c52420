"""Parquet, SPSS, Stata and SAS files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from sweep import InputError
from sweep.io import groups, sheet

FRAME = pd.DataFrame({"arm": [2, 2, 10, 10, 10, np.nan], "score": [1.234, 2.0, 7.5, np.nan, 99.0, 4.0]})
NAMES = {"arm": {2: "placebo", 10: "drug"}, "score": {2: "seldom"}}


def read(*chosen):
    found = groups.from_labels(Path("d"), "score", "arm", chosen, None, None)
    return [(name, values.tolist()) for name, values in found.values.items()], found.skipped, found.ungrouped


@pytest.mark.parametrize(
    "write",
    [
        lambda: FRAME.set_axis(list("uvwxyz")).to_parquet("d"),
        lambda: FRAME.to_stata("d", version=114),
        lambda: FRAME.to_stata("d", version=118),
        lambda: pyreadstat.write_sav(FRAME, "d", compress=True),
        lambda: pyreadstat.write_xport(FRAME, "d"),
    ],
    ids=["parquet", "stata-10", "stata-14", "spss", "sas"],
)
def test_typed_values_and_missing_ones(write):
    write()
    assert read() == ([("2", [1.234, 2]), ("10", [7.5, 99])], 1, 1)


def test_value_labels_name_the_groups_and_declared_codes_are_missing():
    pyreadstat.write_sav(FRAME, "d", variable_value_labels=NAMES, missing_ranges={"score": [99]})
    assert read() == ([("placebo", [1.234, 2]), ("drug", [7.5])], 2, 1)
    assert read("Drug", "2")[0] == read()[0][::-1]


@pytest.mark.parametrize("write", [lambda frame: frame.to_parquet("d"), lambda frame: pyreadstat.write_sav(frame, "d")])
def test_only_the_named_columns_count_towards_the_limit(write, monkeypatch):
    write(FRAME.assign(other=[np.nan, 3, 4, np.nan, 6, 8], note="seen").rename(columns={"score": "Score"}))
    monkeypatch.setattr(sheet, "MOST_CELLS", 12)
    assert read() == ([("2", [1.234, 2]), ("10", [7.5, 99])], 1, 1)
    assert groups.from_columns(Path("d"), ["other", "score"], 2, None, None).skipped == 3
    with pytest.raises(InputError, match="past the limit"):
        groups.from_columns(Path("d"), [], 2, None, None)
    with pytest.raises(InputError, match="Did you mean other"):
        groups.from_columns(Path("d"), ["others", "score"], 2, None, None)
