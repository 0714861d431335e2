"""Shared by the tests that hold the backends together."""

from copy import copy

import numpy as np

from snn_ww.backends import make_backend
from snn_ww.parameters.simulation import Simulation

SPIKING = ["event", "brian2-runtime"]


def backend(name, **settings):
    made = make_backend(Simulation(backend=name, **settings), seed=0)
    made.recording = True
    return made


def changed(model, **params):
    return copy(model).set_params(**params)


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
