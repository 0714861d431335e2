"""One step of 32 leaky cells at once, in the processor's vector registers.

A column gets only a few spikes in a step. The loops that Numba would make for so little work spend
most of their time in starting and stopping, so this step is written in LLVM's vector types.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 32

_FLOAT, _DOUBLE = ir.FloatType(), ir.DoubleType()


@intrinsic
def advance(
    typing: Any, v: Any, at: Any, w: Any, rows: Any, decay: Any, drop: Any, threshold: Any
) -> Any:
    """Do `v = v * decay + (sum of four rows of w) - drop` for the cells from `at` on.

    Returns a bit for each cell that is then above `threshold`. `v` is float64, `w` is flat float32,
    and `rows` are offsets into it. `decay` and `threshold` are numbers, or arrays like `v`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds, first = signature.args, arguments[1]

        def pointer(index: int, offset: Any, kind: Any) -> Any:
            data = context.make_array(kinds[index])(context, builder, arguments[index]).data
            return builder.bitcast(
                builder.gep(data, [offset]), ir.VectorType(kind, LANES).as_pointer()
            )

        def doubles(index: int) -> Any:
            if isinstance(kinds[index], types.Array):
                return builder.load(pointer(index, first, _DOUBLE), align=8)
            empty, zero = ir.Constant(ir.VectorType(_DOUBLE, LANES), None), ir.IntType(32)(0)
            everywhere = ir.Constant(ir.VectorType(zero.type, LANES), None)
            one = builder.insert_element(empty, arguments[index], zero)
            return builder.shuffle_vector(one, empty, everywhere)

        offsets = (builder.add(builder.extract_value(arguments[3], i), first) for i in range(4))
        a, b, c, d = (builder.load(pointer(2, offset, _FLOAT), align=4) for offset in offsets)
        total = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
        gained = builder.fsub(builder.fpext(total, ir.VectorType(_DOUBLE, LANES)), doubles(5))
        after = builder.fadd(builder.fmul(doubles(0), doubles(4)), gained)
        builder.store(after, pointer(0, first, _DOUBLE), align=8)
        above = builder.fcmp_ordered(">", after, doubles(6))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(v, types.uint64, w, rows, decay, types.float64, threshold), generate
