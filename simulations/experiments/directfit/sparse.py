"""Section IV-A: planted codes, sparsity against depth, and what composite atoms buy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from simulations.experiments.directfit.distortions import noisy, occluded
from simulations.harness.series import Points
from snn_ww.directfit import CompositeCoder, LayeredThresholding
from snn_ww.directfit.atoms import all_pairs
from snn_ww.directfit.inputs import unit_rows
from snn_ww.support.seeds import generator

PENALTIES = (0.16, 0.08, 0.04, 0.02, 0.01, 0.005)
ERROR = 0.3


def planted_codes(count: int, width: int, active: int, random: np.random.Generator) -> np.ndarray:
    """Rows of zeros and ones, with `active` ones in each."""
    return random.permuted(np.tile(np.arange(width) < active, (count, 1)), axis=1).astype(float)


def planted_model(random: np.random.Generator) -> LayeredThresholding:
    """Three layers over 5,360 samples. Its first filters are noise, and overlap.

    Each later atom is three entries of the layer below. A threshold is half its layer's entries.
    """
    first = unit_rows(random.normal(size=(8, 320)))[0].reshape(8, 1, 320, 1)
    later = np.zeros((2, 8, 32))
    for filters in later:
        places = random.permutation(32)[:24].reshape(8, 3)
        np.put_along_axis(filters, places, random.choice([-1, 1], (8, 3)) / np.sqrt(3), axis=1)
    return LayeredThresholding(
        dictionaries=[first, *later.reshape(2, 8, 1, 4, 8)],
        strides=(80, 4, 4),
        thresholds=(1 / 6, 0.5 / np.sqrt(3), 1 / 2),
    ).fit(np.zeros((1, 320 + 63 * 80)))


def layered_recovery(actives: Sequence[int], count: int, seed: int) -> Points:
    """The share of signals whose support equation 1 finds exactly, at the first and last layers."""
    random = generator(seed, "layered")
    model = planted_model(random)
    upper = LayeredThresholding(dictionaries=model.dictionaries_[1:], strides=model.strides[1:])
    upper.fit(np.zeros((1, *model.shapes_[1])))
    for active in actives:
        codes = planted_codes(count, 32, active, random) * random.choice([-1, 1], (count, 32))
        first, _, last = model.layers(model.inverse_transform(codes))
        pairs = {
            "first layer": (first, upper.inverse_transform(codes)),
            "last layer": (last, codes),
        }
        for name, (found, truth) in pairs.items():
            exact = (found.reshape(count, -1) != 0) == (truth != 0)
            yield "layered", name, active, exact.all(axis=1).mean()


def depth_sparsity(train: np.ndarray, test: np.ndarray, seed: int) -> Points:
    """Coefficients in use at each layer, when every layer keeps the same share of its energy."""
    for stride in (2, 1):
        coder = LayeredThresholding(strides=[stride] * 3, random_state=seed).fit(train)
        for layer, code in enumerate(coder.layers(test), 1):
            yield "active", f"stride {stride}", layer, np.count_nonzero(code) / len(code)
            yield "active share", f"stride {stride}", layer, np.count_nonzero(code) / code.size


def composite_recovery(actives: Sequence[int], count: int, seed: int) -> Points:
    """Basis pursuit on sums of a few pairs [left_i, right_i], of 24 atoms with 16 values each."""
    random = generator(seed, "composite")
    halves = [unit_rows(random.normal(size=(24, 16)))[0] for _ in range(2)]
    planted = np.hstack(halves)
    coders = {
        name: CompositeCoder(levels=1, dictionaries=halves, n_pairs=pairs).fit(planted)
        for name, pairs in (("direct sum", 0), ("all pairs", None), ("learned pairs", 24))
    }
    for active in actives:
        x = planted_codes(count, 24, active, random) * random.uniform(1, 2, (count, 24)) @ planted
        for name, coder in coders.items():
            used = np.count_nonzero(coder.set_params(penalty=0).transform(x), axis=1)
            yield "planted", name, active, used.mean()
            yield "recovered", name, active, np.mean(used == active * (1 + (coder.n_pairs == 0)))


def _error(found: np.ndarray, images: np.ndarray) -> float:
    flat = images.reshape(len(images), -1)
    return float(np.mean(np.linalg.norm(found - flat, axis=1) / np.linalg.norm(flat, axis=1)))


def composite_digits(train: np.ndarray, test: np.ndarray, atoms: int, seed: int) -> Points:
    """Coefficients needed for an error of 30 %, and the error in restoring damaged digits."""
    random = generator(seed, "damage")
    damaged = {
        "noise 0.2": noisy(test, 0.2, random),
        "rows lost: 20 %": occluded(test, 0.2, random),
    }
    settings: dict[str, dict[str, Any]] = {
        "direct sum": {"n_atoms": atoms, "n_pairs": 0},
        "with pairs": {"n_atoms": atoms, "n_pairs": 2 * atoms},
        "larger sum": {"n_atoms": 10 * atoms // 4, "n_pairs": 0},
        "one block": {"n_atoms": 10 * atoms, "levels": 0},
    }
    for name, own in settings.items():
        coder = CompositeCoder(**own, random_state=seed).fit(train)
        for damage, images in damaged.items():
            error = _error(coder.inverse_transform(coder.transform(images)), test)
            yield "restoring", name, damage, error
        codes = [coder.set_params(penalty=p).transform(test) for p in PENALTIES]
        errors = np.array([_error(coder.inverse_transform(code), test) for code in codes])
        used = [np.count_nonzero(code) / len(code) for code in codes]
        yield "digits", "coefficients", name, np.interp(-ERROR, -errors, used)


def coherence(atoms: np.ndarray) -> float:
    """The largest cosine, in magnitude, between two atoms."""
    unit = unit_rows(atoms)[0]
    return float(np.abs(np.triu(unit @ unit.T, 1)).max())


def coherences(widths: Sequence[int], seed: int) -> Points:
    """The coherence of 256 atoms: drawn at random, or all pairs of 16 random halves."""
    random = generator(seed, "coherence")
    for width in widths:
        halves = (unit_rows(random.normal(size=(16, width // 2)))[0] for _ in range(2))
        yield "coherence", "random", width, coherence(random.normal(size=(256, width)))
        yield "coherence", "composite", width, coherence(all_pairs(*halves))
