"""How well unseen classes stand out, when no layer has learned from them."""

from typing import Annotated

import _checkout  # noqa: F401
import numpy as np
import typer

from simulations.experiments.continual import auroc, novelty_auroc
from simulations.harness import Bench, mean_and_spread, run
from snn_ww import load_dataset


def main(
    bench: Bench,
    other: Annotated[str, typer.Option(help="Shown to a model of all classes.")] = "fashion-mnist",
    preset: str = "continual",
    images: Annotated[int | None, typer.Option(help="Learn from at most so many.")] = None,
) -> None:
    data, images = bench.dataset, images or bench.size(None, 300)
    classes = np.unique(data.train_labels)
    for name, familiar in [
        ("one normal class", classes[:, None]),
        ("one class held out", [classes[classes != k] for k in classes]),
    ]:
        scores = [
            novelty_auroc(bench.new_model(preset, seed), data, own, images)
            for seed, own in enumerate(familiar[: bench.size(None, 2)])
        ]
        print(f"{name}: {mean_and_spread(scores):.4f}", np.round(scores, 3), flush=True)

    model = bench.new_model(preset, 0, false_alarm=0.05)
    model.fit(data.train_images[:images], data.train_labels[:images])
    # The quick run has only the sample, so its foreign images are digits on their sides.
    both = data.test_images, data.test_images.mT if bench.quick else load_dataset(other).test_images
    is_other = np.repeat([False, True], list(map(len, both)))
    novelty = np.concatenate(list(map(model.novelty, both)))
    print(f"foreign images: AUROC {auroc(novelty, is_other):.4f}")
    own, foreign = (np.mean(model.predict(shown) == -1) for shown in both)
    print(f"unknown at a false-alarm rate of 5 %: {own:.2%}, and {foreign:.2%} of foreign images")


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False)
