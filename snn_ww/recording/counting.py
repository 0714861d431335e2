"""A retinotopic network's answer from the spikes that it has fired so far."""

from collections.abc import Mapping

import numpy as np

from snn_ww.backends import noise
from snn_ww.network import Network
from snn_ww.network.activity import Activity, Request
from snn_ww.network.spikes import Spikes


def from_counts(
    network: Network, spikes: Mapping[str, Spikes], images: int, steps: int, request: Request
) -> Activity:
    """The map's activity, from its own and its source's `spikes` in each image's first steps."""

    def rates(name: str) -> np.ndarray:
        early = spikes[name].take(spikes[name].time < steps)
        return noise.counts(early, images, network.width(name)) / np.float32(max(steps, 1))

    last = network.last
    code = last.code(rates(last.inputs[0]))
    matches = last.best_matches(rates(last.name), code, max(request.matches, 1))
    return Activity(winners=matches.cells[:, 0], matches=matches, layer=last)
