"""The names that a command line offers, and each preset's keywords. This imports at once."""

from typing import Any

BACKENDS = ("event", "brian2", "brian2-runtime", "rate")

USUAL = {"images": "paper", "events": "events", "sound": "speech", "trains": "trains"}
"""The preset that a job takes for inputs of each sense, unless it is given one."""

_DIVERGENT: dict[str, Any] = {
    "window": (5, 9),
    "what_units": (160, 320),
    "place_grid": (4, 3),
    "threshold": 0.2,
    "slow_features": 160,
    "map_shape": None,
    "epochs": 5,
    "map_rate": (0.5, 0.05),
    "map_sigma": (4.0, 0.01),
    "voters": 6,
}

_CORTEX: dict[str, Any] = {
    "coding": "regular",
    "window": (7, 11),
    "stride": (2, 3),
    "what_units": (96, 192),
    "what_gain": (0.24, 0.22),
    "place_grid": (4, 3),
    "slow_features": 64,
    "map_shape": None,
    "epochs": 2,
    "map_rate": (0.7, 0.3),
    "map_sigma": (4.0, 0.2),
    "voters": 8,
}

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"labelling": "paper"},
    "paper-fashion": {
        "window": 6,
        "what_units": 300,
        "threshold": 0.4,
        "where_learning": "online",
        "place_cells": 32,
        "epochs": 1,
        "map_sigma": (2.5, 0.05),
        "labelling": "paper",
    },
    "stream": {"where_learning": "online", "saccades": 100, "labelling": "paper"},
    "poisson": {
        "coding": "poisson",
        "what_units": 96,
        "what_windows": 50_000,
        "what_rate": (0.05, 0.01),
        "where_samples": 1000,
        "map_shape": (24, 24),
        "epochs": 2,
        "map_rate": (0.5, 0.05),
        "map_sigma": (3.0, 0.1),
        "labelling": "paper",
    },
    "divergent": _DIVERGENT,
    "divergent-fashion": _DIVERGENT
    | {
        "window": (3, 5),
        "what_units": (128, 384),
        "place_grid": (5, 4),
        "margin": 0.3,
        "whitening": 1.5,
        "object_frame": False,
        "eye_movement": 0.03,
        "views": 30_000,
    },
    "colour": _DIVERGENT
    | {
        "photo_side": 48,
        "window": 4,
        "what_units": 256,
        "place_grid": 12,
        "threshold": 0.12,
        "what_windows": 200_000,
        "margin": 1.0,
        "whitening": "learned",
        "push_pull": True,
        "object_frame": False,
        "second_stage": (64, 2048, 3),
        "slow_features": 256,
        "eye_movement": 0.05,
        "neighbours": 5,
        "views": 80_000,
        "slow_noise": 0.01,
        "zoom": 0.35,
        "mirror": True,
        "recolour": 0.7,
        "voters": 64,
        "labelling": "kernel",
    },
    "cortex": _CORTEX,
    "cortex-fashion": _CORTEX
    | {
        "centre_surround": (0.4, 1.3),
        "window": (5, 7),
        "stride": 2,
        "what_gain": (0.28, 0.24),
        "place_grid": (5, 4),
        "place_extent": 1.0,
        "slow_features": 128,
        "eye_movement": 0.03,
        "drift": 0.35,
        "flicker": 0.7,
    },
    "events": _CORTEX
    | {
        "sensor": "events",
        "duration": 0.32,
        "what_units": (96, 160),
        "what_gain": (0.58, 0.42),
        "inhibition": 1.8,
        "slow_features": 48,
        "eye_movement": 0.16,
        "flicker": 0.5,
        "passes": 40,
        "epochs": 8,
        "map_rate": (0.7, 0.1),
        "map_sigma": (2.0, 0.2),
        "voters": 6,
    },
    "speech": _CORTEX
    | {
        "sensor": "sound",
        "centre_surround": (0.6, 3.7),
        "window": (8, 12),
        "what_units": (96, 128),
        "what_gain": (0.45, 0.32),
        "inhibition": 1.0,
        "place_grid": (6, 4),
        "place_extent": 0.87,
        "eye_movement": 0.09,
        "drift": 0.6,
        "flicker": 0.19,
        "zoom": 0.19,
        "passes": 10,
        "epochs": 3,
        "map_sigma": (2.0, 0.2),
    },
    "trains": {"sensor": "trains", "map_shape": None},
    "continual": {
        "what_units": 128,
        "place_grid": 5,
        "threshold": 0.2,
        "what_windows": 50_000,
        "map_shape": (100, 50),
        "growth": 200,
        "epochs": 1,
        "voters": 5,
    },
}

CONSTANTS: dict[str, dict[str, dict[str, Any]]] = {
    # A recording lasts three times as long as an image does, and so must the cells' memory.
    "events": {
        "Columns": {"tau": 0.08},
        "Places": {"gain": 2.5, "reset": -18.0, "tau": 0.3},
        "SlowCells": {"tau": 0.3},
        "SpikingMap": {"gain": 0.7, "inhibition": 0.08, "tau": 0.3},
    },
    "sound": {
        "Retina": {"pool": 7.5, "half_contrast": 0.024},
        "Places": {"tuning": 0.45, "gain": 5.5},
    },
}
"""For a `sensor`, the constants in which its retinotopic layers differ from those for images."""
