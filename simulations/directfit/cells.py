"""Simple cells as space partitioning, the convex decomposition, complex cells as composition."""

import _checkout  # noqa: F401

from simulations.experiments.directfit import cells, digits
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate

PANELS = {
    "adaptation": Panel(
        "Trees follow the intrinsic dimension", "dimensions", "variance left", "xy"
    ),
    "contrast": Panel("Contrast of l_p distances", "dimensions", "farthest / nearest - 1", "xy"),
    "xor": Panel("XOR as nested hulls", "darker parts lie in more hulls"),
    "shapes": Panel("Convex differences on new points", y="accuracy"),
    "comb": Panel("Lemma 1 on a comb", "teeth", "convex terms", "xy"),
    "dimension": Panel("Lemma 2: dimensions add", "circles in the product", "estimated dimension"),
    "coverage": Panel("Items that cover a product", "circles in the product", "items", "y"),
    "invariance": Panel("Composition under a shift of one pixel", y="share of cells kept"),
}


def measure(bench, seed):
    train, test = digits.draw(bench, seed, bench.size(5000, 100), bench.size(1000, 50))
    widths = bench.size([4, 16, 64, 256, 1024], [4, 64])
    yield from cells.adaptation(widths, bench.size(4000, 600), seed)
    yield from cells.contrast(widths, bench.size(500, 50), seed)
    yield from cells.decompositions(bench.size(1500, 150), train, test, seed)
    yield from cells.combs(bench.size([1, 2, 4, 8, 16, 32], [1, 4]))
    yield from cells.products(bench.size([1, 2, 3, 4, 5, 6], [1, 2]), seed)
    yield from cells.invariance(train, test, seed)


def main(bench):
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
