"""The docs' snippets run and print what they show, their links lead somewhere, and the reference is current.

A `python` or `sh` block is run. A `text` block straight after it is its output, in which `...` stands for any text.
A `python` block must show all that it prints.
A block with `title="NAME"` is saved as that file, and any other `yaml` block must be part of a good spec.
A `bash` block is not run, but its `sweep` commands must have options that exist.
"""

import contextlib
import doctest
import inspect
import io
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, SMALL
from typer.testing import CliRunner

import sweep
from sweep.analysis.measures import MEASURES
from sweep.cli import app
from sweep.execution import memory
from sweep.model.definitions import target_name
from sweep.problems.means.resampling import MOST_RESAMPLES
from sweep.spec import axes, document, entries, read_spec, reader
from sweep.spec.document import parse_document
from sweep.spec.model import PLOTS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r'^```(?P<language>\w+)(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```\n)?',
    re.MULTILINE | re.DOTALL,
)


def name(page):
    return page.relative_to(ROOT).as_posix()


def without_rivals(spec, keys):
    """The spec with these keys, and without those that they stand in place of."""
    replaced = ["ratio"] * ("sd_ratio" in keys) + ["n1", "n2"] * ("designs" in keys)
    return spec | dict.fromkeys(replaced) | keys


def command(line, *more):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "sweep"
    result = CliRunner().invoke(app, [*arguments, *more], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def output_of(block, scope):
    language, code = block["language"], block["code"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if block["file"]:
            Path(block["file"]).write_text(code, "utf-8")
        elif language == "yaml":
            assert read_spec(without_rivals(SMALL, parse_document(code, Path("block.yaml")).data)).methods
        elif language == "python":
            exec(code, scope)
        elif language == "bash":
            assert all(command(line, "--help") for line in code.splitlines() if line.startswith("sweep "))
        elif language == "sh":
            try:
                return "".join(map(command, code.splitlines()))
            except sweep.InputError as error:
                if not block["shown"]:
                    raise
                return f"{error}\n"
    return printed.getvalue()


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    sweep.run(ROOT / "configs/paper.yaml", store := tmp_path_factory.mktemp("docs") / "paper.zarr")
    return store


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name)
def test_snippets_print_what_they_show(page, request):
    blocks = list(BLOCK.finditer(page.read_text("utf-8")))
    if any("results/paper.zarr" in block["code"] for block in blocks):
        shutil.copytree(request.getfixturevalue("paper"), "results/paper.zarr")
    shutil.copy(ROOT / "configs/mine.py", ".")
    scope = {"__name__": "snippet"}
    for block in blocks:
        printed = output_of(block, scope)
        if block["shown"] or block["language"] == "python":
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(block["shown"] or "", printed, flags), block["code"] + printed


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    assert page == PAGES[0] or f"({name(page)})" in PAGES[0].read_text("utf-8")
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / Path(file or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", BLOCK.sub("", target.read_text("utf-8")).lower(), re.MULTILINE)
            assert [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings].count(anchor) == 1


def test_the_source_names_only_pages_that_exist():
    files = [file for folder in ("sweep", "benchmarks", "configs") for file in (ROOT / folder).rglob("*.py")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert named
    assert named <= set(map(name, PAGES))


def test_the_reference_is_current():
    pages = runpy.run_path(str(ROOT / "docs/reference/generate.py"))["pages"]()
    assert set(pages) == set((ROOT / "docs/reference").glob("*.md"))
    assert [name(page) for page, text in pages.items() if page.read_text("utf-8") != text] == [], "Run `make docs`."


def test_every_kind_of_figure_is_described():
    kinds = [kind for kind in PLOTS if kind.replace("-", "_") not in MEASURES]
    assert [one for one in kinds if f"`{one}`" not in (ROOT / "docs/figures.md").read_text("utf-8")] == []


def spec_table(heading):
    """The cells of each row of the table under a heading of the page on specs."""
    section = (ROOT / "docs/spec.md").read_text("utf-8").partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [line.strip("| ").split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]


def test_the_table_of_keys_is_the_readers():
    rows = {key: row for row in spec_table("Keys") for key in re.findall(r"`(\w+)`", row[0])}
    assert sorted(rows) == sorted(reader.KEYS)
    assert set(rows) - set(inspect.signature(sweep.evaluate).parameters) == {"store", "plots", "cluster"}
    assert set(re.findall(r"`(\w+)`", rows["simulation"][1])) == set(reader.SIMULATION_KEYS)
    spec = read_spec({key: SMALL[key] for key in rows if rows[key][-1] == "required"})
    simulation = spec.request.simulation
    assert [rows[key][-1] for key in ("level", "populations", "align", "simulation", "problem", "store")] == [
        str(*spec.request.axes["level"]),
        *spec.populations,
        f"`{target_name(spec.align)}`",
        f"{simulation.replicates:,} replicates, seed {simulation.seed}",
        f"`{spec.problem.name}`",
        f"`{spec.store}`".replace("sweep", "<spec name>"),
    ]


def test_the_table_of_limits_is_the_readers():
    stated = [[int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*\d|\d", row[1])] for row in spec_table("Limits")]
    assert stated == [
        [document.MOST_SPEC_BYTES, document.MOST_DEPTH, document.MOST_VALUES],
        [axes.MOST_VALUES],
        [entries.MOST_ENTRIES],
        [axes.MOST_SIZE],
        [reader.MOST_EFFECT],
        [reader.MOST_CELLS],
        [reader.MOST_GRID],
        [memory.MOST_VALUES],
        [reader.MOST_REPLICATES],
        [MOST_RESAMPLES],
        [reader.MOST_OBSERVATIONS],
    ]
