"""Older files. Versions 1 and 2 held an encoder and a map in place of a network."""

from collections.abc import Mapping
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from snn_ww.data import Preprocessing
from snn_ww.data.scaler import Scaler
from snn_ww.network import Layer, Network, layers, sensors
from snn_ww.network.encoder_keywords import EncoderKeywords
from snn_ww.network.keywords import ends_of
from snn_ww.network.weights import Growth, PlaceFields
from snn_ww.readout import Calibration, CellLabels, Links, Readout
from snn_ww.storage.learned import Learned
from snn_ww.support.values import plain

ADDED_IN_4 = {
    "path",
    "steps",
    "seen",
    "neuron",
    "rule",
    "input_gain",
    "thresholds",
    "delay_range",
    "learned_weights",
    "channels",
    "push_pull",
    "ballots",
    "views",
    "noise",
    "zoom",
    "mirror",
    "recolour",
    "passes",
    "histogram",
    "hexagonal",
    "toroidal",
}
"""The fields that a file of version 3 lacks. With their defaults it answers as it did."""


def from_version_2(header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> Learned:
    """Version 1 is version 2 without the divergent encoder, links, growth and calibration.

    The layers follow what was learned, since parameters could be changed after the training.
    """

    def part(key: str, kind: Any) -> Any:
        plain_values = header if "/" not in key else header["encoder"]
        if (values := plain_values.get(key.rpartition("/")[2])) is None:
            return None
        own = {name.removeprefix(f"{key}/"): name for name in arrays if name.startswith(f"{key}/")}
        return kind(**values, **{field: arrays[name] for field, name in own.items()})

    given = {name: plain(value) for name, value in header["parameters"].items()}
    if "units" in header:
        preprocessing = part("units", Scaler)
        found: list[Layer] = [sensors.Vectors("vectors", len(preprocessing.low))]
    else:
        preprocessing = Preprocessing(**header["preprocessing"])
        settings = vars(EncoderKeywords()) | given
        found = _encoder(header["encoder"], arrays, settings, part("encoder/fields", PlaceFields))
    if "map_shape" in given:
        given["labelling"] = "paper"  # the only one in those versions
        schedule = given["epochs"], given["map_rate"], given["map_sigma"], given["stream_length"]
        sheet = layers.KohonenMap("map", ends_of(found), None, *schedule, seen=header["seen"])
        if "map" in header:
            shape, state = header["map"]["shape"], part("growth", Growth)
            growth = state and (given["growth"] or 1)
            if state and given["map_shape"]:
                shape = max(given["map_shape"][0], shape[0]), shape[1]
            if state or given.get("growth"):  # these two steer a trained map, so they must be true
                given |= {"growth": growth, "map_shape": plain(shape)}
            weights = arrays["map/weights"]
            sheet = replace(sheet, shape=shape, weights=weights, growth=growth, growth_state=state)
        found.append(sheet)
    readout = Readout(
        part("names", CellLabels), part("links", Links), part("calibration", Calibration)
    )
    return Learned(given, header["seed"], preprocessing, Network(found), readout)


def _encoder(
    encoder: dict[str, Any], arrays: Mapping[str, np.ndarray], given: dict[str, Any], fields: Any
) -> list[Layer]:
    def what(tag: str, stored: dict[str, Any], key: str, **more: Any) -> layers.Competition:
        sizes = len(weights := arrays[key]), stored["threshold"]
        learning = {"steps": given["what_windows"], "rate": given["what_rate"]}
        more |= learning | {"weights": weights, "seen": encoder["windows_seen"]}
        return layers.Competition(f"what{tag}", f"pixels{tag}", *sizes, **more)

    if "branches" not in encoder:
        learning = given["where_learning"], given["where_samples"], given["place_cells"]
        return [
            sensors.Windows("pixels", encoder["window"]),
            what("", encoder["what"], "encoder/what/weights"),
            layers.PlaceCells("where", "what", *learning, encoder["saccades"], fields),
        ]
    found: list[Layer] = []
    for index in range(count := len(encoder["branches"])):
        branch, tag = encoder["branches"][str(index)], f"_{index}" if index else ""
        key = f"encoder/branches/{index}/what/weights"
        features = what(tag, branch["what"], key, margin=encoder["margin"], group="what")
        side, pool = isqrt(features.weights.shape[1] // 2), (branch["grid"], encoder["framed"])
        found += [
            sensors.ContrastWindows(f"pixels{tag}", side, encoder["whitening"], group="pixels"),
            features,
            layers.GridPool(f"where{tag}", features.name, *pool, count**-0.5, group="where"),
        ]
    if encoder["slow"] is not None:
        weights, rest = arrays["encoder/slow/weights"], arrays["encoder/slow/rest"]
        views = given["slow_features"] or len(weights), given["eye_movement"], given["neighbours"]
        found.append(
            layers.SlowFeatures("slow", ends_of(found), *views, weights=weights, rest=rest)
        )
    return found
