"""The two kinds of error that users see without a traceback, and help with wording them."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager


class InputError(ValueError):
    """The user's input is at fault. The command exits with status 2.

    `path` holds the keys and indexes that lead to the fault in a spec.
    """

    def __init__(self, message: str, *path: object) -> None:
        super().__init__(message)
        self.path = path

    @staticmethod
    @contextmanager
    def inside(*path: object) -> Iterator[None]:
        """Puts `path` in front of the path of an error raised within."""
        try:
            yield
        except InputError as error:
            error.path = (*path, *error.path)
            raise


class RunError(RuntimeError):
    """A run could not finish. What it stored is safe. The command exits with status 1."""


class FailedCellsWarning(RuntimeWarning):
    """Some cells could not be computed. They are NaN, and their status is failed."""


def brief(value: object) -> str:
    """A value as a message quotes it: on one line, and short."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def listing(values: Sequence[object], most: int = 12) -> str:
    """Values joined by commas, with the middle of a long list left out."""
    if len(values) > most:
        return f"{listing(values[: most - 3], most)}, ..., {listing(values[-2:])} ({len(values):,} values)"
    return ", ".join(f"{value:.12g}" if isinstance(value, float) else str(value) for value in values)


def unknown(what: str, typed: object, known: Iterable[str]) -> str:
    """Says that `typed` is not a known `what`, and offers the nearest name or else all of them."""
    names = list(known)
    close = difflib.get_close_matches(str(typed).lower()[:100], names, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"Choose from: {listing(names, 40)}."
    return f"unknown {what} {brief(typed)}. {advice}"
