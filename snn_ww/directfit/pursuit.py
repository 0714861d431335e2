"""Basis pursuit (Chen, Donoho and Saunders), exact and with a penalty."""

from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import linprog

from snn_ww.directfit.inputs import check_shares, coding_problem, unit_rows
from snn_ww.support.compiled import kernel

_RIDGE = 1e-11


def basis_pursuit(atoms: Any, X: Any, penalty: float = 0) -> np.ndarray:
    """For each row x, the code c that minimises |c @ atoms - x|^2 / 2 + penalty |x| |c|_1.

    Without a penalty it is the code of least l1 norm among those that come nearest to x.

    >>> basis_pursuit([[1, 0], [0, 1], [1, 1]], [[3, 3]]).round(3).tolist()
    [[0.0, 0.0, 3.0]]
    """
    atoms, x = coding_problem(atoms, X)
    check_shares(penalty=penalty)
    x, lengths = unit_rows(x)
    if penalty:
        return lengths * _active_set(atoms @ atoms.T, x @ atoms.T, float(penalty))
    span = orth(atoms.T)
    system = np.vstack([atoms @ span, -atoms @ span]).T
    cost = np.ones(system.shape[1])
    parts = np.array([linprog(cost, A_eq=system, b_eq=row).x for row in x @ span])
    codes = parts[:, : len(atoms)] - parts[:, len(atoms) :]
    return lengths * codes * (np.abs(codes) > 1e-9 * np.abs(codes).max(axis=1, keepdims=True))


@kernel(fastmath={"reassoc", "contract"})
def _active_set(gram: np.ndarray, matches: np.ndarray, penalty: float) -> np.ndarray:
    """Lawson and Hanson's method, with signs: add the atom that best matches the residual, move
    towards the best code on the active atoms, and drop one whose coefficient would change sign.

    A composite atom may lie in the span of active ones. The ridge then sends the step far along
    the direction that leaves the fit as it is, until one of them drops out.
    """
    size = len(gram)
    codes, lower = np.zeros(matches.shape), np.empty((size, size))
    active, signs = np.empty(size, np.intp), np.empty(size)
    goal, residual = np.empty(size), np.empty(size)
    for row in range(len(matches)):
        code, count, factored = codes[row], 0, 0
        for _ in range(20 * size):
            for j in range(size):
                residual[j] = matches[row, j]
            for atom in active[:count]:
                weight = code[atom]
                for j in range(size):
                    residual[j] -= weight * gram[atom, j]
            best, top = -1, penalty * (1 + 1e-7)
            for j in range(size):
                if abs(residual[j]) > top and code[j] == 0:
                    best, top = j, abs(residual[j])
            if best < 0:
                break
            active[count], signs[count], count = best, np.sign(residual[best]), count + 1
            while count:
                for i in range(count):
                    goal[i] = matches[row, active[i]] - penalty * signs[i]
                _solve(gram, active[:count], lower, factored, goal)
                share, dropped, factored = 1.0, -1, count
                for i in range(count):
                    now = code[active[i]]
                    if goal[i] * signs[i] < 0 and now / (now - goal[i]) < share:
                        share, dropped = now / (now - goal[i]), i
                for i in range(count):
                    code[active[i]] += share * (goal[i] - code[active[i]])
                if dropped < 0:
                    break
                code[active[dropped]], count, factored = 0, count - 1, dropped
                for i in range(dropped, count):
                    active[i], signs[i] = active[i + 1], signs[i + 1]
    return codes


@kernel(fastmath={"reassoc", "contract"})
def _solve(
    gram: np.ndarray, active: np.ndarray, lower: np.ndarray, factored: int, values: np.ndarray
) -> None:
    """Solve the active atoms' system in place. `lower` holds `factored` rows of its Cholesky."""
    for i in range(factored, len(active)):
        for j in range(i + 1):
            rest = gram[active[i], active[j]]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            ridge = _RIDGE * gram[active[i], active[i]]
            lower[i, j] = rest / lower[j, j] if j < i else np.sqrt(max(rest, 0) + ridge)
    for i in range(len(active)):
        rest = values[i]
        for k in range(i):
            rest -= lower[i, k] * values[k]
        values[i] = rest / lower[i, i]
    for i in range(len(active) - 1, -1, -1):
        values[i] = solved = values[i] / lower[i, i]
        for k in range(i):
            values[k] -= lower[i, k] * solved
