"""Accuracy from 600 random labels, over seeds and ten label draws each.

The table is named after the options, as in paper-event-epochs-1.csv.
"""

from dataclasses import replace
from typing import Annotated

import _checkout  # noqa: F401
import typer

from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, tabulate
from snn_ww.evaluation import label_draws
from snn_ww.support.parallel import slices


def main(
    bench: Bench,
    preset: str = "paper",
    backend: str = "event",
    images: Annotated[int | None, typer.Option(help="Learn from only the first so many.")] = None,
    epochs: int | None = None,
    stream: Annotated[bool, typer.Option(help="One pass of partial_fit, 500 at a time.")] = False,
) -> None:
    training = bench.dataset.train_images[: images or bench.size(None, 600)]

    def measure(bench: Bench, seed: int) -> Points:
        model = bench.new_model(preset, seed, backend=backend)
        model.set_params(epochs=epochs or model.epochs)
        if stream:
            model.set_params(stream_length=len(training))
            for chunk in slices(len(training), 500):
                model.partial_fit(training[chunk])
        else:
            model.fit(training)
        for accuracy in label_draws(model, bench.dataset, bench.size(10, 2)):
            yield preset, backend, "600 labels", 100 * accuracy

    options = {f"images-{images}": images, f"epochs-{epochs}": epochs, "one-pass": stream}
    name = "-".join([preset, backend, *filter(options.get, options)])
    tabulate(replace(bench, name=name), measure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES / "accuracy")
