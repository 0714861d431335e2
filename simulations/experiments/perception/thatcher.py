"""The Thatcher effect as local novelty in upright and inverted faces (Li, section V-C)."""

import numpy as np

from simulations.experiments.perception.observers import Plan, winner_maps
from simulations.harness.claims import Claim, Measures, Observations
from snn_ww.estimators import WhatWhereSOM
from snn_ww.perception.stimuli import PARTS, face
from snn_ww.support.seeds import generator

WINDOW = 5


def local_novelty(model: WhatWhereSOM, images: np.ndarray) -> np.ma.MaskedArray:
    """At each pixel, 1 less the winning map cell's weight from the place cell that fired there."""
    recording = model.record(images, ["where"])
    cells = winner_maps(recording, "where")
    expected = model.map_.weights[recording.winners[:, None, None], cells]
    return np.ma.masked_array(1 - expected, cells < 0)


def d_prime(signal: np.ndarray, noise: np.ndarray) -> float:
    return float((signal.mean() - noise.mean()) / np.sqrt((signal.var() + noise.var()) / 2))


def measure(seed: int, plan: Plan) -> Observations:
    """The d' of thatcherised against normal faces, as (upbringing, upright or inverted).

    One model learns upright faces. The control learns as many, of which half are inverted.
    """
    rng, pictures = generator(seed, "faces"), []
    local, whole = np.zeros((2, 2, 2))
    for mixed in (0, 1):
        world = [face(rng, inverted=bool(mixed and i % 2)) for i in range(plan.training)]
        model = plan.observer(world, WINDOW, seed)
        for inverted in (0, 1):
            parts, overall = [], []
            for thatcherised in (False, True):
                faces = np.array(
                    [face(rng, thatcherised, bool(inverted)) for _ in range(plan.shown)]
                )
                novelty = local_novelty(model, faces)
                parts.append(novelty[:, PARTS[::-1] if inverted else PARTS].mean(axis=1))
                overall.append(model.novelty(faces))
                pictures.append((faces[0], novelty.mean(axis=0)))
            local[mixed, inverted] = d_prime(*parts[::-1])
            whole[mixed, inverted] = d_prime(*overall[::-1])
    return {"local": local, "whole": whole, "example": pictures[:4]}


def claims(m: Measures) -> list[Claim]:
    # A change that lowers novelty shows too, so the size of d' counts.
    effect = -np.diff(np.abs(m["local"]))[..., 0]
    return [
        Claim("d' in upright faces", m["local"][:, 0, 0], low=0),
        Claim("size of d', upright less inverted", effect[:, 0], low=0),
        Claim("that effect less the control's", effect[:, 0] - effect[:, 1], low=0),
    ]
