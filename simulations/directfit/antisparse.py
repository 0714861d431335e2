"""Anti-sparse coding: the solver, binary codes for neighbour search, recursion and symmetry."""

import _checkout  # noqa: F401

from simulations.experiments.directfit import antisparse, digits
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate

PANELS = {
    "saturation": Panel("m - n + 1 coefficients at the limit", "tolerance", "share of codes", "x"),
    "bits, hamming": Panel("32 dimensions, Hamming distance", "bits", "recall@10", "x"),
    "bits, cosine": Panel("32 dimensions, decoded bits", "bits", "recall@10", "x"),
    "parts, hamming": Panel("The recursive coder, 256 bits", "subspaces", "recall@10", "x"),
    "substructure": Panel("A code built from the halves' optima", y="peak / least peak"),
    "damage": Panel("Damage to a code of 64 coefficients", y="error of the direction"),
}


def measure(bench, seed):
    train, test = digits.draw(bench, seed, bench.size(10_000, 150), bench.size(500, 20))
    items, queries, few = train.codes, test.codes, bench.size(50, 3)
    yield from antisparse.solver(bench.size([1e-7, 1e-5, 1e-4, 1e-3], [1e-3]), few, seed)
    bits = antisparse.by_bits(bench.size([32, 40, 64, 128, 256, 512], [128]), 32)
    yield from antisparse.hashing("bits", items, queries, bits, seed)
    parts = antisparse.by_depth(bench.size([0, 1, 2, 3, 4], [2]), 256, 32)
    yield from antisparse.hashing("parts", items, queries, parts, seed)
    if not bench.quick:
        coders = ["anti-sparse, eq. 3", "signs, tight frame", "signs, Gaussian"]
        whole = antisparse.by_bits([2 * items.shape[1]], None, coders)
        yield from antisparse.hashing("whole codes", items[:2000], queries, whole, seed)
    yield from antisparse.substructure(few, seed)
    yield from antisparse.norms(few, seed)


def main(bench):
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
