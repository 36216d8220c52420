"""Reads a file that a user hands us, within a size limit."""

from pathlib import Path

from sweep.errors import InputError


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the file: {error.strerror}. Check the path.") from None
    if len(content) > limit:
        raise InputError(f"{path}: the file is past the limit of {limit // 10**6} MB.")
    return content


def decode(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if match is None:
        raise InputError(f"{path}: this is not a text file. Save it as UTF-8.")
    return str(match)
