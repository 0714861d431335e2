"""Accuracy, topographic error and the measured STDP window of each shipped neuron and rule.

A neuron takes the place of the built-in cell in all four layers, and a rule that of the what
layer's and the map's. --only names one variant.
"""

from dataclasses import replace

import _checkout  # noqa: F401
import numpy as np

from simulations.experiments.cortex import TINY
from simulations.experiments.figures.equations import variants
from simulations.harness import FIGURES, Bench, run
from simulations.harness.series import Points, pooled
from snn_ww import WhatWhereSOM
from snn_ww.evaluation import labels_of
from snn_ww.network import neurons, preset, rules
from snn_ww.plasticity import pairing_window
from snn_ww.readout.labels import accuracy
from snn_ww.support.seeds import generator
from snn_ww.topology import map_errors

LAYERS, PLASTIC, PAIR = ("what", "where", "slow", "map"), ("what", "map"), rules.pair_stdp()
BOOK = neurons.izhikevich(d="100*pA", V_peak="35*mV")
STILL = rules.pair_stdp(A_plus=0, A_minus=0)
VARIANTS = {
    "default": {},
    **{n: {"neurons": dict.fromkeys(LAYERS, n)} for n in neurons.NEURONS if n != "leaky"},
    "izhikevich, as in the book": {"neurons": dict.fromkeys(LAYERS, BOOK)},
    **{r: {"rules": dict.fromkeys(PLASTIC, r)} for r in ("pair_stdp", "triplet_stdp", "oja")},
    "pair_stdp, homeostasis": {"rules": dict.fromkeys(PLASTIC, replace(PAIR, homeostasis=0.05))},
    "pair_stdp, no scaling": {"rules": dict.fromkeys(PLASTIC, replace(PAIR, scaling=False))},
    "no learning in what": {"rules": {"what": STILL}},
    "no learning in what or map": {"rules": dict.fromkeys(PLASTIC, STILL)},
    "delays of 0 to 3 ms": {"delays": dict.fromkeys(LAYERS, (0, 0.003))},
}
LAGS = np.array([-40, -20, -10, -5, -1, 0, 5, 10, 20, 40])


def main(bench: Bench, images: int = 6000, pairs: int = 12_000, only: str | None = None) -> None:
    data, (train_labels, test_labels) = bench.dataset, labels_of(bench.dataset)
    tests = data.test_images[: bench.size(None, 50)]
    network = preset("cortex", **bench.size({}, TINY))
    network = network.with_layers(replace(network["slow"], steps=pairs))

    def measure(seed: int) -> Points:
        order = generator(seed, "sample").permutation(len(train_labels))
        learned, labelled = order[: bench.size(images, 100)], order[-bench.size(600, 100) :]
        for name in [only] if only else VARIANTS:
            model = WhatWhereSOM.from_preset("cortex", network=network, random_state=seed)
            model.set_params(**VARIANTS[name]).fit(data.train_images[learned])
            model.label(data.train_images[labelled], train_labels[labelled])
            right = accuracy(model.predict(tests), test_labels[: len(tests)])
            print(f"seed {seed}, {name}: {right:.2%}", flush=True)
            yield "accuracy", name, "per cent", 100 * right
            yield "topographic error", name, "per cent", 100 * map_errors(model, tests[:1000])[1]
            rule = model.network_["what"].rule or rules.competitive()
            for lag, change in zip(LAGS, pairing_window(rule, LAGS / 1000), strict=True):
                yield "window", name, int(lag), change

    rows, _ = pooled(point for seed in range(bench.seeds) for point in measure(seed))
    bench.write_table(rows)
    bench.write_figure(variants(rows))


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=3, out=FIGURES / "cortex")
