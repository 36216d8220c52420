"""Piecewise quintics, eight points at a time.

LLVM does not vectorise a loop whose coefficients come from a table. Loading them in rows and
transposing those in registers halves the time of the exact engine's innermost loop.
A processor with narrower registers takes each step in parts.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from sweep.model.arrays import FloatArray
from sweep.numerics.jit import inline

LANES = 8


@inline
def padded(size: int) -> int:
    """The length of the arrays that `quintics` needs for this many values."""
    return (size + LANES - 1) & -LANES


def aligned(rows: int, length: int) -> FloatArray:
    """An empty matrix in which no load of `LANES` values straddles two cache lines. `length` is a multiple of those."""
    flat = np.empty(rows * length + LANES)
    first = -flat.ctypes.data // flat.itemsize % LANES
    return flat[first : first + rows * length].reshape(rows, length)


@intrinsic
def quintics(_typing: Any, table: Any, starts: Any, outputs: Any, j: Any) -> Any:
    """For i in j..j+7, evaluates the quintic at table[starts[i]:][:6] at the point outputs[0][i].

    outputs[k][i] receives its k-th Taylor coefficient there. All arrays are contiguous.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any, index: Any) -> Any:
            return builder.gep(context.make_array(kind)(context, builder, array).data, [index])

        def vector(pointer: Any, size: int = LANES) -> Any:
            return builder.bitcast(pointer, ir.VectorType(ir.DoubleType(), size).as_pointer())

        def shuffle(first: Any, second: Any, order: Sequence[int]) -> Any:
            return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(order))(list(order)))

        def joined(*parts: Any) -> Any:
            if len(parts) == 1:
                return parts[0]
            first, second = joined(*parts[: len(parts) // 2]), joined(*parts[len(parts) // 2 :])
            return shuffle(first, second, range(2 * first.type.count))

        def unzipped(first: Any, second: Any) -> list[Any]:
            """The even places of both in turn, and the odd ones."""
            return [shuffle(first, second, np.add([0, 8, 2, 10, 4, 12, 6, 14], k).tolist()) for k in (0, 1)]

        at = arguments[3]
        firsts = [builder.load(address(starts, arguments[1], builder.add(at, at.type(i)))) for i in range(LANES)]
        rows = [address(table, arguments[0], first) for first in firsts]
        heads = [builder.load(vector(row, 4), align=8) for row in rows]
        ends = [builder.load(vector(builder.gep(row, [at.type(4)]), 2), align=8) for row in rows]
        low, high = (unzipped(joined(*heads[i::4]), joined(*heads[i + 1 :: 4])) for i in (0, 2))
        coefficients = [
            shuffle(low[k % 2], high[k % 2], np.add([0, 1, 8, 9, 4, 5, 12, 13], k // 2 * 2).tolist()) for k in range(4)
        ] + unzipped(joined(*ends[::2]), joined(*ends[1::2]))
        targets = [address(outputs[k], builder.extract_value(arguments[2], k), at) for k in range(len(outputs))]
        place = builder.load(vector(targets[0]), align=8)
        for k, target in enumerate(targets):  # Each Horner pass leaves one more Taylor coefficient.
            for i in range(4, k - 1, -1):
                product = builder.fmul(coefficients[i + 1], place, flags=["contract"])
                coefficients[i] = builder.fadd(product, coefficients[i], flags=["contract"])
            builder.store(coefficients[k], vector(target), align=8)

    return numba.void(table, starts, outputs, numba.int64), generate
