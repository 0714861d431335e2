"""The digits that these experiments learn from and are scored on, as pixels and as codes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from simulations.harness import Bench
from snn_ww.evaluation import labels_of
from snn_ww.support.seeds import generator


@dataclass(frozen=True)
class Digits:
    """Images in 0..1, their labels, and their what-where codes under a trained model."""

    images: np.ndarray
    labels: np.ndarray
    model: Any

    @cached_property
    def codes(self) -> np.ndarray:
        return self.model.transform(self.images)

    @property
    def halved(self) -> np.ndarray:
        """At half the resolution."""
        count, rows, columns = len(self.images), *(side // 2 for side in self.images.shape[1:])
        even = self.images[:, : 2 * rows, : 2 * columns]
        return even.reshape(count, rows, 2, columns, 2).mean(axis=(2, 4))

    def where(self, chosen: np.ndarray) -> "Digits":
        return Digits(self.images[chosen], self.labels[chosen], self.model)


def draw(bench: Bench, seed: int, train: int, test: int) -> tuple[Digits, Digits]:
    """So many random training digits and test digits, as the bench's trained model sees them."""
    data, model = bench.dataset, bench.trained.set_params(backend=bench.size("event", "rate"))

    def some(images: Any, labels: np.ndarray, count: int) -> Digits:
        rows = generator(seed, "direct fit").permutation(len(images))[:count]
        return Digits(model.preprocessing_.apply(images[rows]), labels[rows], model)

    train_labels, test_labels = labels_of(data)
    return some(data.train_images, train_labels, train), some(data.test_images, test_labels, test)
