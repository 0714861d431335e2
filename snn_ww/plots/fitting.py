"""Making a finished plot's text fit the room that it has."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from math import ceil
from textwrap import wrap
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxBase

from snn_ww.plots import style

Drawn = TypeVar("Drawn", Axes, Figure)

SLACK = 0.96
"""The share of its room that a text may fill, since its width varies with the resolution."""

STEPS = (1, 0.85, 0.7, 0)
"""The shares of the font size to which crowded text is limited, one after another."""

MOST_PANELS = 16
"""A figure with more axes than this is not laid out anew for each plot that is added to it."""


def fit(drawn: Drawn, adapt: Callable[[], Any] = lambda: None) -> Drawn:
    """Wrap titles and labels, and thin out ticks, until no text overlaps or leaves the figure.

    If that is not enough the text shrinks, down to `style.SMALLEST`, and then there is a warning.
    `adapt` makes a plot's own changes, and is called whenever the panels have been laid out.
    """
    axes: list[Axes] = _axes_of(drawn)
    headings: list[Text] = [] if isinstance(drawn, Axes) else drawn.texts
    labels: list[Text] = [text for panel in axes for text in _labels(panel)]
    words = {text: text.get_text() for text in (*headings, *labels)}
    ticks: dict[Axis, tuple] = {
        axis: (axis.get_major_locator(), axis.get_major_formatter())
        for ax in axes
        for axis in (ax.xaxis, ax.yaxis)
    }
    thinned: list[Axis] = []
    with any_script():
        for largest in (np.inf, *sorted({style.font(share) for share in STEPS}, reverse=True)):
            _limit(drawn, largest)
            _lay_out(drawn)
            for _ in range(4):
                before = _state(drawn)
                for text in headings:
                    _wrap(text, words[text], drawn.bbox.width)
                for axis in thinned:
                    axis.set(major_locator=ticks[axis][0], major_formatter=ticks[axis][1])
                adapt()
                _limit(drawn, largest)
                for ax in axes:
                    _wrap_labels(ax, words)
                thinned = [axis for axis in ticks if _thin(axis)]
                if _state(drawn) == before:
                    break
                _lay_out(drawn)
            if not _crowded(drawn):
                return drawn
    width, height = drawn.figure.figure.get_size_inches()
    warnings.warn(
        f"the plot's text does not fit its part of a figure of {width:g} x {height:g} inches",
        stacklevel=3,
    )
    return drawn


@contextmanager
def any_script() -> Iterator[None]:
    """Draw without warnings about the many scripts that Matplotlib's font lacks."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def room(drawn: Axes | Figure) -> np.ndarray:
    """The width and height that a figure has, or a panel with its labels, in units of font size."""
    box = _cell(drawn) if isinstance(drawn, Axes) else drawn.bbox
    return np.array(box.size) * 72 / drawn.figure.dpi / style.font()


def columns_for(count: int, space: np.ndarray, tallness: float, usual: int) -> int:
    """The `usual` number of columns for some tiles, unless another makes them clearly larger."""
    columns = np.arange(1, count + 1)
    widths = np.minimum(space[0] / columns, space[1] / np.ceil(count / columns) / tallness)
    return usual if 1.2 * widths[usual - 1] >= widths.max() else int(columns[widths.argmax()])


def unit(ax: Axes) -> np.ndarray:
    """The width and height in pixels of one unit of the data."""
    return np.abs(np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0])


def squeeze(texts: Sequence[Text], size: float, width: float, height: float = np.inf) -> bool:
    """Give texts one size up to `size` at which each fits so many pixels, or else hide them all."""
    for text in texts:
        text.set(size=size, visible=True)
    boxes = np.array([text.get_window_extent().size for text in texts]).reshape(-1, 2)
    share = min(1, *(SLACK * np.array([width, height]) / boxes.max(axis=0, initial=1)))
    fits = bool(share * size >= style.shrunk(size, 0))
    for text in texts:
        text.set(size=style.shrunk(size, np.floor(20 * share) / 20), visible=fits)
    return fits


def hide_overlapping(texts: Sequence[Text], within: BboxBase) -> None:
    """Show only those texts that stay inside a box and well clear of the ones before them."""
    taken: list[Bbox] = []
    for text in texts:
        text.set_visible(True)
        box = text.get_window_extent()
        text.set_visible(_inside(box, within) and not box.expanded(1.4, 1.4).count_overlaps(taken))
        taken += [box] * text.get_visible()


def _axes_of(drawn: Axes | Figure) -> list[Axes]:
    if not isinstance(drawn, Axes):
        return list(drawn.axes)
    return [drawn, *(image.colorbar.ax for image in drawn.images if image.colorbar)]


def _titles(ax: Any) -> list[Text]:
    """A style may put the title at the left or right, where it is not `ax.title`."""
    others = set(ax.texts)
    return [each for each in ax.get_children() if isinstance(each, Text) and each not in others]


def _labels(ax: Axes) -> list[Text]:
    return [ax.xaxis.label, ax.yaxis.label, *_titles(ax)]


def _cell(ax: Axes) -> BboxBase:
    """The part of the figure that the grid of subplots allots to a panel."""
    if (spec := ax.get_subplotspec()) is None:
        return ax.figure.bbox
    spec = spec.get_topmost_subplotspec()
    grid: Any = spec.get_gridspec()
    x, y = (
        np.cumsum([0, *ratios])[[span.start, span.stop]] / sum(ratios)
        for ratios, span in (
            (grid.get_width_ratios(), spec.colspan),
            (grid.get_height_ratios(), spec.rowspan),
        )
    )
    return Bbox(np.column_stack([x, 1 - y[::-1]])).transformed(ax.figure.transSubfigure)


def _lay_out(drawn: Axes | Figure) -> None:
    whole: Any = drawn.figure.figure
    if type(whole.canvas) is FigureCanvasBase:  # which makes a new renderer for each text measured
        FigureCanvasAgg(whole)
    engine = whole.get_layout_engine()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*[ _]layout")  # a trial may leave the panels no room
        if not isinstance(drawn, Axes) or len(whole.axes) <= MOST_PANELS:
            if _has_free_margins(whole):
                whole.tight_layout()
            elif engine:
                engine.execute(whole)
    for ax in _axes_of(drawn):
        ax.get_tightbbox()  # puts its labels in place


def _has_free_margins(whole: Figure) -> bool:
    """Whether a figure has no layout engine, and no margins or places that were set by hand."""
    engine, sides = whole.get_layout_engine(), ("left", "right", "top", "bottom")
    if whole.subfigs or not all(ax.get_subplotspec() for ax in whole.axes):
        return False
    if engine is not None:  # `tight_layout` leaves a placeholder behind
        return isinstance(engine, PlaceHolderLayoutEngine) and engine.adjust_compatible
    return all(
        getattr(whole.subplotpars, key) == style.settings[f"figure.subplot.{key}"]
        for key in (*sides, "wspace", "hspace")
    )


def _wrap_labels(ax: Axes, words: dict[Text, str]) -> None:
    cell, frame = _cell(ax), ax.bbox
    middle = frame.intervalx.mean()
    spans = {
        "left": cell.x1 - frame.x0,
        "center": 2 * min(middle - cell.x0, cell.x1 - middle),
        "right": frame.x1 - cell.x0,
    }
    for text in (*_titles(ax), ax.xaxis.label):
        _wrap(text, words[text], max(spans[text.get_horizontalalignment()], frame.width))
    if (label := ax.yaxis.label).get_rotation():
        _wrap(label, words[label], 1.05 * frame.height, along=1)


def _wrap(text: Text, words: str, pixels: float, along: int = 0) -> None:
    """Break a text into the fewest lines that fit, of even lengths."""
    if "\n" in words or not words:
        return
    text.set_text(words)
    if text.get_window_extent().size[along] <= SLACK * pixels:
        return
    ways = (wrap(words, n, break_long_words=False) for n in range(len(words), 0, -1))
    for lines in list({len(lines): lines for lines in ways}.values())[:4]:
        text.set_text("\n".join(lines))
        if text.get_window_extent().size[along] <= SLACK * pixels:
            return


def _tick_labels(axis: Axis) -> dict[float, Text]:
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    return {at: label for at, label in ticks if low <= at <= high and label.get_text()}


def _thin(axis: Axis) -> bool:
    """Take away numbered ticks whose labels touch, and say whether any did. Names all stay."""
    labels = _tick_labels(axis)
    if len(labels) < 2 or not all(re.search(r"\d", each.get_text()) for each in labels.values()):
        return False
    along = int(axis is axis.axes.yaxis)
    boxes = [label.get_window_extent() for label in labels.values()]
    gap = 0 if along else boxes[0].height / 3
    low, high = np.array(sorted((box.get_points()[:, along] for box in boxes), key=sum)).T
    step = next(n for n in range(1, len(low) + 1) if (low[n:] - high[:-n] >= gap).all())
    if step == 1:
        return False
    if isinstance(locator := copy(axis.get_major_locator()), MaxNLocator):
        locator.set_params(nbins=ceil(len(labels) / step), min_n_ticks=1)
        axis.set_major_locator(locator)
    else:
        kept = list(labels)[::step]
        axis.set_ticks(kept, [labels[at].get_text() for at in kept])
    return True


def _texts(drawn: Axes | Figure) -> list[Text]:
    """Every text that will be drawn, but for those in legends."""
    texts = [] if isinstance(drawn, Axes) else list(drawn.texts)
    for ax in (each for parent in _axes_of(drawn) for each in (parent, *parent.child_axes)):
        texts += [*ax.texts, *_titles(ax)]
        for axis in (ax.xaxis, ax.yaxis) if ax.axison else ():
            texts += [axis.label, *_tick_labels(axis).values()]
    return [text for text in texts if text.get_visible() and text.get_text()]


def _state(drawn: Axes | Figure) -> list[tuple]:
    return [(text.get_text(), text.get_fontsize(), text.get_rotation()) for text in _texts(drawn)]


def _inside(box: BboxBase, outer: BboxBase) -> bool:
    outer = outer.padded(0.5)
    return bool(outer.contains(*box.min) and outer.contains(*box.max))


def _crowded(drawn: Axes | Figure) -> bool:
    boxes = [each.get_window_extent() for each in (*_texts(drawn), *drawn.findobj(Legend))]
    if not all(_inside(box, drawn.figure.figure.bbox) for box in boxes):
        return True
    low, high = np.array([box.get_points() for box in boxes]).reshape(-1, 2, 2).swapaxes(0, 1)
    overlap = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    return bool(np.triu((overlap > 0).all(axis=2), 1).any())


def _limit(drawn: Axes | Figure, largest: float) -> None:
    if largest == np.inf:
        return
    for owner in _axes_of(drawn) if isinstance(drawn, Axes) else [drawn]:
        for text in owner.findobj(Text):
            text.set_fontsize(min(float(text.get_fontsize()), largest))
