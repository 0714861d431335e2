"""`SpikingSOM` beside XPySom and MiniSom, over the paper's schedule."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks.timing import least, resized
from sklearn.metrics import pairwise_distances_argmin_min

from snn_ww import SpikingSOM, load_dataset

SHAPES = (4, 4), (29, 31)
"""Images are resized to these, for 16 and 899 dimensions."""
SAMPLES, HELD_OUT = 10_000, 2000


def race(setup, side, vectors):
    x, unseen = vectors[:-HELD_OUT], vectors[-HELD_OUT:]

    def error(weights):
        weights = weights.reshape(side * side, -1).astype(np.float32)
        return float(pairwise_distances_argmin_min(unseen, weights)[1].mean())

    model = SpikingSOM.from_preset("paper", map_shape=(side, side), random_state=0)
    ours = least(model.fit, x) / (model.epochs * len(x))
    row = {"samples": len(x), "side": side, "dimensions": x.shape[1]}
    row |= {"microseconds": 1e6 * ours, "error": error(model.weights_)}
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), x)
        for peer, seconds in setup.peer("som_peers.py", folder, side).items():
            weights = Path(folder, f"{peer}.npy")
            row[f"times_{peer}"] = seconds / ours
            row[f"error_{peer}"] = error(np.load(weights)) if weights.exists() else ""
    return row


def rows(setup):
    images = load_dataset(setup.other).train_images[: SAMPLES + HELD_OUT]
    for shape in SHAPES:
        for side in (10, 30):
            yield race(setup, side, resized(images, shape))
