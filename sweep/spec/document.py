"""A YAML file as plain data, with the line on which each value stands."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, ScalarNode, SequenceNode

from sweep.io.textfile import MOST_SPEC_BYTES, decode, read_bytes
from sweep.model.errors import InputError, brief

MOST_DEPTH = 20
MOST_VALUES = 300_000  # With every alias expanded.

_CORE = "tag:yaml.org,2002:"
# LibYAML's parser, with every scalar left as text. PyYAML's own rules are YAML 1.1's, where 010 is 8 and `no` is false.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SCALARS: list[tuple[re.Pattern[str], Callable[[str], Any]]] = [
    (re.compile(r"[-+]?[0-9](_?[0-9]){0,400}"), int),
    (re.compile(r"[-+]?([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF|nan|NaN|NAN)"), lambda text: float(text.replace(".", ""))),
    (re.compile(r"0x[0-9a-fA-F]{1,300}|0o[0-7]{1,300}"), lambda text: int(text, 0)),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text.lower() == "true"),
    (re.compile(r"|~|null|Null|NULL"), lambda text: None),
]
_HINTS = {
    "tab": "YAML allows no tabs. Indent with spaces.",
    "mapping values": "Check the indentation, and put text that holds a colon in quotes.",
    "flow": "Check that every [ and { is closed, and that commas part the values.",
    "single document": "Remove the second --- and merge what follows it.",
}


def key_name(typed: Any) -> str:
    # SciPy's hypergeometric laws have both an n and an N.
    return "N" if typed == "N" else re.sub(r"[\s-]+", "_", str(typed).strip().lower())


@dataclass
class Document:
    path: Path | str
    data: Any
    lines: dict[tuple[object, ...], int]

    def locate(self, path: tuple[object, ...]) -> str:
        """`file:line` of the value at this path, or of the nearest one around it."""
        steps = tuple(step if isinstance(step, int) else key_name(step) for step in path)
        known: tuple[object, ...] = ()
        for step in steps:  # A lone value stands for a list of one, and has no index.
            known = (*known, step) if (*known, step) in self.lines else known
        return f"{self.path}:{self.lines.get(known, 1)}"


def read_document(path: Path) -> Document:
    return parse_document(decode(read_bytes(path, MOST_SPEC_BYTES)), path)


def parse_document(text: str, path: Path | str) -> Document:
    text = text.replace("\xa0", " ").replace("\u200b", "")
    builder, depth = _Builder(path), 0
    try:
        for event in yaml.parse(text, _LOADER):  # Composing is recursive, so the depth is checked first.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > MOST_DEPTH:
                raise builder.fault(event.start_mark, _TOO_DEEP)
        root = yaml.compose(text, _LOADER)
        return Document(path, None if root is None else builder.build(root, ()), builder.lines)
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise InputError(f"{path}:{line}: this is not valid YAML ({error.reason}). Retype the line.") from None
    except yaml.MarkedYAMLError as error:
        # The parser's own message quotes the line, which may hold a secret.
        context = error.context or ""
        mark = error.context_mark if "flow" in context or "simple" in context else error.problem_mark
        cause = f"{context}: {error.problem}".strip(": ")
        if "nesting depth" in cause:  # Newer versions of LibYAML have a limit of their own, and read ahead.
            raise builder.fault(mark, _TOO_DEEP) from None
        tabbed = mark and "\t" in "".join(text.splitlines()[mark.line : mark.line + 1])[: mark.column + 1]
        hints = (hint for sign, hint in _HINTS.items() if sign in "tab" * bool(tabbed) + cause)
        raise builder.fault(mark, f"this is not valid YAML ({cause}). {next(hints, _PLAIN)}") from None


_PLAIN = "Each line should read key: value."
_TOO_DEEP = f"the nesting is past the limit of {MOST_DEPTH} levels. Flatten it."


class _Builder:
    def __init__(self, path: Path | str) -> None:
        self.path, self.count = path, 0
        self.lines: dict[tuple[object, ...], int] = {}

    def fault(self, mark: Any, text: str) -> InputError:
        return InputError(f"{self.path}:{mark.line + 1 if mark else 1}: {text}")

    def build(self, node: Any, path: tuple[object, ...]) -> Any:
        self.count += 1
        if self.count > MOST_VALUES:
            raise self.fault(node.start_mark, f"the spec is past the limit of {MOST_VALUES:,} values. Use ranges.")
        if len(path) > MOST_DEPTH:
            raise self.fault(node.start_mark, _TOO_DEEP)
        self.lines.setdefault(path, node.start_mark.line + 1)
        kind = node.tag.removeprefix(_CORE)
        if isinstance(node, MappingNode) and kind == "map":
            return self._mapping(node, path)
        if isinstance(node, SequenceNode) and kind == "seq":
            self._check_commas(node.value if node.flow_style else [])
            return [self.build(item, (*path, i)) for i, item in enumerate(node.value)]
        if isinstance(node, ScalarNode) and kind in ("str", "int", "float", "bool", "null"):
            for pattern, convert in () if node.style else _SCALARS:  # A style is a kind of quoting.
                if pattern.fullmatch(node.value):
                    return convert(node.value)
            return node.value
        raise self.fault(node.start_mark, f"the tag {brief(kind)} has no meaning in a spec. Remove it.")

    def _mapping(self, node: MappingNode, path: tuple[object, ...]) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise self.fault(key.start_mark, "a key must be a plain word.")
            name = key_name(key.value)
            if name in seen:
                text = (
                    f"duplicate key {brief(key.value)}; it is also on line {seen[name]}. Keep one, "
                    "with both values in a list."
                )
                raise self.fault(key.start_mark, text)
            seen[name] = self.lines[(*path, name)] = key.start_mark.line + 1
            if name.isdigit() and node.flow_style and value.value == "":
                raise self.fault(key.start_mark, f"a comma splits the number before {name}. {_COMMAS}")
            built = self.build(value, (*path, name))
            if name != "<<":
                own[key.value] = built
                continue
            for source in reversed(built) if isinstance(built, list) else [built]:
                if not isinstance(source, dict):
                    raise self.fault(key.start_mark, "<< merges mappings only.")
                merged |= source
        return merged | own

    def _check_commas(self, items: list[Any]) -> None:
        """Refuses [1,000] and [0,5, 1,5], which YAML reads as more numbers than were meant."""
        pairs = [
            (a, b) for a, b in itertools.pairwise(items) if isinstance(a, ScalarNode) and isinstance(b, ScalarNode)
        ]
        spaced = any(b.start_mark.index > a.end_mark.index + 1 for a, b in pairs)
        for a, b in pairs:
            joined = b.start_mark.index == a.end_mark.index + 1 and a.value.isdigit() and b.value.isdigit()
            if joined and (re.match(r"0\d", b.value) or (spaced and (len(b.value) == 3 or a.value == "0"))):
                raise self.fault(b.start_mark, f"{a.value},{b.value} reads as two numbers. {_COMMAS}")


_COMMAS = "Write thousands like 1000, decimals like 0.5, and a space after each comma of a list."
