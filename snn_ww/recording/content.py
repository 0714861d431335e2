"""Spikes and membrane traces of a model at work, on one timeline in seconds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from snn_ww.network.spikes import Spikes
from snn_ww.support.sensed import sense_of


@dataclass(frozen=True, eq=False)
class LayerSpikes:
    """One layer's spikes, in order of time."""

    times: np.ndarray
    """Seconds. In the latency circuit they include the offset within the time step."""
    neurons: np.ndarray
    """The index of the cell that fired each spike."""
    steps: np.ndarray
    """The time step of each spike."""
    size: int
    """The number of cells in the layer."""

    def __len__(self) -> int:
        return len(self.times)

    def between(self, start: float, stop: float) -> slice:
        """The spikes from `start` up to, but without, `stop`, whichever way those are rounded."""
        return slice(*np.searchsorted(self.times, np.array([start, stop]) * (1 - 1e-14)))

    @classmethod
    def on_timeline(
        cls, parts: list[tuple[np.ndarray, Spikes]], size: int, dt: float
    ) -> "LayerSpikes":
        """Join spikes, each lot given with the step from which each of its cycles counts."""
        none = np.empty(0, int)
        steps = np.concatenate(
            [none, *(at[s.cycle] + np.floor(s.time).astype(int) for at, s in parts)]
        )
        offsets = np.concatenate([none, *(s.time % 1 for _, s in parts)])
        neurons = np.concatenate([none, *(s.cell for _, s in parts)])
        order = np.lexsort((neurons, offsets, steps))
        return cls((steps + offsets)[order] * dt, neurons[order], steps[order], size)


@dataclass(frozen=True, eq=False)
class Voltages:
    """Membrane potentials at the end of each step in which a layer is at work."""

    times: np.ndarray
    """The time of each sample, in seconds."""
    values: np.ndarray
    """As (times, cells), in `unit`."""
    cells: np.ndarray
    """The indices of the sampled cells."""
    threshold: float
    """The potential at which a cell fires, in `unit`. It is NaN if the cells share none."""
    unit: str
    """Millivolts ("mV"), none (""), or the SI unit of a neuron's own potential."""


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Mapping[str, LayerSpikes]):
    """Maps each recorded layer's name to its spikes, and describes what was shown when."""

    spikes: dict[str, LayerSpikes]
    voltages: dict[str, Voltages]
    """The membrane potentials of each layer that was sampled, by its name."""
    images: np.ndarray
    """As the network saw them: (images, height, width), and in colour a last axis of channels. Each
    of a `SpikingSOM`'s vectors is one row of pixels."""
    inputs: np.ndarray
    """For each image, which of the inputs that were given it is."""
    trials: np.ndarray
    """For each image, its trial: the value of the parameter `trial` that gives the same noise."""
    image_times: np.ndarray
    """The start of each image, and the end of the last, in seconds."""
    readout_times: np.ndarray
    """For each image, the end of its last fixation, in seconds."""
    fixation_times: np.ndarray
    """The start of each fixation, in seconds."""
    fixation_pixels: np.ndarray
    """The (row, column) that each fixation looks at, as (fixations, 2)."""
    winners: np.ndarray
    """Each image's map cell, or -1."""
    cycle: float
    """Seconds from one fixation to the next."""
    lags: dict[str, float]
    """For each layer that fires at each fixation, the seconds by which it runs behind that."""
    per_image: tuple[str, ...]
    """The layers that fire once an image, after its last fixation."""
    window: int
    """The side of the largest window in pixels, or 0 if no layer scans the image."""
    dt: float
    """The time step, in seconds."""
    coding: str
    backend: str
    retinotopic: bool
    """Whether all layers worked on the whole image for as long as it was shown."""
    voters: np.ndarray
    """In a retinotopic network the map cells that vote, as (images, voters): the winner first, and
    -1 where fewer vote. In any other it has no columns."""
    answers: np.ndarray
    """The class that those vote for in each image. It is empty without voters or labels."""

    def __getitem__(self, layer: str) -> LayerSpikes:
        if layer not in self.spikes:
            raise KeyError(f"expected a recorded layer, one of {list(self)}, got {layer!r}")
        return self.spikes[layer]

    def __iter__(self) -> Iterator[str]:
        return iter(self.spikes)

    def __len__(self) -> int:
        return len(self.spikes)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name} {len(spikes):,}" for name, spikes in self.items())
        return f"<Recording of {self.duration:g} s; images: {len(self.images):,}; spikes: {counts}>"

    @property
    def duration(self) -> float:
        """Seconds from the start of the first image to the end of the last."""
        return float(self.image_times[-1])

    @property
    def shown(self) -> str:
        """What was shown: "images", or the "events", "sound" or "trains" that `images` depict."""
        return sense_of(self.images)

    @cached_property
    def fixation_images(self) -> np.ndarray:
        """The image that each fixation looks at."""
        return np.searchsorted(self.image_times, self.fixation_times, "right") - 1

    @property
    def where_lag(self) -> float:
        """Seconds by which the position and where layers run behind a fixation."""
        return self.lags.get("position", 0.0)

    def counts(self, layer: str) -> np.ndarray:
        """The spikes of each of a layer's cells while each image is shown, as (images, cells)."""
        spikes, starts = self[layer], np.rint(self.image_times[:-1] / self.dt)
        images = np.searchsorted(starts, spikes.steps, "right") - 1
        return Spikes(images, spikes.neurons, spikes.times).counts(len(starts), spikes.size)

    def image_of(self, fixation: int) -> int:
        """The image that a fixation looks at."""
        return int(self.fixation_images[fixation])

    def cycle_of(self, fixation: int, layer: str) -> tuple[float, float]:
        """The seconds between which a layer works on a fixation."""
        start = float(self.fixation_times[fixation]) + self.lags.get(layer, 0.0)
        return start, start + self.cycle
