"""Showing stimuli to a model in batches, and sorting the spikes of some cells into epochs.

An epoch is the time in which a layer works on one input. In a retinotopic network that is the
whole presentation. In one that scans, it is a fixation, or for a later layer the read-out.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from snn_ww.backends.spiking import SpikingBackend
from snn_ww.data.images import Prepared
from snn_ww.network import leaky
from snn_ww.network.columns import margin
from snn_ww.network.sensors import scan_path
from snn_ww.physiology.stimuli import image_shape
from snn_ww.recording import Recording, plan
from snn_ww.recording.populations import groups_of, sizes
from snn_ww.support import limits
from snn_ww.support.checks import require
from snn_ww.support.parallel import slices
from snn_ww.support.values import expect

BATCH_VALUES = limits.RECORDED_VALUES // 10
"""The spikes and pixels that one recording is expected to hold at most."""


@dataclass(frozen=True)
class Epochs:
    """The epochs of one recording, and the spikes of the chosen cells in them."""

    recording: Recording
    stimulus: np.ndarray  # of each epoch, as an index into the flattened stimuli
    trial: np.ndarray  # of each epoch
    epoch: np.ndarray  # of each spike
    cell: np.ndarray  # of each spike, as an index into the chosen cells
    step: np.ndarray  # of each spike, from the start of its epoch
    time: np.ndarray  # the same in seconds, with any offset within the step
    cells: int

    @property
    def counts(self) -> csr_array:
        """The spikes, as (epochs, cells)."""
        shape = len(self.stimulus), self.cells
        return csr_array((np.ones(len(self.cell)), (self.epoch, self.cell)), shape)


class Electrode:
    """Some cells of one layer, and the stimuli that they are to be shown."""

    def __init__(self, model: Any, stimuli: Any, layer: str, cells: Any, trials: int) -> None:
        require("trials", trials, 1, whole=True)
        expect(hasattr(model, "record"), "a trained model", f"a {type(model).__name__}")
        stimuli, backend = _checked(stimuli, image_shape(model)), model.start_run().backend
        expect(isinstance(backend, SpikingBackend), "a spiking backend to record from", "'rate'")
        path = scan_path(model.network_)
        expect(not path or path.lengths is None, "one scan path for all stimuli", "one for each")
        self.model, self.backend, self.layer, self.trials = model, backend, layer, trials
        self.axes, self.images = stimuli.shape[:-2], stimuli.reshape(-1, *stimuli.shape[-2:])
        self.groups = groups_of(model.network_, model.coding)
        size = sizes(self.groups)
        plan.among("layer", [layer], list(size))
        self.cells = plan.chosen_cells(layer, cells, size[layer])
        expect(len(set(self.cells)) == len(self.cells), "each cell once", "one of them twice")
        self.index = np.full(size[layer], -1)
        self.index[self.cells] = np.arange(len(self.cells))
        self.scans = any(not group.per_image for group in self.groups if group.label == layer)
        self.steps = backend.cycle_steps if self.scans else backend.readout_steps(model.network_)
        self.dt = backend.settings.dt

    def zeros(self, *shape: int, dtype: Any = float) -> np.ndarray:
        """An array for a result, unless that would be too large."""
        if prod(shape) > limits.RECORDED_VALUES:
            raise ValueError(
                f"a result holds at most {limits.RECORDED_VALUES:,} values, got {prod(shape):,}: "
                "choose fewer cells or stimuli"
            )
        return np.zeros(shape, dtype)

    def show(self, *others: str) -> Iterator[Epochs]:
        """Present every stimulus in every trial. The recordings hold the `others` layers too."""
        layers, model = [self.layer, *others], copy(self.model)
        room = max(int(BATCH_VALUES / self._cost(layers)), 1)
        first = self.model.trial + self.trials * plan.trials_of(self.images, 0)
        for batch in slices(len(self.images) * self.trials, room):
            stimulus, trial = np.divmod(np.arange(batch.start, batch.stop), self.trials)
            shown = self.images[stimulus]
            # A recording counts an image's repeats from `trial`. One that an earlier batch showed
            # must go on from where that ended, or it would meet the same noise again.
            starts = first[stimulus] + trial - plan.trials_of(shown, 0)
            for start in np.unique(starts):
                own, model.trial = starts == start, int(start)
                recording = model.record(shown[own].view(Prepared), layers)
                yield self._sorted(recording, stimulus[own], trial[own])

    def _cost(self, layers: list[str]) -> float:
        """The values in the recording of one image, if the eye fixates every pixel."""
        backend, pixels = self.backend, self.images[0].size
        steps = {False: backend.cycle_steps, True: backend.readout_steps(self.model.network_)}
        return 2 * pixels + sum(
            backend.expected_spikes(group.layer, group.cells, steps[group.per_image])
            * self.model.network_.rows(group.pacemaker, self.images.shape[1:])
            for group in self.groups
            if group.label in layers
        )

    def _sorted(self, recording: Recording, stimulus: np.ndarray, trial: np.ndarray) -> Epochs:
        spikes, starts = recording[self.layer], epoch_starts(recording, self.layer)
        own = self.index[spikes.neurons] >= 0
        epoch = np.searchsorted(starts, spikes.steps[own], "right") - 1
        step, time = spikes.steps[own] - starts[epoch], spikes.times[own] - starts[epoch] * self.dt
        shown = recording.fixation_images if self.scans else slice(None)
        cell = self.index[spikes.neurons[own]]
        return Epochs(
            recording, stimulus[shown], trial[shown], epoch, cell, step, time, len(self.cells)
        )


def epoch_starts(recording: Recording, layer: str) -> np.ndarray:
    """The time step in which each of a layer's epochs begins."""
    scans = layer in recording.lags
    times = recording.fixation_times + recording.lags[layer] if scans else recording.readout_times
    return np.rint(times / recording.dt).astype(int)


def column_cells(model: Any, name: str = "what", position: Any = None) -> np.ndarray:
    """The cells of the column of a retinotopic network that looks most nearly at a position.

    Parameters
    ----------
    model : a trained model with a retina.
    name : that of a what layer in `model.network_`, such as "what" or "what_1".
    position : as (row, column) in pixels. By default it is the middle of the image.

    Returns
    -------
    One index for each feature, as recordings number the cells of joined branches.
    """
    network, shape = model.network_, image_shape(model)
    on_retina = {
        group.layer.name: (group.layer, group.first)
        for group in groups_of(network, model.coding)
        if isinstance(group.layer, leaky.Columns) and group.cells.role == "cells"
        if isinstance(network[group.layer.inputs[0]], leaky.Retina)
    }
    expect(name in on_retina, f"columns on a retina, among {list(on_retina)}", repr(name))
    layer, first = on_retina[name]
    at = (np.array(shape) - 1) / 2 if position is None else np.asarray(position)
    inside = at.shape == (2,) and ((at >= 0) & (at < shape)).all()
    expect(inside, f"a position as (row, column) within {shape}", position)
    grid, nearest = layer.output_shape[:2], []
    for pixel, side, count in zip(at, shape, grid, strict=True):
        corners = layer.stride * np.arange(count) - margin(side, count, layer.window, layer.stride)
        nearest.append(np.abs(corners + (layer.window - 1) / 2 - pixel).argmin())
    return first + np.ravel_multi_index(nearest, grid) * layer.cells + np.arange(layer.cells)


def _checked(stimuli: Any, shape: tuple[int, int]) -> np.ndarray:
    stimuli = np.asarray(stimuli)
    fits = stimuli.shape[-2:] == shape and stimuli.size and stimuli.dtype.kind in "biuf"
    got = f"an array of {stimuli.dtype} with the shape {stimuli.shape}"
    expect(fits, f"stimuli as numbers of shape (..., {shape[0]}, {shape[1]})", got)
    if not 0 <= stimuli.min() <= stimuli.max() <= 1:
        raise ValueError(
            f"expected stimuli from 0 to 1, got {stimuli.min():g} to {stimuli.max():g}: "
            "pass other images through model.preprocessing_.apply"
        )
    return stimuli.astype(np.float32, copy=False)
