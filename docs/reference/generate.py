"""Writes the pages of this folder from the docstrings and the package's tables. `make docs` runs it."""

import inspect
import itertools
import operator
import re
import textwrap
import typing
from enum import EnumType
from pathlib import Path

import typer

import sweep
from sweep.accessor import Plots, SweepAccessor
from sweep.analysis.measures import MEASURES as SHOWN
from sweep.cli import app
from sweep.inference.advice import Advice
from sweep.inference.predictive import Predictive
from sweep.model.definitions import Procedure, Test
from sweep.model.records import REQUIRED
from sweep.model.schema import STATUS
from sweep.problems import DEFAULT, PROBLEMS
from sweep.problems.measures import SIMULATED, WORST_CASE, WORST_SIZE
from sweep.spec.populations import NOT_IN_SCIPY, SYNONYMS

FOLDER = Path(__file__).parent
NOTICE = "<!-- Written by generate.py. Edit the docstring or table that it reads, and run `make docs`. -->"
# The topic of a public name follows from the module that defines it. The first match counts.
TOPICS = {
    "Running a study": r"api|execution\..*",
    "Your own methods": r"model\.decorators",
    "Intervals for data": r"inference\.(intervals|result|samples|variance)",
    "Planning a trial": r"inference\.(advice|large_enough|planning\..*)",
    "Fisher's distributions": r"inference\.(behrens_fisher|predictive)",
    "Properties of rules": r"inference\..*",
    "Errors and warnings": r"model\.errors",
}
BY_NAME = operator.attrgetter("name")
VALIDITY = {"proven": "Proven", "checked": "Checked numerically", "no": "Not guaranteed"}
NEEDS = {SIMULATED: "a simulated cell", WORST_CASE: "`worst_case`", WORST_SIZE: "`worst_case` and `hypothesis`"}


def table(header, rows):
    def line(cells):
        return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def code(*names):
    return ", ".join(f"`{name}`" for name in names)


def literal(text):
    """Plain text, with its stars and angle brackets kept from being read as markup."""
    return re.sub(r"([*<])", r"\\\1", text)


def capital(text):
    return text[0].upper() + text[1:] if text[0].isascii() else text


def option_rows(name, options):
    for option in options:
        default = "required" if option.default is REQUIRED else {None: "none"}.get(option.default, option.default)
        yield code(name), code(option.name), str(default).lower(), capital(option.meaning)


def signature(name, function):
    """The call without its annotations, since the docstring gives the types in words."""
    full = inspect.signature(function)
    kept = [one.replace(annotation=one.empty) for one in full.parameters.values() if one.name not in ("self", "ds")]
    call = name + str(full.replace(parameters=kept, return_annotation=full.empty))
    return "```text\n" + textwrap.fill(call, 110, subsequent_indent="    ", break_on_hyphens=False) + "\n```"


def docstring(thing):
    """A NumPy-style docstring as paragraphs of Markdown."""
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{4,}\n", inspect.getdoc(thing), flags=re.MULTILINE)
    yield summary.strip()
    for title, text in zip(sections[::2], map(str.strip, sections[1::2]), strict=True):
        if title == "Examples":
            yield f"```pycon\n{text}\n```"
            continue
        yield f"**{title}**"
        if title in ("Notes", "References"):
            yield text
            continue
        items = []
        for head, body in re.findall(r"^(\S.*)((?:\n +.*)*)", text, re.MULTILINE):
            names, _, kind = head.partition(" : ")
            term = code(*names.split(", ")) if kind or title in ("Parameters", "Attributes") else names
            items.append(f"- {term}" + f" ({kind})" * bool(kind) + f": {' '.join(body.split())}" * bool(body))
        yield "\n".join(items)


def heading(name, thing):
    """The word `class` keeps `sweep.Plan` from having the anchor of `sweep.plan`."""
    return "class " * inspect.isclass(thing) + code(name)


def link(name, thing):
    anchor = re.sub(r"[.`]", "", heading(name, thing)).lower().replace(" ", "-")
    return f"[`{name}`](#{anchor})"


def entry(name, thing, depth=3):
    yield f"{'#' * depth} {heading(name, thing)}"
    if inspect.isfunction(thing):
        yield signature(name, thing)
    yield from docstring(thing)
    if inspect.isclass(thing):
        described = inspect.getdoc(thing)
        for key, member in vars(thing).items():
            is_property = isinstance(member, property) and not re.search(rf"^(\w+, )*{key}\b", described, re.MULTILINE)
            if key[0] != "_" and (inspect.isfunction(member) or is_property):
                yield from entry(f"{thing.__name__}.{key}", member, depth + 1)


def python():
    yield "# Python functions"
    yield "This page has the same text as `help()`. Importing `sweep` adds the queries `ds.sweep` to every dataset."
    queries = {f"ds.sweep.{name}": thing for name, thing in vars(SweepAccessor).items() if name[0] != "_"}
    topics = {topic: {} for topic in TOPICS}
    public = {f"sweep.{name}": getattr(sweep, name) for name in sweep.__all__ if name != "__version__"}
    functions_first = sorted(public.items(), key=lambda item: inspect.isclass(item[1]))
    for name, thing in [*functions_first, ("Advice", Advice), ("Predictive", Predictive)]:
        topic = next(topic for topic, module in TOPICS.items() if re.fullmatch(rf"sweep\.({module})", thing.__module__))
        topics[topic][name] = thing
    first, *others = topics.items()
    ordered = [first, ("Queries of a dataset", queries | {"ds.sweep.plot": Plots.__call__}), *others]
    links = [(topic, ", ".join(itertools.starmap(link, things.items()))) for topic, things in ordered]
    yield table(("Topic", "Names"), links)
    for topic, things in ordered:
        yield f"## {topic}"
        for name, thing in things.items():
            yield from entry(name, thing)


def parameter_row(parameter, annotation):
    if parameter.param_type_name == "argument":
        return code(parameter.metavar.strip("[]")), default_of(parameter), literal(parameter.help or "")
    names = [*parameter.opts, *parameter.secondary_opts]
    if not parameter.is_flag:
        enums = [one for one in (annotation, *typing.get_args(annotation)) if isinstance(one, EnumType)]
        choices = "|".join(choice.value for enum in enums for choice in enum)
        names[-1] += f" {parameter.metavar or choices or parameter.name.upper()}"
    return code(*names), default_of(parameter), literal(parameter.help or "")


def default_of(parameter):
    default = getattr(parameter.default, "value", parameter.default)
    if parameter.required:
        return "required"
    return "" if default is None or default is False else code(parameter.opts[0] if default is True else default)


def commands():
    group = typer.main.get_command(app)
    yield "# Commands"
    yield (
        "This page has the same text as `sweep COMMAND --help`. A command exits with status 0 when it is done, with 2\n"
        "when its input is at fault, and with 1 otherwise. `sweep --version` prints the version."
    )
    helps = {name: inspect.cleandoc(command.help) for name, command in group.commands.items()}
    yield table(("Command", "Purpose"), [(f"[`{n}`](#sweep-{n})", text.split("\n")[0]) for n, text in helps.items()])
    for name, command in group.commands.items():
        yield f"## `sweep {name}`"
        yield helps[name]
        annotations = typing.get_type_hints(command.callback)
        rows = [parameter_row(parameter, annotations[parameter.name]) for parameter in command.params]
        yield table(("Argument or option", "Default", "Meaning"), rows)


def kind_of(method):
    # Any value will do for a required option, since it does not change the kind.
    built = method.build(**{one.name: 0.5 if one.default is REQUIRED else one.default for one in method.options})
    return "Tests" if isinstance(built, Test) else "Procedures" if isinstance(built, Procedure) else "Rules"


def method_table(listed):
    def row(method):
        name = code(method.name) + f" (also {code(*method.aliases)})" * bool(method.aliases)
        validity = VALIDITY[method.validity] + f", unless you set `{method.voided_by}`" * bool(method.voided_by)
        return name, literal(method.formula), validity, capital(literal(method.source))

    return table(("Name", "Formula", "Validity", "Source"), map(row, sorted(listed, key=BY_NAME)))


def methods():
    yield "# Built-in methods"
    yield (
        "`sweep methods` prints this list. A method is *valid* if, on normal data, its coverage reaches the level\n"
        "at every ratio of the variances. [How the methods are defined](../methods.md) gives the details, and says\n"
        "how far each source has been confirmed."
    )
    yield literal(DEFAULT.notation)
    for kind in ("Rules", "Procedures", "Tests"):
        yield f"## {kind}"
        yield method_table(method for method in DEFAULT.methods if kind_of(method) == kind)
    yield "## Options"
    yield "In a spec, write `{use: yuen, trim: 0.1}`. On the command line, write `yuen:trim=0.1`."
    rows = [row for method in sorted(DEFAULT.methods, key=BY_NAME) for row in option_rows(method.name, method.options)]
    yield table(("Method", "Option", "Default", "Meaning"), rows)
    for problem in PROBLEMS.values():
        if problem is not DEFAULT:
            yield f"## {capital(problem.title)}"
            yield f"These are the methods of `problem: {problem.name}`. {problem.notation}"
            yield method_table(problem.methods)


def populations():
    yield "# Built-in populations"
    yield (
        "These are the items that a spec's `populations` can list. Z is a standard normal variable.\n"
        "[How populations are drawn](../populations.md) explains how they are scaled and centred."
    )
    ours = {name: inspect.getdoc(getattr(build, "__self__", build)) for name, (build, _) in NOT_IN_SCIPY.items()}
    rows = {
        "normal": "The default. Rules are computed exactly on it.",
        "{use: t, df: 5}": "Any continuous or discrete distribution of `scipy.stats`, with its shape parameters.",
        **ours,
        "{file: pilot.csv, column: score}": "A [pilot sample](../populations.md#a-pilot-sample), resampled.",
        '{python: "mine.py:costs", mean: 4, sd: 2}': "[Your own generator](../populations.md#your-own-generator).",
        "{group1: expon, group2: normal}": "A different distribution in each group.",
    }
    yield table(("Written as", "Distribution"), [(code(name), text) for name, text in rows.items()])
    yield "## Options"
    yield "Every distribution also takes `reflect: true`, which changes the sign of its values, and so of its skewness."
    options = [row for name, (_, options) in NOT_IN_SCIPY.items() for row in option_rows(name, options)]
    yield table(("Population", "Option", "Default", "Meaning"), options)
    yield "## Other names"
    yield table(("Name", "Stands for"), [(code(other), code(name)) for other, name in SYNONYMS.items()])


def present(measure):
    needs = [*map(code, measure.axes), *([NEEDS[measure.needs]] if measure.needs else [])]
    return "With " + " and ".join(needs) if needs else "Always"


def variables():
    yield "# Variables and measures"
    yield (
        "This page lists what a study's dataset holds, for the difference of two means. Each axis and variable also\n"
        "has the attributes `definition` and `units`. [Query the results](../dataset.md) shows how to use them."
    )
    yield "## Axes"
    yield "The axes `population` and `effect` are present only if the spec has the key `populations` or `effect`."
    yield table(("Axis", "Meaning"), [(code(axis.name), capital(axis.meaning)) for axis in DEFAULT.schema.axes])
    yield "## Variables"
    yield (
        "Only the variables of power lie on `effect`, and those of the worst case do not lie on `ratio`. A value\n"
        "that has not been computed is NaN, never 0. A method that estimates something other than the difference of\n"
        "the means, as `yuen` does, is judged against its own target."
    )
    alike = itertools.groupby(DEFAULT.schema.measures, lambda one: (capital(one.meaning), one.units, present(one)))
    rows = [(code(*(measure.name for measure in group)), *described) for described, group in alike]
    status = ", ".join(f"{number} {name}" for number, name in enumerate(STATUS))
    yield table(("Variable", "Meaning", "Units", "Present"), [*rows, ("`status`", status, "", "Always")])
    yield "## Measures"
    yield "A [table or a figure](../figures.md) can show any of these. They follow from the variables above."
    words = {"reference": code(DEFAULT.reference), "shown": "the test rejects, or shows the spec's `hypothesis`"}
    yield table(("Measure", "Meaning"), [(code(n), capital(one.meaning.format(**words))) for n, one in SHOWN.items()])


def pages():
    """Each page's path and text."""
    writers = (python, commands, methods, populations, variables)
    return {FOLDER / f"{writer.__name__}.md": "\n\n".join([NOTICE, *writer()]) + "\n" for writer in writers}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
