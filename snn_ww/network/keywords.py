"""The estimators' flat keywords, and the network that they stand for."""

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from snn_ww.network import layers, leaky, sensors
from snn_ww.network.base import Layer
from snn_ww.network.graph import Network
from snn_ww.parameters import bounds
from snn_ww.parameters.presets import PRESETS
from snn_ww.parameters.simulation import Simulation
from snn_ww.support.checks import require_choice
from snn_ww.support.values import Flag, Positive, plain

SCHEDULES: dict[type[Layer], dict[str, str]] = {
    layers.Competition: {"steps": "what_windows", "rate": "what_rate"},
    layers.KohonenMap: {"rate": "map_rate", "sigma": "map_sigma", "stream_length": "stream_length"},
}
"""The fields that may change while a layer goes on learning, and the keyword that sets each."""
SCHEDULES[leaky.SpikingMap] = SCHEDULES[layers.KohonenMap]

PAPERS_SCHEDULE: dict[str, Any] = {
    "epochs": layers.KohonenMap.epochs,
    "map_rate": layers.KohonenMap.rate,
    "map_sigma": layers.KohonenMap.sigma,
}
"""What every preset starts from, also for an estimator with other defaults."""


@dataclass(kw_only=True, eq=False, repr=False)
class Keywords(Simulation):
    """Parameters that describe a network."""

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> Self:
        """The estimator with a preset's parameters; keywords override them.

        A value of the preset that the keywords leave without effect is not taken.

        Parameters
        ----------
        name : a preset from docs/parameters.md, such as "paper", "divergent" or "cortex".
        overrides : any of the estimator's parameters.

        Returns
        -------
        A new estimator, which is not trained yet.
        """
        require_choice("preset", name, PRESETS)
        own = [parameter.name for parameter in fields(cls)]
        if unknown := [key for key in overrides if key not in own]:
            raise ValueError(f"expected parameters among {', '.join(own)}, got {unknown[0]!r}")
        preset = {
            key: value for key, value in (PAPERS_SCHEDULE | PRESETS[name]).items() if key in own
        }
        unused = set(cls(**preset | overrides).unused())
        if overrides.get("where_learning") == "em":
            unused.add("place_cells")
        return cls(**{key: value for key, value in preset.items() if key not in unused} | overrides)

    def make_network(self) -> Network:
        """The untrained network that the parameters describe.

        Raises ValueError for a parameter that is impossible, or that does not apply to it.
        """
        self.check()
        self.refuse_unused({})
        network = getattr(self, "network", None) or Network(self._layers())
        self.check_coding(network)
        return network

    def check_coding(self, network: Network) -> None:
        """Refuse the Poisson coding for a network with a layer that has no such form."""
        for layer in network if self.coding == "poisson" else ():
            if isinstance(layer, leaky.EventCells):
                raise ValueError("coding must be 'regular' for events, which bring their own times")
            if not layer.has_poisson_form:
                margin = (
                    " with a margin or push_pull" if isinstance(layer, layers.Competition) else ""
                )
                raise ValueError(
                    f"coding must be 'latency' for the layer {layer.name!r}, since a "
                    f"{type(layer).__name__}{margin} has no Poisson form, got 'poisson'"
                )

    def refuse_unused(self, accepted: dict[str, Any]) -> None:
        """Refuse a value without effect, unless it is the default or the `accepted` one."""
        for name, reason in self.unused().items():
            given, default = getattr(self, name), getattr(type(self), name)
            usual = PAPERS_SCHEDULE.get(name, default)
            if plain(given) not in (default, usual, plain(accepted.get(name, default))):
                raise ValueError(
                    f"{name} has no effect {reason}: expected its default, {default!r}, "
                    f"got {given!r}"
                )

    def rescheduled(self, network: Network) -> Network:
        """A trained network with the schedules, and the room to grow, that the keywords now set."""
        if getattr(self, "network", None):
            return network
        for layer in network:
            keywords = SCHEDULES.get(type(layer), {})
            if getattr(layer, "growth", None):
                keywords = {"growth": "growth", "shape": "map_shape"}
            changes = {field: getattr(self, keyword) for field, keyword in keywords.items()}
            network = network.with_layers(replace(layer, **changes)) if changes else network
        return network

    def _layers(self) -> list[Layer]:
        return [sensors.Vectors("vectors")]


@dataclass(kw_only=True, eq=False, repr=False)
class MapKeywords(Keywords):
    """The Kohonen map and its read-out. A pair of rates or widths is (first, last)."""

    map_shape: bounds.MapShape | bounds.Auto | None = layers.KohonenMap.shape
    hexagonal: Flag = False
    toroidal: Flag = False
    epochs: bounds.Epochs | bounds.Auto = layers.KohonenMap.epochs
    map_rate: bounds.Rates | bounds.Auto = layers.KohonenMap.rate
    map_sigma: bounds.Widths | bounds.Auto | None = None
    stream_length: Positive | None = None
    growth: bounds.MapCells | None = None
    voters: Annotated[int, Field(ge=1, le=64)] = 1
    labelling: Literal["frequency", "paper", "kernel"] = "frequency"
    false_alarm: Annotated[float, Field(ge=1e-4, le=0.99)] | None = None

    def unused(self) -> dict[str, str]:
        idle = *SCHEDULES[layers.KohonenMap].values(), "hexagonal", "toroidal"
        return dict.fromkeys(idle if self.growth else (), "with growth") | super().unused()

    def _layers(self) -> list[Layer]:
        if self.growth and plain(self.map_shape) in (None, bounds.AUTO):
            raise ValueError(
                f"map_shape must be the most rows and columns to grow to, got {self.map_shape!r}"
            )
        before, schedule = super()._layers(), (self.map_rate, self.map_sigma, self.stream_length)
        sheet: Any = self.map_shape, self.epochs, *schedule, self.growth
        kind = leaky.SpikingMap if self.is_retinotopic() else layers.KohonenMap
        if self.is_retinotopic() and bounds.AUTO in plain([self.epochs, *schedule]):
            raise ValueError(
                "epochs, map_rate and map_sigma must be numbers in a retinotopic network, whose "
                "map learns a mini-batch at a time, got 'auto'"
            )
        form: Any = {"hexagonal": self.hexagonal, "toroidal": self.toroidal}
        return [*before, kind("map", ends_of(before), *sheet, **form)]


def ends_of(found: Collection[Layer] | Network) -> list[str]:
    """The names of those among some layers that none of them listens to."""
    return [layer.name for layer in found if not any(layer.name in each.inputs for each in found)]
