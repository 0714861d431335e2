"""How compiled threads share out online learning, in tasks that last under a millisecond.

A block's tasks are: answer it for each tile of cells, read the block after next, run its steps.
Threads that sleep on a lock between such tasks are often woken on each other's core, and two are
then no faster than one. These stay awake, but give way to any other thread that wants the core.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from snn_ww.support.compiled import helper
from snn_ww.support.parallel import workers

ANSWER, READ, STEPS, END = range(4)

RING = 4
"""Blocks of samples held at once: the last, this one, and two read ahead."""
TILE_WEIGHTS = 150_000
"""Weights in the tile of cells that makes one task."""
SHARED_WEIGHTS = 20_000
"""With fewer weights, passing results between cores takes longer than computing them."""

_give_way = types.ExternalFunction(
    "SwitchToThread" if sys.platform == "win32" else "sched_yield", types.int32()
)


class Board(NamedTuple):
    tiles: np.ndarray  # their first cells, and the number of cells
    ticket: np.ndarray  # (1,) the next task that no thread has taken
    done: np.ndarray  # (kinds, turns) finished tasks; turn 2 is the first block's


def share(
    kernel: Callable, cells: int, weights: int, blocks: int, threads: int, *args: Any
) -> None:
    """Call `kernel(board, *args)` on each thread. A step multiplies by so many `weights`."""
    count = 2 * -(-weights // (2 * TILE_WEIGHTS)) if weights >= SHARED_WEIGHTS else 1
    tiles = np.append(np.arange(0, cells, 8 * max(-(-cells // (8 * count)), 6)), cells)
    board = Board(tiles, np.zeros(1, np.int64), np.zeros((END, blocks + 3), np.int64))
    threads = min(threads, len(tiles) if count > 1 else 1)
    with workers(threads) as pool:
        others = [pool.submit(kernel, board, *args) for _ in range(threads - 1)]
        kernel(board, *args)
        for other in others:
            other.result()


@helper()
def take(board: Board) -> tuple[int, int, int, int]:
    """The next task's kind, block, and run of cells, once all that it needs is done.

    Blocks -2 and -1 are there to read ahead, and one after the last to apply what that one left.
    """
    tiles, ticket, done = board
    count = len(tiles) - 1
    turn, task = divmod(_fetch_add(ticket, 0, 1), count + 2)  # type: ignore[call-arg]
    if turn >= done.shape[1]:
        return END, 0, 0, 0
    if turn:
        _wait_for(done[STEPS], turn - 1, 1)
    if task < count:
        if turn >= 2:
            _wait_for(done[READ], turn - 2, 1)
        return ANSWER, turn - 2, tiles[task], tiles[task + 1]
    if task > count:
        _wait_for(done[ANSWER], turn, count)
    return (STEPS if task > count else READ), turn - 2, 0, 0


@helper()
def finish(board: Board, kind: int, block: int) -> None:
    _fetch_add(board.done[kind], block + 2, 1)  # type: ignore[call-arg]


@intrinsic
def _fetch_add(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Atomically add to `counters[index]`, of int64, and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(counters)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "seq_cst")

    return types.int64(counters, types.int64, types.int64), emit


@helper()
def _wait_for(counters: np.ndarray, index: int, count: int) -> None:
    while _fetch_add(counters, index, 0) < count:  # type: ignore[call-arg]
        _give_way()
