"""Layered thresholding and composite dictionaries, on planted codes and on digits."""

import _checkout  # noqa: F401

from simulations.experiments.directfit import digits, sparse
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate

PANELS = {
    "layered": Panel("Equation 1 on planted codes", "planted atoms, of 32", "exact supports", "x"),
    "active": Panel("Sparsity against depth", "layer", "coefficients in use", "y"),
    "planted": Panel("Basis pursuit on planted pairs", "planted pairs", "coefficients in use"),
    "digits": Panel("Digits to an error of 30 %", y="coefficients in use"),
    "restoring": Panel("Restoring damaged digits", y="relative error"),
    "coherence": Panel("Coherence of 256 atoms", "dimensions", "largest cosine", "x"),
}


def measure(bench, seed):
    train, test = digits.draw(bench, seed, bench.size(5000, 60), bench.size(300, 10))
    yield from sparse.layered_recovery(
        bench.size([1, 2, 4, 8, 16, 32], [1, 32]), bench.size(100, 5), seed
    )
    yield from sparse.depth_sparsity(train.images[: bench.size(200, 4)], test.images, seed)
    yield from sparse.composite_recovery(bench.size([1, 2, 3, 4], [1, 2]), bench.size(30, 2), seed)
    yield from sparse.composite_digits(train.halved, test.halved, bench.size(64, 8), seed)
    yield from sparse.coherences([16, 64, 256, 1024], seed)


def main(bench):
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
