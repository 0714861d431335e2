"""The whole model: the encoder, then the map."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from snn_ww.data import Images
from snn_ww.data.fingerprints import Fingerprints, fingerprints
from snn_ww.estimators.encoder import ImageEstimator
from snn_ww.estimators.training import TrainedMap
from snn_ww.readout.novelty import needed
from snn_ww.storage.learned import Learned


@dataclass(kw_only=True, eq=False, repr=False)
class WhatWhereSOM(TransformerMixin, TrainedMap, ImageEstimator):
    """Images, through what and where layers, to a Kohonen map that a few labels name.

    The parameters are listed in docs/parameters.md, and docs/networks.md shows how to compose a
    `network` of your own. After Sa-Couto and Wichert.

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

    def has_learned(self, X: Any) -> np.ndarray:
        """Whether each image may have shaped the model's weights or labels, as a boolean array.

        An accuracy means something only on the others. Images are recognised by their pixels, and
        not once they are altered. A model from a file without that record says True for all.
        """
        learned, images = self._learned(), self.open(X)
        if learned.learned_images is None:
            return np.ones(len(images), bool)
        asked = fingerprints(images)
        return learned.learned_images.may_hold(asked) | learned.labelled_images.may_hold(asked)

    def calibrate(self, X: Any, unseen: bool = False) -> Self:
        """Note how novel the familiar images `X` are, so that `false_alarm` can be kept to.

        Images that the weights were learned from seem less novel than new ones, and are left out.
        `unseen` vouches that there are none, which a model from an older file cannot tell.
        """
        record, images = self._learned().learned_images, self.open(X)
        if unseen:
            return super().calibrate(images)
        if record is None:
            raise ValueError(
                "expected a model with a record of its training images, got an older one: if it "
                "has not learned from these images, say so with --unseen, or unseen=True in Python"
            )
        new = np.flatnonzero(~record.may_hold(fingerprints(images)))
        if len(new) < min(least := needed(self.false_alarm or 0.5), len(images)):
            raise ValueError(
                f"expected at least {least:,} of the images to be new to the model, got "
                f"{len(new):,} of {len(images):,}: give others, or train with a false_alarm, "
                "which sets some aside"
            )
        return super().calibrate(images[new] if len(new) < len(images) else images)

    def _noting(self, learned: Learned, inputs: Images) -> Learned:
        """A model from an older file has no record, and gets none, as it could not be complete."""
        record = learned.learned_images
        return replace(learned, learned_images=record and record.with_images(inputs))

    def _note_labelled(self, inputs: Images, keep: bool) -> None:
        if (learned := self._learned()).learned_images:
            earlier = learned.labelled_images if keep else Fingerprints.none()
            self.learned_ = replace(learned, labelled_images=earlier.with_images(inputs))
