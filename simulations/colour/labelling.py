"""Kernel labelling beside spreading, on the same trained map of another preset."""

from dataclasses import replace

import _checkout  # noqa: F401

from simulations.experiments.colour import map_scores
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, pooled
from snn_ww.evaluation import labels_of
from snn_ww.parameters.presets import PRESETS


def main(bench: Bench, preset: str = "divergent", images: int = 20_000) -> None:
    data = first(bench.dataset, bench.size(images, 300))
    budgets = bench.size({20: 10, 100: 10, 600: 10, 4000: 2, None: 1}, {100: 1})

    def measure(seed: int) -> Points:
        model = bench.new_model(preset, seed).fit(data.train_images)
        count, parts = PRESETS["colour"]["voters"] + 1, (data.train_images, data.test_images)
        train, test = zip(
            (model.best_matches(x, count) for x in parts), labels_of(data), strict=True
        )
        return ((preset, *point) for point in map_scores(model, train, test, budgets))

    rows, _ = pooled(point for seed in range(bench.seeds) for point in measure(seed))
    replace(bench, name=f"labelling-{preset}").write_table(rows)


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=1, out=FIGURES / "colour")
