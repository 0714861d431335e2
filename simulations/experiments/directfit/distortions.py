"""Changes to a stack of images in 0..1. Level 0 of each changes nothing."""

import numpy as np
from scipy import ndimage


def rotated(images: np.ndarray, degrees: float, random: np.random.Generator) -> np.ndarray:
    """Each image turned to the left or to the right."""
    turned, left = images.copy(), random.random(len(images)) < 0.5
    for rows, angle in ((left, degrees), (~left, -degrees)):
        if rows.any():
            turned[rows] = ndimage.rotate(images[rows], angle, (1, 2), reshape=False, order=1)
    return turned


def shaded(images: np.ndarray, loss: float, random: np.random.Generator) -> np.ndarray:
    """Light that is dimmer by the share `loss`, and fades by as much again across the image."""
    angles = random.uniform(0, 2 * np.pi, (len(images), 1, 1))
    down, across = np.meshgrid(*(np.linspace(-1, 1, n) for n in images.shape[1:]), indexing="ij")
    fade = (0.5 + (np.sin(angles) * down + np.cos(angles) * across) / 2).clip(0, 1)
    return images * (1 - loss) * (1 - loss * fade)


def occluded(images: np.ndarray, share: float, random: np.random.Generator) -> np.ndarray:
    """A band of rows, this share of the height, blanked at a random place."""
    height = images.shape[1]
    band = round(share * height)
    rows = np.arange(height) - random.integers(0, height - band + 1, (len(images), 1))
    return images * ((rows < 0) | (rows >= band))[:, :, None]


def noisy(images: np.ndarray, deviation: float, random: np.random.Generator) -> np.ndarray:
    """Gaussian noise on every pixel, held within 0..1."""
    return (images + random.normal(0, deviation, images.shape)).clip(0, 1)
