"""How well unseen classes stand out, when no layer has learned from them."""

from typing import Annotated

import _checkout  # noqa: F401
import numpy as np
import typer

from simulations.experiments.continual import auroc, novelty_auroc
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, tabulate
from snn_ww import load_dataset


def main(
    bench: Bench,
    other: Annotated[str, typer.Option(help="Shown to a model of all classes.")] = "fashion-mnist",
    preset: str = "continual",
    images: Annotated[int | None, typer.Option(help="Learn from at most so many.")] = None,
) -> None:
    data, images = bench.dataset, images or bench.size(None, 300)
    classes = np.unique(data.train_labels)
    # The quick run has only the sample, so its foreign images are digits on their sides.
    both = data.test_images, data.test_images.mT if bench.quick else load_dataset(other).test_images

    def measure(bench: Bench, seed: int) -> Points:
        for name, familiar in [
            ("one normal class", classes[:, None]),
            ("one class held out", [classes[classes != k] for k in classes]),
        ]:
            for index, own in enumerate(familiar[: bench.size(None, 2)]):
                model = bench.new_model(preset, len(classes) * seed + index)
                yield "AUROC", name, "each class in turn", novelty_auroc(model, data, own, images)
        model = bench.new_model(preset, seed, false_alarm=0.05)
        model.fit(data.train_images[:images], data.train_labels[:images])
        is_other = np.repeat([False, True], list(map(len, both)))
        novelty = np.concatenate(list(map(model.novelty, both)))
        yield "AUROC", "all classes", "foreign images", auroc(novelty, is_other)
        for name, shown in zip(("own images", "foreign images"), both, strict=True):
            yield "unknown, %", "all classes", name, 100 * np.mean(model.predict(shown) == -1)

    tabulate(bench, measure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=1, out=FIGURES)
