"""The keywords that describe an encoder, and the networks of the presets."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

from pydantic import Field

from snn_ww.network import layers, leaky, sensors
from snn_ww.network.base import Layer
from snn_ww.network.dynamics import with_dynamics
from snn_ww.network.graph import Network
from snn_ww.network.keywords import Keywords, MapKeywords, ends_of
from snn_ww.parameters import bounds
from snn_ww.parameters.presets import CONSTANTS
from snn_ww.parameters.simulation import Simulation
from snn_ww.support import limits
from snn_ww.support.values import Flag, plain

T = TypeVar("T")
PerBranch: TypeAlias = T | Annotated[tuple[T, ...], Field(min_length=1, max_length=8)]

RETINOTOPIC = (
    "centre_surround",
    "what_gain",
    "inhibition",
    "place_extent",
    "drift",
    "flicker",
    "passes",
)
"""The keywords that only a retinotopic network has a use for."""

SCANNING = (
    *("threshold", "what_windows", "what_rate", "where_learning", "where_samples", "place_cells"),
    *("saccades", "margin", "whitening", "object_frame", "neighbours", "growth"),
    *("push_pull", "second_stage", "second_threshold", "views", "slow_noise"),
)
"""The keywords that a retinotopic network has no use for."""

VIEWS = "zoom", "mirror", "recolour"
"""The keywords that set the fields of their names in either kind of slow layer."""

DYNAMICS = {"neurons": "neuron", "rules": "rule", "delays": "delay_range"}
"""The keywords that name layers, and the field of those layers that each sets."""

BESIDE_THE_NETWORK = (
    *("image_shape", "preprocess", "channels", "photo_side"),
    *("sensor", "time_bins", "sample_rate", "band"),
    *("voters", "labelling", "false_alarm"),
)
"""With the simulation's, the keywords that apply to a network of the user's own as well."""


@dataclass(kw_only=True, eq=False, repr=False)
class EncoderKeywords(Keywords):
    """The what and where layers. A pair of rates is (first, last)."""

    network: Network | None = None
    image_shape: tuple[bounds.ImageSide, bounds.ImageSide] | None = None
    preprocess: bounds.PreprocessingMode = "auto"
    channels: bounds.Channels | None = None
    photo_side: bounds.ImageSide | None = None
    sensor: bounds.Sense | None = None
    time_bins: bounds.TimeBins | None = None
    sample_rate: bounds.SampleRate | None = None
    band: bounds.Band | None = None
    window: PerBranch[bounds.WindowSide] = sensors.Windows.size
    what_units: PerBranch[bounds.WhatCells] = layers.Competition.cells
    threshold: bounds.Threshold = layers.Competition.threshold
    what_windows: bounds.LearningSteps = layers.Competition.steps
    what_rate: bounds.Rates = layers.Competition.rate
    where_learning: bounds.WhereLearning = layers.PlaceCells.learning
    where_samples: bounds.Samples = layers.PlaceCells.samples
    place_cells: bounds.BankSize = layers.PlaceCells.bank_size
    saccades: bounds.Saccades | None = None
    place_grid: PerBranch[bounds.Grid] | None = None
    margin: bounds.Margin = 0.2
    whitening: bounds.Whitening | Literal["learned"] = sensors.ContrastWindows.whitening
    push_pull: Flag = False
    object_frame: Flag = True
    second_stage: bounds.Stage | None = None
    second_threshold: bounds.Threshold = 0.1
    slow_features: bounds.Features | None = None
    eye_movement: bounds.EyeMovement = layers.SlowFeatures.eye_movement
    neighbours: bounds.Neighbours = layers.SlowFeatures.neighbours
    views: bounds.Views = layers.SlowFeatures.views
    slow_noise: bounds.SlowNoise = layers.SlowFeatures.noise
    zoom: bounds.Zoom = 0.0
    mirror: Flag = False
    recolour: bounds.Recolour = 0.0
    stride: PerBranch[bounds.Stride] | None = None
    centre_surround: tuple[bounds.Strength, bounds.Strength] = (
        leaky.Retina.centre,
        leaky.Retina.surround,
    )
    what_gain: PerBranch[bounds.Gain] = leaky.Columns.gain
    inhibition: bounds.Inhibition = leaky.Columns.inhibition
    place_extent: leaky.Extent = leaky.Places.extent
    drift: bounds.Drift = leaky.SlowCells.drift
    flicker: bounds.Flicker = leaky.SlowCells.flicker
    passes: bounds.Passes = leaky.PASSES
    neurons: dict[str, Any] | None = None
    rules: dict[str, Any] | None = None
    delays: dict[str, Any] | None = None

    @property
    def branches(self) -> list[tuple[int, int, int]]:
        """The `window`, `what_units` and `place_grid` of each branch. No grid counts as 0."""
        given: dict[str, Any] = {"window": self.window, "what_units": self.what_units}
        given["place_grid"] = self.place_grid or 0
        if self.stride is not None:
            given |= {"stride": self.stride, "what_gain": self.what_gain}
        return [branch[:3] for branch in _per_branch(**given)]

    @property
    def places(self) -> int:
        """The number of place cells on grids, or the least that the paper's encoder has.

        In a `network` of your own it counts the cells of each `GridPool`.
        """
        if (own := self.network) is not None:
            return sum(own.width(each.name) for each in own if isinstance(each, layers.GridPool))
        grids = [*self.branches, *[self.second_stage or (0, 0, 0)] * len(self.branches)]
        return sum(cells * max(grid, 1) ** 2 for _, cells, grid in grids)

    def make_network(self) -> Network:
        network = super().make_network()
        if self.network is None and (constants := CONSTANTS.get(str(self.sensor))):
            network = Network([replace(each, **constants.get(each.kind, {})) for each in network])
        for keyword, field in DYNAMICS.items():
            network = with_dynamics(network, field, getattr(self, keyword) or {})
        if not network.clocked and self.places > limits.PLACE_CELLS:
            raise ValueError(
                f"what_units x place_grid^2 must be at most {limits.PLACE_CELLS:,} in all, "
                f"got {self.places:,}"
            )
        return network

    def is_retinotopic(self) -> bool:
        return self.stride is not None if self.network is None else self.network.clocked

    def unused(self) -> dict[str, str]:
        if self.network is not None:
            applying = {*vars(Simulation()), *BESIDE_THE_NETWORK, *DYNAMICS, "network"}
            others = [each.name for each in fields(self) if each.name not in applying]
            return Simulation.unused(self) | dict.fromkeys(others, "with a network of your own")
        if self.sensor == "trains":
            applying = {*vars(Simulation()), *BESIDE_THE_NETWORK}
            encoder = [each.name for each in fields(EncoderKeywords) if each.name not in applying]
            why = "on spike trains, which go to a map with no encoder, as in the preset 'trains'"
            return super().unused() | dict.fromkeys(encoder, why)
        if self.stride is not None:
            scanning = [name for name in SCANNING if hasattr(self, name)]
            eye = dict.fromkeys(["centre_surround"] * (self.sensor == "events"), "on events")
            return super().unused() | dict.fromkeys(scanning, "in a retinotopic network") | eye
        slow: tuple[str, ...] = (
            "eye_movement",
            "neighbours",
            "views",
            "slow_noise",
            "zoom",
            "mirror",
        )
        slow += ("recolour",) * (not self.second_stage)
        idle = {"without slow_features": slow * (not self.slow_features)}
        idle["without a second_stage"] = ("second_threshold",) * (not self.second_stage)
        idle["without a stride"] = RETINOTOPIC
        if self.place_grid is None:
            stages = "push_pull", "object_frame", "second_stage", "slow_features"
            idle["without a place_grid"] = "margin", "whitening", *stages
            if self.where_learning == "online":
                idle["with where_learning='online'"] = ("where_samples",)
        else:
            idle["with a place_grid"] = "where_learning", "where_samples", "place_cells", "saccades"
        return super().unused() | {name: why for why, names in idle.items() for name in names}

    def _layers(self) -> list[Layer]:
        if self.sensor == "trains":
            return [sensors.WholeImage("trains")]
        if self.stride is not None:
            return self._retinotopic()
        sizes = self.branches
        if len(sizes) > 1 and self.place_grid is None:
            raise ValueError("several branches need a place_grid, got None")
        if (values := self.what_windows * max(sizes)[0] ** 2) > limits.WINDOW_VALUES:
            raise ValueError(
                f"what_windows x window^2 must be at most {limits.WINDOW_VALUES:,}, got {values:,}"
            )
        found = [
            each for i, size in enumerate(sizes) for each in self._branch(i, len(sizes), *size)
        ]
        if self.slow_features:
            settings = self.slow_features, self.eye_movement, self.neighbours
            views: Any = self._views() | {"views": self.views, "noise": self.slow_noise}
            found.append(layers.SlowFeatures("slow", ends_of(found), *settings, **views))
        return found

    def _retinotopic(self) -> list[Layer]:
        """One retina, then columns and place cells for each branch, and then slow cells."""
        for name in ("place_grid", "slow_features"):
            if getattr(self, name) is None:
                raise ValueError(f"{name} must be a number in a retinotopic network, got None")
        names = "what_units", "window", "stride", "what_gain", "place_grid"
        given = {name: getattr(self, name) for name in names}
        name = "cochlea" if self.sensor == "sound" else "retina"
        eye: Layer = leaky.Retina(name, *self.centre_surround)
        eye = leaky.EventCells("events") if self.sensor == "events" else eye
        found = [eye]
        for index, (*sizes, grid) in enumerate(_per_branch(**given)):
            what, where = (f"{name}_{index}" if index else name for name in ("what", "where"))
            settings: Any = *sizes, self.inhibition
            found.append(leaky.Columns(what, eye.name, *settings, group="what"))
            found.append(leaky.Places(where, what, grid, self.place_extent, group="where"))
        views: Any = self.slow_features, self.eye_movement, self.drift, self.flicker
        return [
            *found,
            leaky.SlowCells("slow", ends_of(found), *views, **self._views(), passes=self.passes),
        ]

    def _views(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in VIEWS}

    def _branch(self, index: int, count: int, window: int, cells: int, grid: int) -> list[Layer]:
        """A sensor, a what layer and a where layer. Later branches end in their number."""
        end = f"_{index}" if index else ""
        pixels, what, where = (name + end for name in ("pixels", "what", "where"))
        features = layers.Competition(
            what, pixels, cells, self.threshold, steps=self.what_windows, rate=self.what_rate
        )
        if not grid:
            learning = self.where_learning, self.where_samples, self.place_cells, self.saccades
            return [
                sensors.Windows(pixels, window),
                features,
                layers.PlaceCells(where, what, *learning),
            ]
        if window < 2:
            raise ValueError("window must be at least 2 to show contrast with a place_grid, got 1")
        eye: Layer
        if self.whitening == "learned":
            eye = sensors.WhitenedWindows(pixels, window, group="pixels")
        else:
            eye = sensors.ContrastWindows(pixels, window, self.whitening, group="pixels")
        features = replace(features, margin=self.margin, push_pull=self.push_pull, group="what")
        pool = layers.GridPool(where, what, grid, self.object_frame, count**-0.5, group="where")
        return [eye, features, pool, *self._second_stage(end, features, pool)]

    def _second_stage(
        self, end: str, first: layers.Competition, pool: layers.GridPool
    ) -> list[Layer]:
        """A scan of a branch's places, slow features of each, and then what and where again."""
        if self.second_stage is None:
            return []
        features, cells, grid = self.second_stage
        scan, local, what, where = (name + end for name in ("scan", "local", "what2", "where2"))
        sizes: dict[str, Any] = {"cells": cells, "threshold": self.second_threshold}
        return [
            sensors.PlaceScan(scan, pool.name, group="scan"),
            layers.SlowPlaces(local, scan, features, self.recolour, group="local"),
            replace(first, name=what, inputs=local, group="what2", **sizes),
            replace(pool, name=where, inputs=what, grid=grid, object_frame=False, group="where2"),
        ]


@dataclass(kw_only=True, eq=False, repr=False)
class ModelKeywords(MapKeywords, EncoderKeywords):
    """The encoder, and then the map."""


def preset(name: str, **keywords: Any) -> Network:
    """The untrained network of a preset, to inspect or to build on.

    Parameters
    ----------
    name : a preset of `WhatWhereSOM`, such as "paper", "poisson", "divergent" or "cortex".
    keywords : parameters that override the preset's.

    Examples
    --------
    >>> [layer.name for layer in preset("paper", what_units=50)]
    ['pixels', 'what', 'where', 'map']
    """
    return ModelKeywords.from_preset(name, **keywords).make_network()


def _per_branch(**given: Any) -> list[tuple[Any, ...]]:
    """The values of some keywords for each branch. A single value serves them all."""
    each = [value if isinstance(value, tuple) else (value,) for value in plain([*given.values()])]
    if not set(map(len, each)) <= {1, count := max(map(len, each))}:
        raise ValueError(f"{', '.join(given)} must list as many branches, got {tuple(each)}")
    return list(zip(*(value * (count // len(value)) for value in each), strict=True))
