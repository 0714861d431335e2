"""Accuracy of the divergent model against jitter, alone and with other noise, until it breaks.

Without --model it trains one. Each seed draws its own noise, and its own labels, which are shown to
the intact circuit.
"""

from copy import copy

import _checkout  # noqa: F401

from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, tabulate
from snn_ww.evaluation import labels_of
from snn_ww.job import LABELS, draw_labels

MILLISECONDS = (0, 0.5, 1, 1.5, 2, 3)
BESIDE = {"alone": {}, "with 5 % loss and 6 bits": {"spike_loss": 0.05, "weight_bits": 6}}


def main(bench: Bench, preset: str = "divergent", images: int = 2000) -> None:
    data = first(bench.dataset, bench.size(None, 600))
    model = bench.trained if bench.model else bench.new_model(preset, 0).fit(data.train_images)
    (known, truth), shown = labels_of(data), slice(bench.size(images, 50))
    levels, test = bench.size(MILLISECONDS, (0, 1)), (data.test_images[shown], truth[shown])

    def measure(bench: Bench, seed: int) -> Points:
        rows = draw_labels(known, LABELS, seed, every_class=False)
        intact = copy(model).set_params(random_state=seed)
        intact.label(data.train_images[rows], known[rows], keep=False)
        for name, others in BESIDE.items():
            for level in levels:
                disturbed = copy(intact).set_params(jitter=level / 1000, **others)
                yield "jitter, ms", name, level, 100 * disturbed.score(*test)

    tabulate(bench, measure)


if __name__ == "__main__":
    run(
        __file__, main, data="mnist", validate=False, model=None, seeds=3, out=FIGURES / "divergent"
    )
