"""The raster of a recording, with what the network was looking at."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from snn_ww.data.signals.content import SINGULAR
from snn_ww.plots import canvas, fitting, style
from snn_ww.plots.inputs import film_of, tiles_of
from snn_ww.recording import Recording

COLOURS = {
    "what": "BLUE",
    "where": "GREEN",
    "pool": "PURPLE",
    "slow": "PURPLE",
    "local": "PURPLE",
    "map": "ORANGE",
}
"""Each layer's colour in the palette. Other layers are slate, and inhibition is red."""

NARROW = 40
"""In a figure of fewer font sizes across than this, the layers have small labels and no ticks."""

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
    names = layers + ["voters"] * has_voters
    is_new, figure = figure is None, canvas.figure_or_new(figure, 9, 0.8 * sum(heights) + 1.1)
    needed = 6 + 3 * len(heights) * style.font(0.8) / style.font()  # for labels of two lines
    if is_new:
        canvas.lengthen(figure, needed + 1)
    width, height = fitting.room(figure)
    roomy, short = width >= NARROW, height < needed
    if short:  # each panel needs a line for its label, whatever it holds
        heights[1:] = np.clip(heights[1:], 0.5, 0.8)
    grid = figure.add_gridspec(len(heights), 1, height_ratios=heights, hspace=0 if short else None)
    top = figure.add_subplot(grid[0], label="stimulus")
    top.set_axis_off()
    origin, scale, unit = (0.0, 1.0, "s") if fixation is None else (start, 1e3, "ms")
    if recording.retinotopic:
        scale, unit = 1e3, "ms"

    def within(times: np.ndarray) -> np.ndarray:
        return (times[(times >= start) & (times <= stop)] - origin) * scale

    fixations = within(np.union1d(recording.fixation_times, recording.readout_times))
    dense = len(fixations) > MOST_BOUNDARIES
    winners: list[Text] = []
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
        cells = f"\n{spikes.size:,} cells" * (spikes.size > 1 and not short)
        _label(ax, name.replace("_", " ") + cells, _colour(name), roomy and not short)
        if name == "map" and not has_voters:
            winners = _name_winners(ax, recording, start, stop)
    if has_voters:
        answers = _draw_voters(panels[-1], recording, start, stop)
        label = "voting cells" if short else "map cells\nthat vote,\nby rank"
        _label(panels[-1], label, _colour("map"), roomy and not short)
    for ax in panels:
        lines: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "zorder": 1}
        if not dense and not recording.retinotopic:
            ax.vlines(
                fixations, 0, 1, canvas.GREY, ":", lw=style.line(0.6), gid="fixations", **lines
            )
        if fixation is None:
            images = within(recording.image_times[1:-1])
            ax.vlines(
                images,
                0,
                1,
                style.faded(canvas.SLATE, 0.65),
                lw=style.line(0.47),
                gid="images",
                **lines,
            )
        ax.tick_params(bottom=ax is panels[-1], labelbottom=ax is panels[-1])

    # The margin keeps the read-out, which fires in an image's last milliseconds, off the frame.
    margin = 0.008 * (stop - start)
    top.set_xlim((start - margin - origin) * scale, (stop + margin - origin) * scale)
    rhythm = f"; one fixation every {recording.cycle * 1e3:g} ms" * bool(recording.window)
    if rhythm and not dense and len(fixations):
        rhythm += " (dotted lines)"
    since = "time" if fixation is None else f"time since the start of fixation {fixation}"
    ax.set_xlabel(f"{since} ({unit})")
    source = f"{recording.backend} backend, {recording.coding} coding{rhythm}"
    figure.supxlabel(source, size=style.font(0.9 if roomy else 0.7), color=canvas.SLATE)
    figure.align_ylabels(panels)
    size = style.font(1 if roomy and not short else 0.8)
    if fixation is None:
        _draw_images(top, recording, start, stop, size)
    else:
        _draw_window(top, recording, fixation, size)

    def adapt() -> None:
        if winners:
            fitting.squeeze(winners, style.shrunk(size, 0.9), np.inf)
            fitting.hide_overlapping(winners, panels[layers.index("map")].bbox.expanded(1, 2))
        if has_voters:
            _fit_answers(panels[-1], *answers, size)

    return fitting.fit(figure, adapt)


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
    return 1.3 if layer in ("retina", "events", "cochlea", "what", "where") else 0.8


def _colour(layer: str) -> str:
    name = (
        "RED"
        if layer.endswith("_inhibition")
        else COLOURS.get(layer.split("_")[0].removesuffix("2"), "SLATE")
    )
    return style.palette()[name]


def _draw_layer(
    ax: Axes, name: str, size: int, times: np.ndarray, cells: np.ndarray, own: np.ndarray
) -> None:
    crowd = np.log10(len(times) + 1), [1, 2.5, 3.2, 4.5]
    length = np.interp(*crowd, [1.5, 0.67, 0.37, 0.17])
    width = np.interp(*crowd, [1.6, 0.93, 0.67, 0.27])
    if size == 1:
        length, width = 1.17, width if len(times) < 100 else 0.2
    marks: dict[str, Any] = _marks(ax, length, width) | {"rasterized": len(times) > 5000}
    ax.plot(times[own], cells[own], color=_colour(name), gid="spikes", **marks)
    ax.plot(times[~own], cells[~own], color=canvas.GREY, gid="others", **marks)
    ax.set_ylim(-0.5 - 0.06 * size, size - 0.5 + 0.06 * size)
    ax.set_yticks([0, size - 1] if size > 1 else [])


def _marks(ax: Axes, length: float, width: float) -> dict[str, Any]:
    """Strokes for spikes, as shares of a marker and a line. A narrow figure has finer ones."""
    scale = min(ax.figure.bbox.width / ax.figure.dpi / 7, 1) ** 0.7
    return {
        "marker": "|",
        "ls": "",
        "ms": style.marker(scale * length),
        "mew": style.line(scale * width),
    }


def _label(ax: Axes, label: str, colour: str, roomy: bool) -> None:
    length = style.settings["ytick.major.size"] * 0.6
    ax.tick_params(axis="y", labelsize=style.font(0.8, "ytick.labelsize"), length=length)
    if not roomy:
        ax.set_yticks([])
    if style.untouched(*style.FRAME, "axes.edgecolor", "ytick.color"):
        ax.tick_params(axis="y", colors=canvas.SLATE)
        ax.spines[["left", "bottom"]].set_color(canvas.GREY)
    style.open_frame(ax)
    size = style.font(1 if roomy else 0.8, "axes.labelsize")
    ax.set_ylabel(label, rotation=0, ha="right", va="center", color=colour, size=size)


def _draw_voters(
    ax: Axes, recording: Recording, start: float, stop: float
) -> tuple[dict[Text, str], float]:
    """The spikes of each image's voting cells, a row for each in the order of their counts.

    Returns the texts that name the winners, with their words, and the milliseconds that each has.
    """
    spikes, edges = recording[recording.per_image[-1]], np.clip(recording.image_times, start, stop)
    in_view, rows = np.flatnonzero(np.diff(edges) > 1e-9), recording.voters.shape[1]
    times, ranks, answers, span = [], [], {}, np.inf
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
            answers[ax.text(middle, 0.98, words, parse_math=False, **place)] = words
            span = min(span, 1e3 * np.diff(edges)[index])
    time, row = np.concatenate([[], *times]), np.concatenate([[], *ranks])
    marks, ink = _marks(ax, 1, 0.8), style.settings["text.color"]
    ax.plot(time[row == 1], row[row == 1], color=ink, gid="winners", **marks)
    ax.plot(time[row > 1], row[row > 1], color=_colour("map"), gid="spikes", **marks)
    ax.set(ylim=(rows + 0.8, 0.2 - 0.45 * (rows + 0.6)), yticks=sorted({1, rows}))
    return answers, span


def _fit_answers(ax: Axes, answers: dict[Text, str], span: float, size: float) -> None:
    """Write as much of the answers as fits above the voters' spikes."""
    width, height = span * fitting.unit(ax)[0], ax.bbox.height
    for lines in (slice(None), slice(-1, None)):
        for text, words in answers.items():
            text.set_text("\n".join(words.splitlines()[lines]))
        if fitting.squeeze(list(answers), size, width, 0.45 * height):
            break
    shown = [text.get_window_extent().height for text in answers if text.get_visible()]
    taken, bottom = 1.2 * max(shown, default=0) / height, ax.get_ylim()[0]
    ax.set_ylim(top=bottom - (bottom - 0.2) / (1 - taken))


def _name_winners(ax: Axes, recording: Recording, start: float, stop: float) -> list[Text]:
    """Each image's winner, written beside its first spike in view."""
    spikes, edges = recording["map"], np.clip(recording.image_times, start, stop)
    in_view = np.flatnonzero(np.diff(edges) > 0)
    names: list[Text] = []
    for index in in_view if len(in_view) <= MOST_STIMULI // 2 else ():
        own, winner = spikes.between(*edges[index : index + 2]), recording.winners[index]
        for time in spikes.times[own][spikes.neurons[own] == winner][:1]:
            place: Any = {"xytext": (-0.5, 0), "textcoords": "offset fontsize", "ha": "right"}
            name, colour = f"winner {winner}", _colour("map")
            level = float(np.clip(winner, 0.35 * spikes.size, 0.65 * spikes.size))
            names.append(ax.annotate(name, (time, level), color=colour, va="center", **place))
    return names


def _draw_images(top: Axes, recording: Recording, start: float, stop: float, size: float) -> None:
    """Each image over the middle of its time in view, leaving out those that have no room."""
    edges = (np.clip(recording.image_times, start, stop) - start) / (stop - start)
    width, free = max(1 / MOST_STIMULI, _share(top, 5 * size)), 0.0
    if is_film := recording.shown == "events":
        width = min(max(2 * width, 0.9 * np.diff(edges).max()), 1)
    for index in np.flatnonzero(np.diff(edges) > 1e-9):
        left = float(np.clip(edges[index : index + 2].mean() - width / 2, 0, 1 - width))
        if left >= free:
            image = film_of(recording.images[index]) if is_film else _tile(recording, index)
            _thumbnail(top, left, width, image, f"{SINGULAR[recording.shown]} {index}", size)
            free = left + width


def _tile(recording: Recording, index: int) -> np.ndarray:
    return tiles_of(recording.images[index : index + 1])[0]


def _draw_window(top: Axes, recording: Recording, fixation: int, size: float) -> None:
    index, side = recording.image_of(fixation), recording.window
    row, column = recording.fixation_pixels[fixation]
    width = max(0.16, _share(top, 5 * size))
    whole = _thumbnail(
        top,
        0.0,
        width,
        image := _tile(recording, index),
        f"{SINGULAR[recording.shown]} {index}",
        size,
    )
    corner = (column - side // 2 - 0.5, row - side // 2 - 0.5)
    whole.add_patch(Rectangle(corner, side, side, fill=False, color=canvas.RED, lw=style.line()))
    margins = [(side // 2, side)] * 2 + [(0, 0)] * (image.ndim - 2)
    window = np.pad(image, margins)[row:, column:][:side, :side]
    window = window / window.max()  # the network sees every window at full contrast
    title = f"window at row {row}, column {column}"
    left = max(0.22, _share(top, 11 * size))
    close = _thumbnail(top, min(left, 1 - width), width, window, title, size)
    close.spines[:].set(color=canvas.RED, linewidth=style.line())


def _share(top: Axes, points: float) -> float:
    """About which share of the panels' width this is, once the layers' labels have their room."""
    return min(points / style.font() / max(fitting.room(top)[0] - 9, 1), 1)


def _thumbnail(
    top: Axes, left: float, width: float, image: np.ndarray, title: str, size: float
) -> Axes:
    ax = canvas.show_image(top.inset_axes((left, 0, width, 1)), image)
    ax.set_title(title, loc="center", fontsize=size, pad=0.4 * size)
    return ax
