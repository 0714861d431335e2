"""Online learning in a map whose steps each move few cells, without visiting the others.

A sketch of a vector is its leading components and the length of the rest. Two vectors are at least
as far apart as their sketches, so one small product gives a floor under every distance in a block.
A cell can since have come closer only by as much as it has moved. Each step measures the cells
whose floor is below the best distance so far. So the sketches decide the speed, never the winner.
"""

from typing import NamedTuple

import numpy as np

from snn_ww.backends.event.race import latency, leader
from snn_ww.backends.event.rule import TINY, Kohonen, answer, factors, patch
from snn_ww.backends.event.tasks import ANSWER, END, READ, RING, STEPS, Board, finish, share, take
from snn_ww.network.weights import BLOCK, TIE
from snn_ww.support.compiled import helper, kernel
from snn_ww.support.parallel import single_products

MARGIN = np.float32(2e-5)
"""What float32 may get wrong in a squared distance, relative to the squared lengths."""
STALE = 0.02
"""A cell is sketched anew when it has moved by this share of the usual distance to a winner."""
MEASURING = 6
"""What measuring a distance costs, relative to its share of a matrix product."""


class Work(NamedTuple):
    """What the threads share."""

    w: np.ndarray
    centre: np.ndarray
    basis: np.ndarray  # (inputs, rank); with no columns, a sketch holds every component
    cells: np.ndarray  # their sketches
    moved: np.ndarray  # how far each cell has gone since it was sketched
    samples: np.ndarray  # (RING, BLOCK, sketch)
    squares: np.ndarray  # (RING, BLOCK) the samples' squared lengths
    ceilings: np.ndarray  # (BLOCK, cells) over w.x - |w|^2 / 2
    patience: float  # the distances that a step may measure, on average over a block
    stale: np.ndarray  # (1,) the way after which a cell is sketched anew
    end: np.ndarray  # (1,) the step at which learning stops
    winners: np.ndarray
    times: np.ndarray


def learn(
    w: np.ndarray, rule: Kohonen, x: np.ndarray, order: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Change `w` in place. Returns each step's winner and its spike time."""
    winners, times = np.empty(len(order), np.int64), np.empty(len(order))
    (cells, inputs), centre, done = w.shape, w.mean(axis=0).astype(np.float32), 0
    rank = 16 * round(np.sqrt(min(cells, inputs)) / 8)
    while steps := len(order) - done:  # with longer sketches, whenever the shortlists prove long
        basis, patience = np.empty((inputs, 0), np.float32), np.inf
        if 0 < rank <= min(cells * inputs / (cells + inputs) / 3, steps / 32):
            with single_products():
                spread = (w.astype(np.float32) - centre).T
                basis = spread @ np.random.default_rng(0).standard_normal((cells, rank), np.float32)
                basis = np.linalg.qr(spread @ (spread.T @ np.linalg.qr(basis)[0]))[0]
            patience = 2 * rank * (cells + inputs) / (MEASURING * inputs)
        length = (basis.shape[1] or inputs) + 2
        work = Work(
            w,
            centre,
            np.ascontiguousarray(basis, np.float32),
            np.empty((cells, length), np.float32),
            np.full(cells, np.inf, np.float32),
            np.empty((RING, BLOCK, length), np.float32),
            np.empty((RING, BLOCK), np.float32),
            np.empty((BLOCK, cells), np.float32),
            patience,
            np.zeros(1),
            np.array([steps]),
            winners[done:],
            times[done:],
        )
        weights, blocks = work.cells.size + basis.size, -(-steps // BLOCK)
        share(_work, cells, weights, blocks, threads, x, order[done:], work, rule)
        done, rank = done + work.end[0], 2 * rank
    return winners, times


@kernel()
def _work(board: Board, x: np.ndarray, order: np.ndarray, work: Work, rule: Kohonen) -> None:
    while True:
        kind, block, start, stop = take(board)
        if kind == END:
            return
        turn = block + 2 if kind == READ else block
        rows, place = order[: work.end[0]][max(turn, 0) * BLOCK :][:BLOCK], turn % RING
        if turn >= 0 and len(rows):
            if kind == READ:
                _read(work, x, rows, place)
            elif kind == ANSWER:
                _bound(work, start, stop, work.samples[place, : len(rows)])
            elif kind == STEPS:
                _steps(work, rule, x, rows, work.squares[place], block * BLOCK)
        finish(board, kind, block)


@helper()
def _read(work: Work, x: np.ndarray, rows: np.ndarray, place: int) -> None:
    samples, places = work.samples[place], np.empty(len(rows), np.int64)
    for t in range(len(rows)):
        places[t] = t
    _sketch(work, x, rows, samples, places)
    for t in range(len(rows)):
        work.squares[place, t], samples[t, -1] = -2 * samples[t, -1], 1


@helper()
def _bound(work: Work, start: int, stop: int, samples: np.ndarray) -> None:
    """For one tile of cells: sketch those that have gone far, and fill in the ceilings."""
    stale, count = np.empty(stop - start, np.int64), 0
    for j in range(start, stop):
        if work.moved[j] > work.stale[0]:
            stale[count], work.moved[j] = j, 0
            count += 1
    if count:
        _sketch(work, work.w, stale[:count], work.cells, stale)
    answer(samples, work.cells, start, stop, work.ceilings)


@helper(fastmath=True)
def _sketch(work: Work, x: np.ndarray, rows: np.ndarray, out: np.ndarray, at: np.ndarray) -> None:
    """Components, the length of the rest, and minus half the squared length of the whole."""
    centre, basis = work.centre, work.basis
    centred, squares = np.empty((len(rows), len(centre)), np.float32), np.empty(len(rows))
    for n in range(len(rows)):
        source, target, square = x[rows[n]], centred[n], np.float32(0)
        for i in range(len(centre)):
            target[i] = source[i] - centre[i]
            square += target[i] * target[i]
        squares[n] = square
    leading = centred
    if basis.size:
        leading = np.empty((len(rows), basis.shape[1]), np.float32)
        np.dot(centred, basis, leading)
    for n in range(len(rows)):
        source, target, square = leading[n], out[at[n]], np.float32(0)
        for i in range(len(source)):
            target[i] = source[i]
            square += source[i] * source[i]
        target[-2] = np.sqrt(max(squares[n] * (1 + MARGIN) - square, 0.0))
        target[-1] = -squares[n] * (1 - MARGIN) / 2


@helper(fastmath={"reassoc", "contract"}, error_model="numpy")
def _steps(
    work: Work, rule: Kohonen, x: np.ndarray, rows: np.ndarray, squares: np.ndarray, first: int
) -> None:
    w, moved, ceilings = work.w, work.moved, work.ceilings
    listed = np.empty(len(w) + -len(w) % 8, np.uint8)
    listed[:] = 0
    words, measured, total = listed.view(np.uint64), 0, 0.0
    for t in range(len(rows)):
        sample, ceiling, square = x[rows[t]], ceilings[t], squares[t]
        winner = max(leader(ceilings, t, 0.0)[0], 0)
        best = _square(w[winner], sample, 0.0)
        reach = np.float32(np.sqrt(best + 2 * TIE * len(w)))
        for j in range(len(w)):
            listed[j] = square - (ceiling[j] + ceiling[j]) <= (reach + moved[j]) ** 2
        listed[winner] = 0
        for word in range(len(words)):
            if not words[word]:
                continue
            for j in range(8 * word, 8 * word + 8):
                if listed[j] and square - 2 * ceiling[j] <= (reach + moved[j]) ** 2:
                    measured += 1
                    if _square(w[j], sample, w.dtype.type(0)) <= reach * reach * (1 + MARGIN):
                        exact = _square(w[j], sample, 0.0)
                        if exact + 2 * TIE * j < best + 2 * TIE * winner:
                            winner, best = j, exact
                            reach = np.float32(np.sqrt(best + 2 * TIE * len(w)))
        total += float(reach)
        work.winners[first + t], work.times[first + t] = winner, latency(best / 2, rule.ramp)
        _move(w, rule, winner, sample, moved)
    work.stale[0] = STALE * total / len(rows)
    if measured > work.patience * len(rows):
        work.end[0] = first + len(rows)


@helper(fastmath={"reassoc", "contract"})
def _square(a: np.ndarray, b: np.ndarray, total: float) -> float:
    """The squared distance, in the precision of the zero that `total` starts from."""
    for i in range(len(a)):
        gap = type(total)(a[i]) - type(total)(b[i])
        total += gap * gap
    return total


@helper(fastmath={"reassoc", "contract"})
def _move(w: np.ndarray, rule: Kohonen, winner: int, sample: np.ndarray, moved: np.ndarray) -> None:
    """Move the winner and its neighbours towards the sample, and add how far to `moved`."""
    zero, window = w.dtype.type(0), rule.window
    top, bottom, left, right = patch(window, winner)
    for r in range(top, bottom + 1):
        down, parity, start = factors(window, winner, r)
        for c in range(left, min(right + 1, len(w) - r * window.columns)):
            j, square = r * window.columns + c, zero
            row, h = w[j], w.dtype.type(rule.rate * down * window.across[parity, start + c])
            if h <= TINY:
                continue
            for i in range(len(row)):
                old = row[i]
                value = old + h * (sample[i] - old)
                row[i] = value = value if value > TINY else zero
                square += (value - old) * (value - old)
            moved[j] += np.sqrt(square)
