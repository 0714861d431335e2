"""A model's interventions, sorted by layer and checked against what each circuit can do."""

from collections.abc import Iterator
from copy import copy
from math import prod
from typing import Any, NamedTuple

import numpy as np

from snn_ww.backends.wiring import filled_length
from snn_ww.network import Layer, Network, layers, leaky
from snn_ww.network.base import population_name
from snn_ww.network.columns import STEP
from snn_ww.network.sensors import Sensor
from snn_ww.parameters.interventions import Lesion, Perturbation, Stimulation, parsed
from snn_ww.parameters.simulation import Simulation
from snn_ww.support import limits
from snn_ww.support.values import expect


class Arrival(NamedTuple):
    """What happens to the spikes on their way to a layer: one number, or one for each input."""

    jitter: Any
    spike_loss: Any
    alive: np.ndarray | None = None
    """False for the lesioned cells of a sensor."""

    @property
    def noisy(self) -> bool:
        return bool(np.any(self.jitter) or np.any(self.spike_loss))

    def surviving(self, x: np.ndarray) -> np.ndarray:
        """The values `x`, without those of lesioned cells."""
        return x if self.alive is None else x * self.alive


class Treatment(NamedTuple):
    """All that is done to one layer. Its cells are numbered from 0, also in a later branch."""

    settings: Simulation
    """The model's, with this layer's own perturbations."""
    arrival: Arrival
    lesioned: tuple[int, ...] = ()
    interneurons: tuple[int, ...] = ()
    """Those that are lesioned."""
    stimuli: tuple[tuple[np.ndarray, Stimulation], ...] = ()
    """Each with its cells."""

    @classmethod
    def none(cls, settings: Simulation) -> "Treatment":
        return cls(settings, Arrival(settings.jitter, settings.spike_loss))


def treatments(network: Network, settings: Simulation) -> dict[str, Treatment]:
    """By name, the treatment of each layer that the interventions concern.

    Raises ValueError for an intervention that does not fit the network, or would have no effect.
    """
    found: dict[str, Treatment] = {}

    def of(layer: Layer) -> Treatment:
        return found.get(layer.name) or Treatment.none(settings)

    for each, targets, role in checked(network, settings):
        if isinstance(each, Perturbation):
            for layer in targets:
                vars(own := copy(of(layer).settings)).update(each.changes())
                found[layer.name] = of(layer)._replace(settings=own)
            continue
        for layer, cells in _shares(each, targets, role, network):
            if isinstance(each, Stimulation):
                part, value = "stimuli", (*of(layer).stimuli, (cells, each))
                _check_currents(layer, _size(layer, role, network), settings.duration)
            else:
                part = "lesioned" if role == "cells" else "interneurons"
                value = tuple(sorted({*getattr(of(layer), part), *cells.tolist()}))
            found[layer.name] = of(layer)._replace(**{part: value})  # type: ignore[arg-type]

    for layer in () if network.clocked else network:
        sources = [network[name] for name in layer.inputs]
        if any(_alters_arrival(source, of(source), settings) for source in sources):
            parts = [_leaving(source, of(source), network.width(source.name)) for source in sources]
            arrival = Arrival(*map(np.concatenate, zip(*parts, strict=True)))
            found[layer.name] = of(layer)._replace(arrival=arrival)
    return found


def checked(network: Network, settings: Simulation) -> Iterator[tuple[Any, list[Layer], str]]:
    """Each intervention, its layers, and the role of their cells, once it is seen to apply."""
    perturbed: set[tuple[str, str]] = set()
    for each in parsed(settings.interventions):
        known = _populations(network, isinstance(each, Lesion))
        kind = each.kind.lower()
        expect(each.layer in known, f"a {kind} of one of {list(known)}", repr(each.layer))
        targets, role = known[each.layer]
        for layer in targets:
            for name in each.changes() if isinstance(each, Perturbation) else [kind]:
                if cause := _obstacle(name, layer, network, settings.coding):
                    raise ValueError(f"{name} cannot act on the layer {layer.name!r}: {cause}")
                if isinstance(each, Perturbation):
                    expect((layer.name, name) not in perturbed, f"one {name} of {layer.name!r}", 2)
                    perturbed.add((layer.name, name))
        yield each, targets, role


def check_learning(network: Network, settings: Simulation) -> None:
    """Refuse what would not act while this network learns."""
    refused = [name for name in settings.perturbations() if name != "interventions"]
    for each, targets, role in checked(network, settings):
        learns_around = isinstance(targets[0], layers.Competition | layers.GridPool)
        if not (isinstance(each, Lesion) and role == "cells" and learns_around):
            refused.append(f"a {each.kind.lower()} of {each.layer!r}")
    if refused and not network.clocked:
        raise ValueError(
            f"expected an intact circuit for learning, got {refused[0]}: set it on the trained "
            "model. A network that scans can learn only with lesions of what or grid cells"
        )


def _populations(network: Network, interneurons: bool) -> dict[str, tuple[list[Layer], str]]:
    """By their names in a recording. A branch may also go by its own name, if that is free."""
    named = {each.label: [e for e in network if e.label == each.label] for each in network}
    named |= {layer.name: [layer] for layer in network if layer.name not in named}
    found = {name: (own, "cells") for name, own in named.items()}
    for name, own in named.items():
        if interneurons and (inhibited := list(filter(_has_inhibition, own))):
            found[population_name(name, "inhibition")] = inhibited, "inhibition"
    return found


def _has_inhibition(layer: Layer) -> bool:
    return bool(getattr(layer, "inhibition", 0)) if layer.clocked else layer.competes


def _obstacle(name: str, layer: Layer, network: Network, coding: str) -> str | None:
    """Why a lesion, a stimulation or the perturbation of this name cannot act on a layer."""
    listeners, is_sensor = network.listeners(layer.name), isinstance(layer, Sensor)
    if name == "lesion":
        outside = not listeners or any(isinstance(each, Sensor) for each in listeners)
        unheard = is_sensor and not layer.clocked and outside
        return "its values are read outside the spiking network" if unheard else None
    if name == "stimulation" and not layer.clocked:
        return "only the cells of a retinotopic network, as in 'cortex', take a current"
    if name == "mismatch" and not layer.clocked:
        return "only the cells of a retinotopic network, as in 'cortex', differ from each other"
    if name == "leak" and layer.clocked:
        return "in a retinotopic network a layer has its own tau"
    if coding == "poisson" and not layer.clocked and name in ("jitter", "leak", "inhibition_delay"):
        return "it needs the latency coding, got 'poisson'"
    if name in ("jitter", "spike_loss"):
        if layer.clocked or _sends_values(layer, network, coding):
            return None
        return "in a network that scans, it acts only on spikes that carry values, as the pixels'"
    if is_sensor:
        return "it is a sensor, whose spikes are computed from the input"
    if name in ("inhibition_delay", "leak") and not _has_inhibition(layer):
        return "its cells do not compete"
    weighted = coding == "latency" and isinstance(layer, layers.PlaceCells | layers.Linear)
    if name == "weight_bits" and not (layer.clocked or layer.competes or weighted):
        return f"it has no weights that can be rounded in the {coding} coding"
    return None


def _sends_values(layer: Layer, network: Network, coding: str) -> bool:
    """Whether any spikes of a layer that is not retinotopic are open to jitter and loss."""
    if isinstance(layer, layers.PlaceCells | layers.GridPool):
        return True  # those of its position cells are
    if isinstance(layer, layers.KohonenMap) and all(
        filled_length(network[n]) for n in layer.inputs
    ):
        return True  # its distances are read from its spikes' times
    return any(
        each.reads_values and each.hears_spikes(coding) for each in network.listeners(layer.name)
    )


def _size(layer: Any, role: str, network: Network) -> int:
    if role == "inhibition":
        return prod(layer.output_shape[:2]) if isinstance(layer, leaky.Columns) else 1
    if isinstance(layer, layers.KohonenMap) and not layer.trained:
        expected = "a map_shape, to number the cells of a map before it learns"
        expect(layer.sides, expected, layer.shape)
        return prod(layer.sides)
    return network.width(layer.name)


def _shares(
    each: Lesion | Stimulation, targets: list[Layer], role: str, network: Network
) -> Iterator[tuple[Layer, np.ndarray]]:
    """Each branch that has some of the chosen cells, and their numbers within it."""
    firsts = np.cumsum([0, *(_size(layer, role, network) for layer in targets)]).tolist()
    if each.cells and max(each.cells) >= firsts[-1]:
        raise ValueError(
            f"cells of {each.layer} must be integers from 0 to {firsts[-1] - 1}, "
            f"got {max(each.cells)}"
        )
    cells = np.unique(each.cells) if each.cells else np.arange(firsts[-1])
    for layer, first, stop in zip(targets, firsts, firsts[1:], strict=False):
        if len(own := cells[(cells >= first) & (cells < stop)]):
            yield layer, own - first


def _check_currents(layer: Layer, cells: int, duration: float) -> None:
    if (values := cells * round(duration / STEP)) > limits.BATCH_VALUES:
        raise ValueError(
            f"the cells of the stimulated layer {layer.name!r} times the milliseconds of duration "
            f"must be at most {limits.BATCH_VALUES:,}, got {values:,}"
        )


def _alters_arrival(source: Layer, own: Treatment, settings: Simulation) -> bool:
    """A sensor is outside the backend, so its lesion acts where its spikes arrive, like noise."""
    noise = own.settings.jitter, own.settings.spike_loss
    is_cut = isinstance(source, Sensor) and bool(own.lesioned)
    return is_cut or noise != (settings.jitter, settings.spike_loss)


def _leaving(source: Layer, own: Treatment, cells: int) -> Arrival:
    alive = ~np.isin(np.arange(cells), own.lesioned if isinstance(source, Sensor) else ())
    return Arrival(
        np.full(cells, own.settings.jitter), np.full(cells, own.settings.spike_loss), alive
    )
