"""The input cells of a retinotopic network: a retina, and the cells that a camera's events fire."""

from collections.abc import Sequence
from dataclasses import field
from functools import cache
from math import prod
from typing import Annotated, Any

import numpy as np
import scipy
from pydantic import Field

from snn_ww.network.activity import Activity, Backend, Request
from snn_ww.network.base import Cells, Layer, Names
from snn_ww.network.columns import STEP
from snn_ww.network.sensors import Sensor
from snn_ww.network.spikes import Spikes
from snn_ww.parameters.bounds import Strength
from snn_ww.support import limits
from snn_ww.support.sensed import sense_of
from snn_ww.support.values import Positive, expect

PEAK_RATE = 200.0
"""Of a retina cell, in hertz."""


class Clocked(Layer):
    """A layer that works in steps of 1 ms for as long as an image is shown."""

    input_shape: Sequence[Positive] = field(default=(), kw_only=True)

    per_image, delay, reads_values, clocked, has_poisson_form = True, 0, False, True, True

    @property
    def trained(self) -> bool:
        return bool(self.input_shape) and super().trained

    @property
    def output_shape(self) -> tuple[int, ...]:
        """How its cells are numbered. A sheet is (rows, columns, channels)."""
        raise NotImplementedError

    def width(self, inputs: int) -> int:
        return prod(self.output_shape) if self.input_shape else 0

    def check(self, lengths: dict[str, int]) -> None:
        cells = prod(self.input_shape)
        expect(lengths["inputs"] in (0, cells), f"{cells} input cells", lengths["inputs"])
        super().check(lengths)


class Receptors(Clocked, Sensor):
    """The first layer of a retinotopic network: a sheet of cells whose spikes are given."""

    inputs: Names = field(default=(), kw_only=True)

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        return [Cells("cells", self.width(inputs))]

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        images, shape = sources[0].values, tuple(self.input_shape)
        expect(images.shape[1:] == shape, f"images of the retina's shape {shape}", images.shape[1:])
        self.check_showing(1, backend.steps)
        return backend.sense(self, images, request)

    def check_showing(self, images: int, steps: int) -> None:
        """Raise ValueError if so many images at once, for so long, would cause too many spikes."""
        if (pixels := images * prod(self.input_shape)) * steps > limits.PIXEL_STEPS:
            raise ValueError(
                f"duration must be at most {limits.PIXEL_STEPS // pixels * STEP:g} s to show "
                f"{pixels:,} pixels at once, got {steps * STEP:g}"
            )


class Retina(Receptors):
    """An ON and an OFF cell at each pixel, whose rates follow the local contrast.

    The image's difference of Gaussians is divided by its own local size. A cell fires regularly
    from a random phase, or with `coding="poisson"` at random, at up to 200 Hz. Several channels
    become as many `opponents`, each with its own pair of cells. All are divided by one size.

    Parameters
    ----------
    centre, surround : the standard deviations of the two Gaussians, in pixels.
    pool : that of the neighbourhood over which the contrast is measured.
    half_contrast : the contrast at which the response is halved, in grey levels from 0 to 1.
    gain : the share of 200 Hz for a response as large as those around it.
    floor : the share of 200 Hz that is taken from every rate, which silences faint ones.
    """

    centre: Strength = 0.7
    surround: Strength = 2.0
    pool: Strength = 2.0
    half_contrast: Strength = 0.01
    gain: Strength = 0.5
    floor: Annotated[float, Field(ge=0, lt=1)] = 0.05

    @property
    def output_shape(self) -> tuple[int, ...]:
        return (*self.input_shape[:2], 2 * prod(self.input_shape[2:]))

    def rates(self, images: np.ndarray) -> np.ndarray:
        """Each cell's rate in hertz, as (images, cells), for preprocessed images."""
        images = np.asarray(images)
        planes = images[np.newaxis]
        if images.ndim == 4:
            planes = np.moveaxis(images @ opponents(images.shape[3]).T, 3, 0).copy()
        response = np.stack(
            [_blurred(x, self.centre) - _blurred(x, self.surround) for x in planes], axis=-1
        )
        size = np.sqrt(_blurred((response**2).sum(axis=-1), self.pool))
        response *= (self.gain / (size + self.half_contrast))[..., np.newaxis]
        both = np.stack([response, -response], axis=-1).reshape(len(images), -1)
        return PEAK_RATE * np.clip(both - self.floor, 0, 1)


class EventCells(Receptors):
    """Input cells that an event camera fires, each at the times of its own events.

    The sheet has an ON and an OFF cell at each place for each part of a recording's time. The
    model's `preprocessing_` says which event goes to which cell; see docs/events.md.
    """

    @property
    def output_shape(self) -> tuple[int, ...]:
        return tuple(self.input_shape)

    def spikes(self, recordings: Any, steps: int) -> Spikes:
        """The spikes of preprocessed recordings within their first so many steps."""
        expect(sense_of(recordings) == "events", "event recordings", "images")
        counts = [own.shape[1] for own in recordings.spikes]
        cell, step = np.hstack(list(recordings.spikes))
        spikes = Spikes(np.arange(len(counts), dtype=np.int32).repeat(counts), cell, step)
        return spikes if step.max(initial=0) < steps else spikes.take(step < steps)


def opponents(channels: int) -> np.ndarray:
    """Orthogonal mixtures of the channels, as (opponents, channels). The first is their mean.

    For RGB the others are red against blue, and both of those against green.
    """
    return (scipy.fft.dct(np.eye(channels), norm="ortho", axis=0) / channels**0.5).astype(
        np.float32
    )


def _blurred(images: np.ndarray, width: float) -> np.ndarray:
    return _blur(images.shape[1], width) @ images @ _blur(images.shape[2], width).T


@cache
def _blur(side: int, width: float) -> np.ndarray:
    return scipy.ndimage.gaussian_filter1d(
        np.eye(side, dtype=np.float32), width, axis=0, mode="nearest"
    )
