"""A retinotopic model that is small enough for Brian2's NumPy runtime."""

from functools import cache

from snn_ww import WhatWhereSOM, load_dataset

SMALL_CORTEX = {
    "window": (3, 5),
    "stride": (2, 3),
    "what_units": (5, 7),
    "what_gain": (0.6, 0.5),
    "place_grid": (2, 2),
    "slow_features": 4,
    "map_shape": (3, 3),
    "epochs": 1,
    "voters": 3,
    "duration": 0.04,
    "random_state": 0,
    "n_jobs": 1,
}
"""On `crops`, its first branch has 30 columns of 5 cells, and its second 12 columns of 7."""


@cache
def crops():
    """Digits of 10 x 12 pixels."""
    return load_dataset("sample").train_images[:100, 4:24:2, 2:26:2]


def untrained_cortex(**settings):
    return WhatWhereSOM.from_preset("cortex", **SMALL_CORTEX | settings)


@cache
def small_cortex(**settings):
    """Copy it before changing it."""
    return untrained_cortex(**settings).fit(crops())
