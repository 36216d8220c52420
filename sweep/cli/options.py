"""Arguments and options that several commands share, and how their text is read."""

import json
import re
from typing import Annotated, Any

import typer

Methods = Annotated[
    list[str] | None,
    typer.Option("--method", help="Methods, like welch, yuen:trim=0.1 or mine.py:damped. Repeat it, or use commas."),
]
Store = Annotated[str, typer.Argument(metavar="STORE", help="A store's path or URL.")]
Typed = str | None  # Numbers stay text until they are checked, so that 95% and 1/4 are read too.


def option(meaning: str, metavar: str = "NUMBER") -> Any:
    return typer.Option(help=meaning, metavar=metavar)


def split(typed: list[str] | None) -> list[str]:
    """The values of an option that may be repeated, or list several with commas. A list in brackets stays whole."""
    parts = (part.strip() for text in typed or () for part in re.findall(r"(?:\[[^\]]*\]|[^,])+", text))
    return [part for part in parts if part]


def method_from(typed: str) -> Any:
    """A method as a spec would give it, from `welch`, `mine.py:damped` or `calibrated:weight=0.25:4`."""
    name, *pairs = re.split(r":([^:=]+)=", typed)
    options = {key: _value(text) for key, text in zip(pairs[::2], pairs[1::2], strict=True)}
    label = {"label": typed.lower()} if options else {}
    return {"python" if ":" in name else "use": name} | label | options


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
