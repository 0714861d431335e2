"""Choosing where a trained model looks."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from snn_ww.data.images import Prepared
from snn_ww.learning.run import Inputs
from snn_ww.model.base import Estimator
from snn_ww.network import Network
from snn_ww.network.scanning import ScanPath
from snn_ww.network.sensors import Windows, scan_path
from snn_ww.support.checks import require
from snn_ww.support.values import expect


class Numbered(Prepared):
    """Images that keep their `numbers` in any batch, so that each finds its own scan path."""

    numbers: np.ndarray | None = None

    def __getitem__(self, rows: Any) -> Any:
        part: Any = super().__getitem__(rows)
        is_batch = isinstance(rows, slice | np.ndarray) and part.ndim == self.ndim
        if is_batch and self.numbers is not None:
            part.numbers = self.numbers[rows]
        return part


@dataclass(frozen=True)
class NumberedInputs(Inputs):
    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        images = super().__getitem__(rows).view(Numbered)
        images.numbers = np.arange(len(self))[rows]
        return images


class Scanning(Estimator):
    """What an estimator of images does with scan paths."""

    def with_scan_path(self, path: Any, fixations: int | None = None, seed: int = 0) -> Self:
        """A copy of the trained model whose eye follows `path`. See docs/scanning.md.

        Parameters
        ----------
        path : the (row, column) pixels to look at in turn, as (fixations, 2), or a list with one
            such path for each image that will be shown. Or an order of all pixels whose window is
            not blank: "reading", "random", or "contrast" for the strongest first.
        fixations : stop after so many on each image; by default at the end of the path.
        seed : of the random order, which also differs from image to image.

        Returns
        -------
        The copy, which has the same weights and labels. Its `fit` starts afresh, without the path.
        """
        window = self.network_.window
        expect(window, "a model that scans with windows", "one that sees the whole image at once")
        if fixations is not None:
            require("fixations", fixations, 1, whole=True)
        chosen = ScanPath.of(path, fixations=fixations, seed=seed, window=window)
        chosen.check_shape(self.preprocessing_.shape)
        model = copy(self)
        model.network_ = _following(self.network_, chosen)
        return model

    def _presenting(self, X: Any) -> tuple[Network, Inputs]:
        network, inputs = super()._presenting(X)
        if (path := scan_path(network)) is None or path.lengths is None:
            return network, inputs
        expected = f"one image for each of the {len(path.lengths):,} scan paths"
        expect(len(inputs) == len(path.lengths), expected, f"{len(inputs):,}")
        return network, NumberedInputs(inputs.raw, inputs.preprocessing)


def cut_short(network: Network, fixations: int) -> Network:
    """The network with an eye that stops after at most so many fixations."""
    path = scan_path(network) or ScanPath("reading", window=network.window)
    most = fixations if path.fixations is None else min(fixations, path.fixations)
    return _following(network, replace(path, fixations=most))


def _following(network: Network, path: ScanPath) -> Network:
    eyes = [layer for layer in network if isinstance(layer, Windows)]
    return network.with_layers(*(replace(eye, path=path) for eye in eyes))
