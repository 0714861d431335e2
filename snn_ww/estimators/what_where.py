"""The whole model: the encoder, then the map."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from snn_ww.data import Images, Preprocessing, training_images
from snn_ww.data.fingerprints import EMPTY
from snn_ww.estimators.labelled import Reader
from snn_ww.estimators.remembering import RememberingMap
from snn_ww.stages.run import Run
from snn_ww.stages.sheet import check_size


@dataclass(kw_only=True, eq=False, repr=False)
class WhatWhereSOM(TransformerMixin, RememberingMap):
    """Images, through what and where layers, to a Kohonen map that a few labels name.

    The parameters are listed in docs/parameters.md. After Sa-Couto and Wichert.

    Examples
    --------
    >>> from snn_ww import WhatWhereSOM, load_dataset
    >>> data = load_dataset("sample")
    >>> model = WhatWhereSOM(what_units=60, map_shape=(12, 12), random_state=0)
    >>> model = model.fit(data.train_images[:2000])
    >>> model = model.label(data.train_images[:300], data.train_labels[:300])
    >>> model.score(data.test_images, data.test_labels) > 0.85
    True
    """

    def _open_new(self, X: Any) -> Images:
        check_size(self, 2 * self.slow_features if self.slow_features else self.places)
        return training_images(X, self.image_shape)

    def _prepare(self, run: Run, inputs: Images) -> None:
        self.preprocessing_ = Preprocessing.learn(inputs, self.image_shape, self.preprocess)
        self.encoder_ = self._train_encoder(run, self.preprocessing_, inputs)
        self.fingerprints_ = EMPTY.with_images(inputs)

    def _width(self) -> int:
        return self.encoder_.width

    def _vectors(self, run: Run, inputs: Images, rows: np.ndarray) -> np.ndarray:
        codes, count = np.empty((len(rows), self._width()), np.float32), 0
        for batch in self._encoded(run, inputs, _audible, rows):
            codes[count : count + len(batch)] = batch
            count += len(batch)
        return codes[:count]

    def _stream(self, run: Run, X: Any) -> Iterator[np.ndarray]:
        return map(_audible, super()._stream(run, X))

    def _read(
        self, run: Run, inputs: Images, rows: np.ndarray | None, reader: Reader, silent: Any
    ) -> Iterator[np.ndarray]:
        def read(codes: np.ndarray) -> np.ndarray:
            results, heard = np.array([silent]).repeat(len(codes), axis=0), codes.any(axis=1)
            if heard.any():
                results[heard] = reader(self.map_, codes[heard], 1.0)
            return results

        return self._encoded(run, inputs, read, rows)


def _audible(codes: np.ndarray) -> np.ndarray:
    """Without the silent images, which never reach the map."""
    return codes[codes.any(axis=1)]
