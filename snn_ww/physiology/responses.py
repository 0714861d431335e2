"""Spike counts, rates and latencies in each trial; their variability, and their time course."""

from dataclasses import dataclass
from math import isclose
from typing import Any

import numpy as np

from snn_ww.physiology.electrode import Electrode
from snn_ww.support.checks import require
from snn_ww.support.values import expect


@dataclass(frozen=True, eq=False)
class Responses:
    """What some cells did in each presentation. The first axes are those of the stimuli."""

    counts: np.ndarray
    """The spikes, as (..., trials, cells)."""
    latencies: np.ndarray
    """The seconds from the start of an epoch to the cell's first spike, or NaN without one, in the
    shape of `counts`. Of a presentation's fixations, it is the shortest."""
    durations: np.ndarray
    """The seconds for which the layer worked on each presentation, as (..., trials)."""
    cells: np.ndarray
    """The indices of the cells in their layer."""

    @property
    def rates(self) -> np.ndarray:
        """The counts over the durations, in hertz. Without any fixation, a rate is 0."""
        return ratio(self.counts, self.durations[..., None], 0)


@dataclass(frozen=True, eq=False)
class PSTH:
    """Peristimulus time histograms. The first axes are those of the stimuli."""

    edges: np.ndarray
    """Of the bins, in seconds from the start of an epoch."""
    rates: np.ndarray
    """In hertz, as (..., cells, bins). They are NaN for a stimulus without any fixation."""
    cells: np.ndarray
    """The indices of the cells in their layer."""
    event: str
    """What starts an epoch: "stimulus", "fixation" or "read-out"."""


def present(
    model: Any,
    stimuli: Any,
    layer: str = "what",
    cells: Any = None,
    trials: int = 1,
) -> Responses:
    """Show each stimulus in independent trials, and count the spikes of some cells.

    Parameters
    ----------
    model : a trained model of images, on a spiking backend. Its parameters apply as they are.
    stimuli : as (..., height, width), from 0 to 1. They reach the network unaltered.
    layer : its name in a recording, such as "what", "where" or "map".
    cells : their indices in that layer; by default all.
    trials : the presentations of each stimulus.

    Returns
    -------
    `Responses`, whose `counts`, `rates` and `latencies` have the shape (..., trials, cells).
    """
    electrode = Electrode(model, stimuli, layer, cells, trials)
    counts = electrode.zeros(len(electrode.images), trials, len(electrode.cells), dtype=np.int32)
    latencies, durations = np.full(counts.shape, np.nan), np.zeros(counts.shape[:2])
    for epochs in electrode.show():
        at = epochs.stimulus[epochs.epoch], epochs.trial[epochs.epoch], epochs.cell
        np.add.at(counts, at, 1)
        np.fmin.at(latencies, at, epochs.time)
        np.add.at(durations, (epochs.stimulus, epochs.trial), electrode.steps)
    results = counts, latencies, durations * electrode.dt
    counts, latencies, durations = (x.reshape(*electrode.axes, *x.shape[1:]) for x in results)
    return Responses(counts, latencies, durations, electrode.cells)


def fano_factor(responses: Responses) -> np.ndarray:
    """The variance of the spike count over trials, divided by its mean, as (..., cells).

    It is 1 for a Poisson process, and NaN for a silent cell. The variance divides by one less than
    the number of trials, so that few trials do not lower it.
    """
    counts = responses.counts
    expect(counts.shape[-2] > 1, "at least 2 trials for a Fano factor", counts.shape[-2])
    return ratio(counts.var(axis=-2, ddof=1), counts.mean(axis=-2))


def psth(
    model: Any,
    stimuli: Any,
    layer: str = "what",
    cells: Any = None,
    trials: int = 20,
    bin_width: float | None = None,
) -> PSTH:
    """Each cell's rate against the time since the stimulus began, averaged over trials.

    In a network that scans, time counts from the start of the layer's work on each fixation, and
    the fixations are averaged too. For a layer that fires after the last one, it counts from there.

    Parameters
    ----------
    model, stimuli, layer, cells, trials : as for `present`.
    bin_width : in seconds, a whole number of time steps. By default there are about 20 bins. A last
        bin that is cut short is divided by its own width.

    Returns
    -------
    A `PSTH`, whose `rates` are in hertz and have the shape (..., cells, bins).
    """
    electrode = Electrode(model, stimuli, layer, cells, trials)
    steps, dt = electrode.steps, electrode.dt
    width = max(round(steps / 20), 1)
    if bin_width is not None:
        require("bin_width", bin_width, dt)
        fits = isclose(bin_width / dt, width := round(bin_width / dt)) and width <= steps
        expect(fits, f"a bin_width of whole steps of {dt:g} s, up to {steps * dt:g} s", bin_width)
    edges = np.append(np.arange(0, steps, width), steps) * dt
    counts = electrode.zeros(len(electrode.images), len(electrode.cells), len(edges) - 1)
    repeats = np.zeros(len(counts))
    for epochs in electrode.show():
        np.add.at(counts, (epochs.stimulus[epochs.epoch], epochs.cell, epochs.step // width), 1)
        np.add.at(repeats, epochs.stimulus, 1)
    rates = ratio(counts, repeats[:, None, None] * np.diff(edges))
    event = "fixation" if electrode.scans else "read-out" if model.network_.window else "stimulus"
    return PSTH(edges, rates.reshape(*electrode.axes, *rates.shape[1:]), electrode.cells, event)


def ratio(above: np.ndarray, below: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """The quotient wherever `below` is positive."""
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)
