"""Small labelled sets of images that need no download."""

from string import ascii_uppercase

import numpy as np
from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d

FAMILIES = ["DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono", "STIXGeneral", "cmr10", "cmtt10"]


def letters(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Capitals in Matplotlib's fonts, of random size, weight and tilt, on 32 x 32 pixels."""
    labels, pictures = rng.integers(26, size=count), []
    for label in labels:
        face = FontProperties(family=[rng.choice(FAMILIES)], style=rng.choice(["normal", "italic"]))
        font, page = (
            ImageFont.truetype(findfont(face), rng.uniform(56, 88)),
            Image.new("L", (96, 96)),
        )
        place, stroke = tuple(rng.normal(48, 3, 2)), int(rng.integers(3))
        ImageDraw.Draw(page).text(
            place, ascii_uppercase[label], 255, font, "mm", stroke_width=stroke
        )
        pictures.append(page.rotate(rng.normal(0, 12), Image.Resampling.BILINEAR).reduce(3))
    return np.array(pictures), labels


def patches(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pieces of scikit-learn's two photographs. The class is which third of which they are from."""
    photos = [photo.mean(axis=2) / 255 for photo in load_sample_images().images]
    bands = [band for photo in photos for band in np.array_split(photo, 3)]
    cut = [extract_patches_2d(b, (24, 24), max_patches=count // 6, random_state=0) for b in bands]
    return np.concatenate(cut), np.arange(6).repeat(count // 6)
