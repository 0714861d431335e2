"""Machine code for 32 cells at once, generated from the assignments of a neuron or a rule.

A column gets only a few spikes in a step. The loops that Numba would make for so little work spend
most of their time in starting and stopping, so each block of assignments becomes a Numba intrinsic
in LLVM's vector types. The strings are walked as trees, and never executed as Python.
"""

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial, reduce
from hashlib import sha256
from math import factorial, log
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from snn_ww.equations.syntax import Statements, evaluate, names_in
from snn_ww.support.compiled import kernel as compiling

LANES = 32

_FLOATS, _DOUBLES = (ir.VectorType(kind, LANES) for kind in (ir.FloatType(), ir.DoubleType()))
_FLAGS, _LONGS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (1, 64))
_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_SOURCE = sha256(Path(__file__).read_bytes()).hexdigest()


class Block(NamedTuple):
    """Assignments that a kernel calls as `block(state, at, numbers, mask, w, rows, drop, share)`.

    `state` is float64, and has 32 values of each variable in turn from `at` on. `numbers` is a
    tuple of the constants. `_sum` is the sum of the four `rows` of the flat float32 array `w`, and
    `_positive` that of their positive parts. `_drop` and `_share` are the last two arguments. It
    returns a bit for each cell for which `_fires` is true.
    """

    code: Statements
    masked: bool = False
    """Whether only the cells with a bit in `mask` change."""


def aligned(size: int, kind: str) -> np.ndarray:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 16, kind)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:size]


def specialised(
    kernel: Any,
    variables: Sequence[str],
    numbers: Mapping[str, Any],
    blocks: Mapping[str, Block],
    **flags: Any,
) -> Callable[..., Any]:
    """The kernel, compiled with these blocks and flags in place of its globals of those names.

    It is given the `numbers` that the blocks read as its first argument, so other values need no
    new code. Numba keeps each version in its cache.
    """
    read = {
        name for block in blocks.values() for _, value in block.code for name in names_in(value)
    }
    names = tuple(sorted(read & numbers.keys()))
    compiled = _compiled(kernel, tuple(variables), names, (*blocks.items(),), (*flags.items(),))
    return partial(compiled, (*(float(numbers[name]) for name in names), 0.0))


@lru_cache(maxsize=64)
def _compiled(kernel: Any, variables: Any, names: Any, blocks: Any, flags: Any) -> Any:
    own = {name: _intrinsic(block, variables, names) for name, block in blocks} | dict(flags)
    function = FunctionType(kernel.__code__, kernel.__globals__ | own)
    version = sha256(repr((_SOURCE, variables, names, blocks, flags)).encode()).hexdigest()
    function.__qualname__ = f"{kernel.__name__}_{version[:24]}"
    return compiling()(function)


def _intrinsic(block: Block, variables: tuple[str, ...], names: tuple[str, ...]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _, at, numbers, mask, _, rows, drop, share = arguments
        vectors = _Vectors(builder)

        def pointer(index: int, offset: Any, kind: Any) -> Any:
            data = context.make_array(signature.args[index])(
                context, builder, arguments[index]
            ).data
            return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())

        def total(parts: list[Any]) -> Any:
            halves = builder.fadd(*parts[:2]), builder.fadd(*parts[2:])
            return builder.fpext(builder.fadd(*halves), _DOUBLES)

        places = {
            name: pointer(0, builder.add(at, at.type(LANES * index)), _DOUBLES)
            for index, name in enumerate(variables)
        }
        before = {name: builder.load(place, align=8) for name, place in places.items()}
        weights = [
            builder.load(pointer(4, builder.extract_value(rows, i), _FLOATS), align=4)
            for i in range(4)
        ]  # LLVM drops whatever a block does not read
        positive = [vectors.larger(row, _FLOATS(None)) for row in weights]
        scalars = {name: builder.extract_value(numbers, i) for i, name in enumerate(names)}
        scalars |= {"_drop": drop, "_share": share}
        values = {name: vectors.spread(value) for name, value in scalars.items()} | before
        values |= {"_sum": total(weights), "_positive": total(positive), "_fires": _FLAGS(None)}
        for name, text in block.code:
            values[name] = evaluate(text, values, vectors.operations)
        chosen = builder.bitcast(builder.trunc(mask, ir.IntType(LANES)), _FLAGS)
        for name, place in places.items():
            if (after := vectors.number(values[name])) is not before[name]:
                after = builder.select(chosen, after, before[name]) if block.masked else after
                builder.store(after, place, align=8)
        fires = builder.bitcast(vectors.flag(values["_fires"]), ir.IntType(LANES))
        return builder.zext(fires, ir.IntType(64))

    def typed(
        _: Any, state: Any, at: Any, k: Any, m: Any, w: Any, rows: Any, d: Any, s: Any
    ) -> Any:
        whole, real = types.uint64, types.float64
        return whole(state, whole, k, whole, w, rows, real, real), generate

    return intrinsic(typed)


class _Vectors:
    """The operations of `evaluate`, as instructions on vectors of numbers or of flags."""

    def __init__(self, builder: Any) -> None:
        self.builder = b = builder
        on_numbers: dict[Any, Any] = {
            ast.Add: b.fadd,
            ast.Sub: b.fsub,
            ast.Mult: b.fmul,
            ast.Div: b.fdiv,
            ast.Pow: partial(self.call, "pow"),
            ast.USub: b.fneg,
            ast.UAdd: lambda x: x,
            **{op: partial(b.fcmp_ordered, symbol) for op, symbol in _COMPARISONS.items()},
            **{n: partial(self.call, n) for n in ("log", "sqrt", "sin", "cos", "floor", "ceil")},
            "abs": partial(self.call, "fabs"),
            "int": partial(self.call, "trunc"),
            "exp": self.exp,
            "clip": self.clip,
            "sign": lambda x: self.formula("(x > 0) - (x < 0)", x=x),
            "tanh": lambda x: self.formula("1 - 2 / (exp(2 * x) + 1)", x=x),
        }
        on_flags = {ast.And: b.and_, ast.Or: b.or_, ast.Not: b.not_}
        self.operations: dict[Any, Any] = {
            **{name: partial(self._applied, op, self.number) for name, op in on_numbers.items()},
            **{name: partial(self._applied, op, self.flag) for name, op in on_flags.items()},
            "where": lambda c, x, y: b.select(self.flag(c), self.number(x), self.number(y)),
            float: lambda number: _DOUBLES([float(number)] * LANES),
        }

    def number(self, x: Any) -> Any:
        return self.builder.uitofp(x, _DOUBLES) if x.type == _FLAGS else x

    def flag(self, x: Any) -> Any:
        return x if x.type == _FLAGS else self.builder.fcmp_ordered("!=", x, _DOUBLES(None))

    def spread(self, scalar: Any) -> Any:
        zero = ir.IntType(32)(0)
        first = self.builder.insert_element(_DOUBLES(None), scalar, zero)
        return self.builder.shuffle_vector(first, first, ir.VectorType(zero.type, LANES)(None))

    def larger(self, x: Any, low: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered("<", x, low), low, x)

    def clip(self, x: Any, low: Any, high: Any) -> Any:
        x = self.larger(x, low)
        return self.builder.select(self.builder.fcmp_ordered(">", x, high), high, x)

    def call(self, name: str, *arguments: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(arguments))
        label, module = f"llvm.{name}.v{LANES}f64", self.builder.module
        return self.builder.call(cgutils.get_or_insert_function(module, kind, label), arguments)

    def formula(self, text: str, **names: Any) -> Any:
        return evaluate(text, names, self.operations)

    def exp(self, x: Any) -> Any:
        """e^x = 2^k e^r, with Taylor's series for the small r. LLVM's own takes one lane a time."""
        b, number = self.builder, self.operations[float]
        x = self.clip(x, number(-708), number(709))
        k = self.call("rint", b.fmul(x, number(1 / log(2))))
        r = self.formula("x - k * 0.6931471803691238 - k * 1.9082149292705877e-10", x=x, k=k)
        terms = [number(1 / factorial(n)) for n in range(13, -1, -1)]
        series = reduce(lambda total, term: self.call("fmuladd", total, r, term), terms)
        # Adding 2^52 leaves a whole number in the lowest bits, which then move into the exponent.
        exponent = b.bitcast(b.fadd(k, number(2**52 + 1023)), _LONGS)
        return b.fmul(series, b.bitcast(b.shl(exponent, _LONGS([52] * LANES)), _DOUBLES))

    @staticmethod
    def _applied(operation: Any, convert: Any, *arguments: Any) -> Any:
        return operation(*map(convert, arguments))
