"""A retinotopic network as a graph of the Neuromorphic Intermediate Representation (NIR).

The graph keeps to what common importers take: ungrouped convolutions, linear maps, and LIF cells
that rest at 0 and reset to 0. An edge that closes a loop is one step late. See docs/export.md.
"""

from collections.abc import Sequence
from itertools import count
from math import prod
from typing import Any, NamedTuple

import numpy as np

from snn_ww.network import Layer, Network
from snn_ww.network.columns import EXCITATION, STEP, Wiring, margin
from snn_ww.network.leaky import Columns, Places, SlowCells, SpikingMap
from snn_ww.network.receptors import Receptors
from snn_ww.support.values import expect


def nir_module() -> Any:
    """The `nir` package, or an ImportError that says how to get it."""
    try:
        import nir
    except ImportError as error:
        raise ImportError("exporting needs NIR: pip install 'snn-ww[nir]'") from error
    return nir


def layers_to_map(network: Network) -> list[Layer]:
    """The layers that lead to the map, the retina first. Any other kind of network is refused."""
    if not network.clocked:
        raise ValueError(
            "expected a retinotopic network, such as the preset 'cortex', got a circuit that "
            "relies on offsets within a step or on arbitration, which NIR cannot state"
        )
    needed = {network.last.name}
    for layer in reversed(network.layers):
        needed.update(layer.inputs if layer.name in needed else ())
    layers = [layer for layer in network if layer.name in needed]
    retinas = [layer.name for layer in layers if isinstance(layer, Receptors)]
    expect(len(retinas) == 1, "one retina, as the graph has one input", retinas)
    return layers


def to_nir(network: Network, weight_bits: int | None = None) -> Any:
    """A `nir.NIRGraph` from one step of the retina's spikes to that step's spikes of the map."""
    retina, *layers = layers_to_map(network)
    graph = _Graph([layer.name for layer in network])
    rows, columns, channels = network[retina.name].output_shape
    graph.nodes[retina.name] = graph.nir.Input(np.array([channels, rows, columns]))
    for layer in layers:
        if not isinstance(layer, Columns | Places | SlowCells | SpikingMap):
            kind = type(layer).__name__
            raise ValueError(f"expected layers with a form in NIR, got {layer.name!r}, a {kind}")
        wiring = layer.wiring.with_bits(weight_bits)
        for name in ("neuron", "delays", "thresholds"):
            if getattr(wiring, name) is not None:
                raise ValueError(
                    f"expected built-in cells without delays, which importers of NIR take, got "
                    f"the layer {layer.name!r} with its own {name}"
                )
        if isinstance(layer, Columns):
            graph.add_sheet(layer, wiring, *_windows(layer, wiring))
        elif isinstance(layer, Places):
            graph.add_sheet(layer, wiring, *_fields(layer, wiring))
        else:
            graph.add_column(layer.name, wiring, [network[name] for name in layer.inputs])
    last = network.last.name
    graph.add("output", graph.nir.Output(np.array(graph.shape(last))), last)
    return graph.nir.NIRGraph(graph.nodes, graph.edges, metadata={"dt": STEP})


class _Axis(NamedTuple):
    """Along one axis, `outputs` windows slide over `inputs` cells, from `overhang` before them."""

    inputs: int
    outputs: int
    stride: int
    overhang: int

    def padding(self, window: int, size: int) -> int | None:
        """The padding with which a kernel of `size` holds the window and gives these outputs."""
        for padding in range(max(self.overhang, 0), size - window + self.overhang + 1):
            if (self.inputs + 2 * padding - size) // self.stride + 1 == self.outputs:
                return padding
        return None


def _windows(layer: Columns, wiring: Wiring) -> tuple[np.ndarray, list[_Axis]]:
    """The kernel of a what layer, as (cells, channels, rows, columns), and its axes."""
    window, stride = layer.window, layer.stride
    axes = [
        _Axis(side, columns, stride, margin(side, columns, window, stride))
        for side, columns in zip(layer.input_shape[:2], layer.output_shape[:2], strict=True)
    ]
    return wiring.weights.reshape(layer.cells, window, window, -1).transpose(0, 3, 1, 2), axes


def _fields(layer: Places, wiring: Wiring) -> tuple[np.ndarray, list[_Axis]]:
    """The kernel of a where layer, which is diagonal in the features, and its axes."""
    (*sides, features), grid = layer.input_shape, layer.grid
    strides = np.array([layer.spacing(0), layer.spacing(1)])
    fields, reach = wiring.weights.reshape(grid, grid, *sides), strides * (grid - 1)
    shared, views = np.zeros(reach + sides, np.float32), {}
    for place in np.ndindex(grid, grid):
        top, left = reach - strides * place
        views[place] = shared[top : top + sides[0], left : left + sides[1]]
        views[place][:] = fields[place]
    if not all(np.array_equal(view, fields[place]) for place, view in views.items()):
        raise ValueError(
            f"expected place fields of one shape in {layer.name!r}, as a convolution has, got "
            "fields centred beyond the edge that round differently: leave weight_bits out"
        )
    used = np.argwhere(shared) if shared.any() else reach[None]
    first, stop = used.min(axis=0), used.max(axis=0) + 1
    field = shared[first[0] : stop[0], first[1] : stop[1]]
    axes = [_Axis(sides[a], grid, int(strides[a]), int(reach[a] - first[a])) for a in (0, 1)]
    return _identity(features) * field, axes


def _identity(channels: int) -> np.ndarray:
    return np.eye(channels, dtype=np.float32)[:, :, None, None]


class _Graph:
    """Nodes and edges under construction. A layer's cells are the node that has its name."""

    def __init__(self, layers: Sequence[str]) -> None:
        self.nir, self.layers = nir_module(), layers
        self.nodes: dict[str, Any] = {}
        self.edges: list[tuple[str, str]] = []

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(map(int, self.nodes[name].output_type["output"]))

    def add(self, name: str, node: Any, source: str) -> str:
        """Add a node behind `source`, under a name that nothing else has, and return that name."""
        while name in self.nodes or name in self.layers:
            name += "_"
        self.nodes[name] = node
        self.edges.append((source, name))
        return name

    def add_sheet(
        self, layer: Layer, wiring: Wiring, kernel: np.ndarray, axes: list[_Axis]
    ) -> None:
        """Add a layer whose cells have the shape (features, rows, columns)."""
        name, (source,) = layer.name, layer.inputs
        if all(a.stride == 1 for a in axes) and sum(a.inputs - a.outputs for a in axes) % 2:
            # No square kernel fits both axes. This copy adds a blank row and two blank columns.
            copy = _identity(kernel.shape[1]) * np.array([[0, 0], [0, 1]])
            source = self._convolve(f"{name}_border", source, copy, (1, 1), (1, 2), (1, 2))
            axes = [a._replace(inputs=n) for a, n in zip(axes, self.shape(source)[1:], strict=True)]
        # NIR pads both ends alike, and infers shapes as if every kernel were square.
        for size in count(max(kernel.shape[2:])):
            padding: Any = [a.padding(n, size) for a, n in zip(axes, kernel.shape[2:], strict=True)]
            if None not in padding:
                break
        top, left = (p - a.overhang for p, a in zip(padding, axes, strict=True))
        square = np.zeros((*kernel.shape[:2], size, size), np.float32)
        square[..., top : top + kernel.shape[2], left : left + kernel.shape[3]] = kernel
        strides = [a.stride for a in axes]
        drive = self._convolve(f"{name}_synapses", source, square, strides, padding)
        self._add_cells(name, wiring, [drive], 1.0)
        if wiring.reset:
            feedback = _identity(len(kernel)) * _after_reset(wiring)
            self.edges.append((self._convolve(f"{name}_reset", name, feedback), name))

    def add_column(self, name: str, wiring: Wiring, sources: Sequence[Any]) -> None:
        """Add a layer whose cells all listen to every cell of the `sources`."""
        # An edge from the cells to themselves gives each 1 after its spike. With the potential in
        # the right unit that is the reset, and needs no matrix of cells by cells.
        unit = _after_reset(wiring) if wiring.reset > 0 else 1.0
        drives, first = [], 0
        for source in sources:
            node, shape = source.name, self.shape(source.name)
            weights, first = wiring.weights[:, first : first + prod(shape)], first + prod(shape)
            if len(source.output_shape) == 3:  # its cells are numbered with the channels last
                weights = np.moveaxis(weights.reshape(-1, *source.output_shape), 3, 1)
            if len(shape) > 1:
                node = self.add(f"{node}_flat", self.nir.Flatten(np.array(shape), 0, -1), node)
            label = f"{name}_from_{source.name}" if len(sources) > 1 else f"{name}_synapses"
            drives.append(self._mix(label, node, weights.reshape(len(weights), -1) / unit))
        self._add_cells(name, wiring, drives, unit)
        if wiring.reset > 0:
            self.edges.append((name, name))
        elif wiring.reset:
            scale = self.nir.Scale(np.full(self.shape(name), _after_reset(wiring), np.float32))
            self.edges.append((self.add(f"{name}_reset", scale, name), name))

    def _add_cells(self, name: str, wiring: Wiring, drives: Sequence[str], unit: float) -> None:
        """Add cells and their interneurons. The potential is measured in `unit` thresholds."""
        shape = self.shape(drives[0])
        self.nodes[name] = self._lif(shape, wiring.tau, 1 / unit)
        self.edges += [(drive, name) for drive in drives]
        if wiring.inhibition:
            node = self._mix(f"{name}_excitation", name, np.full((1, shape[0]), EXCITATION))
            node = self.add(f"{name}_inhibition", self._lif(self.shape(node), wiring.tau, 1), node)
            weights = np.full((shape[0], 1), -wiring.inhibition / unit)
            self.edges.append((self._mix(f"{name}_feedback", node, weights), name))

    def _lif(self, shape: tuple[int, ...], tau: float, threshold: float) -> Any:
        """With r = tau / dt, a spike adds its weight to the potential."""
        values = {"tau": tau, "r": tau / STEP, "v_leak": 0, "v_threshold": threshold, "v_reset": 0}
        return self.nir.LIF(**{k: np.full(shape, v, np.float32) for k, v in values.items()})

    def _mix(self, name: str, source: str, weights: np.ndarray) -> str:
        """Add weights of (outputs, inputs) among the cells of a column, or of each in a sheet."""
        if len(self.shape(source)) > 1:
            return self._convolve(name, source, weights[:, :, None, None])
        return self.add(name, self.nir.Linear(np.ascontiguousarray(weights, np.float32)), source)

    def _convolve(
        self,
        name: str,
        source: str,
        kernel: np.ndarray,
        stride: Sequence[int] = (1, 1),
        padding: Sequence[int] = (0, 0),
        dilation: Sequence[int] = (1, 1),
    ) -> str:
        weight, bias = np.ascontiguousarray(kernel, np.float32), np.zeros(len(kernel), np.float32)
        geometry = tuple(stride), tuple(padding), tuple(dilation)
        node = self.nir.Conv2d(self.shape(source)[1:], weight, *geometry, groups=1, bias=bias)
        return self.add(name, node, source)


def _after_reset(wiring: Wiring) -> float:
    """What is left of the reset potential one step after a spike."""
    return wiring.reset * (1 - STEP / wiring.tau)
