"""`colour` as shipped on a folder of photographs, beside `divergent` on their grey versions.

Both work at the size that `colour` chooses. Give the folder as --data, with a subfolder a class.
"""

import _checkout  # noqa: F401

from simulations.experiments.colour import TINY
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, pooled
from snn_ww.evaluation import label_draws


def main(bench: Bench, labels: int = 200) -> None:
    data, draws = first(bench.dataset, bench.size(None, 300)), bench.size(5, 1)

    def measure(seed: int) -> Points:
        colour = bench.new_model("colour", seed, **bench.size({}, TINY)).fit(data.train_images)
        grey = bench.new_model("divergent", seed, channels=1, photo_side=colour.photo_side)
        models = {"colour": colour, "divergent, grey": grey.fit(data.train_images)}
        for name, model in models.items():
            for accuracy in label_draws(model, data, draws, labels):
                yield "accuracy", name, f"{labels} labels", 100 * accuracy

    bench.write_table(pooled(point for seed in range(bench.seeds) for point in measure(seed))[0])


if __name__ == "__main__":
    run(__file__, main, data="cifar-10", seeds=3, out=FIGURES / "colour")
