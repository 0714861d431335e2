"""Networks of Izhikevich cells whose synapses have delays, and the constants of his 2006 model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from snn_ww.parameters.simulation import BackendName
from snn_ww.support.checks import require
from snn_ww.support.files import PathLike, atomic
from snn_ww.support.seeds import generator

STEP = 1e-3
"""Seconds in a time step. Delays are whole steps."""

LONGEST_DELAY = 20
REST, RESET, PEAK, COUPLING = -70.0, -65.0, 30.0, 0.2
EXCITATION, INHIBITION, CEILING, KICK = 6.0, -5.0, 10.0, 20.0

POTENTIATION, DEPRESSION, DECAY = 0.1, 0.12, 0.95
"""STDP between nearest spikes: each side's height, and their fall in a step."""

PERIOD, DRIFT, MOMENTUM = 1000, 0.01, 0.9
"""Every PERIOD steps a weight moves by DRIFT and its summed STDP, of which MOMENTUM is kept."""

CELLS, SYNAPSES = ("inhibitory",), ("source", "target", "delay", "weight")


@dataclass(frozen=True, eq=False)
class Network:
    """Regular-spiking excitatory and fast-spiking inhibitory cells, and their synapses.

    The synapses are kept in order of source and delay. Those of excitatory cells are plastic.
    """

    inhibitory: np.ndarray  # (cells,)
    source: np.ndarray
    target: np.ndarray
    delay: np.ndarray  # milliseconds, from 1 to LONGEST_DELAY
    weight: np.ndarray  # input current during one step

    def __post_init__(self) -> None:
        vars(self)["inhibitory"] = np.asarray(self.inhibitory, bool)
        columns = {name: np.asarray(getattr(self, name), float) for name in SYNAPSES}
        shapes = [column.shape for column in columns.values()]
        if len(set(shapes)) > 1 or len(shapes[0]) != 1:
            raise ValueError(f"expected {', '.join(SYNAPSES)} of one length, got shapes {shapes}")
        if not np.isfinite(columns["weight"]).all():
            raise ValueError("expected finite weights, got NaN or inf")
        cells = range(len(self))
        for name, allowed in zip(
            SYNAPSES, (cells, cells, range(1, LONGEST_DELAY + 1)), strict=False
        ):
            if len(bad := columns[name][~np.isin(columns[name], allowed)]):
                raise ValueError(
                    f"{name} must be integers from {allowed.start} to {allowed.stop - 1}, "
                    f"got {bad[0]:g}"
                )
            columns[name] = columns[name].astype(np.uint32)
        order = np.lexsort((columns["delay"], columns["source"]))
        vars(self).update({name: column[order] for name, column in columns.items()})

    def __len__(self) -> int:
        return len(self.inhibitory)

    @cached_property
    def plastic(self) -> np.ndarray:
        """The mask of the synapses that learn."""
        return ~self.inhibitory[self.source]

    @property
    def recovery(self) -> np.ndarray:
        """Each cell's a: the rate of its recovery variable."""
        return np.where(self.inhibitory, 0.1, 0.02)

    @property
    def fatigue(self) -> np.ndarray:
        """Each cell's d: what a spike adds to its recovery variable."""
        return np.where(self.inhibitory, 2.0, 8.0)

    def keeping(self, synapses: np.ndarray) -> "Network":
        """The same cells, with only the synapses at some positions or under a mask."""
        return replace(self, **{name: getattr(self, name)[synapses] for name in SYNAPSES})

    def strong(self, share: float = 0.95) -> "Network":
        """Without the excitatory synapses below that share of the largest weight, 10."""
        return self.keeping(~self.plastic | (self.weight >= share * CEILING))

    def with_shuffled_delays(self, seed: int = 0) -> "Network":
        """A control: the same graph, weights and numbers of strong synapses of each delay.

        Delays change places only among synapses of like strength between like kinds of cell.
        """
        kind = np.ceil(self.weight / CEILING * 20) + 0.5 * self.inhibitory[self.target]
        shuffled = np.lexsort((generator(seed, "delays").random(len(kind)), kind))
        delay = np.empty_like(self.delay)
        delay[np.argsort(kind, kind="stable")] = self.delay[shuffled]
        return replace(self, delay=delay)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the network as an NPZ file."""
        with atomic(path, overwrite) as file:
            np.savez_compressed(file, **{name: getattr(self, name) for name in CELLS + SYNAPSES})

    @classmethod
    def load(cls, path: PathLike) -> "Network":
        """Open a file that `save` wrote."""
        try:
            with np.load(path) as arrays:
                return cls(*(arrays[name] for name in CELLS + SYNAPSES))
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"expected a file from Network.save, got {path}: {error}") from error


class Request(NamedTuple):
    """What a simulator is asked to do. An event is step * cells + cell; they come in order."""

    network: Network
    steps: int
    forced: np.ndarray
    kicks: np.ndarray
    learn: float
    record_from: int
    backend: BackendName


def izhikevich_network(cells: int = 1000, synapses: int = 100, seed: int = 0) -> Network:
    """The untrained network of Izhikevich (2006), "Polychronization: computation with spikes".

    Four fifths of the cells are excitatory, and reach any other cell with delays spread evenly
    from 1 to 20 ms. The last fifth inhibit excitatory cells after 1 ms.

    >>> network = izhikevich_network()
    >>> len(network), int(network.inhibitory.sum()), len(network.weight)
    (1000, 200, 100000)
    """
    require("synapses", synapses, 1, whole=True)
    require("cells", cells, -(-5 * (synapses + 1) // 4), whole=True)
    rng, excitatory = generator(seed, "wiring"), 4 * cells // 5
    inhibitory = np.arange(cells) >= excitatory
    source = np.repeat(np.arange(cells), synapses)
    choices = np.where(inhibitory, excitatory, cells - 1)
    target = np.concatenate([rng.choice(count, synapses, replace=False) for count in choices])
    target += target >= source  # no cell reaches itself
    delay = np.tile(1 + np.arange(synapses) * LONGEST_DELAY // synapses, cells)
    inhibits = inhibitory[source]
    weight = np.where(inhibits, INHIBITION, EXCITATION)
    return Network(inhibitory, source, target, np.where(inhibits, 1, delay), weight)


def layered_network(inputs: int, widths: Sequence[int], fan_in: int = 12, seed: int = 0) -> Network:
    """Input cells, then layers of excitatory cells, then each layer's inhibitory cells.

    An excitatory cell has `fan_in` synapses from the layer before, with random delays. A layer has
    a quarter as many inhibitory cells, which each hear `fan_in` of its cells and inhibit as many.
    So the numbers of cells and synapses do not depend on the order of `widths`.
    """
    require("inputs", inputs, 1, whole=True)
    require("fan_in", fan_in, 4, whole=True)
    require("the number of widths", len(widths), 1)
    for width in widths:
        require("each width", width, 4, whole=True)
    rng, sizes = generator(seed, "wiring"), [inputs, *widths, *(width // 4 for width in widths)]
    cells = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])

    def tract(
        source: np.ndarray, target: np.ndarray, count: int, longest: int, weight: float
    ) -> np.ndarray:
        size = count * len(target)
        delays = rng.integers(1, longest + 1, size)
        return np.stack([rng.choice(source, size), target.repeat(count), delays, [weight] * size])

    tracts = []
    for before, layer, local in zip(cells, cells[1:], cells[len(widths) + 1 :], strict=False):
        tracts.append(tract(before, layer, fan_in, LONGEST_DELAY, EXCITATION))
        tracts.append(tract(layer, local, fan_in, 1, CEILING))
        tracts.append(tract(local, layer, fan_in // 4, 1, INHIBITION))
    return Network(np.arange(sum(sizes)) >= inputs + sum(widths), *np.hstack(tracts))
