"""Does the order of events decide the answer? A bar moves left or right, and a word runs backwards.

The presets are as shipped. In the control, all signals are shuffled in time before they are used.
"""

import _checkout  # noqa: F401

from simulations.experiments.order import shuffled_events, shuffled_sounds
from simulations.experiments.senses import MADE_UP, TINY
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, pooled
from snn_ww import WhatWhereSOM, plots

SHUFFLES = {"events": shuffled_events, "speech": shuffled_sounds}


def main(bench: Bench, labels: int = 20) -> None:
    def measure(preset: str, seed: int) -> Points:
        train, known = MADE_UP[preset](bench.size(100, 30), 2 * seed)
        tests, truth = MADE_UP[preset](bench.size(200, 30), 2 * seed + 1)
        controls = SHUFFLES[preset](train, seed), SHUFFLES[preset](tests, seed)
        for name, (learned, tested) in {"in order": (train, tests), "shuffled": controls}.items():
            model = WhatWhereSOM.from_preset(preset, random_state=seed, **bench.size({}, TINY))
            model.fit(learned).label(learned[:labels], known[:labels])
            yield "accuracy", preset, name, 100 * model.score(tested, truth)
            if name == "in order" and not seed:
                bench.write_figure(
                    plots.raster(model.record(tested[:2])), bench.out / f"{preset}.png"
                )

    runs = (measure(preset, seed) for preset in MADE_UP for seed in range(bench.seeds))
    bench.write_table(pooled(point for points in runs for point in points)[0])


if __name__ == "__main__":
    run(__file__, main, seeds=3, out=FIGURES / "senses")
