"""Made-up event recordings, words and spike trains, and small models of them."""

from functools import cache

import numpy as np

from simulations.experiments.order import bars, glides, write_n_mnist
from snn_ww import WhatWhereSOM

RATE = 8000

SMALL = {
    "window": 5,
    "stride": 3,
    "what_units": 12,
    "place_grid": 2,
    "slow_features": 4,
    "passes": 5,
    "map_shape": (4, 4),
    "voters": 3,
    "random_state": 0,
    "n_jobs": 1,
}
SETTINGS = {
    "events": SMALL | {"what_gain": 0.4, "duration": 0.1, "epochs": 3, "passes": 12},
    "speech": SMALL | {"what_gain": 0.4, "duration": 0.05, "image_shape": (16, 12)},
    "trains": {"map_shape": (4, 4), "random_state": 0, "n_jobs": 1},
}


def patterns(count, seed):
    """Two frozen patterns of 20 cells with three spikes each, with jitter; and which each is."""
    frozen = np.random.default_rng(0).permuted([np.linspace(0, 0.5, 60)] * 2, axis=1)
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % 2
    times = np.abs(frozen[labels] + rng.normal(0, 0.01, (count, 60)))
    return [(own, np.arange(60) % 20) for own in times], labels


@cache
def examples(preset, seed=0, count=80):
    """Inputs of two classes that differ only in the order of their events, and their labels."""
    if preset == "events":
        return bars(count, seed, side=12)
    return glides(count, seed, RATE) if preset == "speech" else patterns(count, seed)


def untrained(preset, **settings):
    return WhatWhereSOM.from_preset(preset, **SETTINGS[preset] | settings)


@cache
def trained(preset):
    """Copy it before changing it."""
    return untrained(preset).fit(*examples(preset))


def write_folder(folder, preset, count=40):
    """A file for each example, in a folder for each class."""
    import soundfile

    for index, (signal, label) in enumerate(zip(*examples(preset, count=count), strict=True)):
        (path := folder / "ab"[label] / str(index)).parent.mkdir(parents=True, exist_ok=True)
        if preset == "events":
            write_n_mnist(path.with_suffix(".bin"), signal)
        elif preset == "speech":
            soundfile.write(path.with_suffix(".wav"), *signal)
        else:
            np.savez(path, times=signal[0], cells=signal[1])
    return folder
