"""The raster of a recording, with what the network was looking at."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from snn_ww.plots import canvas
from snn_ww.recording import Recording

COLOURS = {
    "pixels": canvas.SLATE,
    "retina": canvas.SLATE,
    "what": canvas.BLUE,
    "position": canvas.SLATE,
    "where": canvas.GREEN,
    "pool": canvas.PURPLE,
    "slow": canvas.PURPLE,
    "map": canvas.ORANGE,
}
MOST_STIMULI, MOST_BOUNDARIES = 10, 60
"""More images, or more lines between fixations, than these would hide one another."""


def raster(
    recording: Recording,
    start: float | None = None,
    stop: float | None = None,
    fixation: int | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Every recorded layer's spikes, one panel a layer, under the images that caused them.

    A retinotopic network is drawn in milliseconds, and a last panel repeats the spikes of the map
    cells that vote, with the winner's on top.

    Parameters
    ----------
    start, stop : the seconds to show; by default all.
    fixation : show this one cycle instead, and the window that it looks at. It counts through the
        whole recording. Spikes that belong to the fixations before and after it are grey.
    """
    start, stop = _span(recording, start, stop, fixation)
    layers = [n for n in recording if fixation is None or n in recording.lags]
    if not layers:
        raise ValueError(f"expected a layer that fires in this view, got {list(recording)}")
    heights = [1.25, *(_height(name, recording[name].size) for name in layers)]
    if has_voters := bool(recording.voters.size and recording.per_image[-1] in recording):
        heights.append(1.8)
    figure = canvas.figure_or_new(figure, 9, 0.8 * sum(heights) + 1.1)
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
    top = figure.add_subplot(grid[0], label="stimulus")
    top.set_axis_off()
    origin, scale, unit = (0.0, 1.0, "s") if fixation is None else (start, 1e3, "ms")
    if recording.retinotopic:
        scale, unit = 1e3, "ms"

    def within(times: np.ndarray) -> np.ndarray:
        return (times[(times >= start) & (times <= stop)] - origin) * scale

    fixations = within(np.union1d(recording.fixation_times, recording.readout_times))
    dense = len(fixations) > MOST_BOUNDARIES
    names = layers + ["voters"] * has_voters
    panels = [figure.add_subplot(grid[i], sharex=top, label=n) for i, n in enumerate(names, 1)]
    for ax, name in zip(panels, layers, strict=False):
        spikes = recording[name]
        shown = spikes.between(start, stop)
        own = np.ones(shown.stop - shown.start, bool)
        if fixation is not None:
            cycle = spikes.between(*recording.cycle_of(fixation, name))
            own = np.isin(np.arange(shown.start, shown.stop), np.arange(cycle.start, cycle.stop))
        times = (spikes.times[shown] - origin) * scale
        _draw_layer(ax, name, spikes.size, times, spikes.neurons[shown], own)
        if name == "map" and not has_voters:
            _name_winners(ax, recording, start, stop)
    if has_voters:
        _draw_voters(panels[-1], recording, start, stop)
    for ax in panels:
        lines: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "zorder": 1}
        if not dense and not recording.retinotopic:
            ax.vlines(fixations, 0, 1, canvas.GREY, ":", lw=0.9, gid="fixations", **lines)
        if fixation is None:
            images = within(recording.image_times[1:-1])
            ax.vlines(images, 0, 1, "#8a919c", lw=0.7, gid="images", **lines)
        ax.tick_params(bottom=ax is panels[-1], labelbottom=ax is panels[-1])

    # The margin keeps the read-out, which fires in an image's last milliseconds, off the frame.
    margin = 0.008 * (stop - start)
    top.set_xlim((start - margin - origin) * scale, (stop + margin - origin) * scale)
    rhythm = f"; one fixation every {recording.cycle * 1e3:g} ms" * bool(recording.window)
    if rhythm and not dense and len(fixations):
        rhythm += " (dotted lines)"
    since = "time" if fixation is None else f"time since the start of fixation {fixation}"
    ax.set_xlabel(f"{since} ({unit})")
    ax.annotate(
        f"{recording.backend} backend, {recording.coding} coding{rhythm}",
        (0.5, 0),
        (0, -3),
        xycoords=ax.xaxis.label,
        textcoords="offset points",
        ha="center",
        va="top",
        fontsize=9,
        color=canvas.SLATE,
    )
    if fixation is None:
        _draw_images(top, recording, start, stop)
    else:
        _draw_window(top, recording, fixation)
    return figure


def _span(
    recording: Recording, start: float | None, stop: float | None, fixation: int | None
) -> tuple[float, float]:
    if fixation is not None:
        if start is not None or stop is not None:
            raise ValueError("expected either fixation or start and stop, got both")
        canvas.check_index("fixation", fixation, len(recording.fixation_times))
        start = float(recording.fixation_times[fixation])
        return start, start + max(recording.lags.values()) + recording.cycle
    start, stop = start or 0.0, recording.duration if stop is None else stop
    if not (0 <= start < stop and start < recording.duration):
        raise ValueError(
            f"expected start before stop, within the recording's {recording.duration:g} s, "
            f"got {start:g} to {stop:g}"
        )
    return start, min(stop, recording.duration)


def _height(layer: str, size: int) -> float:
    if layer.endswith("_inhibition"):
        return 0.22 if size == 1 else 0.6
    return 1.3 if layer in ("retina", "what", "where") else 0.8


def _draw_layer(
    ax: Axes, name: str, size: int, times: np.ndarray, cells: np.ndarray, own: np.ndarray
) -> None:
    colour = (
        canvas.RED if name.endswith("_inhibition") else COLOURS.get(name.split("_")[0], "black")
    )
    length = np.interp(np.log10(len(times) + 1), [1, 2.5, 3.2, 4.5], [9, 4, 2.2, 1])
    width = np.interp(np.log10(len(times) + 1), [1, 2.5, 3.2, 4.5], [2.4, 1.4, 1, 0.4])
    style: dict[str, Any] = {
        "marker": "|",
        "ls": "",
        "ms": length,
        "mew": width,
        "rasterized": len(times) > 5000,
    }
    if size == 1:
        style |= {"ms": 7, "mew": width if len(times) < 100 else 0.3}
    ax.plot(times[own], cells[own], color=colour, gid="spikes", **style)
    ax.plot(times[~own], cells[~own], color=canvas.GREY, gid="others", **style)
    ax.set_ylim(-0.5 - 0.06 * size, size - 0.5 + 0.06 * size)
    ax.set_yticks([0, size - 1] if size > 1 else [])
    _label(ax, name.replace("_", " ") + (f"\n{size:,} cells" if size > 1 else ""), colour)


def _label(ax: Axes, label: str, colour: str) -> None:
    ax.tick_params(axis="y", labelsize=8, colors=canvas.SLATE, length=2)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(canvas.GREY)
    ax.annotate(
        label,
        (0, 0.5),
        (-28, 0),
        xycoords="axes fraction",
        textcoords="offset points",
        ha="right",
        va="center",
        color=colour,
        fontsize=10,
    )


def _draw_voters(ax: Axes, recording: Recording, start: float, stop: float) -> None:
    """The spikes of each image's voting cells, a row for each in the order of their counts."""
    spikes, edges = recording[recording.per_image[-1]], np.clip(recording.image_times, start, stop)
    in_view, rows = np.flatnonzero(np.diff(edges) > 1e-9), recording.voters.shape[1]
    times, ranks = [], []
    for index in in_view:
        own, winner = spikes.between(*edges[index : index + 2]), recording.winners[index]
        spike, rank = np.nonzero(spikes.neurons[own, None] == recording.voters[index])
        times.append(1e3 * spikes.times[own][spike])
        ranks.append(rank + 1)
        words = f"winner: cell {winner}" if winner >= 0 else "silent"
        if winner >= 0 and len(recording.answers):
            words += f"\nanswer: {canvas.short_names([recording.answers[index]])[0]}"
        if np.diff(edges)[index] > (stop - start) / 4.5:  # a narrower image has no room for words
            middle = 1e3 * edges[index : index + 2].mean()
            place: Any = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "top"}
            ax.text(middle, 0.98, words, size=10, parse_math=False, **place)
    time, row = np.concatenate([[], *times]), np.concatenate([[], *ranks])
    style: dict[str, Any] = {"marker": "|", "ls": "", "ms": 6, "mew": 1.2}
    ax.plot(time[row == 1], row[row == 1], color="black", gid="winners", **style)
    ax.plot(time[row > 1], row[row > 1], color=COLOURS["map"], gid="spikes", **style)
    ax.set(ylim=(rows + 0.8, 0.2 - 0.45 * (rows + 0.6)), yticks=sorted({1, rows}))
    _label(ax, "map cells\nthat vote,\nby rank", COLOURS["map"])


def _name_winners(ax: Axes, recording: Recording, start: float, stop: float) -> None:
    """Each image's winner, written beside its first spike in view."""
    spikes, edges = recording["map"], np.clip(recording.image_times, start, stop)
    in_view = np.flatnonzero(np.diff(edges) > 0)
    for index in in_view if len(in_view) <= MOST_STIMULI // 2 else ():
        own, winner = spikes.between(*edges[index : index + 2]), recording.winners[index]
        for time in spikes.times[own][spikes.neurons[own] == winner][:1]:
            place: Any = {
                "xytext": (-5, 0),
                "textcoords": "offset points",
                "ha": "right",
                "va": "center",
            }
            if time > start + 0.15 * (stop - start):
                ax.annotate(
                    f"winner {winner}", (time, winner), color=COLOURS["map"], size=9, **place
                )


def _draw_images(top: Axes, recording: Recording, start: float, stop: float) -> None:
    """Each image over the middle of its time in view, leaving out those that have no room."""
    edges = (np.clip(recording.image_times, start, stop) - start) / (stop - start)
    width, free = 1 / MOST_STIMULI, 0.0
    for index in np.flatnonzero(np.diff(edges) > 1e-9):
        left = float(np.clip(edges[index : index + 2].mean() - width / 2, 0, 1 - width))
        if left >= free:
            _thumbnail(top, left, width, recording.images[index], f"image {index}")
            free = left + width


def _draw_window(top: Axes, recording: Recording, fixation: int) -> None:
    index, side = recording.image_of(fixation), recording.window
    row, column = recording.fixation_pixels[fixation]
    whole = _thumbnail(top, 0.0, 0.16, recording.images[index], f"image {index}")
    corner = (column - side // 2 - 0.5, row - side // 2 - 0.5)
    whole.add_patch(Rectangle(corner, side, side, fill=False, color=canvas.RED, lw=1.5))
    window = np.pad(recording.images[index], (side // 2, side))[row:, column:][:side, :side]
    window = window / window.max()  # the network sees every window at full contrast
    close = _thumbnail(top, 0.22, 0.16, window, f"window at row {row}, column {column}")
    close.spines[:].set(color=canvas.RED, linewidth=1.5)


def _thumbnail(top: Axes, left: float, width: float, image: np.ndarray, title: str) -> Axes:
    ax = canvas.show_image(top.inset_axes((left, 0, width, 1)), image)
    ax.set_title(title, fontsize=10, pad=3)
    return ax
