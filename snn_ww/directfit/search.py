"""The compiled steps of a neighbour search."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from snn_ww.support.compiled import kernel
from snn_ww.support.parallel import slices

Found = tuple[np.ndarray, np.ndarray]
"""For each query, the values of its best items, in order, and these items."""

_FAST = {"reassoc", "contract"}


@intrinsic
def _prefetch(typing: Any, address: Any) -> Any:
    """Ask the processor to bring in a cache line, and go on without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        call = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(call, [builder.inttoptr(args[0], pointer), number(0), number(2), number(1)])

    return types.void(types.int64), emit


@kernel(inline="always")
def _fetch_row(matrix: np.ndarray, row: int) -> None:
    start, size = np.int64(matrix.ctypes.data) + row * matrix.strides[0], matrix.strides[0]
    for address in range(start & -64, start + size, 64):
        _prefetch(address)  # type: ignore[call-arg]


@kernel(fastmath=_FAST)
def _cutoff(values: np.ndarray, weights: np.ndarray, wanted: int) -> np.float32:
    """A level at or under which the values weigh at least `wanted`, and little more.

    Bisection reads the values several times, but in vector registers and without branches.
    """
    low = high = values[0]
    for i in range(0, len(values), 16):
        low, high = min(low, values[i]), max(high, values[i])
    level, enough, step = low, np.float32(np.inf), high - low + np.float32(1e-30)
    low = np.float32(-np.inf)
    for _ in range(64):
        weight = np.float32(0)
        for i in range(len(values)):
            weight += weights[i] if values[i] <= level else np.float32(0)
        if weight >= wanted:
            enough = level
            if weight <= 1.1 * wanted:
                break
        else:
            low = level
        if np.isinf(low) or np.isinf(enough):
            level += step if np.isinf(enough) else -step
            step += step
        else:
            level = low + (enough - low) * np.float32(0.4)
            if not low < level < enough:
                break
    return enough


@kernel()
def mark_neighbourhoods(
    simple: np.ndarray,
    links: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    wanted: int,
    marks: np.ndarray,
) -> None:
    """For each query, set the bits of about `wanted` items in one tree's nearest root cells.

    A complex cell's squared distance is the sum of its parts', so one pass up the tree gives all.
    The root is searched only within the neighbourhood of its first factor (lemma 3). Root cells
    with the same first part are a row, which starts at `rows`; their items start at `starts`.
    """
    first, inner = simple.shape[1], len(links) - len(starts) + 1
    roots, table = links[inner:], np.empty(first + inner, np.float32)
    row_squares, row_sizes = (
        np.empty(len(rows) - 1, np.float32),
        np.empty(len(rows) - 1, np.float32),
    )
    squares, sizes = np.empty(len(roots), np.float32), np.empty(len(roots), np.float32)
    near = np.empty(len(roots), np.uint32)
    for row in range(len(row_sizes)):
        row_sizes[row] = starts[rows[row + 1]] - starts[rows[row]]
    # Two independent neighbourhoods that each hold a share s of the items meet in a share s**2.
    wide = min(int(1.5 * np.sqrt(wanted * len(members))), len(members))
    for query in range(len(simple)):
        for cell in range(first):
            table[cell] = simple[query, cell]
        for cell in range(inner):
            table[first + cell] = table[links[cell, 0]] + table[links[cell, 1]]
        for row in range(len(row_squares)):
            row_squares[row] = table[roots[rows[row], 0]]
        level, count = _cutoff(row_squares, row_sizes, wide), np.uint64(0)
        for row in range(len(row_squares)):
            if row_squares[row] <= level:
                for root in range(rows[row], rows[row + 1]):
                    near[count], sizes[count] = root, starts[root + 1] - starts[root]
                    squares[count] = row_squares[row] + table[roots[root, 1]]
                    count += np.uint64(1)
        level = _cutoff(squares[:count], sizes, wanted)
        for i in range(count):
            if squares[i] <= level:
                for place in range(starts[near[i]], starts[near[i] + 1]):
                    item = members[place]
                    marks[query, item >> 6] |= np.uint64(1) << np.uint64(item & 63)


@kernel(fastmath=_FAST)
def _squared_distance(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@kernel()
def _sketch_distance(a: np.ndarray, b: np.ndarray) -> np.int32:
    total = np.int32(0)
    for i in range(len(a)):
        gap = np.int16(a[i] - b[i])
        total = np.int32(total + np.int32(gap) * np.int32(gap))
    return total


@kernel()
def _keep(squares: np.ndarray, items: np.ndarray, square: np.float32, item: int) -> None:
    """Put an item among the sorted best, in place of the worst."""
    place = len(items) - 1
    while place and squares[place - 1] > square:
        squares[place], items[place] = squares[place - 1], items[place - 1]
        place -= 1
    squares[place], items[place] = square, item


@kernel()
def rank_marked(
    marks: np.ndarray,
    sketches: np.ndarray,
    data: np.ndarray,
    query_sketches: np.ndarray,
    queries: np.ndarray,
    shortlist: int,
    squares: np.ndarray,
    items: np.ndarray,
) -> None:
    """Shortlist each query's marked items by their sketches, and keep the nearest of these."""
    marked, rough = np.empty(len(data), np.uint32), np.empty(len(data), np.float32)
    ones = np.ones(len(data), np.float32)
    for query in range(len(queries)):
        count = 0
        for word in range(marks.shape[1]):
            bits = marks[query, word]
            while bits:
                marked[count] = 64 * word + trailing_zeros(bits)  # type: ignore[call-arg]
                bits &= bits - np.uint64(1)
                count += 1
        sketch, listed = query_sketches[query], 0
        for i in range(count):
            _fetch_row(sketches, marked[min(i + 24, count - 1)])
            rough[i] = _sketch_distance(sketches[marked[i]], sketch)
        level = _cutoff(rough[:count], ones, min(shortlist, count))
        for i in range(count):
            marked[listed] = marked[i]
            listed += rough[i] <= level
        for i in range(listed):
            _fetch_row(data, marked[min(i + 2, listed - 1)])
            square = _squared_distance(data[marked[i]], queries[query])
            if square < squares[query, -1]:
                _keep(squares[query], items[query], square, marked[i])
                if not squares[query, -1]:
                    break  # copies of the query: the shortlist holds them all, however many


@kernel()
def _keep_smallest(values: np.ndarray, first: int, best: np.ndarray, items: np.ndarray) -> None:
    """Merge each row's values, of the items from `first` on, into its sorted best."""
    for row in range(len(values)):
        for start in range(0, values.shape[1], 64):
            run, worst, better = values[row, start : start + 64], best[row, -1], 0
            for i in range(len(run)):
                better += run[i] < worst
            for i in range(len(run) if better else 0):
                if run[i] < best[row, -1]:
                    _keep(best[row], items[row], run[i], first + start + i)


def nothing_yet(queries: int, count: int) -> Found:
    """The values and items of a search's best results, before it starts."""
    return np.full((queries, count), np.inf, np.float32), np.zeros((queries, count), np.intp)


def scan(queries: np.ndarray, rows: Callable[[slice], np.ndarray], size: int, count: int) -> Found:
    """Brute force by BLAS: each query's `count` largest inner products, and the items with these.

    `rows` gives the float32 vectors of a slice of the `size` items.
    """
    (best, items), negated = nothing_yet(len(queries), count), -queries.astype(np.float32)
    for block in slices(size, 2048):
        columns = rows(block).T
        for batch in slices(len(queries), 1024):
            _keep_smallest(negated[batch] @ columns, block.start, best[batch], items[batch])
    return -best, items
