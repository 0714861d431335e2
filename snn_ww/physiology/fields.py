"""Receptive fields and place fields: what makes a cell fire, and where."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snn_ww.network import layers, retina
from snn_ww.physiology.electrode import Electrode, Epochs, epoch_starts
from snn_ww.physiology.responses import present, ratio
from snn_ww.physiology.stimuli import placed, positions
from snn_ww.recording import Recording
from snn_ww.support.checks import require, require_choice
from snn_ww.support.values import expect


@dataclass(frozen=True, eq=False)
class Fields:
    """A map over space for each of some cells."""

    values: np.ndarray
    """As (cells, rows, columns), in `unit`. NaN stands where nothing could be measured."""
    unit: str
    """It is "Hz" for rates, "s" for latencies, and "grey level" for receptive fields."""
    rows: np.ndarray
    """The position of each row in the `frame`."""
    columns: np.ndarray
    """That of each column."""
    frame: str
    """In the "image" positions are pixels, and at the "eye" pixels from the fixation. On the
    "object" they are its radii from its centre."""
    cells: np.ndarray
    """The indices of the cells in their layer."""
    spikes: np.ndarray
    """The number of spikes behind each cell's map."""

    @property
    def peaks(self) -> np.ndarray:
        """The (row, column) of each map's largest magnitude or shortest latency, as (cells, 2).

        It is NaN for a silent cell.
        """
        strength = -self.values if self.unit == "s" else np.abs(self.values)
        best = np.nan_to_num(strength, nan=-np.inf).reshape(len(self.cells), -1).argmax(axis=1)
        row, column = np.divmod(best, len(self.columns))
        found = np.column_stack([self.rows[row], self.columns[column]])
        return np.where(self.spikes[:, None] > 0, found, np.nan)


def receptive_fields(
    model: Any,
    stimuli: Any,
    layer: str = "what",
    cells: Any = None,
    trials: int = 1,
) -> Fields:
    """Spike-triggered averages: the mean stimulus at a cell's spikes, less the mean stimulus.

    For a layer that fires at each fixation, the stimulus is the window around the fixation. Windows
    that overhang the image are left out, because its border would pass for a feature.

    Parameters
    ----------
    model, layer, cells, trials : as for `present`.
    stimuli : as (..., height, width), such as `noise`, or a `spot` at each of the `positions`.
        Correlations between their pixels are not removed, so they blur the result.

    Returns
    -------
    `Fields` in grey levels, as (cells, height, width) or (cells, window, window). They are positive
    where a bright pixel excites the cell, and NaN for a silent cell.
    """
    electrode = Electrode(model, stimuli, layer, cells, trials)
    window, shape = model.network_.window, electrode.images.shape[1:]
    rows, columns = (
        [np.arange(window) - window // 2] * 2 if electrode.scans else map(np.arange, shape)
    )
    sums = electrode.zeros(len(electrode.cells), len(rows) * len(columns))
    spikes, total, shown = np.zeros(len(sums), int), np.zeros(sums.shape[1]), 0
    for epochs in electrode.show():
        counts, seen = epochs.counts, _grey(epochs.recording)
        if electrode.scans:
            whole, seen = _whole_windows(epochs.recording)
            counts = counts[whole]
        seen = seen.reshape(-1, len(total))
        sums += counts.T @ seen
        spikes += counts.sum(axis=0).astype(int)
        total, shown = total + seen.sum(axis=0, dtype=float), shown + len(seen)
    expect(shown > 1, "several stimuli to compare", shown)
    values = (ratio(sums, spikes[:, None]) - total / shown).reshape(-1, len(rows), len(columns))
    frame = "eye" if electrode.scans else "image"
    return Fields(values, "grey level", rows, columns, frame, electrode.cells, spikes)


def place_fields(
    model: Any,
    feature: Any,
    layer: str = "where",
    cells: Any = None,
    trials: int = 1,
    step: int = 2,
    landmarks: Any = None,
) -> Fields:
    """Each cell's response against the position of a feature that is moved over the image.

    Parameters
    ----------
    model, layer, cells, trials : as for `present`.
    feature : a small picture from 0 to 1 with odd sides, such as `bar((7, 7), 45)`.
    step : the pixels from one position to the next.
    landmarks : an image that stays in place, such as a ring. A where layer with an object frame
        needs one, since its frame would follow a lone feature.

    Returns
    -------
    `Fields` over the image, in hertz. In the latency coding a layer that fires after the last
    fixation has at most one spike a cell, so its fields are that spike's mean latency in seconds.
    """
    grid = positions(model, step)
    electrode = Electrode(model, placed(model, feature, grid, landmarks), layer, cells, trials)
    if landmarks is None and any(
        isinstance(each, layers.PlaceCells) or getattr(each, "object_frame", False)
        for each in model.network_
        if each.label == layer
    ):
        raise ValueError(
            f"the frame of {layer} follows the object, so a lone feature has no place in it: "
            "give landmarks, or use fixation_fields"
        )
    responses = present(model, electrode.images, layer, cells, trials)
    values, unit = responses.rates.mean(axis=1), "Hz"
    if model.coding == "latency" and not electrode.scans:
        fired = np.count_nonzero(responses.counts, axis=1)
        values, unit = ratio(np.nansum(responses.latencies, axis=1), fired), "s"
    values, spikes = values.T.reshape(-1, *electrode.axes), responses.counts.sum(axis=(0, 1))
    return Fields(values, unit, grid[:, 0, 0], grid[0, :, 1], "image", electrode.cells, spikes)


def fixation_fields(
    model: Any,
    stimuli: Any,
    layer: str = "where",
    cells: Any = None,
    trials: int = 1,
    bins: int = 14,
    frame: str = "object",
) -> Fields:
    """Rate maps of a scanning eye: a cell's spikes at each position, over the time spent there.

    Parameters
    ----------
    model, stimuli, cells, trials : as for `present`.
    layer : one that fires at each fixation.
    bins : along each axis.
    frame : "object" measures from the centre of the fixations at which a what cell fired, in units
        of the furthest one's distance, and leaves the others out. "image" measures in pixels.

    Returns
    -------
    `Fields` in hertz, as (cells, bins, bins), with NaN where the eye never was.
    """
    require("bins", bins, 2, whole=True)
    require_choice("frame", frame, ("object", "image"))
    electrode = Electrode(model, stimuli, layer, cells, trials)
    if not electrode.scans:
        raise ValueError(f"{layer} does not fire at each fixation: use place_fields")
    shape, what = np.array(electrode.images.shape[1:]), _what_layers(electrode)
    low, span = (-1.0, np.full(2, 2.0)) if frame == "object" else (-0.5, shape)
    counts, visits = electrode.zeros(len(electrode.cells), bins**2), np.zeros(bins**2)
    for epochs in electrode.show(*what if frame == "object" else ()):
        at = epochs.recording.fixation_pixels
        at, kept = _on_object(epochs, what) if frame == "object" else (at, np.ones(len(at)))
        place = np.minimum((at - low) / span * bins, bins - 1).astype(int) @ [bins, 1]
        np.add.at(counts, (epochs.cell, place[epochs.epoch]), kept[epochs.epoch])
        np.add.at(visits, place, kept)
    rates = ratio(counts, visits * electrode.steps * electrode.dt).reshape(-1, bins, bins)
    rows, columns = low + span[:, None] * (np.arange(bins) + 0.5) / bins
    return Fields(rates, "Hz", rows, columns, frame, electrode.cells, counts.sum(1).astype(int))


def _grey(recording: Recording) -> np.ndarray:
    """The stimuli, which a model in colour has seen repeated in each channel."""
    images = np.asarray(recording.images)
    return images[..., 0] if images.ndim == 4 else images


def _whole_windows(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """The fixations whose windows lie within their images, and those windows."""
    side = recording.window
    windows = sliding_window_view(_grey(recording), (1, side, side))[..., 0, :, :]
    corners = recording.fixation_pixels - side // 2
    whole = np.flatnonzero(((corners >= 0) & (corners < windows.shape[1:3])).all(axis=1))
    return whole, windows[recording.fixation_images[whole], *corners[whole].T]


def _what_layers(electrode: Electrode) -> list[str]:
    """The recorded layers whose spikes set the object frame: the cells' own what layer, if any."""
    network = electrode.model.network_
    own = [group.layer for group in electrode.groups if group.label == electrode.layer]
    sources = [network[name] for layer in own for name in layer.inputs]
    for choice in (own, sources, network):
        what = [each for each in choice if isinstance(each, layers.Competition)]
        timings = {each.label: network.timing(each.name) for each in what}
        if labels := [label for label, t in timings.items() if not (t.per_image or t.places)]:
            return sorted(labels)
    return []


def _on_object(epochs: Epochs, what: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each fixation's position in the object frame, and 1 if a what cell fired there, or else 0."""
    recording, fired = epochs.recording, np.full(len(epochs.stimulus), float(not what))
    for layer in what:
        starts = epoch_starts(recording, layer)
        fired[np.searchsorted(starts, recording[layer].steps, "right") - 1] = 1
    firsts = np.searchsorted(recording.fixation_images, np.arange(len(recording.images) + 1))
    unused, shape = np.empty(0), recording.images.shape[1:3]
    fixations = retina.Fixations(unused, recording.fixation_pixels, firsts, unused, shape)
    return retina.object_positions(fixations, fired), fired
