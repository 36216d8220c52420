"""How far a store has come, what has failed in it, and whether it is sound."""

import json
import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sweep.model.schema import CELLS
from sweep.store import generations, lock, metadata, version1
from sweep.store.chunk import SHOWN, Place
from sweep.store.files import Files, in_threads
from sweep.store.layout import Key
from sweep.store.manifest import FORMAT_VERSION, STAGED, Manifest
from sweep.store.opening import read_manifest, reader, require


@dataclass
class Failures:
    """Failed cells by method and cause, with the labels of one cell of each kind."""

    kinds: dict[tuple[str, str, str], dict[str, Any]] = field(default_factory=dict)

    def add(self, manifest: Manifest, key: Key, cause: str, count: int, place: Place) -> None:
        method = manifest.names(key)[0]
        if len(self.kinds) >= 100 and (method, cause, key.family) not in self.kinds:
            cause = "other causes"
        if (method, cause, key.family) not in self.kinds:
            example = manifest.describe(key, place)
            self.kinds[method, cause, key.family] = {"method": method, "cause": cause, "cells": 0, "example": example}
        self.kinds[method, cause, key.family]["cells"] += count

    @property
    def cells(self) -> int:
        counts = [(family == CELLS, kind["cells"]) for (_, _, family), kind in self.kinds.items()]
        return sum(count for own, count in counts if own) or sum(count for _, count in counts)

    def __str__(self) -> str:
        return "\n".join(describe_failure(kind) for kind in self.kinds.values())


def describe_failure(kind: dict[str, Any]) -> str:
    return f"{kind['method']}: {kind['cells']:,} failed, among them {kind['example']}: {kind['cause']}"


def status(files: Files, verify: bool = False) -> dict[str, Any]:
    """Counts of the cells that runs have asked for. With `verify`, every file is read and checked."""
    while True:
        manifest = require(files)
        counts = _count(files, manifest, verify)
        if verify and files.read(generations.UNDER_WAY) != str(manifest.generation).encode():
            faulty = (metadata if manifest.format_version == FORMAT_VERSION else version1).damaged(files, manifest)
            counts |= {"damaged": counts["damaged"] + len(faulty), "damaged_metadata": faulty}
        if require(files) == manifest:  # No extension moved the cells meanwhile.
            break
    number, owner = lock.holder(files)
    counts["running"] = bool(number) and lock.lives_here(owner) is not False
    if (staged := read_manifest(files, STAGED)) and staged.generation > manifest.generation:
        counts["replacement"] = _count(files, staged, verify)
    return counts


def _count(files: Files, manifest: Manifest, verify: bool) -> dict[str, Any]:
    read = reader(files, manifest, "check" if verify else "record")

    def count(key: Key) -> tuple[list[int], list[Any], Counter[str]]:
        chunk = read(key)
        if len(chunk.wanted) == 1 and not (chunk.serial or chunk.makers or chunk.damaged):
            return [chunk.wanted[0].count, chunk.wanted[0].count, 0, 0], [], Counter()
        done, wanted = chunk.has(chunk.essential) & (not chunk.damaged), np.zeros(chunk.shape, bool)
        for selection in manifest.selections:
            if mask := selection.mask(key):
                wanted |= (cells := chunk.cells(mask))
                if SHOWN in chunk.private:
                    done &= ~cells | selection.request.simulation.is_enough(chunk.private[SHOWN], chunk.array)
        failed, makers = wanted & ~done & chunk.failed(), Counter[str]()
        for maker in chunk.makers:
            own = done & chunk.has(chunk.essential[:1], maker.__eq__)
            makers[json.dumps(maker["versions"])] += int(np.count_nonzero(own)) * (key.family == CELLS)
        numbers = [int(np.count_nonzero(cells)) for cells in (wanted, wanted & ~done & ~failed, failed)]
        return [*numbers, chunk.damaged], list(chunk.failures()), makers

    keys, failures, makers = manifest.chunk_keys(), Failures(), Counter[str]()
    totals = {family: np.zeros(4, int) for family in manifest.layout.families}
    for key, (numbers, causes, made) in zip(keys, in_threads(count, keys), strict=True):
        totals[key.family] += numbers
        makers += made
        for cause in causes:
            failures.add(manifest, key, *cause)
    damaged, layout = sum(int(numbers[3]) for numbers in totals.values()), manifest.layout
    cells, pending, failed, _ = totals.pop(CELLS).tolist()
    counts = {"cells": cells, "done": cells - pending - failed, "pending": pending, "failed": failed}
    counts["excluded"] = math.prod(layout.sizes[axis] for axis in layout.named + layout.tiled) - cells
    for family, (_, pending, failed, _) in totals.items():
        counts |= {f"{family}_cases_pending": int(pending), f"{family}_cases_failed": int(failed)}
    return {
        **counts,
        **({"damaged": damaged} if verify else {}),
        "failures": list(failures.kinds.values()),
        "made_by": [{"cells": count, "versions": json.loads(text)} for text, count in makers.items()],
    }
