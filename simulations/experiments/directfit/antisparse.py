"""Sections IV-B and IV-C: spread codes, their bits, their recursion and their symmetry."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.linalg import block_diag
from sklearn.base import clone

from simulations.experiments.directfit.neighbours import brute_force, recall
from simulations.harness.series import Points
from snn_ww.directfit import AntiSparseCoder, BinaryNeighbors, FrameCoder, basis_pursuit, spread
from snn_ww.directfit.antisparse import tight_frame
from snn_ww.directfit.atoms import all_pairs
from snn_ww.directfit.inputs import unit_rows
from snn_ww.directfit.minimax import spread_by_simplex
from snn_ww.support.seeds import generator

CODERS = {
    "anti-sparse, eq. 3": AntiSparseCoder(),
    "anti-sparse, eq. 2": AntiSparseCoder(penalty=0, tol=0.01),
    "signs, tight frame": FrameCoder(),
    "signs, Gaussian": FrameCoder(frame="gaussian"),
}


def _peaks(codes: np.ndarray) -> np.ndarray:
    return np.abs(codes).max(axis=1)


def solver(tolerances: Sequence[float], count: int, seed: int) -> Points:
    """Against the linear programme, at n = 16 and m = 64: the optimum, and its saturation."""
    random = generator(seed, "solver")
    atoms, x = tight_frame(64, 16, random), random.normal(size=(count, 16))

    def saturated(codes: np.ndarray) -> float:
        return float(np.mean((_peaks(codes) * (1 - 1e-9) <= np.abs(codes).T).sum(axis=0) == 49))

    exact = spread_by_simplex(atoms, x)
    for tol in tolerances:
        codes = spread(atoms, x, tol=tol, max_iter=1_000_000)
        yield "solver", "worst error", tol, np.abs(_peaks(codes) / _peaks(exact) - 1).max()
        yield "saturation", "batched solver", tol, saturated(codes)
        yield "saturation", "linear programme", tol, saturated(exact)


def hashing(
    panel: str,
    items: np.ndarray,
    queries: np.ndarray,
    cases: Mapping[tuple[str, int], FrameCoder],
    seed: int,
) -> Points:
    """For each (series, x) and its coder: the true ten neighbours in the coded space that are
    among the first ten by Hamming distance, and by the cosine with the decoded bits.
    """
    for (series, x), coder in cases.items():
        index = BinaryNeighbors(coder=coder, random_state=seed).fit(items)
        truth = brute_force(index.coder_.coordinates(items))(index.coder_.coordinates(queries))
        for metric in ("hamming", "cosine"):
            found = index.set_params(metric=metric).kneighbors(queries)[1]
            yield f"{panel}, {metric}", series, x, recall(found, truth)


def by_bits(bits: Sequence[int], width: int | None, names: Sequence[str] = tuple(CODERS)) -> dict:
    """Cases for `hashing`: the coders at each length."""
    return {
        (name, count): clone(CODERS[name]).set_params(n_bits=count, n_components=width)
        for count in bits
        for name in names
    }


def by_depth(depths: Sequence[int], bits: int, width: int) -> dict:
    """Cases for `hashing`: the recursive coder in ever more parts, beside signs of those frames."""
    return {
        (name, 2**depth): clone(CODERS[name]).set_params(
            n_bits=bits, n_components=width, depth=depth
        )
        for depth in depths
        for name in ("anti-sparse, eq. 3", "signs, tight frame")
    }


def substructure(count: int, seed: int) -> Points:
    """The largest coefficient of a code put together from two halves' optima, over the least.

    On the pairs [left_i, right_j] and [left_i, -right_j], the halves' codes a and b give the
    coefficients (a_i + b_j) / 2m and (a_i - b_j) / 2m.
    """
    random = generator(seed, "substructure")
    left, right = tight_frame(12, 4, random), tight_frame(12, 4, random)
    x = random.normal(size=(count, 8))
    a, b = spread_by_simplex(left, x[:, :4]), spread_by_simplex(right, x[:, 4:])
    pairs = (a[:, :, None] + np.hstack([b, -b])[:, None]).reshape(count, -1) / 24
    built = {
        "direct sum": (block_diag(left, right), np.hstack([a, b])),
        "all pairs": (all_pairs(left, np.vstack([right, -right])), pairs),
    }
    for name, (atoms, codes) in built.items():
        ratio = np.mean(_peaks(codes) / _peaks(spread_by_simplex(atoms, x)))
        yield "substructure", "ratio", name, ratio
        yield "substructure residual", "largest", name, np.abs(codes @ atoms - x).max()


def norms(count: int, seed: int) -> Points:
    """For the codes of least l_inf, l_2 and l_1 norm: their symmetry, and what damage costs."""
    random = generator(seed, "norms")
    atoms, x = tight_frame(64, 16, random), unit_rows(random.normal(size=(count, 16)))[0]
    solvers = {"l-infinity": spread, "l2": lambda d, y: y @ d.T, "l1": basis_pursuit}
    for name, solve in solvers.items():
        codes = solve(atoms, x)
        yield "symmetry", name, "code(x) + code(-x)", np.abs(codes + solve(atoms, -x)).max()
        residual = np.linalg.norm(-codes @ atoms - x, axis=1).mean()
        yield "symmetry", name, "residual of -code(x)", residual
        rank = np.argsort(np.argsort(-np.abs(codes)))
        damaged = {
            "signs only": np.where(codes > 0, 1, -1),
            "largest 6 lost": codes * (rank >= 6),
            "random 6 lost": codes * (random.permuted(rank, axis=1) >= 6),
        }
        for damage, left in damaged.items():
            error = np.linalg.norm(unit_rows(left @ atoms)[0] - x, axis=1).mean()
            yield "damage", name, damage, error
