"""Finds out what is at a store's location, and reads it in whichever format it has."""

import json
from collections.abc import Callable
from contextlib import suppress

from sweep.model.errors import InputError
from sweep.model.version import __version__
from sweep.store import version1
from sweep.store.chunk import Chunk
from sweep.store.files import Files
from sweep.store.layout import Key
from sweep.store.manifest import CURRENT, FORMAT_VERSION, Manifest
from sweep.store.records import ChunkStore, Depth

MARK = "_sweep/.zgroup"  # The first file of a new store.


def read_manifest(files: Files, key: str = CURRENT) -> Manifest | None:
    if (text := files.read(key)) is None:
        return None
    try:
        content = json.loads(text)
        _check_version(content["format_version"], files)
        return version1.read_manifest(content) if content["format_version"] == 1 else Manifest.from_json(content)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError):
        advice = "Restore it from a copy; xarray can still open the store."
        raise InputError(f"{files.url}: {key} is damaged. {advice}") from None


def _check_version(version: int, files: Files) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{files.url} has format version {version}, newer than the version {FORMAT_VERSION} that "
            f"bf-sweep {__version__} reads. Upgrade bf-sweep."
        )


def find(files: Files) -> Manifest | None:
    """The store's manifest, or None where a store may be created. Anything else is refused."""
    try:
        # In this order, a store that another run is creating is never taken for a foreign or a broken one.
        others = set(files.names()) - {"_sweep"}
        has_records = others and any(name.startswith(("records-", "generation-")) for name in files.names("_sweep"))
        manifest = read_manifest(files)
        foreign = manifest is None and others and files.read(MARK) is None
    except InputError:
        raise
    except Exception as error:  # Each object store's client has errors of its own.
        raise InputError(f"cannot use {files.url} as a store: {getattr(error, 'strerror', None) or error}.") from None
    if foreign:
        raise InputError(f"{files.url} exists and is not a bf-sweep store, so it is left alone. Choose another store.")
    if manifest is None and has_records:
        raise InputError(f"{files.url} has lost {CURRENT}. Restore it from a copy; xarray can still open the store.")
    for key, path in ((".zattrs", ()), (".zmetadata", ("metadata", ".zattrs"))) if manifest else ():
        version = 0
        with suppress(ValueError, KeyError, TypeError):  # Damaged metadata is rewritten by the next run.
            document = json.loads(files.read(key) or b"")
            for step in (*path, "format_version"):
                document = document[step]
            version = int(document)
        _check_version(version, files)
    return manifest


def require(files: Files) -> Manifest:
    if (manifest := find(files)) is None:
        raise InputError(f"there is no store at {files.url}. Check the path, or make one with `sweep run`.")
    return manifest


def chunk_store(files: Files, manifest: Manifest) -> ChunkStore:
    if manifest.format_version == 1:
        return version1.Version1(files, manifest.layout, manifest=manifest)
    return ChunkStore(files, manifest.layout)


def reader(files: Files, manifest: Manifest, depth: Depth) -> Callable[[Key], Chunk]:
    """Loads chunks, and asks the store only for the records that it has."""
    store = chunk_store(files, manifest)
    recorded = store.recorded()
    return lambda key: store.load(key, manifest.wanted(key), depth, str(key) in recorded)
