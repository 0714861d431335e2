"""Models that have not learned, as controls for those that have."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from snn_ww.support.seeds import generator


def untrained(model: Any, seed: int) -> Any:
    """A copy of a trained `paper` model or encoder, of the same sizes, with nothing learned.

    What and map weights are uniform random numbers, and the place fields are dealt out anew among
    the what cells. Any labels are stale, so name the cells again.
    """
    rng, network, twin = generator(seed, "untrained"), model.network_, copy(model)
    what, where, *sheets = network.layers[1:]
    features, fields = rng.random(what.weights.shape, np.float32), where.fields
    order = rng.permutation(len(fields))
    dealt = {name: getattr(fields, name)[order] for name in ("count", "mean", "covariance")}
    twin.network_ = network.with_layers(
        replace(what, weights=features / np.linalg.norm(features, axis=1, keepdims=True)),
        replace(where, fields=replace(fields, **dealt)),
        *(replace(sheet, weights=rng.random(sheet.weights.shape, np.float32)) for sheet in sheets),
    )
    return twin
