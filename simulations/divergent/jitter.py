"""Accuracy of the divergent model against jitter, up to where it breaks.

Without --model it trains one. Each seed draws its own noise, and its own labels, which are shown to
the intact circuit.
"""

from copy import copy

import _checkout  # noqa: F401
import numpy as np

from simulations.harness import FIGURES, Bench, first, run
from snn_ww.evaluation import labels_of
from snn_ww.job import LABELS, draw_labels

MILLISECONDS = (0, 0.1, 0.3, 0.5, 1, 1.5, 2, 3, 4)


def main(bench: Bench, preset: str = "divergent", images: int = 10_000) -> None:
    data = first(bench.dataset, bench.size(None, 600))
    model = bench.trained if bench.model else bench.new_model(preset, 0).fit(data.train_images)
    (known, truth), shown = labels_of(data), slice(bench.size(images, 50))
    levels, test = bench.size(MILLISECONDS, (0, 1)), (data.test_images[shown], truth[shown])
    scores = np.empty((len(levels), bench.seeds))
    for seed in range(bench.seeds):
        rows = draw_labels(known, LABELS, seed, every_class=False)
        intact = copy(model).set_params(random_state=seed)
        intact.label(data.train_images[rows], known[rows], keep=False)
        for row, level in enumerate(levels):
            scores[row, seed] = 100 * copy(intact).set_params(jitter=level / 1000).score(*test)
    bench.write_table(
        [
            {"jitter_ms": level, "accuracy": f"{own.mean():.2f}", "spread": f"{own.std():.2f}"}
            for level, own in zip(levels, scores, strict=True)
        ]
    )


if __name__ == "__main__":
    run(
        __file__, main, data="mnist", validate=False, model=None, seeds=3, out=FIGURES / "divergent"
    )
