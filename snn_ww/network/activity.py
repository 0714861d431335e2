"""What a layer is asked for, what it answers, and what it may ask of a backend in turn."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from snn_ww.network.retina import Fixations
from snn_ww.network.spikes import BestMatches, Spikes
from snn_ww.network.weights import PlaceFields, Population

NOTHING = np.empty(0)


class Request(NamedTuple):
    """What is wanted of a layer's activity. A backend may leave out the rest."""

    values: bool = False
    winners: bool = False
    spikes: bool = False
    voltage: bool = False
    distances: bool = False
    matches: int = 0
    """How many best matches are wanted of a map."""


QUIET, VALUES, WINNERS = Request(), Request(values=True), Request(winners=True)


class Activity(NamedTuple):
    """What one layer did for a batch. A row is a fixation, or an image if there are none."""

    values: np.ndarray = NOTHING
    """What its output cells pass on, as (rows, cells) from 0 to 1."""
    winners: np.ndarray = NOTHING
    """The cell that won each competition, or -1."""
    spikes: Mapping[str, Spikes] = {}
    """By the role of each of its populations. "input" has the spikes that it heard."""
    voltage: np.ndarray | None = None
    """Its cells' potentials at the end of each step, as (rows, steps, cells)."""
    distances: np.ndarray = NOTHING
    """From each input to every cell of a map. Silence is infinitely far."""
    matches: BestMatches = BestMatches(NOTHING, NOTHING)
    heard: np.ndarray = NOTHING
    """The values that a competition received."""
    seeds: np.ndarray = NOTHING
    """In a retinotopic network, a number for each image from which its noise follows."""
    fixations: Fixations | None = None
    layer: Any = None

    @property
    def starts(self) -> np.ndarray | None:
        """Image i owns the rows from starts[i] up to starts[i + 1]. None if a row is an image."""
        return None if self.fixations is None else self.fixations.starts


def joined(sources: Sequence[Activity]) -> np.ndarray:
    """The values of a layer's sources, side by side."""
    return sources[0].values if len(sources) == 1 else np.hstack([s.values for s in sources])


class Backend(Protocol):
    """The dynamics and plasticity that layers ask for. Inputs are float32 rows from 0 to 1."""

    seed: int
    steps: int
    """For which a retinotopic network is shown each image."""
    threads: int
    """How many batches may run at once."""
    batch_values: int
    """Pixels, or vector components, in one batch."""

    def wired_for(self, network: Any, layer: Any) -> "Backend":
        """This backend as it runs one layer of a network. Most run every layer alike."""

    def compete(
        self,
        population: Population,
        x: np.ndarray,
        starts: np.ndarray | None = None,
        margin: float | None = None,
        request: Request = QUIET,
    ) -> Activity:
        """The winner for each row. Its value is 1.

        With a `margin`, a cell's value is instead how far its cosine exceeds both the threshold
        and the best cosine less `margin`, as a share of the range above the threshold.
        """

    def distances(self, population: Population, x: np.ndarray) -> np.ndarray:
        """The distance from each row to every cell of a map."""

    def nearest(self, population: Population, x: np.ndarray, count: int) -> BestMatches:
        """Each row's nearest `count` cells. The map must have so many."""

    def learn(
        self,
        population: Population,
        x: np.ndarray,
        order: np.ndarray,
        rate: float,
        sigma: float,
        request: Request = QUIET,
    ) -> tuple[Population, Activity]:
        """One online step of Kohonen's rule for each of the rows `x[order]`."""

    def pool(
        self,
        fields: PlaceFields,
        what: Activity,
        positions: np.ndarray,
        starts: np.ndarray,
        request: Request = QUIET,
    ) -> Activity:
        """Each image's what-where code; as winners, each fixation's most active place cell."""

    def gather(
        self, layer: Any, what: Activity, position: np.ndarray, request: Request = QUIET
    ) -> Activity:
        """Each image's code in a `GridPool`. It runs the competition `what` itself if need be."""

    def sense(self, layer: Any, images: np.ndarray, request: Request = QUIET) -> Activity:
        """The activity of a `Retina` or of `EventCells`. A value is a cell's spikes in a step."""

    def integrate(
        self, layer: Any, sources: Sequence[Activity], request: Request = QUIET
    ) -> Activity:
        """The activity of a layer of leaky cells, from its `wiring` and its sources' spikes."""

    def transmit(
        self, layer: Any, x: np.ndarray, starts: np.ndarray | None = None, request: Request = QUIET
    ) -> Activity:
        """The values of any other kind of layer, by the function registered for that kind."""
