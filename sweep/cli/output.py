"""Printing. Results go to standard output, and everything else to standard error."""

import json
import math
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from sweep.io.tabular import Table, printable

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class TableFormat(StrEnum):
    terminal = "terminal"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


Format = Annotated[TableFormat, typer.Option("--format", case_sensitive=False, help="The format of the table.")]


def _write(text: str, stream: Any) -> None:
    text = "\n".join(map(printable, text.split("\n")))
    encoding = stream.encoding or "utf-8"
    typer.echo(text.encode(encoding, "backslashreplace").decode(encoding), stream)


def say(text: str) -> None:
    _write(text, sys.stdout)


def complain(text: str) -> None:
    _write(text, sys.stderr)


def show(table: Table, form: TableFormat = TableFormat.terminal) -> None:
    say(getattr(table, form.value)())


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null, and "inf" or "-inf"."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def say_json(content: dict[str, Any]) -> None:
    say(json.dumps(_plain(content), indent=2))
