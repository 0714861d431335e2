"""Five pairs of digits in sequence, or digits and then clothes: a growing map and a plain one."""

from pathlib import Path
from typing import Annotated

import _checkout  # noqa: F401
import numpy as np
import typer

from simulations.experiments.continual import in_sequence, joined
from simulations.experiments.figures.continual import forgetting
from simulations.harness import FIGURES, Bench, first, mean_and_spread, run


def main(
    bench: Bench,
    then: Annotated[str | None, typer.Option(help="A second set, such as fashion-mnist.")] = None,
    figure: Annotated[Path | None, typer.Option(help="A PNG file in place of the usual.")] = None,
) -> None:
    data = joined(bench.dataset, bench.load(then), seed=0) if then else bench.dataset
    data = first(data, bench.size(None, 600))
    tasks = np.arange(20).reshape(2, 10) if then else np.arange(10).reshape(5, 2)
    plain = {"growth": None, "map_shape": (30, 30), "stream_length": len(data.train_images)}
    drawn = {}
    for name, changes, order in [
        ("growing map", {}, tasks),
        ("growing map, all classes at once", {}, [tasks.ravel()]),
        ("plain Kohonen map", plain, tasks),
    ]:
        ends = []
        for seed in range(bench.seeds):
            moments = list(in_sequence(bench.new_model("continual", seed, **changes), data, order))
            ends.append(moments[-1])
            if not seed and len(order) > 1:
                drawn[name] = moments
            changed = [(m.cells, m.renamed) for m in moments]
            print(f"  seed {seed}: {ends[-1].accuracy:.2%}; cells, renamed: {changed}", flush=True)
        by_task = np.mean([end.recall.reshape(len(tasks), -1) for end in ends], axis=(0, 2))
        accuracy = mean_and_spread([end.accuracy for end in ends])
        print(f"{name}: {accuracy:.2%}; by task {(100 * by_task).round(2)}")
    bench.write_figure(forgetting(drawn), figure)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES)
