"""Small models that grow up on generated pictures."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simulations.experiments.polychrony.trials import fixation_winners
from snn_ww.estimators import WhatWhereSOM
from snn_ww.recording import Recording


@dataclass(frozen=True)
class Plan:
    training: int = 400
    shown: int = 40  # pictures of each kind
    what_units: int = 64
    what_windows: int = 30_000
    map_shape: tuple[int, int] = (8, 8)

    def observer(self, images: Any, window: int, seed: int) -> WhatWhereSOM:
        """The `paper` model at this size, trained on the images without labels."""
        sizes = {name: getattr(self, name) for name in ("what_units", "what_windows", "map_shape")}
        model = WhatWhereSOM.from_preset("paper", window=window, random_state=seed, **sizes)
        return model.fit(np.asarray(images))


QUICK = Plan(training=30, shown=6, what_units=16, what_windows=2000, map_shape=(3, 3))


def winner_maps(recording: Recording, layer: str) -> np.ndarray:
    """At each pixel of each image, the what or where cell that fired first there, or -1."""
    maps = np.full(recording.images.shape, -1)
    rows, columns = recording.fixation_pixels.T
    maps[recording.fixation_images, rows, columns] = fixation_winners(recording, layer)
    return maps
