"""The encoder as a transformer."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from snn_ww.data import Images, Preprocessing, training_images
from snn_ww.estimators.base import Estimator
from snn_ww.history import WeightHistory
from snn_ww.params import EncoderParams
from snn_ww.recording import Recording
from snn_ww.recording.recorder import record
from snn_ww.stages.encoder import mini_batches, stream_encoder, train_encoder
from snn_ww.stages.run import Run
from snn_ww.stages.wide import stream_wide, train_wide
from snn_ww.support.parallel import single_products


class Encoding(Estimator, EncoderParams):
    """What the estimators that take images have in common."""

    encoder_: Any  # an Encoder, or with a place_grid a WideEncoder

    @property
    def preprocessing_(self) -> Preprocessing:
        """The form of the training images, in the mode that `preprocess` has now."""
        if "preprocessing_" not in self.__dict__:
            raise AttributeError("expected a trained model, for its preprocessing_: call fit first")
        return replace(self.__dict__["preprocessing_"], mode=self.preprocess)

    @preprocessing_.setter
    def preprocessing_(self, form: Preprocessing) -> None:
        self.__dict__["preprocessing_"] = form

    @preprocessing_.deleter
    def preprocessing_(self) -> None:
        del self.__dict__["preprocessing_"]

    def transform(self, X: Any) -> np.ndarray:
        """What-where codes, as (images, place cells) from 0 to 1. A silent image's is all 0."""
        run = self._run()
        return np.concatenate(list(self._encoded(run, self._open(X), lambda codes: codes)))

    def record(
        self, X: Any, layers: Any = None, voltages: Any = (), cells: Any = None
    ) -> Recording:
        """Present images one after another, and record spikes.

        Parameters
        ----------
        layers : names of the layers to keep; by default all.
        voltages : any of "what", "where" and "map", whose membranes are sampled at every step.
        cells : for a layer in `voltages`, the cells to sample, as {"what": [0, 7]}; by default all.
        """
        run = self._run()
        stages = self.preprocessing_, self.encoder_, getattr(self, "map_", None)
        return record(run, *stages, self._open(X), layers, voltages, cells or {})

    def brian2_network(self, X: Any, equations: dict[str, str] | None = None) -> Any:
        """The trained model as one Brian2 network that presents the images `X` when it is run.

        `equations` replaces the membrane equation of "what", "where" or "map". The result is a
        `brian2.Network` whose `duration` is the time that the images take. See docs/circuit.md.
        """
        from snn_ww.chain import chain

        run = self._run()
        images = self.preprocessing_.apply(self._open(X)[:])
        return chain(
            self, run.seed, self.encoder_, getattr(self, "map_", None), images, equations or {}
        )

    def _open(self, X: Any) -> Images:
        return self.preprocessing_.open(X)

    def _first_sight(self, X: Any) -> tuple[Preprocessing, Images]:
        images = training_images(X, self.image_shape)
        return Preprocessing.learn(images, self.image_shape, self.preprocess), images

    def _train_encoder(self, run: Run, form: Preprocessing, images: Images) -> Any:
        with single_products():
            return (train_wide if self.place_grid else train_encoder)(run, self, form, images)

    def _encoded(
        self,
        run: Run,
        images: Images,
        then: Callable[[np.ndarray], np.ndarray],
        rows: np.ndarray | None = None,
    ) -> Iterator[np.ndarray]:
        """`then(codes)` for each batch of the images, or of the chosen rows of them."""
        form = self.preprocessing_

        def work(batch: slice) -> np.ndarray:
            chosen = images[batch if rows is None else rows[batch]]
            return then(self.encoder_.encode(run, form.apply(chosen)))

        size = prod(form.shape) * self.encoder_.cost
        return run.batches("encoding", len(images if rows is None else rows), size, work)

    def _stream(self, run: Run, X: Any) -> Iterator[np.ndarray]:
        """Let the encoder learn from each mini-batch of images, and yield its codes."""
        if hasattr(self, "seed_"):
            form, images = self.preprocessing_, self._open(X)
            self._require_unchanged(**self.encoder_.built_with())
        else:
            form, images = self._first_sight(X)
        stream: Callable = stream_wide if self.place_grid else stream_encoder
        with run.progress("what layer", self.what_windows, " windows", shown=False) as bar:
            for batch in mini_batches(len(images), form.shape):
                encoder, pixels = getattr(self, "encoder_", None), form.apply(images[batch])
                if encoder is None and not pixels.any() and batch.stop < len(images):
                    continue
                with single_products():
                    encoder, codes = stream(run, self, encoder, pixels, bar)
                self.seed_, self.preprocessing_, self.encoder_ = run.seed, form, encoder
                yield codes


@dataclass(kw_only=True, eq=False, repr=False)
class WhatWhereEncoder(TransformerMixin, Encoding):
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
        """Learn from images. `y` is ignored."""
        run = self._training(history)
        form, images = self._first_sight(X)
        encoder = self._train_encoder(run, form, images)
        self._restore({"seed": run.seed, "preprocessing": form, "encoder": encoder})
        return self

    def partial_fit(self, X: Any, y: Any = None, history: WeightHistory | None = None) -> Self:
        """Go on learning from the next images of a stream. `y` is ignored."""
        for _ in self._stream(self._training(history, getattr(self, "seed_", None)), X):
            pass
        return self
