"""The hot paths on `event`, beside the machine's float32 matrix product."""

from timeit import repeat

import numpy as np
from benchmarks.timing import SHIPPED, least

from snn_ww import WhatWhereSOM, load, load_dataset
from snn_ww.network import retina

IMAGES = 16_384


def rows(setup):
    images, model = load_dataset(setup.data).train_images[:IMAGES], load(SHIPPED)
    square = np.random.default_rng(0).random((3000, 3000), np.float32)
    peak = 2 * len(square) ** 3 / least(np.matmul, square, square, within=3)

    def row(path, seconds, products=None):
        """`products` counts the multiply-adds of the plain equations, for one input."""
        share = 2 * products / seconds / peak if products else ""
        return {"path": path, "microseconds": 1e6 * seconds, "share_of_peak": share}

    def windows(side):
        return len(retina.fixate(images[:500] / np.float32(255), side).windows) / 500

    yield row("a billion operations of the peak product", 1e9 / peak, 5e8)
    what = windows(model.window) * model.network_["what"].weights.size
    for threads in (1, 2):
        seconds = least(model.set_params(n_jobs=threads).transform, images, within=4) / len(images)
        yield row(f"paper: encoding, n_jobs={threads}", seconds, what)

    backend, sheet, codes = model.start_run().backend, model.map_, model.transform(images)
    for rate, sigma, products in (0.6, 4.6, 2), (0.03, 0.05, 1):
        seconds = least(backend.learn, sheet, codes, np.arange(len(codes)), rate, sigma)
        yield row(f"paper: map, sigma={sigma}", seconds / len(codes), products * sheet.weights.size)

    singles = iter(images[:, None])
    times = repeat(lambda: model.predict(next(singles)), number=1, repeat=1000)
    yield row("paper: predict one image, median", float(np.median(times)))

    divergent = WhatWhereSOM.from_preset("divergent", random_state=0).fit(images[:300])
    network = divergent.network_
    products = network["slow"].weights.size + sum(
        windows(network[f"pixels{b}"].size)
        * (network[f"what{b}"].weights.size + network.width(f"where{b}"))
        for b in ("", "_1")
    )
    yield row("divergent: encoding", least(divergent.transform, images[:2000]) / 2000, products)
