"""The layers' dynamics and plasticity: the rate model, and two codings on two simulators."""

from importlib import import_module
from typing import Protocol

import numpy as np

from snn_ww.params import Simulation
from snn_ww.spikes import Response
from snn_ww.state import PlaceFields, Population, Projection


class Backend(Protocol):
    """What the stages ask of a backend. Inputs are float32 rows with values from 0 to 1.

    `starts` groups consecutive rows into images; without it each row is an image.
    """

    threads: int
    """How many batches may run at once."""
    batch_values: int
    """Pixels, or vector components, in one batch."""

    def compete(
        self, population: Population, x: np.ndarray, starts: np.ndarray | None = None
    ) -> Response:
        """The winner for each row."""

    def distances(self, population: Population, x: np.ndarray, first: int = 0) -> np.ndarray:
        """The distance from each row to every cell of a map.

        With `first`, cells after the nearest so many may be given as further than they are.
        """

    def learn(
        self, population: Population, x: np.ndarray, order: np.ndarray, rate: float, sigma: float
    ) -> Population:
        """One online step for each of the rows `x[order]`."""

    def pool(
        self, fields: PlaceFields, what: Response, positions: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        """The what-where code of each image."""

    def place_winners(
        self, fields: PlaceFields, what: Response, positions: np.ndarray, starts: np.ndarray
    ) -> np.ndarray:
        """The most active place cell at each fixation, or -1."""

    def gather(
        self,
        what: Population,
        x: np.ndarray,
        position: np.ndarray,
        starts: np.ndarray,
        margin: float,
        length: float,
    ) -> np.ndarray:
        """Each image's code of that `length`, with a value for each position cell and what cell.

        At a fixation a what cell counts by how far its cosine exceeds both the threshold and the
        best cosine less `margin`. A value is the square root of its share of all that counts.
        """

    def project(self, slow: Projection, x: np.ndarray) -> np.ndarray:
        """The slow layer's ON and OFF values, of unit length. Silence stays silence."""


def make_backend(settings: Simulation, seed: int) -> Backend:
    """The backend that `settings` name. Only the modules that it needs are imported."""
    if settings.backend == "rate":
        return import_module("snn_ww.backends.rate").RateModel(settings)
    simulator = "event" if settings.backend == "event" else "brian"
    import_module(f"snn_ww.backends.{simulator}")  # waits, if another thread is importing it
    engine = import_module(f"snn_ww.backends.{simulator}.{settings.coding}").Engine(settings)
    return import_module(f"snn_ww.backends.{settings.coding}").Coding(settings, seed, engine)
