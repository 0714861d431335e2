"""The built-in kinds of layer: what each holds, and what it asks of a backend."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated

import numpy as np
from pydantic import Field

from snn_ww.network import contrast, retina
from snn_ww.network.activity import Activity, Backend, Request
from snn_ww.network.base import Cells, Layer
from snn_ww.network.competing import Competing as Competing
from snn_ww.network.competing import Competition, KohonenMap
from snn_ww.network.weights import PlaceFields
from snn_ww.parameters import bounds
from snn_ww.support.values import Flag, array, expect

__all__ = [
    "Competition",
    "GridPool",
    "KohonenMap",
    "Linear",
    "PlaceCells",
    "Relay",
    "SlowFeatures",
    "SlowPlaces",
]


class PlaceCells(Layer):
    """The paper's where layer: a bank of learned Gaussian place fields for each what cell.

    Each place cell passes on the largest share of its bank that it reached within the image.

    Parameters
    ----------
    inputs : a `Competition` without a margin, which works at each fixation.
    learning : "em" fits Gaussian mixtures, and "online" is Mahalanobis k-means, as streams use.
    samples : the positions for each what cell in EM.
    bank_size : the fields for each what cell in online learning.
    saccades : take the object frame from so many random saccades, and not from every fixation.
    fields : once it is trained, their `bank`, `count`, `mean` and `covariance`.
    """

    learning: bounds.WhereLearning = "em"
    samples: bounds.Samples = 500
    bank_size: bounds.BankSize = 5
    saccades: bounds.Saccades | None = None
    fields: PlaceFields = PlaceFields()

    per_image, delay, output, reads_values = True, 2, "pool", False
    has_membranes = has_poisson_form = True

    @property
    def trained(self) -> bool:
        return len(self.fields) > 0

    def width(self, inputs: int) -> int:
        return len(self.fields) or inputs

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        cells, normalised = len(self.fields), coding == "latency"
        position = bounds.POSITION_SIDES[coding] ** 2
        return [
            Cells("position", position, -1, cells, per_fixation=True),
            Cells("cells", cells, 0, 2 * normalised, per_fixation=True),
            *[Cells("inhibition", inputs, 0, self.fan_in(), per_fixation=True)] * normalised,
            Cells("pool", cells, at_arrival=True),
        ]

    def fan_in(self) -> np.ndarray:
        return np.diff(self.fields.starts)

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = len(sources) == 1 and isinstance(sources[0], Competition) and not sources[0].margin
        expect(fits, "one input, a Competition without a margin", list(sources))

    def positions(self, what: Activity, seed: int) -> np.ndarray:
        """Each fixation's (row, column) in the object frame that the what layer's activity sets."""
        assert what.fixations is not None
        weight = what.winners >= 0
        if self.saccades:
            weight = retina.saccade(what.fixations, weight, self.saccades, seed)
        return retina.object_positions(what.fixations, weight)

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        [what] = sources
        assert what.starts is not None
        positions = self.positions(what, backend.seed)
        return backend.pool(self.fields, what, positions, what.starts, request)


class GridPool(Layer):
    """The divergent where layer: a fixed grid of broad place fields for each what cell.

    Each place cell sums its what cell's values over the image, and passes on the square root of
    its share of all sums. The cells go position by position.

    Parameters
    ----------
    inputs : a `Competition` with a margin, which works at each fixation.
    grid : the place cells along each axis.
    object_frame : whether positions are relative to the object, and not to the image.
    length : of its code. Each of n branches takes 1 / sqrt(n), so that together they have 1.
    """

    grid: bounds.Grid = 4
    object_frame: Flag = True
    length: Annotated[float, Field(gt=0, le=1)] = 1.0

    per_image, reads_values = True, False

    def width(self, inputs: int) -> int:
        return self.grid**2 * inputs

    def populations(self, inputs: int, coding: str) -> list[Cells]:
        position = Cells("position", self.grid**2, fan_out=inputs, per_fixation=True)
        return [position, *super().populations(inputs, coding)]

    def fan_in(self) -> int:
        return self.grid**2

    def check_sources(self, sources: Sequence[Layer]) -> None:
        fits = len(sources) == 1 and isinstance(sources[0], Competition) and sources[0].margin
        expect(fits, "one input, a Competition with a margin", list(sources))

    def respond(self, backend: Backend, sources: Sequence[Activity], request: Request) -> Activity:
        [what] = sources
        assert what.fixations is not None
        position = contrast.position_values(what.fixations, self.grid, bool(self.object_frame))
        return backend.gather(self, what, position, request)


class Linear(Layer):
    """Fixed linear features w.x - rest of an image's code, as ON cells and then OFF cells.

    Together they have unit length. Silence stays silence.

    Parameters
    ----------
    weights : as (features, inputs), of either sign.
    rest : for each feature, the input at which both of its cells are silent.
    """

    _: KW_ONLY
    weights: np.ndarray = array("features", "inputs")
    rest: np.ndarray = array("features")

    per_image = unit_length = on_and_off = True

    def width(self, inputs: int) -> int:
        return 2 * len(self.weights)

    def fan_in(self) -> int:
        return 2 * len(self.weights)


class SlowFeatures(Linear):
    """A `Linear` layer that learns what varies much between images and little between views.

    Parameters
    ----------
    features : how many to learn. A small training set may allow only fewer.
    eye_movement : about the spread of the turn (radians), shear and stretch between two views.
    neighbours : the nearest images that count as further views.
    views : the most views that it learns from. An image gives at most four.
    noise : taken to be added to each change, as a share of its variance. It keeps weights small.
    zoom : the largest share of each side that a view cuts off.
    mirror : whether half of the views are mirror images.
    recolour : the spread of the change of hue between views, in radians. Their saturation varies
        in proportion, and so does the share of them that are grey.
    """

    features: bounds.Features = 160
    eye_movement: bounds.EyeMovement = 0.1
    neighbours: bounds.Neighbours = 8
    _: KW_ONLY
    views: bounds.Views = 8000
    noise: bounds.SlowNoise = 0.5
    zoom: bounds.Zoom = 0.0
    mirror: Flag = False
    recolour: bounds.Recolour = 0.0

    def width(self, inputs: int) -> int:
        return 2 * (len(self.weights) or self.features)


class SlowPlaces(Linear):
    """A `Linear` layer that learns what varies much between places and little with their colour.

    It answers at each place of a `PlaceScan`, with the same weights.

    Parameters
    ----------
    inputs : one `PlaceScan`.
    features : how many to learn. There are at most as many as input cells.
    recolour : as in `SlowFeatures`.
    """

    features: bounds.Features = 64
    recolour: bounds.Recolour = 0.8

    per_image = False

    def width(self, inputs: int) -> int:
        return 2 * min(self.features, inputs)

    def check(self, lengths: dict[str, int]) -> None:
        super().check(lengths | {"features": self.width(lengths["inputs"]) // 2})

    def check_sources(self, sources: Sequence[Layer]) -> None:
        expect(
            len(sources) == 1 and sources[0].reads_places, "one input, a PlaceScan", list(sources)
        )


class Relay(Layer):
    """One cell for each input cell, which holds its value and fires it again in the next cycle.

    A `Network` puts these in by itself, wherever a layer cannot take its input as it comes.

    Parameters
    ----------
    per_image : hold the largest value of an image's fixations, and fire once after the last.
    unit_length : scale the values to the length 1.
    """

    per_image: bool = False
    unit_length: bool = False

    has_poisson_form = True

    def hears_spikes(self, coding: str) -> bool:
        return coding == "latency"
