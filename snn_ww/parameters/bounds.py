"""The bounds that an estimator's keyword and the field of a layer share."""

from math import prod
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from snn_ww.support import limits
from snn_ww.support.values import Positive

AUTO: Final = "auto"
Auto = Literal["auto"]

POSITION_SIDES = {"latency": 10, "poisson": 18}
"""Position cells along each axis of the object frame, in each coding."""


def _not_too_many(shape: tuple[int, int]) -> tuple[int, int]:
    if prod(shape) > limits.SHEET_CELLS:
        raise ValueError(f"have at most {limits.SHEET_CELLS:,} cells")
    return shape


def _three(sizes: Any) -> Any:
    if not isinstance(sizes, tuple) or len(sizes) != 3:
        raise ValueError("be three numbers: features, what cells and grid")
    return sizes


def _rising(band: tuple[float, float]) -> tuple[float, float]:
    if 2 * band[0] > band[1]:
        raise ValueError("span at least an octave, the lowest frequency first")
    return band


Rate = Annotated[float, Field(ge=1e-6, le=1)]
Width = Annotated[float, Field(ge=1e-6, le=1e6)]
Rates = tuple[Rate, Rate]
Widths = tuple[Width, Width]

ImageSide = Annotated[int, Field(ge=1, le=limits.IMAGE_SIDE)]
Channels = Annotated[int, Field(ge=1)]
PreprocessingMode = Literal["auto", "none", "drawing"]
WindowSide = Annotated[int, Field(ge=1, le=63)]
Whitening = Annotated[float, Field(ge=0, le=4)]

Sense = Literal["events", "sound", "trains"]
TimeBins = Annotated[int, Field(ge=1, le=64)]
SampleRate = Annotated[float, Field(ge=1000, le=1_000_000)]
Hertz = Annotated[float, Field(ge=0, le=500_000)]
Band = Annotated[tuple[Hertz, Annotated[Hertz, Field(ge=400)]], AfterValidator(_rising)]
Passes = Annotated[int, Field(ge=1, le=1000)]

WhatCells = Annotated[int, Field(ge=1, le=5000)]
Threshold = Annotated[float, Field(ge=0, le=0.999)]
Margin = Annotated[float, Field(ge=1e-3, le=1)]
LearningSteps = Annotated[int, Field(ge=1, le=10_000_000)]

Strength = Annotated[float, Field(gt=0, le=100)]
Stride = Annotated[int, Field(ge=1, le=16)]
Gain = Annotated[float, Field(gt=0, le=10)]
Inhibition = Annotated[float, Field(gt=0, le=10)]

WhereLearning = Literal["em", "online"]
Samples = Annotated[int, Field(ge=1, le=100_000)]
BankSize = Annotated[int, Field(ge=1, le=32)]
Saccades = Annotated[int, Field(ge=1, le=1_000_000)]
Grid = Annotated[int, Field(ge=1, le=16)]

Features = Annotated[int, Field(ge=1, le=1000)]
Stage = Annotated[tuple[Features, WhatCells, Grid], BeforeValidator(_three)]
EyeMovement = Annotated[float, Field(ge=0, le=0.5)]
Drift = Annotated[float, Field(ge=0.01, le=10)]
Flicker = Annotated[float, Field(ge=0, le=2)]
Zoom = Annotated[float, Field(ge=0, le=0.9)]
Recolour = Annotated[float, Field(ge=0, le=2)]
Views = Annotated[int, Field(ge=1, le=200_000)]
SlowNoise = Annotated[float, Field(ge=1e-4, le=100)]
Neighbours = Annotated[int, Field(ge=0, le=100)]

MapShape = Annotated[tuple[Positive, Positive], AfterValidator(_not_too_many)]
MapCells = Annotated[int, Field(ge=1, le=limits.SHEET_CELLS)]
Epochs = Annotated[int, Field(ge=1, le=100_000)]
