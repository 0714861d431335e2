"""The asymmetric autoencoder beside a symmetric one of as many parameters. Needs PyTorch."""

import _checkout  # noqa: F401

from simulations.experiments.directfit import digits, memory
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate

PANELS = {
    "capacity": Panel("Associative capacity", "items stored", "attractors among them", "x"),
    "occlusion": Panel("Recall from occluded digits", "share of rows lost", "share recalled"),
    "noise": Panel("Recall from noisy digits", "standard deviation", "share recalled"),
    "examples": Panel(
        "Recall with the larger decoder", "item; occluded, recalled; noisy, recalled"
    ),
    "unseen": Panel("Digits that were never stored", y="share"),
    "growth": Panel("A new class at a time", "classes met", "attractors"),
}


def measure(bench, seed):
    train, test = digits.draw(bench, seed, 1000, 500)
    networks = memory.shapes(train.halved[0].size, encoder=(64, 32), decoder=(160, 160))
    loads, steps = bench.size([32, 64, 128, 256, 512], [8]), bench.size(1500, 100)
    yield from memory.capacity(train, test, loads, networks, steps, seed)
    yield from memory.growth(
        train, each=bench.size(20, 4), classes=bench.size(10, 2), steps=steps * 2 // 3, seed=seed
    )


def main(bench):
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
