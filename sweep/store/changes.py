"""Creating, extending and overwriting a store, so that a crash at any point loses nothing.

Whatever a change needs is written first, where no reader looks. One write of the manifest then makes it
current. What follows that write can be repeated, and every run starts by repeating it.
"""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass

from sweep.model.errors import InputError
from sweep.model.schema import CELLS
from sweep.problems.engine import DirectEngine
from sweep.spec.contents import Contents, Names
from sweep.store import generations, metadata
from sweep.store.chunk import Chunk
from sweep.store.files import Files, in_threads
from sweep.store.layout import STATUS_NAME, Key
from sweep.store.manifest import CURRENT, STAGED, Manifest
from sweep.store.opening import MARK, find, read_manifest, reader
from sweep.store.records import ChunkStore
from sweep.store.relabel import Relabeller


@dataclass(frozen=True)
class Change:
    """What a spec does to a store."""

    files: Files
    old: Manifest | None
    new: Manifest
    spoilt: set[Names]
    replaces: bool  # Stored results give way, so the new generation is shown only once it is computed.
    is_new: bool = False  # Whether this run has created the store.

    @classmethod
    def plan(cls, files: Files, asked: Contents, overwrite: bool) -> "Change":
        """Reads the store and writes nothing."""
        if (old := find(files)) is None:
            return cls(files, None, Manifest.of(asked), set(), False, True)
        found = old.contents.conflicts(asked)
        spoilt = set().union(*found.values())
        computed = _computed(files, old, spoilt)
        differences = [text for text, pairs in found.items() if pairs & computed]
        if differences and not overwrite:
            raise InputError(
                f"this spec would change results in {files.url}: {'; '.join(differences)}. "
                "Use another label or store, or replace those results with --overwrite."
            )
        merged = old.contents.merged(asked, spoilt)
        merged = old.contents if merged == old.contents else merged
        new = old.extended(merged) if not spoilt and old.can_extend_to(merged) else old.rewritten(merged)
        return cls(files, old, new, spoilt, bool(differences))

    @property
    def store(self) -> ChunkStore:
        return ChunkStore(self.files, self.new.layout, durable=self.replaces)

    @property
    def _rewrites(self) -> bool:
        """Whether the cells have yet to be carried over to a new generation."""
        moves = self.old is not None and self.old.generation != self.new.generation
        return moves and not (self.replaces and read_manifest(self.files, STAGED) == self.new)

    def preview(self) -> Callable[[Key], Chunk]:
        """Reads what will be known of each chunk once the change is applied."""
        if self.old is None:
            return lambda key: Chunk.empty(key, self.new.layout, self.new.wanted(key))
        if self._rewrites:
            return Relabeller(reader(self.files, self.old, "values"), self.old, self.new, self.spoilt)
        return reader(self.files, self.new, "record")

    def touched(self) -> set[str] | None:
        """The keys, as text, of the chunks that may hold results. None if any may."""
        return None if self._rewrites else self.store.recorded() if self.old else set()

    def derived(self, chunk: Chunk) -> Chunk:
        """The chunk, with the variables that follow from those that it has."""
        engine = self.new.contents.engines(self.new.names(chunk.key))[chunk.key.family]
        if isinstance(engine, DirectEngine) and chunk.values:
            chunk.derive(self.new.contents.schema.formulas(engine.name), self.new.labels_at(chunk.key))
        return chunk

    def apply(self) -> None:
        """Lays out the new manifest. The caller holds the lock, and has settled the store."""
        files, old, new = self.files, self.old, self.new
        if old is None:
            files.write(MARK, json.dumps(metadata.GROUP).encode())
            generations.forget(files)
            self._write(self.preview(), new.chunk_keys())
        elif old.generation == new.generation:
            generations.discard_staged(files, old)
            if old == new:
                return
            self._extend(old)
        elif self._rewrites:
            generations.discard_staged(files, old)
            generations.begin(files, new)
            self._write(self.preview(), new.chunk_keys())
        if self.replaces:
            new.write(files, STAGED)
        else:
            self.promote()

    def _extend(self, old: Manifest) -> None:
        """Touches only the chunks that are new, have new cells, or lack a new variable."""
        new = self.new
        if old.contents.hidden != new.contents.hidden:
            generations.link(self.files, old.layout, new.layout)
        generations.cover(self.files, new.layout, keep=old.layout)
        read = reader(self.files, new, "values")

        def wanted(manifest: Manifest, key: Key) -> int:
            return int((Chunk.empty(key, manifest.layout, manifest.wanted(key)).status() > 0).sum())

        known = set(old.chunk_keys()) if old.variables.keys() == new.variables.keys() else set()
        same = all(request in old.contents.requests for request in new.contents.requests)
        keys = [
            key for key in new.chunk_keys() if key not in known or not (same or wanted(old, key) == wanted(new, key))
        ]
        self._write(read, keys)

    def _write(self, read: Callable[[Key], Chunk], keys: list[Key]) -> None:
        layout, status = self.new.layout, self.new.variables[STATUS_NAME]
        store = ChunkStore(self.files, layout, durable=layout.generation > (self.old.generation if self.old else 0))
        in_threads(lambda key: store.save(self.derived(read(key))), keys)
        if not metadata.is_sparse(self.new):  # Some readers leave a missing chunk of integers undefined.
            present, blank = {f"{status.name}/{file}" for file in self.files.walk(status.name)}, store.blank(status)
            names, tiles = (
                list(itertools.product(*map(range, map(layout.count, axes)))) for axes in (layout.named, layout.tiled)
            )
            paths = (layout.path(status, Key(CELLS, *both)) for both in itertools.product(names, tiles))
            in_threads(lambda path: self.files.write(path, blank), [path for path in paths if path not in present])

    def promote(self) -> None:
        """Makes the new manifest the current one."""
        self.new.write(self.files, CURRENT)
        generations.settle(self.files, self.new)


def _computed(files: Files, manifest: Manifest, pairs: set[Names]) -> set[Names]:
    """Those of the pairs for which anything has been computed."""
    computed: set[Names] = set()
    read = reader(files, manifest, "record")
    for key in manifest.chunk_keys() if pairs else ():
        if manifest.names(key) in pairs - computed and read(key).holds_results:
            computed.add(manifest.names(key))
    return computed
