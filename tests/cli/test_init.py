import json
from pathlib import Path

import pytest
from helpers import ROOT, cli, printed

from sweep import InputError
from sweep.cli.init import init
from sweep.spec import read_spec


@pytest.mark.parametrize("source", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_an_example_comes_with_all_that_it_needs(source):
    init(example=source.stem)
    assert Path(source.name).read_bytes() == source.read_bytes()
    assert read_spec(Path(source.name)).methods


def test_an_example_can_be_written_twice_into_another_folder():
    for name in ("a", "b"):
        init(Path(f"study/{name}.yaml"), "Own-Method.yaml")
    assert sorted(path.name for path in Path("study").iterdir()) == ["a.yaml", "b.yaml", "mine.py"]


def test_a_users_module_is_left_alone():
    Path("mine.py").write_text("precious")
    with pytest.raises(InputError, match=r"mine\.py"):
        init(example="own-method")
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_an_unknown_example_is_answered_with_the_list():
    with pytest.raises(InputError, match="atlas, conjecture"):
        init(example="papre")


def test_the_starter_runs_and_is_never_overwritten():
    printed("init")
    with pytest.raises(InputError, match="exists"):
        printed("init")
    plan = json.loads(printed("plan", "sweep.yaml", "--json"))
    assert plan["cells"] == plan["pending"] == 4 * 2 * 3 * 43
    assert not Path("results").exists()
    cli("run", "sweep.yaml")
    assert {path.name for path in Path("results/sweep-report").iterdir()} >= {
        "index.html",
        "domination.png",
        "coverage.png",
        "length.png",
        "tradeoff.png",
    }
    assert json.loads(printed("plan", "sweep.yaml", "--json"))["pending"] == 0
