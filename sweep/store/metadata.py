"""The Zarr (format 2) metadata and coordinates through which plain xarray sees a store."""

import json
import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sweep.model.schema import CELLS
from sweep.store.arrays import CODEC, COMPRESSOR, UNREADABLE
from sweep.store.files import Files
from sweep.store.layout import STATUS_NAME
from sweep.store.manifest import Manifest, attributes

GROUP = {"zarr_format": 2}
_MOVING = {".zgroup": GROUP, ".zattrs": {"note": "An extension was cut short. Run its spec again; nothing is lost."}}
_TEXT = "<U256"  # Wider than any label, so that the type stays the same when one is appended.

Coordinate = tuple[str, np.ndarray, dict[str, Any]]  # Its dimension, values and attributes.


def coordinates(manifest: Manifest) -> dict[str, Coordinate]:
    """The axes that some variable has, and what else is recorded of their labels."""
    used = {dim for variable in manifest.variables.values() for dim in variable.dims}
    found = {
        axis.name: (axis.name, manifest.labels[axis.name], attributes(axis.name, axis.meaning, axis.units))
        for axis in manifest.contents.schema.axes
        if axis.name in used
    }
    for axis in (axis for axis in manifest.order if axis in used and manifest.format_version > 1):
        rows = [manifest.contents.coordinates.get(axis, {}).get(label, {}) for label in manifest.order[axis]]
        for name in sorted({name for row in rows for name in row}):
            text = any(isinstance(row.get(name), str) for row in rows)
            values = np.array(
                [str(row.get(name, "")) if text else row.get(name) for row in rows], str if text else float
            )
            taken = name in found or name in manifest.variables
            found[f"{axis}_{name}" if taken else name] = axis, values, attributes(name, f"the {axis}'s {name}")
    return found


def dataset_attributes(manifest: Manifest) -> dict[str, Any]:
    return manifest.contents.attributes() | {"format_version": manifest.format_version}


def is_sparse(manifest: Manifest) -> bool:
    """Whether so many chunks hold no cell of the study that even their status is left unwritten."""
    layout = manifest.layout
    asked = sum(len(selection.names()) * len(selection.tiles(CELLS)[0]) for selection in manifest.selections)
    return math.prod(map(layout.count, layout.named + layout.tiled)) > 2 * asked + 200


def files_of(manifest: Manifest) -> tuple[dict[str, bytes], dict[str, bytes]]:
    """The content of each chunk of a coordinate, and of each file of metadata."""
    layout, shown = manifest.layout, coordinates(manifest)
    documents, chunks = {".zgroup": GROUP, ".zattrs": dataset_attributes(manifest)}, dict[str, bytes]()

    def add(name: str, dims: list[str], lengths: list[int], dtype: str, separator: str, attrs: dict[str, Any]) -> None:
        documents[f"{name}/.zattrs"] = {"_ARRAY_DIMENSIONS": dims, **attrs}
        documents[f"{name}/.zarray"] = GROUP | {
            "shape": [layout.sizes[dim] for dim in dims],
            "chunks": lengths,
            "dtype": dtype,
            # xarray reads a fill value as "missing", so a 0 would turn real zeros into NaN.
            "fill_value": "NaN" if dtype[1] == "f" else None,
            "order": "C",
            "filters": None,
            "compressor": COMPRESSOR,
            "dimension_separator": separator,
        }

    for name, (dim, values, attrs) in shown.items():
        # A named axis has room to spare, so that a reader with the old shape still finds the old labels.
        length = 64 + manifest.generation if dim in layout.named else len(values)
        dtype = _TEXT if values.dtype.kind == "U" else values.dtype.str
        padded = np.zeros((math.ceil(len(values) / length), length), dtype)
        padded.flat[: len(values)] = values
        chunks |= {f"{name}/{number}": bytes(CODEC.encode(part.tobytes())) for number, part in enumerate(padded)}
        add(name, [dim], [length], dtype, ".", attrs)
    for variable in manifest.variables.values():
        others = " ".join(name for name, (dim, _, _) in shown.items() if name != dim and dim in variable.dims)
        attrs = variable.attrs | ({"coordinates": others} if others else {})
        lengths = [layout.chunks[dim] for dim in variable.dims]
        add(variable.name, variable.dims, lengths, variable.dtype, layout.separator, attrs)
    texts = {".zmetadata": _consolidated(documents)}
    if is_sparse(manifest):  # Zarr 2 leaves a missing chunk undefined without this. xarray goes by .zmetadata.
        documents[f"{STATUS_NAME}/.zarray"]["fill_value"] = 0
    return chunks, texts | {key: json.dumps(document).encode() for key, document in documents.items()}


def _consolidated(documents: dict[str, Any]) -> bytes:
    return json.dumps({"zarr_consolidated_format": 1, "metadata": documents}).encode()


def publish(files: Files, manifest: Manifest, moved: bool = False) -> None:
    """Makes the metadata describe this manifest, writing only what differs.

    Readers go by the consolidated metadata, which one write replaces. A coordinate has the same keys in every
    generation, so if cells have `moved`, that metadata shows no arrays while the coordinates change.
    """
    chunks, texts = files_of(manifest)
    contents = chunks | texts
    stale = _differing(files, contents, operator.ne)
    if moved and stale & chunks.keys():
        files.write(".zmetadata", _consolidated(_MOVING))
        stale.add(".zmetadata")
    for keys in (chunks, [".zmetadata"], texts.keys() - {".zmetadata"}):
        files.together(
            lambda key: files.write(key, contents[key], durable=key == ".zmetadata" and manifest.generation > 0),
            [key for key in keys if key in stale],
        )


def damaged(files: Files, manifest: Manifest) -> list[str]:
    """The coordinates and metadata that do not say what the manifest does."""

    def differ(decode: Callable[[bytes], Any], found: bytes, right: bytes) -> bool:
        try:
            return decode(found) != decode(right)
        except UNREADABLE:
            return True

    chunks, texts = files_of(manifest)
    return [
        *sorted(_differing(files, chunks, partial(differ, lambda raw: bytes(CODEC.decode(raw))))),
        *sorted(_differing(files, texts, partial(differ, json.loads))),
    ]


def _differing(files: Files, contents: dict[str, bytes], differ: Callable[[bytes, bytes], bool]) -> set[str]:
    found = files.together(files.read, contents)
    return {key for key, content in zip(contents, found, strict=True) if differ(content or b"", contents[key])}
