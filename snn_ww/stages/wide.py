"""The divergent encoder: parallel what layers, each pooled on a grid, and then slow features."""

from dataclasses import dataclass, replace
from functools import partial
from math import isqrt, prod

import numpy as np
from tqdm.auto import tqdm

from snn_ww import contrast
from snn_ww.data import Images, Preprocessing
from snn_ww.params import EncoderParams
from snn_ww.stages.features import draw_windows, seed_what, stream_what, study, train_what
from snn_ww.stages.run import Run
from snn_ww.stages.slow import train_slow
from snn_ww.state import Population, Projection
from snn_ww.support.seeds import generator

STREAM_WINDOWS = 200
"""Windows that a what layer takes from each image of a stream. So it rests early."""


@dataclass(frozen=True, eq=False)
class Branch:
    """A what layer on ON and OFF cells, with grid x grid place cells for each of its cells."""

    what: Population
    grid: int

    @property
    def window(self) -> int:
        return isqrt(self.what.weights.shape[1] // 2)

    @property
    def places(self) -> int:
        return self.grid**2 * len(self.what)


@dataclass(frozen=True, eq=False)
class WideEncoder:
    branches: tuple[Branch, ...]
    margin: float
    whitening: float
    framed: bool
    windows_seen: int
    slow: Projection | None = None

    @property
    def window(self) -> int:
        """The largest. Its fixations include those of the others."""
        return max(branch.window for branch in self.branches)

    @property
    def places(self) -> int:
        return sum(branch.places for branch in self.branches)

    @property
    def width(self) -> int:
        return self.places if self.slow is None else 2 * len(self.slow.weights)

    @property
    def cost(self) -> int:
        """Roughly the memory that a pixel takes, relative to the paper's encoder."""
        return max(self.window**2 // 12, 1)

    @property
    def branch_length(self) -> float:
        """Of each branch's code, so that together they have unit length."""
        return len(self.branches) ** -0.5

    def built_with(self) -> dict[str, object]:
        return {
            "branches": [(b.window, len(b.what), b.grid) for b in self.branches],
            "threshold": self.branches[0].what.threshold,
            "margin": self.margin,
            "whitening": self.whitening,
            "object_frame": self.framed,
        }

    def gather(self, run: Run, branch: Branch, images: np.ndarray) -> np.ndarray:
        """One branch's part of the place cells' code."""
        seen = contrast.glimpse(images, branch.window, self.whitening)
        position = contrast.position_values(seen, images.shape[1:], branch.grid, self.framed)
        return run.backend.gather(
            branch.what, seen.cells, position, seen.starts, self.margin, self.branch_length
        )

    def pool(self, run: Run, images: np.ndarray) -> np.ndarray:
        return np.hstack([self.gather(run, branch, images) for branch in self.branches])

    def slowed(self, run: Run, codes: np.ndarray) -> np.ndarray:
        return codes if self.slow is None else run.backend.project(self.slow, codes)

    def encode(self, run: Run, images: np.ndarray) -> np.ndarray:
        return self.slowed(run, self.pool(run, images))


def train_wide(run: Run, params: EncoderParams, form: Preprocessing, images: Images) -> WideEncoder:
    shown, branches = study(run.seed, form, images), []
    for index, (window, units, grid) in enumerate(params.branches):
        windows = draw_windows(
            run.seed,
            shown,
            partial(_windows, window=window, whitening=params.whitening),
            params.what_windows,
        )
        what = seed_what(generator(run.seed, "branch", index), windows, units, params.threshold)
        branches.append(Branch(train_what(_watched(run, index), params, what, windows), grid))
    encoder = _encoder(params, branches, params.what_windows)
    if not params.slow_features:
        return encoder
    size = prod(form.shape) * encoder.cost
    slow = train_slow(run, params, form, images, lambda batch: encoder.pool(run, batch), size)
    return replace(encoder, slow=slow)


def stream_wide(
    run: Run, params: EncoderParams, encoder: WideEncoder | None, images: np.ndarray, bar: tqdm
) -> tuple[WideEncoder, np.ndarray]:
    """Learn from one mini-batch of preprocessed images until `what_windows`, and encode it."""
    if params.slow_features and not (encoder and encoder.slow):
        raise ValueError(
            "expected fit before partial_fit, since slow features are learned from a whole set; "
            "to start from a stream, set slow_features=None"
        )
    seen = encoder.windows_seen if encoder else 0
    if encoder is None or (seen < params.what_windows and encoder.slow is None):
        branches, taken = [], []
        for index, (window, units, grid) in enumerate(params.branches):
            windows, most = _windows(images, window, params.whitening), STREAM_WINDOWS * len(images)
            if encoder:
                what = encoder.branches[index].what
            else:
                what = seed_what(
                    generator(run.seed, "branch", index), windows, units, params.threshold
                )
            what = stream_what(_watched(run, index), params, what, windows, seen, most, bar)
            branches.append(Branch(what, grid))
            taken.append(min(len(windows), most))
        encoder = _encoder(params, branches, seen + min(taken))
    return encoder, encoder.encode(run, images)


def _encoder(params: EncoderParams, branches: list[Branch], seen: int) -> WideEncoder:
    return WideEncoder(tuple(branches), params.margin, params.whitening, params.object_frame, seen)


def _windows(images: np.ndarray, window: int, whitening: float) -> np.ndarray:
    seen = contrast.glimpse(images, window, whitening)
    return seen.cells[seen.contrast > 0]


def _watched(run: Run, branch: int) -> Run:
    """A history of the what layer follows the first branch."""
    return replace(run, history=None) if branch else run
