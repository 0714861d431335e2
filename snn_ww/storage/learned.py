"""All that an estimator has learned, as one value."""

from collections.abc import Sequence
from math import prod
from typing import Any

from snn_ww.data import Preprocessing
from snn_ww.data.fingerprints import Fingerprints
from snn_ww.data.scaler import Scaler
from snn_ww.data.senses import Histogram, SignalForm
from snn_ww.network import Network, layers, sensors
from snn_ww.readout import Readout
from snn_ww.support.values import Count, Value, expect


class Learned(Value):
    """A trained network, with what comes before and after it."""

    parameters: dict[str, Any]
    """The estimator's, when the training began."""
    seed: Count
    preprocessing: Preprocessing | SignalForm | Scaler
    network: Network
    readout: Readout = Readout()
    columns: Sequence[str] = ()
    """The headings of the table that it learned from."""
    learned_images: Fingerprints | None = None
    """None if they are not known, as in a file from before version 3."""
    labelled_images: Fingerprints = Fingerprints.none()
    histogram: Histogram | None = None
    """For a `SpikingSOM` that learned from spike trains, what makes a row of each trial."""

    def check(self, lengths: dict[str, int]) -> None:
        last, shape = self.network.last, self.preprocessing.input_shape
        cells = len(last.weights) if isinstance(last, layers.KohonenMap) else 0
        self.network.check({})
        self.readout.check({"cells": cells, "inputs": self.network.inputs_of(last.name)})
        parts = self.preprocessing, self.learned_images, self.labelled_images, self.histogram
        for part in filter(None, parts):
            part.check({})
        for layer in self.network:
            size = layer.size if isinstance(layer, sensors.WholeImage) else prod(shape)
            expect(size == prod(shape), f"{prod(shape)} cells in the layer {layer.name!r}", size)
            if isinstance(layer, sensors.Windows):
                channels = prod(shape[2:])
                expect(layer.channels == channels, f"{channels} channels in {layer.name!r}", layer)
        expect(len(self.columns) in (0, shape[0]), f"{shape[0]} feature names", len(self.columns))
