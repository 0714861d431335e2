"""Colours and sizes, read from Matplotlib's settings at the time of drawing.

Where the user has left a setting at Matplotlib's default, a plot makes its own choice.
"""

from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb, to_rgba
from matplotlib.font_manager import FontProperties

settings: Any = rcParams

SMALLEST = 6.0
"""Points. No plot makes text smaller than this, which is about the least that journals print."""

SERIES = {
    "BLUE": "#1f6fb2",
    "ORANGE": "#d9730d",
    "GREEN": "#13876b",
    "PURPLE": "#7146a8",
    "RED": "#c62f3e",
}
NEUTRALS = {"GREY": ("#b9bec6", 0.3), "SLATE": ("#4a5563", 0.7)}
"""Each one's colour under black text on white, and else its share of the text's colour."""

LUMINANCE = np.array([0.299, 0.587, 0.114])
"""Of red, green and blue."""

FRAME = (
    *(f"axes.spines.{side}" for side in ("left", "right", "top", "bottom")),
    *("axes.linewidth", "xtick.top", "ytick.right"),
)


def untouched(*keys: str) -> bool:
    """Whether all of these settings are at Matplotlib's defaults."""
    defaults: Any = rcParamsDefault
    return all(settings[key] == defaults[key] for key in keys)


def palette() -> dict[str, Any]:
    """The named colours, and under "COLOURS" at least six for the series of one panel.

    With a colour cycle of the user's, the names of `SERIES` stand for its first five colours.
    """
    plain = untouched("text.color", "axes.facecolor")
    neutrals = {
        name: own if plain else faded(settings["text.color"], share)
        for name, (own, share) in NEUTRALS.items()
    }
    series = [*SERIES.values(), neutrals["SLATE"]]
    if not untouched("axes.prop_cycle"):
        given = settings["axes.prop_cycle"].by_key().get("color", [settings["text.color"]])
        series = [to_hex(each) for each in islice(cycle(given), max(len(given), len(series)))]
    return dict(zip(SERIES, series, strict=False)) | neutrals | {"COLOURS": tuple(series)}


def background() -> Any:
    """The colour behind what a panel shows."""
    colours = settings["axes.facecolor"], settings["figure.facecolor"], "white"
    return next(colour for colour in colours if to_rgba(colour)[3])


def faded(colour: Any, share: float, behind: Any = None) -> str:
    """A mixture of this share of a colour with another, by default the background."""
    front, back = np.array([to_rgb(colour), to_rgb(behind or background())])
    mixture: Any = share * front + (1 - share) * back
    return to_hex(mixture)


def colour_map(own: str) -> str:
    """The user's colour map if one is set, and else the plot's own."""
    return own if untouched("image.cmap") else settings["image.cmap"]


def line(share: float = 1.0) -> float:
    """A line width in points, as a share of the user's."""
    return share * settings["lines.linewidth"]


def marker(share: float = 1.0) -> float:
    """A marker size in points, as a share of the user's."""
    return share * settings["lines.markersize"]


def font(share: float = 1.0, key: str = "font.size") -> float:
    """A font size in points, as a share of one of the user's, but not shrunk below `SMALLEST`."""
    return shrunk(FontProperties(size=settings[key]).get_size_in_points(), share)


def shrunk(size: float, share: float) -> float:
    return max(share * size, min(size, SMALLEST))


def unframed() -> dict[str, Any]:
    """The options of a legend outside its panel, which has a frame only if the user styled one."""
    plain = untouched(
        "legend.edgecolor", "legend.facecolor", "legend.framealpha", "legend.fancybox"
    )
    return {"frameon": False} if plain else {}


def open_frame(ax: Axes) -> None:
    """Leave out the top and right spines, unless the user has styled the frame."""
    if untouched(*FRAME):
        ax.spines[["top", "right"]].set_visible(False)
