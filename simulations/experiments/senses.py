"""What the scripts on event recordings and speech share."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from simulations.experiments.order import bars, glides
from simulations.harness import Bench
from snn_ww import WhatWhereSOM
from snn_ww.data import Dataset, load_dataset
from snn_ww.evaluation import label_draws, labels_of

MADE_UP = {"events": bars, "speech": glides}

TINY = {"what_units": 8, "slow_features": 4}

_BRANCH = {"what_units": 160, "what_windows": 30_000, "slow_features": 40}

LATENCY: dict[str, dict[str, Any]] = {
    "events": _BRANCH
    | {"window": 7, "place_grid": 4, "whitening": 0.0, "time_bins": 3, "eye_movement": 0.16},
    "speech": _BRANCH | {"window": 8, "place_grid": 6, "object_frame": False, "zoom": 0.19},
}
"""For each preset, what `divergent` is given to be its latency circuit."""


def dataset(bench: Bench, preset: str) -> Dataset:
    """The script's data, which in a quick run are made up."""
    return load_dataset(*MADE_UP[preset](50, 0)) if bench.quick else bench.dataset


def circuits(bench: Bench, preset: str, seed: int) -> dict[str, WhatWhereSOM]:
    """The untrained preset, and the latency circuit for the same signals."""
    plain = WhatWhereSOM.from_preset(preset, random_state=seed, **bench.size({}, TINY))
    latency = bench.new_model("divergent", seed, **LATENCY[preset] | bench.size({}, TINY))
    return {preset: plain, "latency circuit": latency}


def scores(
    model: WhatWhereSOM, data: Dataset, count: int | None, draws: int = 10, **simulation: Any
) -> Iterator[float]:
    """A trained model's accuracy in per cent, for each draw of so many labels, or with all."""
    (train, test), form = labels_of(data), model.preprocessing_
    sensed = Dataset(form.apply(data.train_images), train, form.apply(data.test_images), test)
    own, count = copy(model).set_simulation(**simulation), min(count or len(train), len(train))
    yield from 100 * np.array(label_draws(own, sensed, draws if count < len(train) else 1, count))


def speakers_of(sounds: Any) -> np.ndarray:
    """The speaker in each file's name. Sounds without one take turns between two."""
    parts = (Path(name).stem.split("_") for name in sounds.names)
    return np.array([own[1] if own[2:] else "ab"[i // 2 % 2] for i, own in enumerate(parts)])


def without(data: Dataset, speaker: str) -> Dataset:
    """The training sounds of all other speakers, and the test sounds of this one."""
    learned, tested = (
        speakers_of(data.train_images) != speaker,
        speakers_of(data.test_images) == speaker,
    )
    train, test = labels_of(data)
    return Dataset(
        data.train_images[learned], train[learned], data.test_images[tested], test[tested]
    )
