"""Membrane potentials during one competition."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from snn_ww.plots import canvas, fitting, style
from snn_ww.recording import Recording

PICKED = 4
"""So many cells are picked out in colour."""


def competition(
    recording: Recording, layer: str = "what", index: int = 0, ax: Axes | None = None
) -> Axes:
    """The sampled cells of a layer racing to threshold, with their spikes marked on it.

    `index` is a fixation, or for the map an image. The cells that fire most, then those that fire
    first, then those that come closest are picked out in colour.
    """
    if layer not in recording.voltages:
        raise ValueError(
            f"expected a layer recorded with voltages, one of {list(recording.voltages)}, "
            f"got {layer!r}"
        )
    trace, event = recording.voltages[layer], "fixation" if layer in recording.lags else "image"
    if event == "image":
        canvas.check_index(event, index, len(recording.images))
        start, stop = recording.readout_times[index], recording.image_times[index + 1]
    else:
        canvas.check_index(event, index, len(recording.fixation_times))
        start, stop = recording.cycle_of(index, layer)
    own = slice(*np.searchsorted(trace.times, np.array([start, stop]) + recording.dt / 2))
    if own.start == own.stop:
        raise ValueError(f"expected an image that reaches the map, got the silent image {index}")
    start = trace.times[own.start] - recording.dt
    times, values = (trace.times[own] - start) * 1e3, trace.values[own].T

    fired, cells = np.empty(0), np.empty(0, int)
    if layer in recording:
        shown = recording[layer].between(start, stop)
        fired, cells = (
            (recording[layer].times[shown] - start) * 1e3,
            recording[layer].neurons[shown],
        )
    owned = trace.cells[:, None] == cells
    firsts = np.where(owned, fired, np.inf).min(axis=1, initial=np.inf)
    peaks = np.nan_to_num(values, nan=-np.inf).max(axis=1)
    earliest = np.lexsort((-peaks, firsts, -owned.sum(axis=1)))[:PICKED]

    ax = canvas.axes_or_new(ax, 7.5, 4)
    rest = np.delete(values, earliest, axis=0)
    if len(rest):
        lines = np.stack(np.broadcast_arrays(times, rest), axis=-1)
        label = f"{len(rest):,} other cells"
        others = LineCollection(list(lines), colors=canvas.GREY, lw=style.line(0.33), label=label)
        # Place cells of other banks lie so far below threshold that they would flatten the race.
        ax.add_collection(others, autolim=layer != "where")
    dot: dict[str, Any] = {"mec": style.background(), "ms": style.marker(1.33)}
    for rank, (row, colour) in enumerate(zip(earliest, canvas.COLOURS, strict=False)):
        label = f"cell {trace.cells[row]}" + (", fires" if owned[row].any() else "")
        ax.plot(times, values[row], color=colour, label=label, zorder=9 - rank)
        spikes = fired[owned[row]]
        level = np.full(len(spikes), trace.threshold)
        ax.plot(spikes, level, "o", color=colour, zorder=10, gid="spikes", **dot)
    ink = style.settings["text.color"]
    ax.axhline(trace.threshold, color=ink, ls="--", lw=style.line(0.6), label="threshold")
    canvas.legend_beside(ax, *ax.get_legend_handles_labels())
    ax.set(
        title=f"The {layer} layer's competition for {event} {index} ({recording.backend} backend)",
        xlabel="time since the input began (ms); a dot is a spike",
        ylabel=f"membrane potential ({trace.unit or 'dimensionless'})",
        xlim=(0, times[-1]),
    )
    style.open_frame(ax)
    return fitting.fit(ax)
