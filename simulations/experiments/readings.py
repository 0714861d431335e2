"""The ways in which Sa-Couto and Wichert's text can be read, and the accuracy of each."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from simulations.experiments.labels import draw_each_class
from simulations.harness import first
from snn_ww import SpikingSOM, WhatWhereEncoder
from snn_ww.data import Dataset
from snn_ww.evaluation import labels_of, validation_split
from snn_ww.job import LABELS, draw_labels
from snn_ww.network import Network, preset
from snn_ww.network.sensors import ScanPath
from snn_ww.readout import CellLabels
from snn_ww.support.seeds import generator

Reading = dict[str, Any]

PUBLISHED = 97.86

ENCODER: dict[str, tuple] = {
    "K": (190, 140, 250, 320),
    "T": (0.6, 0.4, 0.5, 0.7, 0.8),
    "window": (5, 3, 4, 6, 7),
    "stride": (1, 2),
    "what_windows": (100_000, 20_000, 300_000),
    "fields": ("em 500", "em 100", "em 3000", "online 4", "online 8"),
}
MAP: dict[str, tuple] = {
    "N": (30, 25, 35, 40),
    "epochs": (10, 5),
    "first_rate": (1.0, 0.5, 0.2),
    "last_rate": (0.01, 0.05),
    "first_sigma": (10.0, 5.0, 2.5),
    "last_sigma": (0.01, 0.1, 0.3, 0.6),
}
"""The choices. The first value of each is that of the preset `paper`."""

STATED = ("K", "T", "N")
"""What the paper gives for its best row. It leaves the other choices open."""

PRESET = {name: values[0] for name, values in (ENCODER | MAP).items()} | {"validation": "last"}

WIDTHS = {f"width {width:g}": width for width in (0.1, 0.3, 1.0, 3.0)}
"""Of the labels' kernel. The preset has 1."""

LABELLINGS = (*WIDTHS, "balanced labels")


def random_family(number: int, maps: int) -> list[Reading]:
    """One encoder with several maps. Two families in three keep the paper's K, T and N."""
    rng, kept = generator(number, "reading"), () if number % 3 == 2 else STATED

    def drawn(choices: dict[str, tuple]) -> Reading:
        return {n: own[rng.integers(len(own))] for n, own in choices.items() if n not in kept}

    encoder = PRESET | drawn(ENCODER)
    return [encoder | drawn(MAP) for _ in range(maps)]


def _accuracy(row: Reading) -> float:
    return max(row[name] for name in LABELLINGS)


def _best_of_each(rows: Sequence[Reading]) -> Reading:
    """The reading with each open choice's best value, by a regression on the search's errors."""
    values = [(name, value) for name, own in (ENCODER | MAP).items() for value in own]
    chosen = np.array([[row[name] == value for name, value in values] for row in rows], float)
    errors = np.log([100 - _accuracy(row) for row in rows])
    effects = np.linalg.lstsq(chosen, errors - errors.mean())[0]
    worst_first = (values[i] for i in np.argsort(-effects) if chosen[:, i].any())
    return PRESET | {name: value for name, value in worst_first if name not in STATED}


def finalists(rows: Sequence[Reading]) -> dict[str, Reading]:
    """The readings to measure at full size, from the rows of the search."""
    stated = [row for row in rows if all(row[name] == PRESET[name] for name in STATED)]
    best, free = (
        {name: max(own, key=_accuracy)[name] for name in PRESET} for own in (stated, rows)
    )
    return {
        "preset": PRESET,
        "preset, learned validation": PRESET | {"validation": "learned"},
        "preset, random validation": PRESET | {"validation": "random"},
        "best of each choice": _best_of_each(rows),
        "best found": best,
        "best found, preset's map": best | {name: PRESET[name] for name in MAP},
        "best found, random validation": best | {"validation": "random"},
        "best found, any K, T and N": free,
    }


def _encoder(reading: Reading, shape: tuple[int, ...], seed: int) -> WhatWhereEncoder:
    learning, size = reading["fields"].split()
    eye, what, where, _ = preset(
        "paper",
        what_units=reading["K"],
        threshold=reading["T"],
        window=reading["window"],
        what_windows=reading["what_windows"],
        where_learning=learning,
        **{"where_samples" if learning == "em" else "place_cells": int(size)},
    )
    if (stride := reading["stride"]) > 1:
        lattice = list(product(*(range(0, side, stride) for side in shape)))
        eye = replace(eye, path=ScanPath.of(lattice))  # type: ignore[call-arg]
    return WhatWhereEncoder(network=Network([eye, what, where]), random_state=seed)


def _map(reading: Reading, seed: int) -> SpikingSOM:
    return SpikingSOM(
        map_shape=(reading["N"],) * 2,
        epochs=reading["epochs"],
        map_rate=(reading["first_rate"], reading["last_rate"]),
        map_sigma=(reading["first_sigma"], reading["last_sigma"]),
        random_state=seed,
    )


def scored(
    family: Sequence[Reading], data: Dataset, seed: int, draws: int, count: int
) -> Iterator[Reading]:
    """Readings that share an encoder, each with its accuracy in % after so many images.

    The validation images are the "last" training images, "random" ones, or the last ones after
    the network has "learned" from them too, without their labels.
    """
    images, labels, kind = (
        np.asarray(data.train_images),
        labels_of(data)[0],
        family[0]["validation"],
    )
    if kind == "random":
        order = generator(seed, "validation").permutation(len(labels))
        images, labels = images[order], labels[order]
    split = validation_split(Dataset(images, labels, images, labels))
    split = first(split, count)
    learned = images if kind == "learned" else split.train_images
    encode = _encoder(family[0], images.shape[1:], seed).fit(learned).transform
    known, truth = labels_of(split)
    codes = Dataset(encode(split.train_images), known, encode(split.test_images), truth)
    rows = np.vstack([codes.train_images, codes.test_images][: 1 + (kind == "learned")])
    for reading in family:
        yield (
            {"seed": seed, "images": len(known)}
            | reading
            | _labelled(_map(reading, seed).fit(rows), codes, draws)
        )


def _labelled(sheet: SpikingSOM, codes: Dataset, draws: int) -> dict[str, float]:
    """The mean over label draws for each labelling, and the best draw of the preset's."""
    (known, truth), winners = labels_of(codes), sheet.winners(codes.test_images)
    count, seeds = (
        min(LABELS, len(known) // 2),
        range(1000 * sheet.seed_, 1000 * sheet.seed_ + draws),
    )

    def scores(rows: np.ndarray, *widths: float) -> list[float]:
        distances = list(sheet.distances(codes.train_images[rows]))
        named = (CellLabels.from_distances(distances, known[rows], width) for width in widths)
        return [100 * np.mean(each.of(winners) == truth) for each in named]

    table = np.array(
        [
            scores(draw_labels(known, count, seed, every_class=False), *WIDTHS.values())
            + scores(draw_each_class(known, count // 10, seed), 1.0)
            for seed in seeds
        ]
    )
    found = dict(zip(LABELLINGS, table.mean(axis=0), strict=True))
    found["best draw"] = table[:, LABELLINGS.index("width 1")].max()
    return {name: round(float(value), 3) for name, value in found.items()}
