"""Made-up signals whose two classes differ only in the order of their events."""

from pathlib import Path
from typing import Any

import numpy as np

EVENT = np.dtype([("x", "i2"), ("y", "i2"), ("t", "i8"), ("p", "i1")])
"""An event as Tonic has it."""


def bars(count: int, seed: int, side: int = 32) -> tuple[list[np.ndarray], np.ndarray]:
    """A bright bar crosses a camera's view to the right (0) or to the left (1).

    Its height, width, row and speed vary. Every pixel that it crosses gives as many ON as OFF
    events in either direction, so only their times tell the classes apart.
    """
    rng, labels, recordings = np.random.default_rng(seed), np.arange(count) % 2, []
    for label in labels:
        height, width = int(rng.integers(side // 2, side + 1)), rng.uniform(1.5, 4)
        top, microseconds = rng.integers(side - height + 1), rng.uniform(150e3, 300e3) / side
        y, x, is_off, _ = np.indices((height, side, 2, 3)).reshape(4, -1)
        passed = (side - 1 - x if label else x) + width * is_off + rng.random(len(x))
        events = np.empty(len(x), EVENT)
        events["x"], events["y"], events["p"] = x, top + y, 1 - is_off
        events["t"] = passed * microseconds
        recordings.append(events[events["t"].argsort(kind="stable")])
    return recordings, labels


def glides(count: int, seed: int, rate: int = 8000) -> tuple[list[Any], np.ndarray]:
    """A voiced word whose resonance rises, played forwards (0) or backwards (1)."""
    rng, labels, sounds = np.random.default_rng(seed), np.arange(count) % 2, []
    for label in labels:
        t = np.arange(round(rng.uniform(0.25, 0.45) * rate)) / rate
        harmonics = rng.uniform(100, 180) * np.arange(1, 21)[:, None]
        resonance = np.geomspace(rng.uniform(400, 600), rng.uniform(1600, 2000), len(t))
        heights = 1 / (1 + (np.log(harmonics / resonance) / 0.12) ** 2)
        phases = rng.uniform(0, 2 * np.pi, harmonics.shape)
        samples = (heights * np.sin(2 * np.pi * harmonics * t + phases)).sum(axis=0)
        samples *= np.hanning(len(t)) ** 0.25 * rng.uniform(0.02, 0.15)
        sounds.append((samples[:: -1 if label else 1], rate))
    return sounds, labels


def shuffled_events(recordings: Any, seed: int) -> list[np.ndarray]:
    """The same events and the same times, paired at random."""
    rng, shuffled = np.random.default_rng(seed), [events.copy() for events in recordings]
    for events in shuffled:
        events["t"] = rng.permutation(events["t"])
    return shuffled


def shuffled_sounds(sounds: Any, seed: int) -> list[Any]:
    """Each sound in pieces of 20 ms, in random order. Half of the pieces run backwards."""
    rng, shuffled = np.random.default_rng(seed), []
    for samples, rate in sounds:
        pieces = np.array_split(samples, max(round(len(samples) / rate / 0.02), 1))
        turned = [pieces[index][:: rng.choice([-1, 1])] for index in rng.permutation(len(pieces))]
        shuffled.append((np.concatenate(turned), rate))
    return shuffled


def write_n_mnist(path: Path, events: np.ndarray) -> None:
    """Write events in the format of N-MNIST's files."""
    words = events["p"].astype(int) << 23 | events["t"]
    parts = events["x"], events["y"], words >> 16, words >> 8 & 255, words & 255
    np.column_stack(parts).astype(np.uint8).tofile(path)
