"""What all plots share: their figures, their colours, and saving them."""

import sys
from collections.abc import Iterable, Sequence
from math import ceil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

import numpy as np
from matplotlib import rcParamsDefault
from matplotlib.animation import Animation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from snn_ww.network.lattice import Lattice
from snn_ww.plots import fitting, style
from snn_ww.plots.fitting import any_script as any_script
from snn_ww.support.files import PathLike, atomic, file_format

DPI = 150
"""Of a saved picture, unless the user has chosen a resolution."""

FORMATS = (".png", ".pdf", ".svg", ".jpg", ".jpeg")

HONEYCOMB_SIDE = 900
"""About the pixels along the longer side of a picture of hexagons."""

SIDE_BY_SIDE = 45
"""The width, in font sizes, that two panels need next to each other."""

UPRIGHT: dict[str, Any] = {"origin": "upper", "aspect": "equal"}
"""The first row of a picture or a map is its top, whatever the settings say."""

INK: dict[str, Any] = UPRIGHT | {"cmap": "gray_r", "vmin": 0, "vmax": 1}
"""Images and features are drawn as ink on paper: 1 is black."""


def __getattr__(name: str) -> Any:
    """`canvas.BLUE`, `canvas.COLOURS` and the other colours of `style.palette`, as they are now.

    A colour that is imported by name keeps the value that it had then.
    """
    try:
        return style.palette()[name]
    except KeyError:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}") from None


def figure_or_new(figure: Figure | None, width: float, height: float) -> Figure:
    """The given figure, or a new one of the user's `figure.figsize`, or else of these inches.

    A new figure belongs to pyplot only in a program that uses pyplot, and so can be shown.
    """
    if figure is None:
        make = getattr(sys.modules.get("matplotlib.pyplot"), "figure", Figure)
        size = (width, height) if style.untouched("figure.figsize") else None
        return make(figsize=size, layout="constrained")
    whole = whole_figure(figure)
    if whole.get_layout_engine() is None and not whole.axes:
        whole.set_layout_engine("constrained")
    return figure


def lengthen(figure: Figure, lines: float) -> None:
    """Make a new figure at least so many times as high as the font size."""
    figure.set_figheight(max(figure.get_figheight(), lines * style.font() / 72))


def axes_or_new(ax: Axes | None, width: float = 5.6, height: float = 4.4) -> Axes:
    return figure_or_new(None, width, height).add_subplot() if ax is None else ax


def save(figure: Figure | Axes | Animation, path: PathLike, overwrite: bool = False) -> None:
    """Write a figure, the figure of some axes, or an animation, in the format of the suffix."""
    suffix = file_format(path, (".gif",) if isinstance(figure, Animation) else FORMATS)
    with atomic(path, overwrite) as file:
        if isinstance(figure, Animation):
            with TemporaryDirectory() as folder:  # Matplotlib writes animations only by name
                figure.save(film := Path(folder, "film.gif"), writer="pillow")
                file.write(film.read_bytes())
        else:
            whole = whole_figure(figure)
            chosen = (
                not style.untouched("savefig.dpi") or whole.dpi != rcParamsDefault["figure.dpi"]
            )
            whole.savefig(file, format=suffix[1:], dpi=None if chosen else DPI)


def whole_figure(drawn: Figure | Axes) -> Figure:
    return cast(Figure, drawn.figure.figure)


def close(figure: Figure) -> None:
    """Let go of a figure, which pyplot would keep for ever."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)


def legend_beside(
    ax: Axes, handles: Sequence[Artist], names: Sequence[str], title: str | None = None
) -> None:
    """A legend of plain text to the right, in the largest font that leaves the panel most room.

    There is none if it would take half of the width even in the smallest font.
    """
    width, height = fitting.room(ax) * style.font()
    for share, most in ((1, 0.28), (0.8, 0.33), (0.7, 0.36), (0, 0.5)):
        size = style.font(share, "legend.fontsize")
        tight: Any = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 0.8, "borderpad": 0}
        pitch = size * (1.05 + style.settings["legend.labelspacing"])
        rows = max((height - 4 * style.font()) // pitch - bool(title), 1)
        legend = ax.legend(
            handles,
            ["name"] * len(names),  # a legend would drop a name that starts with "_"
            title=title,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            ncols=ceil(len(names) / rows),
            fontsize=size,
            **({"title_fontsize": size, **tight} if share < 1 else {}),
            **style.unframed(),
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=name, parse_math=False)
        with any_script():
            if legend.get_window_extent().width * 72 / ax.figure.dpi <= most * width:
                return
    legend.remove()


def sheet_axes(ax: Axes, title: str) -> Axes:
    """Label axes whose coordinates are the map's columns and rows."""
    ax.set(title=title, xlabel="map column", ylabel="map row")
    ax.grid(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return ax


def show_sheet(
    ax: Axes,
    values: np.ndarray,
    title: str,
    scale: str,
    ticks: Any = None,
    hexagonal: bool = False,
    **options: Any,
) -> Axes:
    """One colour for each map cell, with a colour bar named `scale`."""
    place = _sheet_place(values.shape, hexagonal, 2 / 3, Lattice((1, 1), hexagonal).spacing)
    image = ax.imshow(honeycomb(values, hexagonal), **place, interpolation="nearest", **options)
    ax.figure.colorbar(image, ax=ax, label=scale, ticks=ticks)
    return sheet_axes(ax, title)


def show_tiles(ax: Axes, tiles: np.ndarray, title: str, hexagonal: bool = False) -> Axes:
    """One picture for each row and column of the map, of ink or in colour."""
    place = _sheet_place(tiles.shape, hexagonal, 1 / 2, tiles.shape[2] / tiles.shape[3])
    ax.imshow(picture(mosaic(tiles, hexagonal)), **INK | place)
    return sheet_axes(ax, title)


def _sheet_place(shape: Any, hexagonal: bool, tip: float, aspect: float) -> dict[str, Any]:
    """Where a sheet's picture lies. On a hexagonal one a cell reaches `tip` rows up and down."""
    edge = tip if hexagonal else 0.5
    extent = -0.5, shape[1] - 0.5 + hexagonal / 2, shape[0] - 1 + edge, -edge
    return UPRIGHT | {"extent": extent, "aspect": aspect}


def honeycomb(values: np.ndarray, hexagonal: bool) -> np.ndarray:
    """A value for each row and column as a picture. Around hexagons that has a margin of NaN."""
    if not hexagonal:
        return values
    (rows, columns), pixels = values.shape, max(HONEYCOMB_SIDE // max(values.shape), 2)
    down = (np.arange(round(pixels * (rows + 1 / 3)))[:, None] + 0.5) / pixels - 2 / 3
    across = (np.arange(round(pixels * (columns + 0.5))) + 0.5) / pixels - 0.5
    row = np.floor(down) + np.arange(2)[:, None, None]  # the nearest cell is in one of two rows
    column = np.round(across - row % 2 / 2)
    lower = np.diff(0.75 * (down - row) ** 2 + (across - column - row % 2 / 2) ** 2, axis=0)[0] < 0
    row, column = (np.where(lower, each[1], each[0]).astype(int) for each in (row, column))
    return np.pad(values.astype(float), 1, constant_values=np.nan)[row + 1, column + 1]


def show_image(ax: Axes, image: np.ndarray) -> Axes:
    ax.imshow(picture(image), **INK)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(color=style.palette()["GREY"], visible=True)
    return ax


def picture(image: np.ndarray) -> np.ndarray:
    """An image from 0 to 1 for `imshow`: a grey one as it is, and one with channels as RGB.

    Any NaN becomes transparent.
    """
    if image.ndim == 2:
        return image
    colours, gaps = np.nan_to_num(to_rgb(image)), np.isnan(image[..., 0])
    return np.dstack([colours, ~gaps]) if gaps.any() else colours


def to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Any number of channels, along the last axis, as three. Equal channels give grey.

    Their hues are spread evenly around the colour wheel from red, so two are red and cyan.
    """
    channels = pixels.shape[-1]
    hues = hsv_to_rgb([(index / channels, 1, 1) for index in range(channels)])
    return np.clip(pixels @ (hues / hues.sum(axis=0)), 0, 1)


def mosaic(tiles: np.ndarray, hexagonal: bool = False) -> np.ndarray:
    """Join tiles of shape (rows, columns, height, width, ...) into one picture.

    If it is `hexagonal`, the odd rows are shifted by half a tile, and the margin is NaN.
    """
    rows, columns, height, width, *rest = tiles.shape
    lines = tiles.swapaxes(1, 2).reshape(rows, height, columns * width, *rest)
    if hexagonal:
        lines = lines.repeat(2, axis=2) if width % 2 else lines
        half = lines.shape[2] // columns // 2
        lines = np.concatenate([lines, np.full((rows, height, half, *rest), np.nan)], axis=2)
        lines[1::2] = np.roll(lines[1::2], half, axis=2)
    return lines.reshape(rows * height, -1, *rest)


def short_names(classes: Iterable[Any], longest: int = 20) -> list[str]:
    """Class names on one line each. Draw them with `parse_math=False`, so that `$` stays text."""
    names = [" ".join(str(name).splitlines()) for name in classes]
    half = longest // 2
    short = [n if len(n) <= longest else f"{n[:half]}…{n[1 - half :]}" for n in names]
    if len(set(short)) < len(short):
        return [f"{name} ({index})" for index, name in enumerate(short)]
    return short


def check_index(name: str, value: Any, count: int) -> int:
    if not isinstance(value, int | np.integer) or not 0 <= value < count:
        expected = f"an integer from 0 to {count - 1}" if count else "absent, as there is none"
        raise ValueError(f"{name} must be {expected}, got {value!r}")
    return int(value)
