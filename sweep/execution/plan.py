"""What a spec still needs, block by block. Planning reads a store and writes nothing."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from sweep.execution.blocks import TASK_SECONDS, Block, Chunks, Summary, Task, cell_counts
from sweep.execution.design_map import DesignMap
from sweep.execution.direct import DirectBlock
from sweep.execution.sequential import SequentialBlock
from sweep.model.errors import InputError
from sweep.model.schema import CELLS
from sweep.problems.engine import Engine, SequentialEngine
from sweep.spec import Spec
from sweep.spec.contents import Names, versions
from sweep.store.chunk import Chunk
from sweep.store.files import in_threads
from sweep.store.layout import Key
from sweep.store.manifest import Manifest
from sweep.store.selection import Selection, Tile

_BLOCK_VALUES = 6_000_000  # Numbers that a block holds in memory.
_SAMPLES = 256  # Of blocks with no results yet, so many are costed and the rest go by them.


@dataclass(frozen=True, eq=False)
class Group:
    """Methods that share their tasks: their labels on the named axes, and those labels' positions."""

    engine: Engine
    names: Sequence[Names]
    positions: Sequence[tuple[int, ...]]
    foreign: bool  # Whether it is a user's own method, which is alone in its group.

    @property
    def kind(self) -> tuple[str, str | None]:
        """The estimated times of groups of one kind are likely to be off by the same factor."""
        return self.engine.name, self.names[0][0] if self.foreign else None


@dataclass(slots=True, eq=False)
class Work:
    """A block as a plan keeps it. There may be a million, so the block itself is built when it is needed."""

    group: Group
    tiles: tuple[Tile, ...]
    each: int  # The cells of each method.
    seconds: float = 0.0
    reviewed: Summary | None = None  # None if its chunks were not read.
    stored: bool = False  # Whether any of them has a record.
    outdated: Sequence[int] = ()  # Each method's cells that an older revision made.
    incomplete: int = 0  # Pending cells that keep their values, and only gain variables.

    @property
    def summary(self) -> Summary:
        return self.reviewed or Summary([self.each] * len(self.group.names), self.seconds)

    @property
    def pending(self) -> int:
        return sum(self.reviewed.pending) if self.reviewed else self.each * len(self.group.names)

    @property
    def tasks(self) -> int:
        return max(1, round(self.seconds / TASK_SECONDS))

    @property
    def keys(self) -> list[list[Key]]:
        return [[Key(self.group.engine.family, at, tile) for tile in self.tiles] for at in self.group.positions]


@dataclass
class Plan:
    spec: Spec
    manifest: Manifest
    read: Callable[[Key], Chunk] | None = None  # It is needed for the blocks that are `stored`.
    blocks: list[Work] = field(default_factory=list)

    @classmethod
    def make(
        cls,
        spec: Spec,
        manifest: Manifest,
        read: Callable[[Key], Chunk],
        touched: set[str] | None,
        families: Sequence[str] = (),
    ) -> "Plan":
        """Only the chunks that are `touched` are read, or all if that is None."""
        plan = cls(spec, manifest, read)
        groups = [group for group in plan._groups() if group.engine.family in families or not families]
        for group in groups:
            blocks = list(plan._blocks(group))
            stored = [
                w
                for w in blocks
                if touched is None or (touched and any(str(k) in touched for row in w.keys for k in row))
            ]
            in_threads(partial(plan._review, read), stored)
            plan._estimate([work for work in blocks if not work.reviewed], max(2, _SAMPLES // len(groups)))
            plan.blocks += blocks
        return plan

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.manifest.layout, self.manifest.labels, self.spec.request)

    def _groups(self) -> Iterator[Group]:
        contents, found = self.manifest.contents, dict[Hashable, list[Names]]()
        positions = self.selection.names()
        for names in positions:
            for engine in contents.engines(names).values():
                found.setdefault((engine, engine.group(self.spec.methods[names[0]]), names[1:]), []).append(names)
        for (engine, _, _), members in found.items():  # type: ignore[has-type, misc]
            cells = int(self.selection.tiles(engine.family)[1].max()) * (1 + self._mirrors(engine))
            most = max(1, min(_BLOCK_VALUES // (cells * contents.width(engine.name)), 16))
            for part in np.array_split(np.arange(len(members)), math.ceil(len(members) / most)):
                own = [members[k] for k in part]
                yield Group(engine, own, [positions[names] for names in own], self.spec.methods[own[0][0]].foreign)

    def _mirrors(self, engine: Engine) -> bool:
        """Whether the mirror image of a tile is a tile too, and the engine gains by having both."""
        (first, second), manifest = self.manifest.layout.design, self.manifest
        same = manifest.chunks[first] == manifest.chunks[second]
        return engine.mirrors and same and np.array_equal(manifest.labels[first], manifest.labels[second])

    def _blocks(self, group: Group) -> Iterator[Work]:
        tiles, counts = self.selection.tiles(group.engine.family)
        cells, mirrors = dict(zip(tiles, counts.tolist(), strict=True)), self._mirrors(group.engine)
        for tile, count in cells.items():
            if not mirrors or (image := (tile[1], tile[0], *tile[2:])) == tile or image not in cells:
                yield Work(group, (tile,), count)
            elif tile < image:
                yield Work(group, (tile, image), count + cells[image])

    def block(self, work: Work) -> Block:
        manifest, layout, engine, keys = self.manifest, self.manifest.layout, work.group.engine, work.keys
        masks = [mask for key in keys[0] if (mask := self.selection.mask(key))]
        tiles = np.repeat(np.arange(len(masks)), [len(mask.designs) for mask in masks])
        places = [layout.positions(key, mask.designs) for key, mask in zip(keys[0], masks, strict=True)]
        sizes = np.array([manifest.labels[a][np.concatenate([one[a] for one in places])] for a in layout.design])
        # A design comes next to its mirror image, so that the two fall into one task.
        order = np.lexsort(np.sort(sizes, axis=0)) if self._mirrors(engine) else np.arange(len(tiles))
        labels, schema = {key.tile: manifest.labels_at(key) for key in keys[0]}, manifest.contents.schema
        own = {axis: found for axis, found in labels[work.tiles[0]].items() if axis not in layout.design}
        cells = self.spec.cells(work.group.names, dict(zip(layout.design, sizes[:, order], strict=True)), own)
        return (SequentialBlock if isinstance(engine, SequentialEngine) else DirectBlock)(
            engine,
            manifest.contents.statistics(engine.name),
            schema.formulas(engine.name),
            sorted(schema.given_by(engine.name) & layout.variables.keys()),
            schema.watched[engine.family],
            cells,
            [
                {"revision": [engine.revision, self.spec.revision(method)], "versions": versions()}
                for method in cells.methods
            ],
            keys,
            [[manifest.wanted(key) for key in row] for row in keys],
            tiles[order],
            np.concatenate([mask.designs for mask in masks])[order],
            self.map.patches(sizes[:, order]),
            masks[0].grid,
            layout.grid,
            labels,
        )

    @cached_property
    def map(self) -> DesignMap:
        return DesignMap(self.spec.request, self.manifest.layout.design)

    def _review(self, read: Callable[[Key], Chunk], work: Work) -> None:
        block, chunks = self.block(work), [[read(key) for key in row] for row in work.keys]
        work.stored = any(chunk.serial or chunk.makers for row in chunks for chunk in row)
        work.reviewed, lacking = block.review(chunks, "")
        work.seconds = work.reviewed.seconds
        for method, row, own in zip(block.cells.methods, chunks, block.makers, strict=True):
            if any((np.array(maker["revision"]) > own["revision"]).any() for chunk in row for maker in chunk.makers):
                raise InputError(
                    f"a newer release of bf-sweep made the stored cells of {method.label}. Upgrade bf-sweep."
                )
        if lacking and work.stored and work.group.engine.family == CELLS:
            shown = block.asked & block.gather(chunks, lambda _, chunk: chunk.has(chunk.essential[:1]))
            current = block.gather(chunks, lambda m, chunk: chunk.has(chunk.essential[:1], block.is_current(m)))
            work.outdated = cell_counts(shown & ~current).sum(axis=1).tolist()
            if isinstance(block, DirectBlock):  # A simulation has to draw again for a new variable.
                work.incomplete = int(np.count_nonzero(current[:, lacking.designs] & lacking.todo))

    def start(self, work: Work) -> tuple[Block, Chunks, Task | None]:
        """A block as it was when the plan was made, and what it can compute first."""
        block, layout = self.block(work), self.manifest.layout
        chunks = [
            [
                self.read(key) if self.read and work.stored else Chunk.empty(key, layout, masks)
                for key, masks in zip(*row, strict=True)
            ]
            for row in zip(block.keys, block.wanted, strict=True)
        ]
        return block, chunks, block.review(chunks, "")[1]

    def only(self, group: Group) -> "Plan":
        """What a worker needs to build a group's blocks."""
        methods = {method: self.spec.methods[method] for method, _ in group.names}
        populations = {population: self.spec.populations[population] for _, population in group.names}
        spec = replace(self.spec, methods=methods, populations=populations, cluster=None)
        return Plan(spec, replace(self.manifest))  # The copy has none of the large cached properties.

    def _estimate(self, blocks: list[Work], samples: int) -> None:
        edges = np.linspace(0, len(blocks), min(samples, len(blocks)) + 1).astype(int).tolist()
        for low, high in itertools.pairwise(edges):
            block = self.block(sample := blocks[(low + high) // 2])
            rate = float(block.estimate()) / sample.each
            for work in blocks[low:high]:
                work.seconds = rate * work.each

    def seconds_a_cell(self, family: str) -> float:
        """For the most expensive methods, at the last designs."""
        groups = [group for group in self._groups() if group.engine.family == family]
        tiles, counts = self.selection.tiles(family)
        blocks = (self.block(Work(group, (tiles[-1],), 0)) for group in groups)
        return max((block.estimate() / counts[-1] / len(block.keys) for block in blocks), default=1e-9)

    @cached_property
    def work(self) -> list[Work]:
        """The blocks that lack cells, the most expensive first."""
        return sorted((work for work in self.blocks if work.pending), key=lambda work: -work.seconds)

    @cached_property
    def pending(self) -> int:
        return sum(work.pending for work in self.work if work.group.engine.family == CELLS)

    @property
    def new(self) -> int:
        """The pending cells, without those that only gain variables."""
        return self.pending - sum(work.incomplete for work in self.work)

    @property
    def seconds(self) -> float:
        """The estimated processor time."""
        return sum(work.seconds for work in self.work)

    @property
    def runs_users_code(self) -> bool:
        return any(work.group.foreign for work in self.work)

    @property
    def tasks(self) -> int:
        return sum(work.tasks for work in self.work)

    @property
    def bytes(self) -> int:
        """The size of the spec's values, before compression."""
        layout = self.manifest.layout
        sizes = (np.dtype(v.dtype).itemsize * math.prod(layout.whole(v)) for v in layout.families[CELLS])
        return self.spec.request.cells * (sum(sizes) + 1)

    @property
    def revisions(self) -> list[str]:
        outdated = Counter[str]()
        for work in self.work:
            outdated.update(
                {method: cells for (method, _), cells in zip(work.group.names, work.outdated, strict=False)}
            )
        text = "{}: an older revision made {:,} of its cells, so they are computed again."
        return [text.format(*item) for item in sorted((+outdated).items())]

    def _slow_methods(self) -> list[str]:
        """A batch's size cannot follow from timings, since the values depend on it. So only the user can cut it."""
        notes = {}
        for group, work in {work.group: work for work in self.work if work.group.foreign}.items():
            if isinstance(group.engine, SequentialEngine):
                cells = self.block(work).cells
                size = min(int(group.engine.batch_sizes(cells).max()), cells.simulation.replicates)
                if size > 1 and (seconds := size * cells.methods[0].definition.cost) > 3 * TASK_SECONDS:
                    notes[group.names[0][0]] = (
                        f"one call on {size:,} data sets may take {seconds:,.0f} s or more, and a task cannot be "
                        "shorter. Give its decorator a smaller batch, as in batch=10, to share the work out."
                    )
        return [f"{method}: {text}" for method, text in notes.items()]

    @property
    def notes(self) -> list[str]:
        return self.revisions + self.spec.notes * bool(self.pending) + self._slow_methods()
