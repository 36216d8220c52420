"""Piecewise quintics, four points at a time.

LLVM does not vectorise a loop whose coefficients come from a table. Loading them in pairs and
transposing those in registers halves the time of the exact engine's innermost loop.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

_PAIR, _FOUR = ir.VectorType(ir.DoubleType(), 2), ir.VectorType(ir.DoubleType(), 4)


@intrinsic
def quintics(_typing: Any, table: Any, starts: Any, outputs: Any, j: Any) -> Any:
    """For i in j..j+3, evaluates the quintic at table[starts[i]:][:6] at the point outputs[0][i].

    outputs[k][i] receives its k-th Taylor coefficient there. All arrays are contiguous.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        def address(kind: Any, array: Any, index: Any) -> Any:
            return builder.gep(context.make_array(kind)(context, builder, array).data, [index])

        def load(pointer: Any, vector: Any) -> Any:
            return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=8)

        def shuffle(first: Any, second: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), 4), order))

        at = arguments[3]
        firsts = [builder.load(address(starts, arguments[1], builder.add(at, at.type(i)))) for i in range(4)]
        rows = [address(table, arguments[0], first) for first in firsts]
        coefficients = []
        for k in (0, 2, 4):
            pairs = [load(builder.gep(row, [at.type(k)]), _PAIR) for row in rows]
            even, odd = shuffle(pairs[0], pairs[2], [0, 1, 2, 3]), shuffle(pairs[1], pairs[3], [0, 1, 2, 3])
            coefficients += [shuffle(even, odd, [0, 4, 2, 6]), shuffle(even, odd, [1, 5, 3, 7])]
        targets = [address(outputs[k], builder.extract_value(arguments[2], k), at) for k in range(len(outputs))]
        place = load(targets[0], _FOUR)
        for k, target in enumerate(targets):  # Each Horner pass leaves one more Taylor coefficient.
            for i in range(4, k - 1, -1):
                product = builder.fmul(coefficients[i + 1], place, flags=["contract"])
                coefficients[i] = builder.fadd(product, coefficients[i], flags=["contract"])
            builder.store(coefficients[k], builder.bitcast(target, _FOUR.as_pointer()), align=8)

    return numba.void(table, starts, outputs, numba.int64), generate
