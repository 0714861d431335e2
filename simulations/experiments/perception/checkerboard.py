"""Adelson's checkerboard, with and without strips that join the patches (Li, section V-B)."""

import numpy as np

from simulations.experiments.controls import untrained
from simulations.experiments.perception.observers import Plan, winner_maps
from simulations.harness.claims import (
    Claim,
    Measures,
    Observations,
    against_untrained,
    with_untrained,
)
from snn_ww.estimators import WhatWhereSOM
from snn_ww.perception.stimuli import BOARDS, PATCHES, checker_shadow, shaded_board
from snn_ww.support.seeds import generator

WINDOW = 7
READERS = ("what", "map")


def _names(cells: np.ndarray, light: np.ndarray, size: int) -> np.ndarray:
    """Each cell's share of light paint. An unused cell, and silence (-1), stand for a half."""
    counts, sums = (np.bincount(cells[cells >= 0], w, size + 1) for w in (None, light[cells >= 0]))
    return np.where(counts > 0, sums / np.maximum(counts, 1), 0.5)


def measure(seed: int, plan: Plan) -> Observations:
    """How much lighter B looks than A, from -1 to 1, for each kind of board and each reader."""
    rng = generator(seed, "boards")
    boards = [shaded_board(rng) for _ in range(plan.training)]
    images, light = (np.array(part) for part in zip(*boards, strict=True))
    model = plan.observer(images, WINDOW, seed)
    both = model, untrained(model, seed)
    return with_untrained(*(_lightness(each, images, light, plan, seed) for each in both))


def _lightness(
    model: WhatWhereSOM, images: np.ndarray, light: np.ndarray, plan: Plan, seed: int
) -> Observations:
    """A patch looks as the labels of the cells that it fires say.

    Cells are named by the paint that they fire for in the training images: a what cell by that at
    its fixations, and a map cell by that at each patch.
    """
    rng = generator(seed, "shadows")
    seen = model.record(images, ["what"])
    local = _names(winner_maps(seen, "what"), light, plan.what_units)
    a, b = (_names(seen.winners, light[:, *p].mean(axis=(1, 2)), len(model.map_)) for p in PATCHES)
    results, pictures = [], []
    for kind in BOARDS:
        seen = model.record(
            np.array([checker_shadow(rng, kind) for _ in range(plan.shown)]), "what"
        )
        looks = local[winner_maps(seen, "what")].mean(axis=0)
        results.append(
            [looks[PATCHES[1]].mean() - looks[PATCHES[0]].mean(), (b - a)[seen.winners].mean()]
        )
        pictures.append((seen.images[0], looks))
    return dict(zip(READERS, np.transpose(results), strict=True)) | {"example": pictures}


def claims(m: Measures) -> list[Claim]:
    return against_untrained(_predictions, m)


def _predictions(m: Measures) -> list[Claim]:
    return [
        claim
        for reader in READERS
        for board, strips, cut, plain in [m[reader].T]
        for claim in (
            Claim(f"{reader}: illusion on the board less that without", board - plain, low=0),
            Claim(f"{reader}: its fall with strips", board - strips, low=0),
            Claim(f"{reader}: its return when the strips are cut", cut - strips, low=0.05),
        )
    ]
