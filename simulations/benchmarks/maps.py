"""`SpikingSOM` beside fastersom, both as shipped; and what else is done with a trained map."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from benchmarks.timing import least, resized, timed
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from snn_ww import SpikingSOM, load_dataset
from snn_ww.topology import map_errors

SIZES = {(2, 2): 30_000, (4, 4): 30_000, (8, 16): 30_000, (24, 26): 30_000, (50, 100): 10_000}
"""Images are resized to each shape, for 4 to 5,000 dimensions, and so many are learned from."""

SIDES, HELD_OUT, MOST_WORK = (10, 20, 30, 80), 5000, 5e9
"""A race has three seeds, or one if a pass over the inputs takes more multiplications than this."""


def errors(weights, x, side):
    """The quantisation and the topographic error, worked out alike for both maps."""
    distances = pairwise_distances(x, weights.astype(np.float32))
    best = np.argpartition(distances, 1)[:, :2]
    apart = np.ptp(np.divmod(best, side), axis=2).max(axis=0) > 1
    return distances.min(axis=1).mean(), apart.mean()


def race(setup, side, vectors):
    x, unseen = vectors[:-HELD_OUT], vectors[-HELD_OUT:]
    seeds, times, ours = range(3 if x.size * side**2 < MOST_WORK else 1), [], []
    SpikingSOM(map_shape=(side, side), epochs=1).fit(x[:300])  # loads the compiled loops
    for seed in seeds:
        seconds, model = timed(SpikingSOM(map_shape=(side, side), random_state=seed).fit, x)
        times.append(seconds)
        ours.append(errors(model.weights_, unseen, side))
    with TemporaryDirectory() as folder:
        np.save(Path(folder, "x.npy"), x)
        peer = min(setup.peer("fastersom_peer.py", folder, side, len(seeds)))
        theirs = [errors(np.load(Path(folder, f"{seed}.npy")), unseen, side) for seed in seeds]
    row = {"side": side, "dimensions": x.shape[1], "samples": len(x), "seeds": len(seeds)}
    row |= {"seconds": min(times), "fastersom_seconds": peer, "times_faster": peer / min(times)}
    for start, found in ("", ours), ("fastersom_", theirs):
        names = f"{start}quantisation_error", f"{start}topographic_error"
        row |= dict(zip(names, np.mean(found, axis=0).tolist(), strict=True))
    return row


def rows(setup):
    images = load_dataset(setup.other).train_images
    for shape, count in SIZES.items():
        vectors = resized(images[: count + HELD_OUT], shape)
        for side in SIDES:
            yield race(setup, side, vectors)


def analysis_rows(setup):
    """`suggest`, and `map_errors` beside the distances alone from SciPy."""
    images = load_dataset(setup.other).train_images[:30_000]
    x = resized(images, (8, 16))
    for side in 60, 100:
        torn = {"epochs": 1, "map_rate": (0.5, 0.05), "map_sigma": (4, 0.01)}
        model = SpikingSOM(map_shape=(side, side), voters=6, random_state=0, **torn).fit(x)
        for count in 30, 600:
            row = {"task": f"suggest {count}", "side": side, "dimensions": x.shape[1]}
            yield row | {"seconds": least(model.suggest, x, count), "cdist_seconds": None}
    for shape in (2, 2), (8, 16), (24, 26):
        x = resized(images[:5000], shape)
        for side in 10, 30:
            model = SpikingSOM(map_shape=(side, side), random_state=0).fit(x)
            row = {"task": "map_errors", "side": side, "dimensions": x.shape[1]}
            times = least(map_errors, model, x), least(cdist, x, model.weights_)
            yield row | dict(zip(("seconds", "cdist_seconds"), times, strict=True))
