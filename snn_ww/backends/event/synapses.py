"""What a population's cells have received when the input phase ends.

About half of a window's input cells are silent. With few inputs it pays to add up the weights of
those that fire, for as many cells at a time as the processor's registers hold.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from snn_ww.support.compiled import helper

TILE = 64
"""Cells whose sums are built together."""

FEW_INPUTS = 200
"""With more, a tile's weights leave the first cache, and a matrix product is faster."""


class Synapses(NamedTuple):
    """Float32 weights in one of two forms; the other is empty. Zeros pad the cells to a `width`."""

    width: int
    tiles: np.ndarray  # (tiles, inputs, TILE)
    matrix: np.ndarray  # (inputs, width)

    @classmethod
    def of(cls, weights: np.ndarray, sparse: bool) -> "Synapses":
        """From (cells, inputs). They are `sparse` if many of the inputs are usually silent."""
        (cells, inputs), tiled = weights.shape, sparse and weights.shape[1] <= FEW_INPUTS
        matrix = np.zeros((inputs, cells + -cells % (TILE if tiled else 32)), np.float32)
        matrix[:, :cells] = weights.T
        if not tiled:
            return cls(matrix.shape[1], np.empty((0, 0, TILE), np.float32), matrix)
        room = np.empty(matrix.size + 16, np.float32)  # so that no load straddles two cache lines
        tiles = room[-room.ctypes.data % 64 // 4 :][: matrix.size].reshape(-1, inputs, TILE)
        tiles[:] = matrix.reshape(inputs, -1, TILE).swapaxes(0, 1)
        return cls(matrix.shape[1], tiles, np.empty((0, 0), np.float32))


@helper()
def deliver(x: np.ndarray, synapses: Synapses, out: np.ndarray) -> None:
    """Write the products of the rows of `x` with each cell's weights into `out`."""
    if not len(synapses.tiles):
        if len(x) == 1:  # a matrix product would first copy all weights
            np.dot(x[0], synapses.matrix, out[0])
        else:
            np.dot(x, synapses.matrix, out)
        return
    places, values = np.empty(x.shape, np.int32), np.empty(x.shape, np.float32)
    counts = np.empty(len(x), np.int64)
    for row in range(len(x)):
        count = np.uint64(0)
        for i in range(x.shape[1]):
            places[row, count], values[row, count] = i, x[row, i]
            count += np.uint64(x[row, i] != 0)
        counts[row] = count
    for tile in range(len(synapses.tiles)):
        for row in range(len(x)):
            _add_up(synapses.tiles, tile, places, values, row, counts[row], out)  # type: ignore[call-arg]


@intrinsic
def _add_up(
    typing: Any, tiles: Any, tile: Any, places: Any, values: Any, row: Any, count: Any, out: Any
) -> Any:
    """Fill a tile of `out[row]` with the sum of values[row, n] tiles[tile, places[row, n]]."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        _, tile, _, _, row, count, _ = args
        vector, zero = ir.VectorType(ir.FloatType(), TILE), count.type(0)

        def at(argument: int, *indices: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, args[argument])
            return cgutils.get_item_pointer(context, builder, kind, array, indices)

        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, count) as loop:
            place = builder.zext(builder.load(at(2, row, loop.index)), count.type)
            weights = builder.bitcast(at(0, tile, place, zero), vector.as_pointer())
            value = builder.insert_element(vector(None), builder.load(at(3, row, loop.index)), zero)
            value = builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), TILE)(None))
            product = builder.fmul(builder.load(weights, align=4), value, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        target = at(6, row, builder.mul(tile, tile.type(TILE)))
        builder.store(builder.load(total), builder.bitcast(target, vector.as_pointer()), align=4)

    return types.void(tiles, types.int64, places, values, types.int64, types.int64, out), emit
