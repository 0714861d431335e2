"""The colour model under the rules of `cortex`: leaky cells, 100 ms an image, and local learning.

It has the colour model's windows, what cells, views and labelling. A retinotopic network has a
fixed retina and no scan of places, so there is one stage.
"""

from dataclasses import replace

import _checkout  # noqa: F401

from simulations.experiments.colour import map_scores
from simulations.experiments.cortex import TINY, costs
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, pooled
from snn_ww import WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.network import preset
from snn_ww.parameters.presets import PRESETS
from snn_ww.support.seeds import generator

SHARED = "window", "what_units", "eye_movement", "zoom", "mirror", "recolour"
SIZES = {"what_gain": 0.5, "place_grid": 4, "drift": 0.5, "flicker": 0.3}


def main(bench: Bench, images: int = 20_000, pairs: int = 30_000) -> None:
    data, (train_labels, test_labels) = bench.dataset, labels_of(bench.dataset)
    colour, tests = PRESETS["colour"], slice(bench.size(None, 50))
    sizes = {name: colour[name] for name in SHARED} | SIZES | bench.size({}, TINY)
    network = preset("cortex-fashion", **sizes)
    network = network.with_layers(replace(network["slow"], steps=pairs))
    budgets = bench.size({600: 10, 4000: 3, None: 1}, {None: 1})

    def measure(seed: int) -> Points:
        rows = generator(seed, "sample").permutation(len(train_labels))[: bench.size(images, 100)]
        model = WhatWhereSOM(network=network, coding="regular", random_state=seed)
        model.fit(shown := data.train_images[rows])
        train = model.best_matches(shown, colour["voters"] + 1), train_labels[rows]
        test = model.best_matches(data.test_images[tests], colour["voters"] + 1), test_labels[tests]
        yield from (("map", *point) for point in map_scores(model, train, test, budgets))
        yield "cost", "spikes", "an image", costs(model, shown[:100])["spikes"]

    bench.write_table(pooled(point for seed in range(bench.seeds) for point in measure(seed))[0])


if __name__ == "__main__":
    run(__file__, main, data="cifar-10", validate=False, seeds=1, out=FIGURES / "colour")
