"""A map of images that knows which ones it has learned from."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from snn_ww.data import as_labels
from snn_ww.data.fingerprints import EMPTY, Record, fingerprints
from snn_ww.data.labels import labelled_rows
from snn_ww.estimators.encoder import Encoding
from snn_ww.estimators.training import TrainedMap
from snn_ww.stages.calibration import needed
from snn_ww.stages.run import Run


class RememberingMap(Encoding, TrainedMap):
    """A model from an older file has no record, and gets none, as it could not be complete."""

    fingerprints_: Record  # of the images that the weights were learned from
    label_fingerprints_: Record

    def has_learned(self, X: Any) -> np.ndarray:
        """Whether each image may have shaped the model's weights or labels, as a boolean array.

        An accuracy means something only on the others. Images are recognised by their pixels, and
        not once they are altered. A model from a file without that record says True for all.
        """
        self._require_fitted()
        images = self._open(X)
        if not hasattr(self, "fingerprints_"):
            return np.ones(len(images), bool)
        asked, labelled = fingerprints(images), getattr(self, "label_fingerprints_", EMPTY)
        return self.fingerprints_.may_hold(asked) | labelled.may_hold(asked)

    def label(self, X: Any, y: Any, keep: bool | None = None) -> Self:
        """Name the map's cells from a few labelled images. No weight changes.

        With `keep` these labels add to the earlier ones; otherwise they replace them. By default
        only a map that grows keeps them. If the map has links, labels spread along those.
        """
        self._require_fitted()
        super().label(images := self._open(X), y, keep)
        if hasattr(self, "fingerprints_"):
            keep = hasattr(self, "growth_") if keep is None else keep
            earlier = getattr(self, "label_fingerprints_", EMPTY) if keep else EMPTY
            rows = labelled_rows(as_labels(y, len(images)))
            shown = images[rows] if len(rows) < len(images) else images
            self.label_fingerprints_ = earlier.with_images(shown)
        return self

    def calibrate(self, X: Any, unseen: bool = False) -> Self:
        """Note how novel familiar images are, so that `false_alarm` can be kept to.

        Images that the weights were learned from seem less novel than new ones, and are left out.
        `unseen` vouches that there are none, which a model from an older file cannot tell.
        """
        self._require_fitted()
        images = self._open(X)
        if unseen:
            return super().calibrate(images)
        if not hasattr(self, "fingerprints_"):
            raise ValueError(
                "expected a model with a record of its training images, got an older one: if it "
                "has not learned from these images, say so with --unseen, or unseen=True in Python"
            )
        new = np.flatnonzero(~self.fingerprints_.may_hold(fingerprints(images)))
        if len(new) < min(least := needed(self.false_alarm or 0.5), len(images)):
            raise ValueError(
                f"expected at least {least:,} of the images to be new to the model, got "
                f"{len(new):,} of {len(images):,}: give others, or train with a false_alarm, "
                "which sets some aside"
            )
        return super().calibrate(images[new] if len(new) < len(images) else images)

    def _stream(self, run: Run, X: Any) -> Iterator[np.ndarray]:
        record = getattr(self, "fingerprints_", None) if hasattr(self, "seed_") else EMPTY
        for batch, codes in enumerate(super()._stream(run, X)):
            if batch == 0 and record is not None:
                self.fingerprints_ = record.with_images(self._open(X))
            yield codes
