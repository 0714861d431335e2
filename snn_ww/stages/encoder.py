"""The What-Where encoder: from images to codes, and how it learns."""

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
from tqdm.auto import tqdm

from snn_ww import mixtures, retina
from snn_ww.data import Images, Preprocessing
from snn_ww.params import EncoderParams
from snn_ww.spikes import Response
from snn_ww.stages.features import draw_windows, seed_what, stream_what, study, train_what
from snn_ww.stages.run import Run
from snn_ww.state import PlaceFields, Population
from snn_ww.support.parallel import slices
from snn_ww.support.seeds import generator

MINI_BATCH = 100
"""Inputs between two updates of online place fields."""


def mini_batches(count: int, shape: tuple[int, int]) -> list[slice]:
    """Of large images, fewer at a time: all their windows are held at once."""
    return slices(count, min(max(500_000 // prod(shape), 1), MINI_BATCH))


class Sweep(NamedTuple):
    """What the what layer made of a batch of images."""

    what: Response
    positions: np.ndarray
    starts: np.ndarray


@dataclass(frozen=True, eq=False)
class Encoder:
    window: int
    saccades: int | None
    what: Population
    fields: PlaceFields
    windows_seen: int

    @property
    def width(self) -> int:
        return len(self.fields)

    @property
    def cost(self) -> int:
        """Roughly the memory that a pixel takes, relative to the default window."""
        return max(self.window**2 // 25, 1)

    def built_with(self) -> dict[str, object]:
        return {
            "place_grid": None,
            "window": self.window,
            "what_units": len(self.what),
            "threshold": self.what.threshold,
            "saccades": self.saccades,
        }

    def sweep(self, run: Run, images: np.ndarray) -> Sweep:
        """Run the what layer over preprocessed images, and take the frames from its activity."""
        fixations = retina.fixate(images, self.window)
        what = run.backend.compete(self.what, fixations.windows, fixations.starts)
        weight = what.winners >= 0
        if self.saccades:
            weight = retina.saccade(fixations, weight, self.saccades, run.seed)
        return Sweep(what, retina.object_positions(fixations, weight), fixations.starts)

    def encode(self, run: Run, images: np.ndarray) -> np.ndarray:
        return run.backend.pool(self.fields, *self.sweep(run, images))

    def with_places_from(self, run: Run, sweep: Sweep) -> "Encoder":
        """One mini-batch of online where learning. Place cells compete with equal priors."""
        rivals = replace(self.fields, count=np.ones(len(self.fields)))
        winners = run.backend.place_winners(rivals, *sweep)
        return replace(self, fields=mixtures.update_fields(self.fields, winners, sweep.positions))


def seed_encoder(params: EncoderParams, seed: int, windows: np.ndarray) -> Encoder:
    """An encoder that has not learned yet."""
    (window, units, _), rng = params.branches[0], generator(seed, "encoder")
    what = seed_what(rng, windows, units, params.threshold)
    fields = mixtures.ring_fields(units, params.place_cells, rng)
    return Encoder(window, params.saccades, what, fields, windows_seen=0)


def train_encoder(run: Run, params: EncoderParams, form: Preprocessing, images: Images) -> Encoder:
    if params.where_learning == "em" and params.place_cells != EncoderParams.place_cells:
        raise ValueError(
            "place_cells has no effect in fit with where_learning='em': expected its default, "
            f"{EncoderParams.place_cells}, got {params.place_cells}"
        )
    pixels, shown = prod(form.shape), study(run.seed, form, images)
    windows = draw_windows(run.seed, shown, partial(_windows, params), params.what_windows)
    encoder = seed_encoder(params, run.seed, windows)
    what = train_what(run, params, encoder.what, windows)
    encoder = replace(encoder, what=what, windows_seen=params.what_windows)

    if params.where_learning == "online":
        with run.progress("where layer", len(shown), " images") as bar:
            for batch in mini_batches(len(shown), form.shape):
                encoder = encoder.with_places_from(run, encoder.sweep(run, shown[batch]))
                bar.update(batch.stop - batch.start)
        return encoder

    def sightings(batch: slice) -> tuple[np.ndarray, np.ndarray]:
        sweep = encoder.sweep(run, shown[batch])
        return sweep.what.winners.astype(np.int16), sweep.positions.astype(np.float32)

    seen = run.batches("where layer", len(shown), pixels, sightings)
    winners, positions = (np.concatenate(part) for part in zip(*seen, strict=True))
    order, rng = np.argsort(winners, kind="stable"), generator(run.seed, "where")
    samples = [
        positions[rng.choice(rows, min(len(rows), params.where_samples), replace=False)]
        for rows in np.split(order, np.searchsorted(winners[order], np.arange(len(what))))[1:]
    ]
    return replace(encoder, fields=mixtures.fit_fields(samples, run.backend.threads))


def stream_encoder(
    run: Run, params: EncoderParams, encoder: Encoder | None, images: np.ndarray, bar: tqdm
) -> tuple[Encoder, np.ndarray]:
    """Learn from one mini-batch of preprocessed images, and encode it.

    The what layer takes 20 windows an image until it has seen `what_windows`. Then it rests, so
    that the layers above it learn from a stable code.
    """
    seen = encoder.windows_seen if encoder else 0
    if encoder is None or seen < params.what_windows:
        windows, most = _windows(params, images), 20 * len(images)
        encoder = encoder or seed_encoder(params, run.seed, windows)
        what = stream_what(run, params, encoder.what, windows, seen, most, bar)
        encoder = replace(encoder, what=what, windows_seen=seen + min(len(windows), most))
    sweep = encoder.sweep(run, images)
    encoder = encoder.with_places_from(run, sweep)
    return encoder, run.backend.pool(encoder.fields, *sweep)


def _windows(params: EncoderParams, images: np.ndarray) -> np.ndarray:
    return retina.fixate(images, params.branches[0][0]).windows
