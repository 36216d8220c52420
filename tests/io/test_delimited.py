"""Text files whose cells are separated by spaces, where a blank cell leaves no mark."""

from pathlib import Path

import pytest

from sweep import InputError
from sweep.io.datafile import read_table


def columns(text):
    Path("data.txt").write_text(text)
    table = read_table(Path("data.txt"), ["old", "new"] * ("new\n" in text))
    return [table.column(i).tolist() for i in range(len(table.header))]


@pytest.mark.parametrize(
    "text",
    [
        "old   new\n9.5   12.5\n8     11\n      14.75\n",
        "  old    new\n  9.5   12.5\n    8     11\n       14.75\n       13.25\n          12\n",
        "old new\n9.5 12.5\n8 11\n 14.75\n",
        "arm  score  age\nnew  12.5   40\nold  9.5    51\nnew         38\n",
    ],
)
def test_a_value_never_moves_into_the_blank_cell_before_it(text):
    with pytest.raises(InputError, match="row 4: a cell is blank"):
        columns(text)


@pytest.mark.parametrize(
    "text",
    [
        "old   new\n9.5   12.5\n8     11\n14.75\n",
        "  old    new\n109.5   12.5\n    8     11\n    7\n",
        "old new\n9.5 12.5\n8 11\n14.75 \n",
        "            2027\nold   new\n9.5   12.5\n8     11\n14.75\n",
    ],
)
def test_the_last_column_may_end_early(text):
    old, new = columns(text)
    assert all(old)
    assert new == ["12.5", "11", ""]
