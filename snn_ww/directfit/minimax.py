"""Spread representations: the solver of equations 2 and 3."""

import warnings
from typing import Any

import numpy as np
from scipy.optimize import linprog
from sklearn.exceptions import ConvergenceWarning

from snn_ww.directfit.inputs import check_counts, check_shares, coding_problem, unit_rows
from snn_ww.support.compiled import kernel
from snn_ww.support.parallel import slices

_RELAXATION = 1.6
_BATCH_VALUES = 40_000


def spread(
    atoms: Any, X: Any, penalty: float = 0, tol: float = 1e-3, max_iter: int = 100_000
) -> np.ndarray:
    """For each row x, the code a that minimises |a @ atoms - x|^2 / 2 + lambda max|a|.

    lambda is `penalty` times the value at which the code would vanish, |atoms @ x|_1. At 0 this
    is equation 2: the least max|a| among the codes that come nearest to x.

    Douglas-Rachford splitting alternates the two terms' proximal steps: two matrix products for
    a whole batch, and a clip. A row is done when the steps agree to `tol` of the code's length.

    >>> spread([[1, 0], [0, 1], [1, 1]], [[3, 3]]).round(1).tolist()
    [[1.5, 1.5, 1.5]]
    """
    atoms, x = coding_problem(atoms, X)
    check_shares(penalty=penalty, tol=tol)
    check_counts(max_iter=max_iter)
    basis, gains, axes = np.linalg.svd(atoms, full_matrices=False)
    kept = gains > 1e-10 * gains[0]
    codes, late = np.zeros((len(x), len(atoms))), 0
    if penalty == 1 or not kept.any():
        return codes
    # In the basis, the equations say that the code's coordinates are the targets.
    targets, lengths = unit_rows(x @ axes[kept].T / gains[kept])
    basis, squares = np.ascontiguousarray(basis[:, kept]), np.square(gains[kept] / gains[0])
    for batch in slices(len(x), max(_BATCH_VALUES // len(atoms), 64)):
        late += _solve(basis, squares, targets[batch], penalty, tol, max_iter, codes[batch])
    if late:
        message = f"{late:,} of {len(x):,} codes did not reach tol={tol:g}: raise max_iter or tol"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return codes * lengths


def spread_by_simplex(atoms: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Equation 2 by SciPy's linear programme, a row at a time: the solver's reference.

    It finds the largest multiple of x that a code within [-1, 1] can make.
    """
    cost, bounds = np.append(np.zeros(len(atoms)), -1), [(-1, 1)] * len(atoms) + [(0, None)]
    codes = []
    for row in x:
        system = np.column_stack([atoms.T, -row])
        best = linprog(cost, A_eq=system, b_eq=np.zeros(len(row)), bounds=bounds).x
        codes.append(best[:-1] / best[-1])
    return np.array(codes)


def _solve(
    basis: np.ndarray,
    squares: np.ndarray,
    targets: np.ndarray,
    penalty: float,
    tol: float,
    max_iter: int,
    codes: np.ndarray,
) -> int:
    """Fill in `codes`, and return how many are not done."""
    weights = penalty * np.abs((targets * squares) @ basis.T).sum(axis=1, keepdims=True)
    # The code has a length near 1 and the subgradient one near 1 / sqrt(m): the step joins them.
    step = np.sqrt(len(basis)) * 0.5
    pulls = step * squares / (weights + step * squares)
    rows: np.ndarray = np.arange(len(targets))
    levels: np.ndarray = np.zeros(len(targets))
    state = targets @ basis.T
    clipped, gaps = np.empty_like(state), np.empty(len(state))
    for iteration in range(1, max_iter + 1):
        _clip(state, ((targets - state @ basis) * pulls) @ basis.T, step, levels, clipped, gaps)
        if iteration % 4 == 0 and (done := gaps <= tol * tol).any():
            codes[rows[done]] = clipped[done]
            rows, state, targets, pulls, levels, clipped, gaps = (
                part[~done] for part in (rows, state, targets, pulls, levels, clipped, gaps)
            )
            if not len(rows):
                break
    codes[rows] = clipped
    return int((gaps > tol * tol).sum())


@kernel(fastmath={"reassoc", "contract"})
def _clip(
    state: np.ndarray,
    moves: np.ndarray,
    step: float,
    levels: np.ndarray,
    clipped: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """The proximal step of the max norm clips at the level that takes off `step` in all."""
    for row in range(len(state)):
        z, move, code, level = state[row], moves[row], clipped[row], levels[row]
        for i in range(len(z)):
            code[i] = z[i] + 2 * move[i]
        # Newton's method from the last level: it is exact once the clipped set stays the same.
        before = -1.0
        for _ in range(len(z) + 3):
            total = count = 0.0
            for i in range(len(z)):
                over = np.float64(abs(code[i]) > level)
                total, count = total + over * abs(code[i]), count + over
            if count == before:
                break
            level, before = max((total - step) / count, 0.0) if count else 0.0, count
        gap = 0.0
        for i in range(len(z)):
            code[i] = min(max(code[i], -level), level)
            change = code[i] - z[i] - move[i]
            z[i] += _RELAXATION * change
            gap += change * change
        levels[row], gaps[row] = level, gap
