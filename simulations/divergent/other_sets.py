"""`divergent` beside `paper`, both as shipped, on small sets that they were not made for."""

import _checkout  # noqa: F401
import numpy as np
from sklearn.datasets import load_digits

from simulations.experiments.pictures import letters, patches
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, tabulate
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

    def measure(bench: Bench, seed: int) -> Points:
        for name, (images, classes) in sets.items():
            data = load_dataset(images[:most], classes[:most])
            for preset in ("paper", "divergent"):
                model = bench.new_model(preset, seed).fit(data.train_images)
                for accuracy in label_draws(model, data, draws, labels):
                    yield name, preset, f"{labels} labels", 100 * accuracy

    tabulate(bench, measure)


if __name__ == "__main__":
    run(__file__, main, seeds=2, out=FIGURES / "divergent")
