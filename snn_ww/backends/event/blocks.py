"""Online learning in a population, at the speed of matrix products.

A block's potentials come from one product with the weights as they stood before it. Each step
then corrects its own row for the steps before it in the block, since a cell that moved by h
towards sample s answers sample t with p + h (x_s.x_t - p). So the winners are those of one step
at a time. The block's weight changes are applied together afterwards.
"""

from typing import NamedTuple

import numpy as np

from snn_ww.backends.event.race import SLACK, latency, leader
from snn_ww.backends.event.rule import TINY, Kohonen, answer, factors, patch
from snn_ww.backends.event.tasks import ANSWER, END, READ, RING, STEPS, Board, finish, share, take
from snn_ww.network.weights import BLOCK, TIE
from snn_ww.support.compiled import helper, kernel


class Work(NamedTuple):
    """What the threads share."""

    w: np.ndarray
    squares: np.ndarray  # |w|^2 before the block
    samples: np.ndarray  # (RING, block, inputs)
    gram: np.ndarray  # (RING, block, block) the samples' products with each other
    products: np.ndarray  # (block, cells) of samples and weights
    moves: np.ndarray  # (block, cells) how far each step moves each cell
    spans: np.ndarray  # (block, 2) the run of cells that each step moves
    winners: np.ndarray
    times: np.ndarray


def learn(
    w: np.ndarray, rule: Kohonen, x: np.ndarray, order: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Change `w` in place. Returns each step's winner and its spike time (-1 if silent)."""
    (cells, inputs), real = w.shape, w.dtype
    span = min((2 * rule.window.reach_down + 1) * rule.window.columns, cells)
    size = _block_size(cells, inputs, span)
    work = Work(
        w,
        np.empty(cells, real),
        np.empty((RING, size, inputs), real),
        np.empty((RING, size, size), real),
        np.empty((size, cells), real),
        np.zeros((size, cells), real),
        np.zeros((size, 2), np.uint64),
        np.empty(len(order), np.int64),
        np.empty(len(order)),
    )
    share(_work, cells, w.size, -(-len(order) // size), threads, x, order, work, rule)
    return work.winners, work.times


def _block_size(cells: int, inputs: int, span: int) -> int:
    """Balance what a block costs once against what each pair of its steps costs.

    The costs are measured, in multiply-adds of a matrix product. The result divides BLOCK.
    """
    once, each_pair = 24 * cells * inputs + 200_000, inputs + span
    return int(np.clip(2 ** np.round(np.log2(once / each_pair) / 2), 8, BLOCK))


@kernel()
def _work(board: Board, x: np.ndarray, order: np.ndarray, work: Work, rule: Kohonen) -> None:
    size = len(work.moves)
    while True:
        kind, block, start, stop = take(board)
        if kind == END:
            return
        rows = slice(max(block, 0) * size, max(block + 1, 0) * size)
        samples = work.samples[block % RING, : len(order[rows])]
        if kind == ANSWER and block >= 0:
            before = len(order[max(block - 1, 0) * size : block * size])
            _advance(work, start, stop, work.samples[(block - 1) % RING, :before], samples)
        elif kind == READ:
            ahead, place = order[(block + 2) * size : (block + 3) * size], (block + 2) % RING
            _read(x, ahead, work.samples[place], work.gram[place])
        elif kind == STEPS:
            _steps(work, rule, samples, work.gram[block % RING], rows.start)
        finish(board, kind, block)


@helper()
def _read(x: np.ndarray, rows: np.ndarray, samples: np.ndarray, gram: np.ndarray) -> None:
    for t in range(len(rows)):
        source, target = x[rows[t]], samples[t]
        for i in range(len(source)):
            target[i] = source[i]
    samples[len(rows) :] = 0
    np.dot(samples, samples.T, gram)


@helper(fastmath=True)
def _advance(work: Work, start: int, stop: int, previous: np.ndarray, samples: np.ndarray) -> None:
    """For one tile of cells: apply the last block's moves, then answer the next block."""
    w, cells = work.w[start:stop], stop - start
    squares, products, moves, spans = work.squares, work.products, work.moves, work.spans
    zero = w.dtype.type(0)
    # Going back in time, a move counts as much as the later ones have left of it.
    kept = np.empty(cells, w.dtype)
    kept[:] = 1
    shares = np.empty((len(previous), cells), w.dtype)
    sources = np.empty(len(previous), np.int64)
    used = changes = 0
    for s in range(len(previous) - 1, -1, -1):
        if spans[s, 0] >= stop or spans[s, 1] <= start:
            continue
        move, parts, count = moves[s, start:stop], shares[used], np.int32(0)
        for j in range(cells):
            part = move[j] * kept[j]
            parts[j] = part if part > TINY else zero
            kept[j] = kept[j] - part if kept[j] > TINY else zero
            count = np.int32(count + (part > TINY))
        if count:
            sources[used] = s
            used, changes = used + 1, changes + int(count)
    dense = changes * 5 > used * cells
    total = np.empty((cells if dense else 1, w.shape[1]), w.dtype)
    if dense:
        touching = np.empty((used, w.shape[1]), w.dtype)
        for u in range(used):
            source, target = previous[sources[u]], touching[u]
            for i in range(len(source)):
                target[i] = source[i]
        np.dot(shares[:used].T, touching, total)
    for j in range(cells):
        if len(previous) and kept[j] == 1:
            continue
        row, added, keep = w[j], total[j if dense else 0], kept[j]
        if not dense:
            added[:] = 0
            for u in range(used):
                part = shares[u, j]
                if part:
                    source = previous[sources[u]]
                    for i in range(len(row)):
                        added[i] += part * source[i]
        square = zero
        for i in range(len(row)):
            value = keep * row[i] + added[i]
            row[i] = value if value > TINY else zero
            square += row[i] * row[i]
        squares[start + j] = square
    answer(samples, work.w, start, stop, products)


@helper(fastmath={"reassoc", "contract"}, error_model="numpy")
def _steps(work: Work, rule: Kohonen, samples: np.ndarray, gram: np.ndarray, first: int) -> None:
    """Run a block's cycles in order, and note in `moves` how far each moves each cell."""
    w, products, moves, spans = work.w, work.products, work.moves, work.spans
    winners, times = work.winners[first:], work.times[first:]
    cosine, threshold, ramp, rate, window = rule
    cells, columns, half = len(w), window.columns, w.dtype.type(0.5)
    squares, potential = np.empty(cells, w.dtype), np.empty((1, cells), np.float32)
    longest = w.dtype.type(cosine)
    for j in range(cells):
        squares[j] = work.squares[j]
        longest = longest if cosine else max(longest, squares[j])
    for t in range(len(samples)):
        p, move, square = products[t], moves[t], gram[t, t]
        for s in range(t):
            overlap = gram[t, s]
            for j in range(spans[s, 0], spans[s, 1]):
                p[j] += moves[s, j] * (overlap - p[j])
        if cosine:
            for j in range(cells):
                potential[0, j] = p[j] / np.sqrt(squares[j] + w.dtype.type(1e-30))
        else:
            for j in range(cells):
                potential[0, j] = p[j] - half * squares[j]
        longest = max(longest, square)
        slack = SLACK * (square + longest)
        winner, bar = leader(potential, 0, slack)
        deficit = threshold + (0.0 if cosine else square / 2) - potential[0, max(winner, 0)]
        if winner < 0 or abs(deficit - ramp[-1]) < slack:
            winner, best = _settle(w, samples, moves, t, potential, bar, cosine)
            deficit = threshold - best
        winners[t], times[t] = winner, latency(deficit, ramp)
        move[spans[t, 0] : spans[t, 1]] = 0
        spans[t] = 0
        if times[t] < 0:
            continue
        top, bottom, left, right = patch(window, winner)
        for r in range(top, bottom + 1):
            down, parity, start = factors(window, winner, r)
            line, across = np.uint64(r * columns + left), np.uint64(start + left)
            for c in range(np.uint64(max(min(right + 1, cells - r * columns) - left, 0))):
                move[line + c] = rate * down * window.across[parity, across + c]
        spans[t, 0], spans[t, 1] = top * columns + left, min(bottom * columns + right + 1, cells)
        for j in range(spans[t, 0], spans[t, 1]):
            h, stay = move[j], half + half - move[j]
            squares[j] = stay * (stay * squares[j] + (h + h) * p[j]) + h * h * square


@helper(fastmath={"reassoc", "contract"})
def _settle(
    w: np.ndarray,
    samples: np.ndarray,
    moves: np.ndarray,
    t: int,
    potential: np.ndarray,
    bar: np.float32,
    cosine: bool,
) -> tuple[int, float]:
    """Decide a close race at step t in float64, from the rivals' weights as they are by then."""
    winner, best, now = 0, -np.inf, np.empty(w.shape[1])
    for j in range(len(w)):
        if potential[0, j] < bar:
            continue
        now[:] = 0
        kept = 1.0
        for s in range(t - 1, -1, -1):
            part = kept * moves[s, j]
            if part > TINY:
                kept -= part
                for i in range(len(now)):
                    now[i] += part * samples[s, i]
        product = square = distance = 0.0
        for i in range(len(now)):
            weight = now[i] + kept * w[j, i]
            product += weight * samples[t, i]
            square += weight * weight
            distance += (weight - samples[t, i]) ** 2
        exact = product / np.sqrt(square + 1e-30) if cosine else -distance / 2
        if exact - TIE * j > best - TIE * winner:
            winner, best = j, exact
    return winner, best
