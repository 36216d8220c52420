"""The one file that says what a store holds and how its arrays are laid out."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sweep.model.schema import CELLS, STATUS, Measure
from sweep.problems.engine import SequentialEngine
from sweep.spec.contents import Contents, Names
from sweep.store import layout
from sweep.store.files import Files
from sweep.store.layout import STATUS_NAME, Key, Layout, Mask, Variable
from sweep.store.selection import Selection

FORMAT_VERSION = 2
CURRENT, STAGED = "_sweep/manifest.json", "_sweep/staged.json"


@dataclass(frozen=True)
class Manifest:
    contents: Contents
    order: dict[str, list[str]]  # The labels of each named axis, as they stand on disk.
    chunks: dict[str, int]  # On the tiled axes.
    variables: dict[str, Variable]
    generation: int = 0  # How often the arrays have been rewritten.
    separator: str = "."
    retired: list[int] = field(default_factory=list)  # The numbers of values in earlier generations' chunks.
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, contents: Contents) -> Self:
        order = {axis: contents.labels[axis] for axis in contents.schema.names("named")}
        return cls(contents, order, _chunks(contents), variables(contents))

    def extended(self, contents: Contents) -> Self:
        """The same chunks, with these contents' new labels appended to the named axes."""
        order = {axis: list(dict.fromkeys([*labels, *contents.labels[axis]])) for axis, labels in self.order.items()}
        return replace(self, contents=contents, order=order, variables=self._with_unknown(contents))

    def can_extend_to(self, contents: Contents) -> bool:
        """Whether every cell would stay in its place."""
        used = {dim for variable in self.variables.values() for dim in variable.dims} - set(self.order)
        same = all(self.contents.labels[axis] == contents.labels[axis] for axis in used)
        return same and self.format_version == FORMAT_VERSION

    def rewritten(self, contents: Contents) -> Self:
        """The next generation. Its chunks differ in size from all earlier ones, so that a reader who still
        has an earlier shape cannot decode them, and gets an error in place of another cell's values.
        """
        new = replace(
            self.of(contents),
            variables=self._with_unknown(contents),
            generation=self.generation + 1,
            separator="/" if self.separator == "." else ".",
            retired=sorted({*self.retired, *self.layout.chunk_sizes()}),
        )
        axis = max(self.layout.design, key=new.chunks.__getitem__)
        while new.layout.chunk_sizes() & set(new.retired):
            new = replace(new, chunks=new.chunks | {axis: new.chunks[axis] + 1})
        return new

    def _with_unknown(self, contents: Contents) -> dict[str, Variable]:
        """A measure that was added from outside the package outlives a run that does not know it."""
        known, found = {measure.name for measure in contents.schema.measures}, variables(contents)
        for name, variable in self.variables.items():
            if name not in known | found.keys() and contents.problem == self.contents.problem:
                whole = [dim for dim in variable.dims if dim not in self.layout.named + self.layout.tiled]
                found[name] = replace(variable, dims=_dims(contents, variable.family, whole))
        return found

    @cached_property
    def labels(self) -> dict[str, np.ndarray]:
        return {axis: np.array(labels) for axis, labels in (self.contents.labels | self.order).items()}

    @cached_property
    def layout(self) -> Layout:
        named, design, grid = (self.contents.schema.names(role) for role in ("named", "design", "grid"))
        sizes = {axis: len(labels) for axis, labels in self.labels.items()}
        chunks = sizes | dict.fromkeys(named, 1) | self.chunks
        return Layout(named, design, grid, sizes, chunks, self.variables, self.generation, self.separator)

    @cached_property
    def selections(self) -> list[Selection]:
        return [Selection(self.layout, self.labels, request) for request in self.contents.requests]

    def names(self, key: Key) -> Names:
        return tuple(labels[position] for labels, position in zip(self.order.values(), key.names, strict=True))

    def chunk_keys(self) -> list[Key]:
        """Every chunk that some run has asked for cells of."""
        found: set[Key] = set()
        for selection in self.selections:
            for names, positions in selection.names().items():
                for family in self.contents.engines(names):
                    found.update(Key(family, positions, tile) for tile in selection.tiles(family)[0])
        return sorted(found)

    def wanted(self, key: Key) -> list[Mask]:
        return [mask for selection in self.selections if (mask := selection.mask(key))]

    def labels_at(self, key: Key) -> dict[str, np.ndarray]:
        """A chunk's labels on the tiled and the whole axes."""
        parts = self.layout.slices(key)
        return {axis: labels[parts.get(axis, ...)] for axis, labels in self.labels.items() if axis not in self.order}

    def cell(self, key: Key, place: tuple[int, ...]) -> dict[str, Any]:
        """The labels of a cell, given as its design's flat position in the tile and its places on the grid axes."""
        slices, dims = self.layout.slices(key), self.layout.families[key.family][0].dims
        positions = self.layout.positions(key, place[0]) | dict(zip(self.order, key.names, strict=True))
        positions |= {axis: slices[axis].start + k for axis, k in zip(self.layout.grid, place[1:], strict=True)}
        return {dim: self.labels[dim][positions[dim]].item() for dim in dims if dim in positions}

    def describe(self, key: Key, place: tuple[int, ...]) -> str:
        """A cell's labels apart from the first, which is its method."""
        _, *labels = self.cell(key, place).items()
        case = "" if key.family == CELLS else f" (the {key.family} case)"
        return ", ".join(f"{axis} {label}" for axis, label in labels) + case

    def write(self, files: Files, key: str) -> None:
        content = {name: getattr(self, name) for name in self.__dataclass_fields__}
        content |= {"contents": self.contents.to_json(), "variables": [asdict(v) for v in self.variables.values()]}
        files.write(key, json.dumps(content).encode(), durable=True)

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        found = {variable["name"]: Variable(**variable) for variable in content["variables"]}
        parts: dict[str, Any] = {"contents": Contents.from_json(content["contents"]), "variables": found}
        return cls(**content | parts)


def _dims(contents: Contents, family: str, whole: Any) -> list[str]:
    absent = contents.hidden | set(contents.without(family))
    return [axis for axis in contents.schema.names("named", "design", "grid") if axis not in absent] + list(whole)


def attributes(name: str, meaning: str, units: str = "1") -> dict[str, Any]:
    return {"long_name": name, "definition": meaning, "units": units}


def variables(contents: Contents) -> dict[str, Variable]:
    def variable(one: Measure) -> Variable:
        dims, about = _dims(contents, one.family, one.axes), attributes(one.name, one.meaning, one.units)
        return Variable(one.name, one.family, dims, one.dtype, one.essential, about)

    found = list(map(variable, contents.measures))
    flags = {"flag_values": list(range(len(STATUS))), "flag_meanings": " ".join(STATUS)}
    about = attributes(STATUS_NAME, "whether a cell is computed") | flags
    found.append(Variable(STATUS_NAME, CELLS, _dims(contents, CELLS, ()), "|i1", False, about))
    return {one.name: one for one in found}


def _chunks(contents: Contents) -> dict[str, int]:
    """A simulated chunk is smaller: it is rewritten as its replicates grow, and a design's batch is held at once."""
    schema, labels = contents.schema, contents.labels
    engines = {engine.name: engine for names in contents.pairs() for engine in contents.engines(names).values()}
    cells, curve = (
        (16_000, 1000) if any(isinstance(e, SequentialEngine) for e in engines.values()) else (125_000, 32_000)
    )
    cells = max(1, min(cells, 1_000_000 // max(map(contents.width, engines))))
    design = schema.names("design")
    listed = None
    if all(request.designs for request in contents.requests):
        sizes = np.array([one for request in contents.requests for one in request.each_design()])
        listed = np.column_stack([np.searchsorted(labels[axis], sizes[:, k]) for k, axis in enumerate(design)])
    grid = [(len(labels[axis.name]), axis.longest) for axis in schema.axes if axis.role == "grid"]
    lengths = layout.choose_chunks([len(labels[axis]) for axis in design], grid, cells, curve, listed)
    return dict(zip(schema.names("design", "grid"), map(int, lengths), strict=True))
