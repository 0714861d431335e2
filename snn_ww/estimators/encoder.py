"""The encoder as a transformer."""

from dataclasses import dataclass, replace
from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin

from snn_ww.learning.history import WeightHistory
from snn_ww.learning.lesson import Lesson
from snn_ww.learning.run import Inputs
from snn_ww.learning.training import fit_layers
from snn_ww.model.images import ImageEstimator
from snn_ww.network import Network
from snn_ww.network.keywords import ends_of
from snn_ww.support.values import expect


@dataclass(kw_only=True, eq=False, repr=False)
class WhatWhereEncoder(ImageEstimator, TransformerMixin, BaseEstimator):
    """The what and where layers: images in, what-where codes out.

    The parameters are listed in docs/parameters.md. After Sa-Couto and Wichert, section 3.

    Examples
    --------
    >>> from snn_ww import WhatWhereEncoder, load_dataset
    >>> images = load_dataset("sample").train_images[:100]
    >>> codes = WhatWhereEncoder(what_units=20, random_state=0).fit_transform(images)
    >>> len(codes), float(codes.min()), float(codes.max())
    (100, 0.0, 1.0)
    """

    def fit(self, X: Any, y: Any = None, history: WeightHistory | None = None) -> Self:
        """Learn from images, one layer after another, and return the estimator.

        Parameters
        ----------
        X : an array of shape (images, height, width[, channels]), or any source of `read_images`.
        y : ignored.
        history : takes snapshots of the weights.
        """
        learned, images = self._begin_fit(X)
        run = self._start_learning(history, learned.network, learned.seed)
        lesson = Lesson(run, Inputs(images, learned.preprocessing))
        network = fit_layers(learned.network, lesson, learned.network.layers)
        self.learned_ = replace(learned, network=network)
        return self

    def partial_fit(self, X: Any, y: Any = None, history: WeightHistory | None = None) -> Self:
        """Let all layers learn from the next images of a stream. The arguments are `fit`'s.

        It returns the estimator.
        """
        learned, images = self._begin_stream(X)
        run = self._start_learning(history, learned.network, learned.seed)
        lesson = Lesson(run, Inputs(images, learned.preprocessing))
        for network, _ in self._stream(learned, lesson, list(learned.network)):
            self.learned_ = replace(learned, network=network)
        return self

    def _check_network(self, network: Network) -> None:
        for name in ends_of(network):
            end = network[name]
            is_code = network.timing(name).per_image and not end.competes
            expect(is_code, "a network that ends in a code for each image, as a Relay gives", end)
