"""The asymmetric autoencoder as an associative memory (section VI-A)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from snn_ww.directfit.escape import Escape
from snn_ww.directfit.inputs import Scale, check_counts, check_shares, vectors
from snn_ww.directfit.training import Layer, forward, require_torch, train
from snn_ww.support.checks import require


@dataclass(kw_only=True, eq=False, repr=False)
class AsymmetricAutoencoder(Escape, TransformerMixin, BaseEstimator):
    """A small encoder and a larger decoder, which grows to take in what is novel.

    It learns to restore its items from noise, which makes them attractors of its own map. Training
    needs the `torch` extra; a trained model runs on NumPy alone.

    Parameters
    ----------
    encoder : widths of the encoder's layers; the last is the code.
    decoder : widths of the decoder's hidden layers.
    growth : cells that `partial_fit` and `escape` add to each of these.
    noise : the strongest noise in training, as a multiple of the data's standard deviation.
    n_steps, learning_rate : of Adam, for each call of `fit` or `partial_fit`.

    Attributes
    ----------
    memories_ : all items so far, in the units of `scale_`. They are rehearsed when it grows.
    threshold_ : just above the largest novelty among them.
    """

    encoder: Sequence[int] = (64, 32)
    decoder: Sequence[int] = (256, 256)
    growth: int = 32
    noise: float = 1.5
    n_steps: int = 1500
    learning_rate: float = 0.1
    random_state: Any = None

    @property
    def n_parameters_(self) -> int:
        """The number of weights and biases."""
        return sum(part.size for layer in self.layers_ for part in layer)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the items. `y` is ignored."""
        self._check()
        x, self.random_ = vectors(self, X, fitting=True), check_random_state(self.random_state)
        rough = Scale.of(x)
        scaled = rough.apply(x, float)
        deviation = float(np.sqrt(scaled.var(axis=0).mean())) or 1.0
        self.scale_ = Scale(rough.undo(scaled.mean(axis=0)), rough.unit * deviation)
        widths = [x.shape[1], *self.encoder, *self.decoder, x.shape[1]]
        self.code_layer_ = len(self.encoder) - 1
        return self._learn(
            [self._drawn(*shape) for shape in pairwise(widths)], self.scale_.apply(x)
        )

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Widen the decoder, and store more items beside the earlier ones. `y` is ignored."""
        if not hasattr(self, "layers_"):
            return self.fit(X)
        self._check()
        memories, layers = np.vstack([self.memories_, self._scaled(X)]), list(self.layers_)
        for hidden in range(self.code_layer_ + 1, len(layers) - 1):
            new = self._drawn(len(layers[hidden][0]), self.growth)
            layers[hidden] = (
                np.hstack([layers[hidden][0], new[0]]),
                np.append(layers[hidden][1], new[1]),
            )
            # The new cells are silent at first, so that the map starts as it was.
            weights, biases = layers[hidden + 1]
            layers[hidden + 1] = np.pad(weights, [(0, self.growth), (0, 0)]), biases
        return self._learn(layers, memories)

    def transform(self, X: Any) -> np.ndarray:
        """The codes."""
        x = self._scaled(X).astype(float)  # float32 products round a row by its place in the batch
        return forward(self.layers_[: self.code_layer_ + 1], x, self.code_layer_).astype(np.float32)

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The flat inputs that codes stand for."""
        check_is_fitted(self)
        return self.scale_.undo(forward(self.layers_[self.code_layer_ + 1 :], check_array(X), -1))

    def recall(self, X: Any, max_iter: int = 50, tol: float = 1e-3) -> np.ndarray:
        """Where each cue ends, in its own shape, when the output is fed back until it rests.

        It rests when a step moves it less than `tol` standard deviations. Each feature is held
        within its range among the stored items.
        """
        check_counts(max_iter=max_iter)
        check_shares(tol=tol)
        state = self._scaled(X)
        moving, limits = np.arange(len(state)), (self.memories_.min(0), self.memories_.max(0))
        for _ in range(max_iter):
            after = forward(self.layers_, state[moving], self.code_layer_).clip(*limits)
            steps, state[moving] = np.square(after - state[moving]).mean(axis=1), after
            if not len(moving := moving[steps > tol * tol]):
                break
        return self.scale_.undo(state).reshape(np.asarray(X).shape)

    def novelty(self, X: Any) -> np.ndarray:
        """The distance from each input to its reconstruction: higher is more novel."""
        return self._errors(self._scaled(X))

    def _check(self) -> None:
        for name in ("encoder", "decoder"):
            if np.ndim(widths := getattr(self, name)) != 1 or not len(widths):
                raise ValueError(f"{name} must be a sequence of widths, got {widths!r}")
            for width in widths:
                check_counts(**{name: width})
        check_counts(0, growth=self.growth)
        check_counts(n_steps=self.n_steps)
        check_shares(learning_rate=self.learning_rate)
        require("noise", self.noise, 0)
        require_torch()

    def _scaled(self, X: Any) -> np.ndarray:
        x = vectors(self, X)
        return self.scale_.apply(x)

    def _errors(self, x: np.ndarray) -> np.ndarray:
        errors = forward(self.layers_, x, self.code_layer_) - x
        return self.scale_.unit * np.linalg.norm(errors.astype(float), axis=1)

    def _drawn(self, inputs: int, outputs: int) -> Layer:
        values = self.random_.uniform(-1, 1, (inputs + 1, outputs)) / np.sqrt(inputs)
        return values[1:].astype(np.float32), values[0].astype(np.float32)

    def _learn(self, layers: list[Layer], memories: np.ndarray) -> Self:
        settings = self.n_steps, self.learning_rate, self.noise, self.random_.randint(2**31 - 1)
        self.layers_, self.memories_ = (
            train(layers, self.code_layer_, memories, *settings),
            memories,
        )
        self.threshold_ = 1.001 * float(self._errors(memories).max()) + 1e-5 * self.scale_.unit
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
