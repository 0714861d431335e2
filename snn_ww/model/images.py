"""What the models of images and signals have in common."""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from snn_ww.data import Images, Preprocessing
from snn_ww.data.fingerprints import Fingerprints
from snn_ww.data.senses import Cochlea
from snn_ww.model.forms import learn_form
from snn_ww.model.scanning import Scanning
from snn_ww.network import Network, layers, sensors
from snn_ww.network.encoder_keywords import EncoderKeywords
from snn_ww.network.keywords import ends_of
from snn_ww.storage.learned import Learned
from snn_ww.support.sensed import sense_of


class ImageEstimator(Scanning, EncoderKeywords):
    """What the estimators that take images have in common."""

    @property
    def preprocessing_(self) -> Any:
        """The form of the training images, in the mode that `preprocess` has now.

        For signals it is their sensor: a `Camera`, a `Cochlea` or a `Histogram`.
        """
        learned: Any = self._learned().preprocessing
        if isinstance(learned, Preprocessing) and learned.mode != self.preprocess:
            return replace(learned, mode=self.preprocess)
        if isinstance(learned, Cochlea) and learned.sample_rate != self.sample_rate:
            return replace(learned, sample_rate=self.sample_rate)
        return learned

    def open(self, X: Any) -> Images:
        """Open any source of images that `read_images` takes, so that it can be sliced."""
        return self.preprocessing_.open(X)

    def transform(self, X: Any) -> np.ndarray:
        """The what-where code of each of the images `X`, which is what a map would receive.

        Returns
        -------
        Float32 of shape (images, cells), from 0 to 1. A silent image's code is all 0.
        """
        run, (network, images) = self.start_run(), self._presenting(X)
        has_map = isinstance(network.last, layers.KohonenMap)
        names = network.last.inputs if has_map else ends_of(network)

        def encode(batch: slice) -> np.ndarray:
            return network.values(run.backend, images[batch], names)

        size = network.cost(images.shape)
        return np.concatenate(list(run.batches("encoding", len(images), size, encode)))

    def _first_sight(self, X: Any, seed: int, network: Network) -> tuple[Learned, Images]:
        preprocessing, images = learn_form(X, self, _channels_learned(network))
        if sense_of(images) == "trains" and self.network is None:
            network = copy(self).set_params(sensor="trains").check_training()
        (network := network.with_channels(preprocessing.channels)).check({})
        none = Fingerprints.none() if isinstance(network.last, layers.KohonenMap) else None
        return Learned(self.get_params(), seed, preprocessing, network, learned_images=none), images


def _channels_learned(network: Network) -> int | None:
    """The channels of the windows that a network already has weights for, if it has any."""
    for eye in network:
        if isinstance(eye, sensors.Windows):
            listeners = network.listeners(eye.name)
            if any(isinstance(each, layers.Competing) and each.trained for each in listeners):
                return eye.channels
    return None
