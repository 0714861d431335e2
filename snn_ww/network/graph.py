"""The network: sensors and layers in order, and the one traversal that runs them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from snn_ww.network.activity import QUIET, VALUES, Activity, Backend, Request, joined
from snn_ww.network.base import Layer, population_name
from snn_ww.network.layers import KohonenMap, Relay
from snn_ww.network.sensors import Sensor, Windows
from snn_ww.support.values import Value, expect

Teacher = Callable[[Layer, Sequence[Activity]], Layer]
"""From a layer and the activity of its sources to that layer after it has learned from them."""


class Timing(NamedTuple):
    """When a layer's output fires in the latency circuit."""

    per_image: bool
    cycle: int
    """Cycles after its fixation's, or after the first cycle that follows an image's fixations."""
    places: range = range(0)
    """In a further stage, the cycles after an image's fixations that stand in for fixations."""


class Network(Value):
    """Sensors and layers, each of which listens to earlier ones. It never changes.

    Iterating gives the layers in order, and `network["what"]` gives one by name. A `Relay` is put
    in front of each layer that cannot take its input as it comes.

    Parameters
    ----------
    layers : from `snn_ww.network.sensors` and `snn_ww.network.layers`, or of your own kinds.

    Examples
    --------
    >>> from snn_ww.network import Network, layers, sensors
    >>> eye = sensors.Windows("pixels", size=7)
    >>> what = layers.Competition("what", "pixels", cells=50)
    >>> [layer.name for layer in Network([eye, what, layers.KohonenMap("map", "what")])]
    ['pixels', 'what', 'map_relay', 'map']
    """

    layers: Sequence[Layer]

    def __post_init__(self) -> None:
        super().__post_init__()
        expect(self.layers, "at least one layer", "none")
        given = self.layers
        vars(self).update(layers=(), _named={}, _timing={})
        for layer in given:
            try:
                self._append(layer)
            except ValueError as error:
                raise ValueError(f"layer {layer.name!r}: {error}") from None

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def __getitem__(self, name: str) -> Any:
        if name not in vars(self)["_named"]:
            raise KeyError(f"expected a layer, one of {list(vars(self)['_named'])}, got {name!r}")
        return vars(self)["_named"][name]

    @property
    def last(self) -> Any:
        """The last layer, which is the map that a classifier reads out."""
        return self.layers[-1]

    @property
    def clocked(self) -> bool:
        """Whether it is retinotopic: leaky cells that see the whole image, in steps of 1 ms."""
        return self.layers[0].clocked

    def with_layers(self, *layers: Layer) -> "Network":
        """A network with these layers in place of those of the same names.

        A new layer may name its sources directly, and then gets the relays that it needs anew.
        """
        new = {layer.name: layer for layer in layers}
        for name in new:
            self[name]
        kept: list[Layer] = []
        for layer in reversed(self.layers):
            served = layer.name not in new and any(_is_relay_for(layer, name) for name in new)
            if not served or any(layer.name in later.inputs for later in kept):
                kept.append(new.get(layer.name, layer))
        return Network(kept[::-1])

    def with_channels(self, channels: int) -> "Network":
        """A network whose windows take images with so many channels."""
        eyes = [layer for layer in self if isinstance(layer, Windows)]
        return self.with_layers(*(replace(eye, channels=channels) for eye in eyes))

    def timing(self, name: str) -> Timing:
        """Whether a layer answers once an image, and in which cycle."""
        return vars(self)["_timing"][name]

    def listeners(self, name: str) -> list[Layer]:
        """The layers that have this one as an input."""
        return [layer for layer in self if name in layer.inputs]

    def inputs_of(self, name: str) -> int:
        """The number of a layer's input cells; for a scan of places, of those at one place."""
        places = len(self.timing(name).places) if self[name].reads_places else 1
        return sum(map(self.width, self[name].inputs)) // places

    def width(self, name: str) -> int:
        """The number of a layer's output cells. Before training it may be too low."""
        return self[name].width(self.inputs_of(name))

    @cached_property
    def window(self) -> int:
        """The side of the largest window, whose fixations include all others; 0 if none scans."""
        return max((layer.size for layer in self if isinstance(layer, Windows)), default=0)

    def rows(self, name: str, shape: Sequence[int]) -> int:
        """The most times that a layer answers for one input of this shape."""
        timing = self.timing(name)
        return 1 if timing.per_image else len(timing.places) or prod(shape[:2])

    def cost(self, shape: Sequence[int]) -> int:
        """Roughly the memory that one input of this shape takes, in a backend's `batch_values`."""
        scanning = [n for n in self._read if not self.timing(n).per_image]
        if self.clocked:
            return max(prod(shape), *(self.width(layer.name) // 32 for layer in self))
        if scanning:
            return max(self.rows(n, shape) * max(self.width(n) // 25, 1) for n in scanning)
        return max(prod(shape), *(self.width(layer.name) for layer in self)) // 8 + 1

    def check(self, lengths: dict[str, int]) -> None:
        """Raise ValueError unless the weights of each trained layer fit its inputs.

        A layer behind an untrained one is passed over, since its number of inputs is not known yet.
        """
        checked: set[str] = set()
        for layer in self:
            if layer.trained and checked.issuperset(layer.inputs):
                self.check_layer(layer)
                checked.add(layer.name)

    def check_layer(self, layer: Layer) -> None:
        """Raise ValueError unless its weights fit the inputs of the layer that has its name."""
        try:
            layer.check({"inputs": self.inputs_of(layer.name)})
        except ValueError as error:
            raise ValueError(f"layer {layer.name!r}: {error}") from None

    def traverse(
        self,
        backend: Backend,
        x: np.ndarray,
        requests: Mapping[str, Request],
        teacher: Teacher | None = None,
    ) -> Iterator[Activity]:
        """Run the layers named in `requests` and those that lead to them, and yield each activity.

        Parameters
        ----------
        backend : what simulates the layers, as from an estimator's `start_run().backend`.
        x : preprocessed inputs, as (images, height, width[, channels]) or (rows, features).
        requests : by a layer's name, the `Request` that says which parts of its activity are
            wanted, such as `Request(values=True)`. The class is in `snn_ww.network.activity`.
        teacher : if given, it lets each layer learn before that layer answers.

        Yields
        ------
        An `Activity` for each layer in order, with its `layer`, and as requested its `values` as
        (rows, cells) and its `winners` as (rows,). A row is a fixation or an image.
        """
        needed = set(requests)
        for layer in reversed(self.layers):
            needed.update(layer.inputs if layer.name in needed else ())
        done: dict[str, Activity] = {}
        for layer in filter(lambda layer: layer.name in needed, self):
            sources = [done[name] for name in layer.inputs] or [Activity(x)]
            layer = teacher(layer, sources) if teacher else layer
            request = requests.get(layer.name, QUIET)
            if layer.name in self._read:
                request = request._replace(values=True)
            wired = backend.wired_for(self, layer)
            done[layer.name] = layer.respond(wired, sources, request)._replace(layer=layer)
            yield done[layer.name]

    def activities(
        self,
        backend: Backend,
        x: np.ndarray,
        requests: Mapping[str, Request],
        teacher: Teacher | None = None,
    ) -> dict[str, Activity]:
        """All that `traverse` yields, by the name of each layer."""
        return {a.layer.name: a for a in self.traverse(backend, x, requests, teacher)}

    def activity(self, backend: Backend, x: np.ndarray, name: str, request: Request) -> Activity:
        """The activity of the layer `name`, with the parts that `request` asks for.

        The backend, the inputs `x` and the result are as in `traverse`.
        """
        *_, activity = self.traverse(backend, x, {name: request})
        return activity

    def values(self, backend: Backend, x: np.ndarray, names: Sequence[str]) -> np.ndarray:
        """The values from 0 to 1 of the layers `names`, side by side, as (rows, cells).

        The backend and the inputs `x` are as in `traverse`. The layers must all work at each
        fixation, or all once an image.
        """
        done = self.activities(backend, x, dict.fromkeys(names, VALUES))
        return joined([done[name] for name in names])

    @cached_property
    def _read(self) -> set[str]:
        """The layers whose values another one reads."""
        return {name for layer in self if layer.reads_values for name in layer.inputs}

    def _append(self, layer: Layer) -> None:
        """While the network is being made: add a layer, after any relays that it needs."""
        named, is_sensor = vars(self)["_named"], isinstance(layer, Sensor)
        for name in layer.inputs:
            expect(name in named, f"inputs among the earlier layers {list(named)}", repr(name))
        expect(layer.inputs or is_sensor, "at least one input", "none")
        expect(len(set(layer.inputs)) == len(layer.inputs), "each input once", layer.inputs)
        layer.check_sources([named[name] for name in layer.inputs])
        for name in filter(self._grows, layer.inputs):
            if any(isinstance(value, np.ndarray) for value in layer.content().values()):
                raise ValueError(
                    "expected a fixed number of input cells for its weights, got those of "
                    f"{name!r}, which grow: set growth=None in the map beneath it"
                )
        if self.layers and layer.clocked != self.clocked:
            raise ValueError("expected either only layers from snn_ww.network.leaky, or none")
        if layer.clocked:
            pass  # its sources' spikes always reach it as they come
        elif layer.reads_values and not is_sensor:
            layer = self._relayed(layer)
        elif layer.inputs and not layer.reads_places:
            scans = not self.timing(layer.inputs[0]).per_image
            expect(scans, "an input that works at each fixation", "one that works once an image")
        for other in self:
            roles = ("cells", "inhibition", "position", "pool")
            taken = {population_name(n, role) for n in (other.name, other.label) for role in roles}
            joins = other.label == layer.label and other.kind == layer.kind
            expect(layer.name != other.name, "a name of its own", "that of an earlier layer")
            expect(joins or not {layer.name, layer.label} & taken, "a name of its own", other)

        named[layer.name], vars(self)["_timing"][layer.name] = layer, self._timed(layer)
        vars(self)["layers"] += (layer,)

    def _timed(self, layer: Layer) -> Timing:
        sources = list(map(self.timing, layer.inputs))
        if layer.reads_places:
            # Cells that hold their input cannot listen while they fire, so every other cycle rests.
            first, count = sources[0].cycle + 1, self[layer.inputs[0]].grid ** 2
            return Timing(False, 0, range(first, first + 2 * count - 1, 2))
        per_image = layer.per_image or any(source.per_image for source in sources)
        # The last fixation is the cycle before the first that follows the fixations.
        ends = [s.cycle + (s.places.stop - 1) * (per_image and not s.per_image) for s in sources]
        cycle = 0 if isinstance(layer, Sensor) else max(ends) + layer.delay
        return Timing(
            per_image, cycle, sources[0].places if sources and not per_image else range(0)
        )

    def _grows(self, name: str) -> bool:
        """Whether a layer is a map that grows, or has a cell for each of such a map's."""
        if isinstance(layer := self[name], KohonenMap):
            return bool(layer.growth)
        return any(map(self._grows, layer.inputs)) and layer.width(1) != layer.width(2)

    def _relayed(self, layer: Layer) -> Layer:
        """The layer with inputs that all come as values, in one cycle, as often as it works."""

        def relay(name: str, inputs: Sequence[str], per_image: bool, unit_length: bool) -> str:
            self._append(Relay(name, inputs, per_image=per_image, unit_length=unit_length))
            return name

        def is_ready(name: str, per_image: bool) -> bool:
            return not self[name].competes and self.timing(name).per_image == per_image

        inputs = list(layer.inputs)
        per_image = layer.per_image or len(inputs) > 1 or self.timing(inputs[0]).per_image
        for index, name in enumerate(inputs if len(inputs) > 1 else ()):
            if not is_ready(name, True):
                inputs[index] = relay(f"{layer.name}_{name}_relay", [name], True, False)
        fits = is_ready(inputs[0], per_image) and len(set(map(self.timing, inputs))) == 1
        if layer.needs_unit_length:
            fits = fits and len(inputs) == 1 and self[inputs[0]].unit_length
        if not fits and not isinstance(layer, Relay):
            inputs = [relay(f"{layer.name}_relay", inputs, per_image, layer.needs_unit_length)]
        return layer if tuple(inputs) == layer.inputs else replace(layer, inputs=inputs)


def _is_relay_for(layer: Layer, name: str) -> bool:
    """Whether it is a relay that a network would put in front of the layer of this name."""
    if not isinstance(layer, Relay):
        return False
    return layer.name in (f"{name}_relay", f"{name}_{layer.inputs[0]}_relay")
