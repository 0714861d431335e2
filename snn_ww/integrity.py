"""Whether the parts of a model file fit together. The compiled loops check no bounds."""

from functools import reduce
from math import inf, prod
from typing import Any

import numpy as np

from snn_ww.stages.encoder import Encoder
from snn_ww.stages.wide import WideEncoder
from snn_ww.state import Population
from snn_ww.support.checks import require

REQUIRED = {
    "SpikingSOM": {"parameters", "seed", "seen", "units", "map"},
    "WhatWhereEncoder": {"parameters", "seed", "preprocessing", "encoder"},
    "WhatWhereSOM": {"parameters", "seed", "seen", "preprocessing", "encoder", "map"},
}

_REAL, _WHOLE = ("f8", "f4"), ("i8",)
ARRAYS: dict[str, tuple[Any, ...]] = {
    "encoder/what/weights": (_REAL, "what cells", "window pixels"),
    "encoder/fields/bank": (_WHOLE, "map inputs"),
    "encoder/fields/count": (_REAL, "map inputs"),
    "encoder/fields/mean": (_REAL, "map inputs", "coordinates"),
    "encoder/fields/covariance": (_REAL, "map inputs", "coordinates", "coordinates"),
    "encoder/slow/weights": (_REAL, "slow features", "place cells"),
    "encoder/slow/rest": (_REAL, "slow features"),
    "units/low": (_REAL, "map inputs"),
    "map/weights": (_REAL, "map cells", "map inputs"),
    "names/classes": ((*_WHOLE, "U"), "classes"),
    "names/shares": (_REAL, "map cells", "classes"),
    "names/votes": (_REAL, "map cells", "classes"),
    "examples/vectors": (_REAL, "examples", "map inputs"),
    "examples/labels": ((*_WHOLE, "U"), "examples"),
    "examples/weights": (_REAL, "examples"),
    "links/pairs": (_WHOLE, "links", "coordinates"),
    "links/strength": (_REAL, "links"),
    "growth/wins": (_REAL, "map cells"),
    "growth/load": (_REAL, "map cells"),
    "growth/radius": (_REAL, "map cells"),
    "calibration/novelties": (_REAL, "familiar inputs"),
    "fingerprints/values": (("u8",), "learned images"),
    "label_fingerprints/values": (("u8",), "labelled images"),
}
"""Each array's types and axes. Axes of one name have one length."""


def check(content: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Raise an exception for the first thing in a file's content that no training produces."""
    kind = content.get("estimator")
    _expect(kind in REQUIRED, f"an estimator among {', '.join(REQUIRED)}", repr(kind))
    required = REQUIRED[content["estimator"]]
    if "unfinished" in content and not content["unfinished"]["epochs"]:
        required = required - {"map"}
    _expect(required <= content.keys(), ", ".join(sorted(required - content.keys())), "none")
    _check_arrays(content, arrays)
    require("seed", content["seed"], 0, whole=True)
    require("seen", content.get("seen", 0), 0, whole=True)
    if isinstance(content.get("encoder"), WideEncoder):
        _check_wide(content["encoder"])
    elif "encoder" in content:
        _check_encoder(content["encoder"])
    if "map" in content:
        _check_population(content["map"], "map", "growth" in content)
    if "links" in content:
        links = content["links"]
        require("voters", links.voters, 2, whole=True)
        within = (links.pairs >= 0).all() and (links.pairs < len(content["map"])).all()
        _expect(within and (links.strength >= 0).all(), "links between map cells", "others")
    if "names" in content and content["names"].votes is not None:
        _expect("links" in content, "links for the votes", "none")
        require("recruits", content["names"].recruits, 0, whole=True)
    if "calibration" in content:
        _expect(
            (np.diff(content["calibration"].novelties) >= 0).all(), "sorted novelties", "others"
        )
    if "examples" in content:
        _expect("names" in content, "names for the examples", "none")
        _expect(content["examples"].weights.min() > 0, "examples of positive weight", "others")
    if "columns" in content:
        columns, width = content["columns"], len(content["units"].low)
        _expect(list(map(type, columns)) == [str] * width, f"{width} feature names", columns)
    if "units" in content:
        _expect(0 < content["units"].span < inf, "a positive span", content["units"].span)


def _check_arrays(content: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    lengths = {"coordinates": 2}
    expected = {key: form for key, form in ARRAYS.items() if _is_due(content, key)}
    if isinstance(encoder := content.get("encoder"), WideEncoder):
        lengths |= {"map inputs": encoder.width, "place cells": encoder.places}
        for i in range(len(encoder.branches)):
            expected[f"encoder/branches/{i}/what/weights"] = _REAL, f"what cells {i}", f"pixels {i}"
    for key, (types, *axes) in expected.items():
        _expect(key in arrays, f"the array {key}", "none")
        array = arrays[key]
        is_typed = array.dtype.isnative and array.dtype.str[1:].startswith(types)
        _expect(is_typed, f"{key} of type {' or '.join(types)}", array.dtype)
        _expect(
            array.ndim == len(axes) and (array.size or "links" in axes),
            f"{key} as {axes}",
            array.shape,
        )
        for axis, length in zip(axes, array.shape, strict=True):
            known = lengths.setdefault(axis, length)
            _expect(length == known, f"{known} {axis} in {key}", length)
        _expect(types != _REAL or np.isfinite(array).all(), f"finite {key}", "NaN or inf")


def _is_due(content: dict[str, Any], key: str) -> bool:
    """Whether the file has the stage that this array belongs to. Only votes are optional."""
    first, *rest = key.removesuffix("" if key == "names/votes" else key[key.rindex("/") :]).split(
        "/"
    )
    return (
        reduce(lambda part, name: getattr(part, name, None), rest, content.get(first)) is not None
    )


def _check_wide(encoder: WideEncoder) -> None:
    require("windows_seen", encoder.windows_seen, 0, whole=True)
    _expect(0 < encoder.margin <= 1, "a margin in (0, 1]", encoder.margin)
    _expect(0 <= encoder.whitening < inf, "a whitening >= 0", encoder.whitening)
    for branch in encoder.branches:
        _check_population(branch.what, "what")
        require("grid", branch.grid, 1, whole=True)
        pixels = branch.what.weights.shape[1]
        _expect(pixels == 2 * branch.window**2, "ON and OFF cells of a square window", pixels)


def _check_encoder(encoder: Encoder) -> None:
    _check_population(encoder.what, "what")
    require("window", encoder.window, 1, whole=True)
    require("windows_seen", encoder.windows_seen, 0, whole=True)
    if encoder.saccades is not None:
        require("saccades", encoder.saccades, 1, whole=True)
    pixels, fields = encoder.what.weights.shape[1], encoder.fields
    _expect(pixels == encoder.window**2, f"{encoder.window**2} window pixels", pixels)
    banks = fields.bank[np.diff(fields.bank, prepend=-1) != 0]
    in_order = np.array_equal(banks, np.arange(len(encoder.what)))
    _expect(in_order, "one bank of place fields for each what cell, in order", "other banks")
    _expect(fields.count.min() > 0, "positive counts", fields.count.min())
    variance = np.linalg.eigvalsh(fields.covariance).min()
    _expect(variance > 0, "positive variances", variance)


def _check_population(population: Population, name: str, grows: bool = False) -> None:
    _expect(population.name == name, f"the population {name!r}", repr(population.name))
    _expect(population.weights.min() >= 0, f"no negative {name} weight", population.weights.min())
    shape, threshold = population.shape, population.threshold
    for side in shape:
        require(f"a side of {name}", side, 1, whole=True)
    fits = len(shape) == 2 and 0 <= prod(shape) - len(population) < (shape[1] if grows else 1)
    _expect(fits, f"a shape that holds {len(population)} {name} cells", shape)
    if name == "map":
        _expect(threshold is None, "no threshold in the map", threshold)
    else:
        _expect(threshold is not None and 0 <= threshold < 1, "a threshold in [0, 1)", threshold)


def _expect(holds: Any, expected: str, got: Any) -> None:
    if not holds:
        raise ValueError(f"expected {expected}, got {got}")
