"""Sensors: how an input becomes the values of cells. They work outside the spiking network."""

from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from math import prod
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from snn_ww.network import contrast, retina
from snn_ww.network.activity import Activity, Backend, Request
from snn_ww.network.base import Cells, Layer, Names
from snn_ww.network.layers import GridPool
from snn_ww.network.scanning import ScanPath
from snn_ww.parameters.bounds import Channels, Whitening, WindowSide
from snn_ww.support.values import Count, array, expect

__all__ = [
    "ContrastWindows",
    "Patches",
    "PlaceScan",
    "ScanPath",
    "Vectors",
    "WhitenedWindows",
    "WholeImage",
    "Windows",
]


class Sensor(Layer):
    """A layer whose values are computed, and then fired by input cells."""

    inputs: Names = field(default=(), kw_only=True)

    delay, has_poisson_form = 0, True

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        return [Cells("cells", self.width(inputs), at_arrival=True)]

    def hears_spikes(self, coding: str) -> bool:
        return False

    def check_sources(self, sources: Sequence[Layer]) -> None:
        expect(not sources, "no inputs for a sensor", len(sources))


class Windows(Sensor):
    """An eye that fixates every pixel whose window is not blank, in reading order.

    Each window is scaled to unit length. The image is padded with zeros.

    Parameters
    ----------
    size : the side of a window, in pixels.
    path : a `ScanPath` to follow instead. All windows of a network must have the same one.
    channels : those of the images, which training sets. Cells go pixel by pixel, in reading order.
    """

    size: WindowSide = 5
    path: ScanPath | None = field(default=None, kw_only=True)
    channels: Channels = field(default=1, kw_only=True)

    unit_length = True

    def width(self, inputs: int) -> int:
        return self.size**2 * self.channels

    def fixate(self, images: np.ndarray) -> retina.Fixations:
        """The fixations on images (n, height, width[, channels]), with a row of values each."""
        return retina.fixate(images, self.size)

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        images = sources[0].values
        channels = prod(images.shape[3:])
        expect(channels == self.channels, f"images with {self.channels} channels", channels)
        fixations = self.fixate(images)
        if self.path:
            fixations = self.path.select(fixations, images)
        return Activity(fixations.windows, fixations=fixations)


def scan_path(layers: Iterable[Layer]) -> ScanPath | None:
    """The path that the windows among these layers follow, if they have one."""
    paths = {layer.path for layer in layers if isinstance(layer, Windows)}
    expect(len(paths) < 2, "one scan path for all windows of a network", len(paths))
    return next(iter(paths), None)


class ContrastWindows(Windows):
    """Windows less their mean, as ON cells and then OFF cells. A flat window is silent.

    Parameters
    ----------
    size : the side of a window, in pixels.
    whitening : the power of spatial frequency by which windows are sharpened.
    """

    size: Annotated[WindowSide, Field(ge=2)] = 5
    whitening: Whitening = 1.0

    on_and_off = True

    def width(self, inputs: int) -> int:
        return 2 * self.size**2 * self.channels

    def fixate(self, images: np.ndarray) -> retina.Fixations:
        return contrast.glimpse(images, self.size, self.whitening)


class WhitenedWindows(Windows):
    """Windows less their mean, whitened by the covariance of the training images' windows.

    A row holds ON cells and then OFF cells, and a flat grey window is silent. All channels share
    one mean, so colour is kept. The image is padded with the pixels at its edge.

    Parameters
    ----------
    size : the side of a window, in pixels.
    weights : from a window's pixels to their whitened values, once it is trained.
    """

    size: Annotated[WindowSide, Field(ge=2)] = 4
    weights: np.ndarray = array("pixels", "pixels", kw_only=True)

    on_and_off = True

    def width(self, inputs: int) -> int:
        return 2 * self.size**2 * self.channels

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"pixels": self.width(0) // 2})

    def adapted_to(self, images: np.ndarray) -> Self:
        """This sensor with the whitening of these preprocessed images."""
        return replace(self, weights=contrast.learned_filter(images, self.size))

    def fixate(self, images: np.ndarray) -> retina.Fixations:
        return contrast.filtered(retina.fixate(images, self.size, "edge"), self.weights)


class PlaceScan(Sensor):
    """The input of a second stage: it goes through the places of a grid once the eye has finished.

    Each place is a fixation, at which one cell for each what cell fires the value that its place
    cell there had. A row is scaled to unit length.

    Parameters
    ----------
    inputs : one `GridPool`.
    """

    inputs: Names = ()

    unit_length = reads_places = True
    has_poisson_form = False

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = len(sources) == 1 and isinstance(sources[0], GridPool)
        expect(fits, "one input, a GridPool", list(sources))

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        images, grid = len(sources[0].values), sources[0].layer.grid
        rows = sources[0].values.reshape(images * grid**2, -1)
        lengths = np.sqrt(np.vecdot(rows, rows))
        rows = rows / np.maximum(lengths, 1e-30)[:, None]
        places = np.tile(np.argwhere(np.ones((grid, grid))), (images, 1))
        starts, strength = grid**2 * np.arange(images + 1), contrast.USUAL * grid * lengths
        return Activity(
            rows, fixations=retina.Fixations(rows, places, starts, strength, (grid,) * 2)
        )


class Patches(Sensor):
    """Windows on a layer's activity: at each fixation, its values at the fixations around it.

    A what layer on these combines neighbouring features, as a second convolution does. A row goes
    through the neighbours in reading order, and has unit length.

    Parameters
    ----------
    inputs : one layer that works at each fixation.
    size : the side of a patch, in fixations.
    spacing : the pixels from one of those fixations to the next.
    """

    inputs: Names = ()
    size: WindowSide = 3
    spacing: WindowSide = 2

    unit_length = True

    def width(self, inputs: int) -> int:
        return self.size**2 * inputs

    def check_sources(self, sources: Sequence[Layer]) -> None:
        expect(len(sources) == 1, "one input", len(sources))

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        seen, values = sources[0].fixations, np.pad(sources[0].values, ((0, 1), (0, 0)))
        assert seen is not None
        row_at = np.full((len(seen.starts) - 1, *seen.shape), -1)  # -1 is the row of zeros
        row_at.flat[seen.spots] = np.arange(len(seen.pixels))
        steps = self.spacing * (np.argwhere(np.ones((self.size,) * 2)) - self.size // 2)
        reach = np.abs(steps).max()
        row_at = np.pad(row_at, ((0, 0), (reach, reach), (reach, reach)), constant_values=-1)
        image, around = seen.spots // np.prod(seen.shape), seen.pixels[:, None] + steps + reach
        patches = values[row_at[image[:, None], around[..., 0], around[..., 1]]]
        patches = patches.reshape(len(image), self.width(values.shape[1]))
        patches /= np.maximum(np.linalg.norm(patches, axis=1, keepdims=True), 1e-30)
        return Activity(patches, fixations=seen)


class WholeImage(Sensor):
    """One cell for each channel of each pixel, which all fire together. A blank image is silent.

    Parameters
    ----------
    size : the number of cells, which training sets.
    """

    size: Count = 0

    per_image = True

    @property
    def trained(self) -> bool:
        return self.size > 0

    def width(self, inputs: int) -> int:
        return self.size

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        return Activity(sources[0].values.reshape(-1, self.size))


class Vectors(WholeImage):
    """One cell for each column of a table. A row of zeros is an input like any other.

    Parameters
    ----------
    size : the number of columns, which training sets.
    """

    can_be_silent = False
