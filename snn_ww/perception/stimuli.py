"""Generated pictures, from 0 to 1: Kanizsa figures, shaded checkerboards and schematic faces."""

import numpy as np

from snn_ww.support.checks import require_choice
from snn_ww.support.seeds import Rng

CANVAS, DISC, WIDEST_GAP = 64, 7, 26
TRIANGLES = ("real", "illusory", "turned")

BOARD, CHECK = 48, 8
PATCHES = np.s_[8:16, 16:24], np.s_[32:40, 16:24]
"""A, a dark check in the light, and B, a light one in the shadow."""
BOARDS = ("board", "strips", "cut strips", "no board")

FACE = 40
PARTS = np.zeros((FACE, FACE), bool)
"""Where an upright face has its eyes and mouth."""
PARTS[10:19, 9:31] = PARTS[25:32, 13:27] = True


def _plane(side: int) -> np.ndarray:
    """Each pixel as column + i row, from the centre."""
    rows, columns = np.indices((side, side)) - (side - 1) / 2
    return columns + 1j * rows


def _inside(distance: np.ndarray) -> np.ndarray:
    """The cover of each pixel by a shape, from its signed distance to the outline."""
    return np.clip(0.5 - distance, 0, 1)


def kanizsa(rng: Rng, gap: float, kind: str = "illusory") -> tuple[np.ndarray, np.ndarray]:
    """Three notched discs `gap` pixels apart, and the (row, column) halfway between each two.

    "illusory": the notches are the corners of a triangle. "real": a grey backdrop shows the
    triangle's sides too. "turned": each notch points elsewhere.
    """
    require_choice("kind", kind, TRIANGLES)
    if not 0 <= gap <= WIDEST_GAP:
        raise ValueError(f"gap must be from 0 to {WIDEST_GAP} pixels, got {gap!r}")
    shift, radius = complex(*rng.uniform(-0.5, 0.5, 2)), (gap + 2 * DISC) / np.sqrt(3)
    outwards = -1j * np.exp(1j * (rng.uniform(-0.05, 0.05) + 2 * np.pi / 3 * np.arange(3)))
    z = _plane(CANVAS)[..., None] - shift
    local = (z - radius * outwards) / -outwards  # from each corner, with 1 towards the centre
    if kind == "turned":
        local = local * np.exp(1j * rng.uniform(np.pi / 2, 3 * np.pi / 2, 3))
    wedge = np.abs(local.imag) * np.cos(np.pi / 6) - local.real * np.sin(np.pi / 6)
    image = _inside(np.maximum(np.abs(local) - DISC, -wedge)).max(axis=2)
    if kind == "real":
        backdrop = _inside(np.maximum(np.abs(z[..., 0]) - radius - DISC, -wedge.max(axis=2)))
        image = np.maximum(image, rng.uniform(0.25, 0.6) * backdrop)
    middles = shift - radius / 2 * outwards
    return image, np.rint(np.column_stack([middles.imag, middles.real]) + CANVAS / 2 - 0.5).astype(
        int
    )


def _shaded(light: np.ndarray, contrast: float, depth: float, edge: np.ndarray) -> np.ndarray:
    """A board with a soft shadow where `edge`, a distance in pixels, is positive."""
    return 0.8 * np.where(light, 1, 1 / contrast) * depth ** -np.clip(0.5 + edge / 8, 0, 1)


def _checks(parity: int) -> np.ndarray:
    return (np.indices((BOARD, BOARD)) // CHECK).sum(axis=0) % 2 == parity


def _grainy(rng: Rng, image: np.ndarray) -> np.ndarray:
    return np.clip(image * rng.normal(1, 0.01, image.shape), 0, 1)


def shaded_board(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """A checkerboard under a random shadow, and which of its pixels are of light paint."""
    light = _checks(int(rng.integers(2)))
    edge = (_plane(BOARD) * np.exp(2j * np.pi * rng.random())).real + rng.uniform(-12, 12)
    return _grainy(rng, _shaded(light, rng.uniform(1.6, 2.4), rng.uniform(1, 2.4), edge)), light


def checker_shadow(rng: Rng, kind: str = "board") -> np.ndarray:
    """Adelson's illusion: both PATCHES have the same pixels.

    "strips" of their grey join them; "cut strips" touch them alike but have a gap in the middle;
    with "no board" they lie on a plain ground.
    """
    require_choice("kind", kind, BOARDS)
    contrast = rng.uniform(1.6, 2.4)
    image, grey = _shaded(_checks(0), contrast, contrast, _plane(BOARD).imag), 0.8 / contrast
    if kind == "no board":
        image[:] = 0.8
    if kind.endswith("strips"):
        rows = np.r_[8:40] if kind == "strips" else np.r_[8:21, 27:40]
        image[np.ix_(rows, np.r_[13:17, 23:27])] = grey
    image[PATCHES[0]] = grey
    image = _grainy(rng, image)
    image[PATCHES[1]] = image[PATCHES[0]]
    return image


def face(rng: Rng, thatcherised: bool = False, inverted: bool = False) -> np.ndarray:
    """A random face. To thatcherise it, each eye with its brow, and the mouth, are flipped."""
    z, up = _plane(FACE) - complex(*rng.uniform(-0.5, 0.5, 2)), -1 if thatcherised else 1
    x, y = np.abs(z.real), z.imag

    def line(x: np.ndarray, y: np.ndarray, half: float, bend: float) -> np.ndarray:
        return np.maximum(np.abs(y - bend * ((x / half) ** 2 - 0.5)) - 0.7, np.abs(x) - half)

    width, height = rng.uniform(13.5, 15.5), rng.uniform(16.5, 18)
    head = (np.hypot(x / width, y / height) - 1) * width
    eye_x, eye_y = x - rng.uniform(5.5, 7), up * (y + rng.uniform(4.5, 6))
    parts = [
        np.hypot(eye_x, eye_y - 1.8) - rng.uniform(1.2, 1.8),
        line(eye_x, eye_y + 2, rng.uniform(2.8, 3.6), rng.uniform(1, 2.2)),
        line(x, up * (y - rng.uniform(8, 9.5)), rng.uniform(4.5, 6.5), -rng.uniform(1.5, 3.5)),
        np.maximum(x - 0.35 * (y + 1.5), y - rng.uniform(3, 4.5)),
    ]
    image = np.maximum(rng.uniform(0.25, 0.4) * _inside(head), _inside(np.min(parts, axis=0)))
    return image[::-1] if inverted else image
