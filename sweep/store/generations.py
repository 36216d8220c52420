"""How one generation of chunks takes the place of another, under readers who still have the old shape.

Zarr can spell a chunk's key as 0.1.2 or as 0/1/2. A store at rest uses dots. A new generation is written with
slashes, made current, and then linked back under dots. No key that ever held a chunk is deleted, since a reader
takes a missing chunk for NaN: it gets a chunk of another size, or a few bytes of text, and both are errors.
"""

from dataclasses import replace

from sweep.store import metadata, version1
from sweep.store.arrays import Arrays
from sweep.store.files import Files, in_threads
from sweep.store.layout import Layout
from sweep.store.manifest import CURRENT, FORMAT_VERSION, STAGED, Manifest
from sweep.store.records import records_folder

UNDER_WAY = "_sweep/rewriting"  # Holds the number of the generation that is being written.
_TOMBSTONE = b"This chunk has moved. Open the store again.\n"


def _spelt(files: Files, layout: Layout, separator: str) -> dict[str, list[str]]:
    """The files of each array whose keys have this separator."""
    listings = zip(layout.variables, files.together(files.walk, layout.variables), strict=True)
    return {name: [file for file in listing if file[0].isdigit() and separator in file] for name, listing in listings}


def _write(files: Files, paths: list[str], content: bytes) -> None:
    in_threads(lambda path: files.write(path, content), paths)


def cover(files: Files, layout: Layout, keep: Layout | None = None) -> None:
    """Blanks what an earlier generation left at this layout's keys, apart from those that lie within `keep`."""
    for name, listing in _spelt(files, layout, layout.separator).items():
        variable = layout.variables[name]
        keys = [key for file in listing if (key := layout.key(variable, file))]
        if keep and name in keep.variables:
            keys = [
                key for key in keys if any(at >= keep.sizes[a] for a, at in zip(keep.named, key.names, strict=True))
            ]
        if keys:
            _write(files, [layout.path(variable, key) for key in keys], Arrays(files, layout).blank(variable))


def link(files: Files, source: Layout, layout: Layout) -> set[str]:
    """Gives each chunk its key in another layout too. Returns those keys."""
    paths = {
        layout.path(layout.variables[name], key): source.path(source.variables[name], key)
        for name, listing in _spelt(files, source, source.separator).items()
        for file in listing
        if (key := source.key(source.variables[name], file))
    }
    in_threads(lambda path: files.copy(paths[path], path), list(paths))
    return set(paths)


def begin(files: Files, new: Manifest) -> None:
    """Makes room for a new generation."""
    files.write(UNDER_WAY, str(new.generation).encode(), durable=True)
    for name, listing in _spelt(files, new.layout, "/").items():
        # With another number of dimensions, one chunk's file would have to be another's folder.
        odd = (file for file in listing if file.count("/") + 1 != len(new.variables[name].dims))
        for top in {file.partition("/")[0] for file in odd}:
            files.remove(f"{name}/{top}")
    cover(files, new.layout)


def discard_staged(files: Files, current: Manifest) -> None:
    """Gives up a generation that never became current."""
    own = files.names("_sweep")
    for key in (STAGED, records_folder(current.generation + 1), UNDER_WAY):
        if key.partition("/")[2] in own:
            files.remove(key)


def forget(files: Files) -> None:
    """Removes what a creation that was cut short has left."""
    for name in set(files.names()) - {"_sweep"}:
        files.remove(name)


def settle(files: Files, manifest: Manifest) -> None:
    """Does all that follows the write of a manifest."""
    if manifest.format_version != FORMAT_VERSION:
        return
    moved = files.read(UNDER_WAY) == str(manifest.generation).encode()
    metadata.publish(files, manifest, moved)
    if not moved:
        return
    if manifest.separator == "/":
        source, manifest = manifest.layout, replace(manifest, separator=".")
        linked = link(files, source, manifest.layout)
        for name, listing in _spelt(files, source, ".").items():
            rest = [file for file in listing if f"{name}/{file}" not in linked]
            if within := {file for file in rest if manifest.layout.key(manifest.variables[name], file)}:
                blank = Arrays(files, source).blank(manifest.variables[name])
                _write(files, [f"{name}/{file}" for file in sorted(within)], blank)
            _write(files, [f"{name}/{file}" for file in rest if file not in within], _TOMBSTONE)
        manifest.write(files, CURRENT)
        metadata.publish(files, manifest)
    spent = _spelt(files, manifest.layout, "/")
    _write(files, [f"{name}/{file}" for name, listing in spent.items() for file in listing], _TOMBSTONE)
    shown = {"_sweep", *manifest.variables, *metadata.coordinates(manifest)}
    dropped = [name for name in set(files.names()) - shown if files.read(f"{name}/.zarray")]
    for key in (*dropped, records_folder(manifest.generation - 1), *version1.FOLDERS, STAGED, UNDER_WAY):
        files.remove(key)
