"""A trained retinotopic model's accuracy against time, cost and each disturbance, until it breaks.

Each seed draws its own noise. The map keeps the labels that the intact circuit gave it.
"""

from copy import copy

import _checkout  # noqa: F401
import numpy as np

from simulations.experiments.cortex import ALL_NOISE, SHIPPED, costs
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Panel, Points, tabulate
from snn_ww.evaluation import labels_of

MILLISECONDS = (10, 15, 20, 30, 50, 100, 200)
LEVELS = {
    "jitter": (0, 0.002, 0.005, 0.01, 0.02, 0.03),
    "spike_loss": (0, 0.1, 0.2, 0.3, 0.4, 0.5),
    "mismatch": (0, 0.1, 0.2, 0.3, 0.5),
    "weight_bits": (2, 3, 4, 6, 8),
}
PANELS = {
    "time": Panel("Time", "milliseconds an image", "accuracy (%)", "x"),
    "spikes": Panel("Spikes, as the time grows", "thousands an image", "accuracy (%)", "x"),
    "synaptic events": Panel("Synaptic events, likewise", "millions an image", "accuracy (%)", "x"),
    "twin": Panel("Beside the rate twin", "milliseconds an image", "cosine of the slow codes", "x"),
    "jitter": Panel("Jitter", "standard deviation (s)", "accuracy (%)"),
    "spike_loss": Panel("Lost spikes", "share lost in each layer", "accuracy (%)"),
    "mismatch": Panel("Mismatch", "spread of thresholds and time constants", "accuracy (%)"),
    "weight_bits": Panel("Coarse weights", "bits", "accuracy (%)"),
    "together": Panel("All noise, with 6 bits", "times 2 ms, 10 % and 10 %", "accuracy (%)"),
}


def measure(bench: Bench, seed: int) -> Points:
    shown = slice(bench.size(1000, 20))
    images, labels = bench.dataset.test_images[shown], labels_of(bench.dataset)[1][shown]

    def model(**changes):
        return copy(bench.trained).set_params(random_state=seed, **changes)

    for time in bench.size(MILLISECONDS, (20,)):
        yield (
            "time",
            "regular",
            time,
            (score := 100 * model(duration=time / 1000).score(images, labels)),
        )
        yield (
            "time",
            "Poisson",
            time,
            100 * model(duration=time / 1000, coding="poisson").score(images, labels),
        )
        cost = costs(model(duration=time / 1000).set_params(random_state=0), images[:100])
        yield "spikes", "regular", float(f"{cost['spikes'] / 1e3:.2g}"), score
        yield "synaptic events", "regular", float(f"{cost['synaptic events'] / 1e6:.2g}"), score
    for time in bench.size((10, 30, 100, 300, 1000), (20,)):
        a, b = (
            model(duration=time / 1000, backend=name).transform(images[:100])
            for name in ("event", "rate")
        )
        lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1) + 1e-30
        yield "twin", "regular", time, np.mean(np.vecdot(a, b) / lengths)
    for name, levels in LEVELS.items():
        for level in levels[: bench.size(None, 2)]:
            yield name, "regular", level, 100 * model(**{name: level}).score(images, labels)
    for times in bench.size((0, 1, 2, 3), (1,)):
        scaled = {name: times * ALL_NOISE[name] for name in ("jitter", "spike_loss", "mismatch")}
        yield "together", "Poisson", times, 100 * model(**ALL_NOISE | scaled).score(images, labels)


def main(bench: Bench) -> None:
    tabulate(bench, measure, PANELS)


if __name__ == "__main__":
    run(
        __file__, main, data="mnist", validate=False, model=SHIPPED, seeds=3, out=FIGURES / "cortex"
    )
