"""What the layers of a network learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

import numpy as np

from snn_ww.learning.run import Inputs, Run
from snn_ww.network import Layer, Network
from snn_ww.network.activity import VALUES, Activity
from snn_ww.support import limits
from snn_ww.support.parallel import slices
from snn_ww.support.seeds import generator

SUBSAMPLE_PIXELS, SUBSAMPLE_IMAGES = 4_000_000, 100
"""Early layers learn from a random part of the images: this many pixels, or this many images."""

MINI_BATCH = 100
"""Inputs between two updates of online place fields, and of a map that grows."""


@dataclass(frozen=True)
class Lesson:
    """One training set, or one part of a stream, and the run that presents it."""

    run: Run
    inputs: Inputs
    encoded: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    """By a layer's name, the rows of some inputs and what it has heard for them."""

    @cached_property
    def subsample(self) -> np.ndarray:
        """A random part of the inputs, preprocessed."""
        count = max(SUBSAMPLE_PIXELS // prod(self.inputs.shape[:2]), SUBSAMPLE_IMAGES)
        return self.inputs[generator(self.run.seed, "study").permutation(len(self.inputs))[:count]]

    @property
    def glance(self) -> np.ndarray:
        """A quarter as many pixels as the subsample may have, which is enough for a covariance."""
        return self.subsample[: SUBSAMPLE_PIXELS // 4 // prod(self.inputs.shape[:2])]

    @cached_property
    def rng(self) -> np.random.Generator:
        """The stream from which the layers of the paper's encoder, in turn, take their start."""
        return generator(self.run.seed, "encoder")

    def mini_batches(self, count: int) -> list[slice]:
        """Of large images, fewer at a time: all their windows are held at once."""
        return slices(count, min(max(500_000 // prod(self.inputs.shape), 1), MINI_BATCH))

    def codes(self, network: Network, names: Sequence[str], rows: np.ndarray) -> np.ndarray:
        """The values of some layers for the inputs with these ascending rows."""
        run, inputs, layer = self.run, self.inputs, network[names[0]]
        found = np.empty((len(rows), sum(map(network.width, names))), np.float32)
        left = np.arange(len(rows))
        if len(names) == 1 and len(rows) == len(inputs) and layer.name in self.encoded:
            known, heard = self.encoded.pop(layer.name)
            backend, left = run.backend.wired_for(network, layer), np.delete(left, known)

            def resume(batch: slice) -> None:
                sources = [Activity(heard[batch])]
                found[known[batch]] = layer.respond(backend, sources, VALUES).values

            list(run.batches(layer.name, len(known), heard.shape[1] // 8 + 1, resume, shown=False))

        def encode(batch: slice) -> None:
            own = batch if len(left) == len(inputs) else left[batch]
            shown = inputs[own if len(rows) == len(inputs) else rows[own]]
            found[own] = network.values(run.backend, shown, names)

        list(run.batches("encoding", len(left), network.cost(inputs.shape), encode))
        return found

    def sample(self, network: Network, layer: Layer, count: int) -> np.ndarray:
        """Up to about `count` of a layer's inputs, spread evenly over the subsample."""
        images, rng, drawn = self.subsample, generator(self.run.seed, "windows"), []
        rows = len(images) * network.rows(layer.name, images.shape[1:])
        if (values := min(count, rows) * network.inputs_of(layer.name)) > limits.WINDOW_VALUES:
            raise ValueError(
                f"the layer {layer.name!r} may learn from at most {limits.WINDOW_VALUES:,} values, "
                f"got {values:,}: give it fewer steps or inputs"
            )
        for batch in slices(len(images), max(50_000 // images[0].size, 1)):
            x = not_silent(network.values(self.run.backend, images[batch], layer.inputs))
            share = -(-count * (batch.stop - batch.start) // len(images))
            drawn.append(x[rng.choice(len(x), min(share, len(x)), replace=False)])
        return np.concatenate(drawn)


def not_silent(x: np.ndarray) -> np.ndarray:
    """The rows that are not all 0."""
    heard = np.vecdot(x, x) > 0
    return x if heard.all() else x[heard]
