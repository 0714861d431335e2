"""Whether the retinotopic network learns under noise, and what it scores without learning.

The control takes one mini-batch in the what and slow layers, which leaves their start as it was.
"""

from copy import copy
from dataclasses import replace

import _checkout  # noqa: F401

from simulations.experiments.cortex import ALL_NOISE, TINY
from simulations.harness import FIGURES, Bench, first, run
from simulations.harness.series import Points, pooled
from snn_ww import WhatWhereSOM
from snn_ww.evaluation import label_draws, labels_of
from snn_ww.network import preset


def main(bench: Bench, images: int = 2000) -> None:
    data, shown = first(bench.dataset, bench.size(images, 600)), slice(bench.size(2000, 100))
    data = replace(data, test_images=data.test_images[shown], test_labels=labels_of(data)[1][shown])
    whole = preset("cortex", **bench.size({}, TINY))
    unlearned = whole.with_layers(*(replace(whole[n], steps=1) for n in ("what", "what_1", "slow")))

    def measure(seed: int) -> Points:
        lessons = {
            "intact": (whole, {}),
            "in noise": (whole, ALL_NOISE),
            "map only": (unlearned, {}),
        }
        for lesson, (network, noise) in lessons.items():
            model = WhatWhereSOM.from_preset("cortex", network=network, random_state=seed, **noise)
            model.fit(data.train_images)
            tests = {"in noise": ALL_NOISE} if noise else {"intact": {}, "in noise": ALL_NOISE}
            for test, changes in tests.items():
                for accuracy in label_draws(
                    copy(model).set_params(**changes), data, bench.size(3, 1)
                ):
                    yield "accuracy", f"learned {lesson}", f"tested {test}", 100 * accuracy

    bench.write_table(pooled(point for seed in range(bench.seeds) for point in measure(seed))[0])


if __name__ == "__main__":
    run(__file__, main, data="mnist", validate=False, seeds=2, out=FIGURES / "cortex")
