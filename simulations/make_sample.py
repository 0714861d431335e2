"""Draw the package's embedded sample from MNIST (Yann LeCun, Corinna Cortes, Christopher Burges).

Both parts come from MNIST's training set, so work on the sample never touches its test set.
"""

import _checkout  # noqa: F401
import numpy as np

from simulations.harness import Bench, run
from snn_ww.data.datasets import SAMPLE
from snn_ww.support.files import atomic

CREDIT = "Drawn from MNIST, by Yann LeCun, Corinna Cortes and Christopher J. C. Burges."


def main(bench: Bench) -> None:
    images, labels = bench.dataset.train_images, bench.dataset.train_labels
    pools = np.split(np.arange(len(images)), [len(images) * 5 // 6])
    rng, arrays = np.random.default_rng(0), {"credit": np.array(CREDIT)}
    for part, pool, each in zip(
        ("train", "test"), pools, bench.size((500, 100), (5, 1)), strict=True
    ):
        classes = [pool[labels[pool] == digit] for digit in range(10)]
        drawn = np.concatenate([rng.choice(members, each, replace=False) for members in classes])
        rng.shuffle(drawn)
        arrays[f"{part}_images"] = images[drawn]
        arrays[f"{part}_labels"] = labels[drawn].astype(np.uint8)
    with atomic(bench.out / SAMPLE.name, overwrite=True) as file:
        np.savez_compressed(file, **arrays)


if __name__ == "__main__":
    run(__file__, main, data="mnist", out=SAMPLE.parent)
