"""Edits to users' code are noticed, and the code travels to workers that lack its files."""

import pickle
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from helpers import SMALL, cli, plain, write_spec
from scipy import stats

import sweep
from sweep.model.isolation import isolated
from sweep.spec import read_spec

MINE = """
import numpy as np
from scipy.stats import t
import sweep
from helper import SCALE

def base(n, level):
    return t.ppf((1 + level) / 2, n - 1)

@sweep.rule
def mine(share, n1, n2, level):
    return SCALE * base(min(n1, n2), level) + 0 * share
"""


def fingerprint(source=MINE, scale=1.0):
    Path("mine.py").write_text(source)
    Path("helper.py").write_text(f"SCALE = {scale}")
    return read_spec({**SMALL, "methods": {"python": "mine.py:mine"}}).methods["mine"].identity["fingerprint"]


def test_the_fingerprint_follows_what_the_method_does():
    original = fingerprint()
    assert (
        fingerprint(
            "# A comment.\n\n" + MINE.replace("level):\n", 'level):\n    """Said."""\n') + "\ndef other(): pass"
        )
        == original
    )
    assert (
        len(
            {
                original,
                fingerprint(scale=1.1),
                fingerprint(MINE.replace("n - 1", "n")),
                fingerprint(MINE.replace("min(", "max(")),
            }
        )
        == 4
    )


def test_the_fingerprint_covers_closures_arrays_classes_and_decorated_helpers():
    def digest(*parts):
        function = sweep.rule(lambda share, n1, n2, level: 2 + 0 * len(parts))
        return next(iter(read_spec({**SMALL, "methods": function}).methods.values())).identity["fingerprint"]

    def variants(k):
        scope = {"__name__": "notebook"}
        exec(f"import functools, numba\nf = lambda: {k}\nclass C:\n  @property\n  def p(self): return {k}", scope)
        wrappers = (
            scope["functools"].cache,
            scope["functools"].partial,
            scope["numba"].njit,
            scope["numba"].vectorize,
            np.vectorize,
        )
        return [k, np.array([k]), {"a": k}, {k}, stats.t(k), scope["C"](), *(wrap(scope["f"]) for wrap in wrappers)]

    for first, same, other in zip(variants(1), variants(1), variants(2), strict=True):
        assert digest(first) == digest(same) != digest(other), first


def test_an_edited_method_never_reuses_old_cells():
    fingerprint()
    spec = write_spec({**SMALL, "methods": ["hsu", {"python": "mine.py:mine"}], "store": "s.zarr"})
    sweep.run(spec)
    assert sweep.plan(spec).pending == 0
    fingerprint(scale=0.5)
    with pytest.raises(sweep.InputError, match="mine: its code has changed"):
        sweep.run(spec)
    assert "Computed 16 cells" in cli("run", spec, "--no-report", "--overwrite").stdout
    np.testing.assert_allclose(plain().sweep.relative_length().sel({"method": "mine"}), 0.5)


RULE = "import sweep\n{top}\n@sweep.rule\ndef mine(share, n1, n2, level):\n    {body}\n"
# The top of the file, and the body of a rule whose multiplier is K. The file hp.py holds `K = ...`.
INDIRECT = {
    "argument": ("import hp\ndef read(cfg): return cfg.K", "return read(hp)"),
    "getattr": ("import hp", "return getattr(hp, 'k'.upper())"),
    "globals": ("K = {k}", "return globals()['k'.upper()]"),
    "attribute": ("def f(): return f.K\nf.K = {k}", "return f()"),
    "singledispatch": (
        "import functools\n@functools.singledispatch\ndef f(x): pass\n@f.register\ndef _(x: int): return {k}",
        "return f(n1)",
    ),
    "frompyfunc": ("import numpy as np\nf = np.frompyfunc(lambda w: {k}, 1, 1)", "return f(share)"),
    "cache": ("import functools\n@functools.cache\ndef f(): return {k}", "return f()"),
    "inner-import": ("", "import hp; return hp.K"),
    "inner-package": ("", "from lib.deep import read; return read()"),
    "import-module": ("import importlib", "return importlib.import_module('hp').K"),
    "dataclass": ("import dataclasses\n@dataclasses.dataclass\nclass C:\n  k: float = {k}", "return C().k"),
    "numba": ("import hp, numba\n@numba.njit\ndef f(): return hp.K", "return f()"),
    "registry": ("ALL = []\n@ALL.append\ndef f(): return {k}", "return ALL[0]()"),
}


def indirect(name, k, only_at_three=False):
    top, body = INDIRECT[name]
    Path("lib").mkdir(exist_ok=True)
    Path("lib/deep.py").write_text("def read():\n    from hp import K\n    return K")
    Path("hp.py").write_text(f"K = {k}")
    guard = "if n1 != 3: return 1\n    " * only_at_three
    Path("mine.py").write_text(RULE.format(top=top.format(k=k), body=guard + body))
    return read_spec({**SMALL, "methods": {"python": "mine.py:mine"}}).methods["mine"]


@pytest.mark.parametrize("name", INDIRECT)
def test_an_indirect_edit_is_noticed_even_where_the_fixed_inputs_miss_it(name):
    first, same, edited = (indirect(name, k, only_at_three=True).identity["fingerprint"] for k in (2, 2, 3.25))
    assert first == same != edited
    assert first.startswith("source:")


def test_indirect_code_runs_in_a_process_that_lacks_the_files():
    Path("rules").write_bytes(pickle.dumps([indirect(name, 2 + i).definition for i, name in enumerate(INDIRECT)]))
    for file in Path().rglob("*.py"):
        file.unlink()
    script = """if True:
        import pickle, numpy as np
        for rule in pickle.load(open("rules", "rb")):
            print(rule.function.__self__.multipliers(np.array([0.5]), 3, 4, 0.05)[0])"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=200)
    assert [float(word) for word in printed.split()] == [2 + i for i in range(len(INDIRECT))]


def test_anything_else_counts_through_the_output(monkeypatch):
    def digest(text):
        monkeypatch.setenv("K", text)
        return fingerprint(RULE.format(top="import os", body="return float(os.environ['K'])"))

    assert digest("2.1") == digest("2.1000000000001") != digest("2.101")


@pytest.mark.parametrize("decorator", ["", "@functools.cache"])
@pytest.mark.parametrize("place", [nullcontext, isolated])
def test_a_table_that_the_function_reads_counts_in_full(decorator, place):
    """The fixed inputs are not in the table, and a file that the function writes does not count."""
    top = f"""import functools, pandas
{decorator}
def table():
    with open('calls.log', 'a') as log: log.write('.')
    with open('calls.log') as log: log.read()
    return pandas.read_csv('table.csv', index_col=[0, 1])['k']"""

    def digest(k):
        Path("table.csv").write_text("n1,n2,k\n" + "".join(f"{a},{b},{k}\n" for a in (3, 5) for b in (5, 15)))
        return fingerprint(RULE.format(top=top, body="return table()[n1, n2]"))

    with place():
        first, again, edited = digest(2), digest(2), digest(3.25)
    assert first == again == digest(2) != edited


def test_what_cannot_matter_does_not_count():
    more = "import json\nUNUSED = 3\n@sweep.rule\ndef other(share, n1, n2, level): return json\n"
    assert fingerprint(MINE + more + "if __name__ == '__main__':\n    print(1)") == fingerprint()
    noisy = MINE + "import pathlib\nSCALE = SCALE * float(pathlib.Path('k.txt').read_text())"
    digests = set()
    for text in ("1.1", "1.1000000000000003"):
        Path("k.txt").write_text(text)
        digests.add(fingerprint(noisy))
    assert len(digests) == 1


def test_a_script_may_change_its_study_but_not_its_settings():
    def digest(n1, k):
        text = RULE.format(top=f"K = {k}", body="return globals()['K'] if n1 == 3 else 1") + f"n1 = {n1}"
        Path("script.py").write_text(text)
        exec(compile(text, "script.py", "exec"), scope := {"__name__": "__main__"})
        return read_spec({**SMALL, "methods": scope["mine"]}).methods["mine"].identity["fingerprint"]

    assert digest(5, 2) == digest(6, 2) != digest(5, 3)


def test_the_fingerprint_is_the_same_on_every_machine_and_python():
    assert (
        fingerprint(MINE + "def __f(x): return f'{x:>{x}} {x!r}', [lambda *y: y for _ in x]")
        == "source:e8eaa562c081eccf"
    )
