"""Shared by the tests that hold the backends together."""

from copy import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from snn_ww.backends import make_backend
from snn_ww.network import layers
from snn_ww.network.activity import Activity, Request
from snn_ww.network.base import population_name
from snn_ww.parameters.simulation import Simulation
from snn_ww.recording.populations import groups_of

SPIKING = ["event", "brian2-runtime"]
SPIKES = Request(winners=True, spikes=True)


def backend(name, **settings):
    return make_backend(Simulation(backend=name, **settings), seed=0)


def changed(model, **params):
    return copy(model).set_params(**params)


def stage_inputs(seed):
    rng = np.random.default_rng(seed)
    x = rng.random((12, 8), np.float32) * (rng.random((12, 8)) < 0.6)
    x /= np.linalg.norm(x, axis=1, keepdims=True) + np.float32(1e-9)
    what = layers.Competition("what", "pixels", 7, 0.3, weights=rng.random((7, 8)) ** 3)
    position = (rng.random((12, 4)) * (rng.random((12, 4)) < 0.7)).astype(np.float32)
    return what, x, position, np.array([0, 5, 5, 12])


def gather(simulator, what, x, position, starts, margin, length):
    """The codes of a 2 x 2 grid pool whose what layer hears `x`."""
    fixations = SimpleNamespace(starts=starts)
    heard = Activity(heard=x, fixations=fixations, layer=replace(what, margin=margin))
    pool = layers.GridPool("where", "what", grid=2, length=length)
    return simulator.gather(pool, heard, position).values


def assert_same_spikes(first, second, within=1e-6):
    """The same cells in the same steps of the same cycles, and at the same offsets."""
    a, b = (s.take(np.lexsort((s.time, s.cell, s.cycle))) for s in (first, second))
    np.testing.assert_array_equal(a.cycle, b.cycle)
    np.testing.assert_array_equal(a.cell, b.cell)
    np.testing.assert_array_equal(np.floor(a.time), np.floor(b.time))
    np.testing.assert_allclose(a.time, b.time, rtol=0, atol=within)


def assert_same_recordings(first, second, within=1e-8):
    assert list(first) == list(second)
    for layer in first:
        a, b = first[layer], second[layer]
        assert len(a) > 0, layer
        i, j = np.lexsort((a.neurons, a.steps)), np.lexsort((b.neurons, b.steps))
        np.testing.assert_array_equal(a.steps[i], b.steps[j], layer)
        np.testing.assert_array_equal(a.neurons[i], b.neurons[j], layer)
        np.testing.assert_allclose(a.times[i], b.times[j], rtol=0, atol=within, err_msg=layer)
    for layer, trace in first.voltages.items():
        np.testing.assert_allclose(trace.values, second.voltages[layer].values, atol=1e-4)


def small_digits(sample, count):
    """Real digits at half size in a 28 x 28 frame, which need a third of the fixations."""
    images = np.zeros((count, 28, 28), np.uint8)
    images[:, 7:21, 7:21] = sample.test_images[:count, ::2, ::2]
    return images


def assert_fires_as_recorded(model, x):
    """Every layer of `brian2_network` fires the spikes that `record` lists for it.

    In the Poisson coding it has no common timeline, so only the competitions' counts are compared.
    """
    import brian2 as b2

    recording, latency = model.record(x), model.coding == "latency"
    groups = [g for g in groups_of(model.network_, model.coding) if latency or g.layer.competes]
    names = [population_name(group.layer.name, group.cells.role) for group in groups]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(b2.prefs, "codegen.target", "numpy")
        circuit = model.brian2_network(x)
        circuit.add(monitors := [b2.SpikeMonitor(circuit[name]) for name in names])
        circuit.run(circuit.duration, namespace={})
    for name, group, monitor in zip(names, groups, monitors, strict=True):
        spikes = recording[group.label]
        cells = spikes.neurons - group.first
        own = (cells >= 0) & (cells < group.cells.size)
        expected = zip(spikes.steps[own] * latency, cells[own], strict=True)
        fired = zip(np.rint(monitor.t_[:] / model.dt) * latency, monitor.i[:], strict=True)
        assert own.any(), f"{name} is silent"
        assert sorted(fired) == sorted(expected), name
