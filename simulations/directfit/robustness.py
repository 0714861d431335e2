"""Recognition under rotation, illumination, occlusion and noise (section IV-C)."""

import _checkout  # noqa: F401

from simulations.experiments.directfit import digits, robustness
from simulations.harness import FIGURES, ON_DIGITS, run
from simulations.harness.series import Panel, tabulate

PANELS = {
    "rotation": Panel("Rotation", "degrees", "accuracy"),
    "escape": Panel("Rotation sets off the escape mechanism", "degrees", "share that is novel"),
    "illumination": Panel("Illumination", "share of the light lost", "accuracy"),
    "occlusion": Panel("Occlusion", "share of rows lost", "accuracy"),
    "noise": Panel("Noise", "standard deviation", "accuracy"),
}
LEVELS = {
    "rotation": [0, 15, 30, 45, 60, 90],
    "illumination": [0, 0.3, 0.6, 0.9],
    "occlusion": [0, 0.1, 0.2, 0.3, 0.4],
    "noise": [0, 0.05, 0.1, 0.2, 0.4],
}


def measure(bench, seed):
    train, test = digits.draw(bench, seed, bench.size(10_000, 80), bench.size(1000, 15))
    levels = {name: bench.size(own, [own[0], own[-1]]) for name, own in LEVELS.items()}
    yield from robustness.recognition(train, test, levels, seed)


def main(bench):
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(__file__, main, **ON_DIGITS, seeds=3, out=FIGURES / "directfit")
