"""Accuracy from 600 random labels: the mean and spread over seeds and ten label draws each."""

from time import perf_counter
from typing import Annotated

import _checkout  # noqa: F401
import typer

from simulations.harness import Bench, mean_and_spread, run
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
    training, scores = bench.dataset.train_images[: images or bench.size(None, 600)], []
    for seed in range(bench.seeds):
        model = bench.new_model(preset, seed, backend=backend)
        model.set_params(epochs=epochs or model.epochs)
        start = perf_counter()
        if stream:
            model.set_params(stream_length=len(training))
            for chunk in slices(len(training), 500):
                model.partial_fit(training[chunk])
        else:
            model.fit(training)
        seconds = perf_counter() - start
        scores.append(label_draws(model, bench.dataset, bench.size(10, 2)))
        print(f"seed {seed}: {scores[-1].mean():.2%}, learned in {seconds:.0f} s", flush=True)
    print(f"{preset} on {backend}: {mean_and_spread(scores):.2%}")


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3)
