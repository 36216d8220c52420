"""Reads a file that a user hands us, within a size limit."""

from pathlib import Path

from sweep.model.errors import InputError

MOST_SPEC_BYTES = 1_000_000


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the file: {error.strerror}. Check the path.") from None
    except ValueError:
        raise InputError(f"{str(path)!r} is not a possible name for a file.") from None
    if len(content) > limit:
        raise InputError(f"{path}: the file is past the limit of {limit // 10**6} MB.")
    return content


def decode(content: bytes) -> str:
    """Text with a byte-order mark, UTF-8, or else the code page in which Excel saves CSV."""
    from bs4 import UnicodeDammit

    return (content and UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup) or ""
