"""Digits unlike MNIST's, on paper: printed ones, and forms that many hands write."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import make_interp_spline

FONTS = (
    "DejaVuSans[-.]*",
    "DejaVuSansMono[-.]*",
    "DejaVuSerif[-.]*",
    "STIXGeneral*",
    "cm[brst]*10.ttf",
)
"""Those of Matplotlib's fonts that have digits, but for the symbols in cmsy10."""

_LOOP = [(0.75, 0.3), (0.55, 0.08), (0.28, 0.22), (0.35, 0.47), (0.62, 0.45), (0.75, 0.25)]
FORMS = {
    "1 with a long flag": (1, [[(0.2, 0.5), (0.6, 0.08)], [(0.6, 0.08), (0.58, 0.92)]]),
    "1 with a foot": (
        1,
        [[(0.33, 0.25), (0.52, 0.08)], [(0.52, 0.08), (0.5, 0.9)], [(0.27, 0.9), (0.73, 0.9)]],
    ),
    "9 with a hooked tail": (9, [_LOOP, [(0.75, 0.2), (0.75, 0.6), (0.58, 0.9), (0.27, 0.82)]]),
}
"""Each form's digit, and its strokes as points (x, y) in the unit square."""

Pages = tuple[list[Image.Image], np.ndarray]


def printed(rng: np.random.Generator, sizes: tuple[int, ...] = (40, 120)) -> Pages:
    """Every digit in every font and size, turned by a few degrees."""
    folder, pages = Path(matplotlib.get_data_path(), "fonts/ttf"), []
    for path in (p for name in FONTS for p in sorted(folder.glob(name)) if "cmsy" not in p.name):
        for size, digit in ((size, digit) for size in sizes for digit in range(10)):
            page = Image.new("L", (2 * size, 2 * size), 255)
            ImageDraw.Draw(page).text(
                (size, size), str(digit), 0, ImageFont.truetype(path, size), "mm"
            )
            pages.append(page.rotate(rng.normal(0, 3), Image.Resampling.BICUBIC, fillcolor=255))
    return pages, np.arange(len(pages)) % 10


def written(form: str, count: int, rng: np.random.Generator) -> Pages:
    """One of the `FORMS`, by a simulated pen whose slant, width and path vary."""
    (digit, strokes), pages = FORMS[form], []
    for _ in range(count):
        page, slant = Image.new("L", (200, 200), 255), np.eye(2) + rng.normal(0, 0.08, (2, 2))
        shaky = {point: point + rng.normal(0, 0.02, 2) for stroke in strokes for point in stroke}
        width = int(rng.integers(5, 13))
        for stroke in strokes:
            path = make_interp_spline(
                np.linspace(0, 1, len(stroke)), [shaky[p] for p in stroke], min(len(stroke) - 1, 2)
            )
            points = 100 + 140 * (path(np.linspace(0, 1, 40)) - 0.5) @ slant
            ImageDraw.Draw(page).line(points.ravel().tolist(), 0, width, "curve")
        pages.append(page)
    return pages, np.full(count, digit)
