"""Make models/mnist-cortex.npz, and draw the raster that opens the README.

--keep names a folder of trained models, as for accuracy.py.
"""

from pathlib import Path

import _checkout  # noqa: F401
import numpy as np

from simulations.experiments.cortex import SHIPPED, trained
from simulations.harness import FIGURES, Bench, first, run
from snn_ww import plots
from snn_ww.evaluation import labels_of
from snn_ww.job import LABELS, draw_labels


def main(bench: Bench, keep: Path | None = None) -> None:
    data = first(bench.dataset, bench.size(None, 600))
    model, (known, truth) = trained(bench, "cortex", 0, data.train_images, keep), labels_of(data)
    rows = draw_labels(known, LABELS, 0)
    model.set_params(n_jobs=None).label(data.train_images[rows], known[rows])
    model.save(bench.size(SHIPPED, bench.out / SHIPPED.name), overwrite=True)
    print(f"Accuracy: {model.score(data.test_images, truth):.2%}")
    digits = data.test_images[np.unique(truth, return_index=True)[1][[2, 5, 7]]]
    bench.write_figure(plots.raster(model.record(digits)), bench.out / "raster.png")


if __name__ == "__main__":
    run(__file__, main, data="mnist", out=FIGURES / "cortex")
