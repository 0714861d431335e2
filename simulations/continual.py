"""Five pairs of digits in sequence, or digits and then clothes: a growing map and a plain one."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import _checkout  # noqa: F401
import numpy as np
import typer

from simulations.experiments.continual import in_sequence, joined
from simulations.experiments.figures.continual import forgetting
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, tabulate


def main(
    bench: Bench,
    then: Annotated[str | None, typer.Option(help="A set of clothes, as fashion-mnist.")] = None,
    figure: Annotated[Path | None, typer.Option(help="A PNG file in place of the usual.")] = None,
) -> None:
    data = joined(bench.dataset, bench.load(then), seed=0) if then else bench.dataset
    data = first(data, bench.size(None, 600))
    tasks = np.arange(20).reshape(2, 10) if then else np.arange(10).reshape(5, 2)
    plain = {"growth": None, "map_shape": (30, 30), "stream_length": len(data.train_images)}
    drawn: dict = {}

    def measure(bench: Bench, seed: int) -> Points:
        for name, changes, order in [
            ("growing map", {}, tasks),
            ("growing map, all classes at once", {}, [tasks.ravel()]),
            ("plain Kohonen map", plain, tasks),
        ]:
            moments = list(in_sequence(bench.new_model("continual", seed, **changes), data, order))
            if len(order) > 1:
                drawn.setdefault(name, moments)
            yield "accuracy", name, "all classes", 100 * (end := moments[-1]).accuracy
            for number, recall in enumerate(end.recall.reshape(len(tasks), -1), 1):
                yield "accuracy", name, f"task {number}", 100 * recall.mean()
            yield "cells", name, "at the end", end.cells
            yield "cells", name, "renamed", sum(moment.renamed for moment in moments)

    bench = replace(bench, name="continual-clothes") if then else bench
    tabulate(bench, measure)
    bench.write_figure(forgetting(drawn), figure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES)
