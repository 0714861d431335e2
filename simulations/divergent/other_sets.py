"""`divergent` beside `paper`, both as shipped, on small sets that they were not made for."""

import _checkout  # noqa: F401
import numpy as np
from sklearn.datasets import load_digits

from simulations.experiments.pictures import letters, patches
from simulations.harness import Bench, mean_and_spread, run
from snn_ww import load_dataset
from snn_ww.evaluation import label_draws


def main(bench: Bench, fashion: str = "fashion-mnist", labels: int = 200) -> None:
    digits, clothes = load_digits(), load_dataset(bench.size(fashion, "sample"))
    sets = {
        "8 x 8 digits": (digits.images / 16, digits.target),
        "letters": letters(bench.size(3000, 300), np.random.default_rng(0)),
        "photo patches": patches(bench.size(2400, 300)),
        "clothes": (clothes.train_images[:3000], clothes.train_labels[:3000]),
    }
    most, draws = bench.size((None, 10), (300, 2))
    for name, (images, classes) in sets.items():
        data = load_dataset(images[:most], classes[:most])
        for preset in ("paper", "divergent"):
            models = (bench.new_model(preset, seed) for seed in range(bench.seeds))
            scores = [label_draws(m.fit(data.train_images), data, draws, labels) for m in models]
            print(f"{name}, {preset}: {mean_and_spread(scores):.1%}", flush=True)


if __name__ == "__main__":
    run(__file__, main, seeds=2)
