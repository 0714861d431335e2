"""Brian2 as users meet it: standalone builds, a machine without a compiler, the open network."""

import brian2 as b2
import numpy as np
import pytest
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from circuits import (
    SPIKES,
    assert_same_recordings,
    assert_same_spikes,
    backend,
    changed,
    small_digits,
)

from snn_ww import SpikingSOM, WhatWhereSOM
from snn_ww.backends.brian import session

needs_compiler = pytest.mark.skipif(not session.has_compiler(), reason="needs make and g++")


@pytest.fixture
def numpy_target(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """The folders of the standalone builds that a test makes, from an empty cache."""
    monkeypatch.setenv("SNN_WW_CACHE", str(tmp_path))
    folders, build = [], CPPStandaloneDevice.build

    def counted(self, directory, **options):
        folders.append(directory)
        build(self, directory, **options)

    monkeypatch.setattr(CPPStandaloneDevice, "build", counted)
    return folders


@pytest.mark.slow
@needs_compiler
def test_standalone_learning_fires_and_learns_as_event_does(tiny_model, sample, builds):
    codes, simulators = tiny_model.transform(sample.test_images[:250]), []
    for name in ("event", "brian2"):
        lesson = tiny_model.map_, codes, np.arange(250), 0.5, 1.5
        learned, activity = backend(name).learn(*lesson, SPIKES)
        simulators.append((activity.spikes["cells"], learned.weights))
    assert len(builds) == 1
    assert_same_spikes(simulators[0][0], simulators[1][0], within=1e-3)
    np.testing.assert_allclose(simulators[0][1], simulators[1][1], atol=1e-5)


def fit_predict_fit():
    x = np.random.default_rng(0).normal(size=(30, 3))
    y = (x[:, 0] > 0).astype(int)
    expected = SpikingSOM(map_shape=(2, 2), map_sigma=(1, 0.1), epochs=2, random_state=0).fit(x, y)
    model = changed(expected, backend="brian2").fit(x, y)
    np.testing.assert_array_equal(model.predict(x), expected.predict(x))
    np.testing.assert_allclose(model.fit(x).weights_, expected.weights_, atol=1e-5)


@pytest.mark.slow
def test_fit_predict_fit_without_a_compiler_leaves_the_users_brian2_alone(monkeypatch, builds):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(b2.get_device(), "defaultclock", b2.Clock(0.37 * b2.ms))
    device, clock, preferences = b2.get_device(), b2.get_device().defaultclock, dict(b2.prefs)
    fit_predict_fit()
    assert builds == []
    assert b2.get_device() is device and device.defaultclock is clock
    assert b2.defaultclock.dt == 0.37 * b2.ms and dict(b2.prefs) == preferences


@pytest.mark.parametrize("coding", ["latency", "poisson"])
def test_the_whole_chain_in_one_network_fires_as_recorded(sample, numpy_target, coding):
    images = sample.train_images[:100, ::4, ::4]
    model = WhatWhereSOM(
        window=3, what_units=8, what_windows=1000, map_shape=(3, 4), random_state=0
    )
    model.fit(images).set_params(coding=coding, fixation_time=0.1 if coding == "poisson" else 0.12)
    network, expected = model.brian2_network(images[:2]), model.record(images[:2])
    monitors = {name: b2.SpikeMonitor(network[name]) for name in ("what", "where", "map")}
    network.add(monitors.values())
    network.run(network.duration)
    for name, monitor in monitors.items():
        assert monitor.num_spikes > 0
        np.testing.assert_array_equal(np.sort(monitor.i[:]), np.sort(expected[name].neurons))
        if coding == "latency":
            np.testing.assert_array_equal(np.rint(monitor.t_[:] / model.dt), expected[name].steps)


def test_a_changed_equation_changes_the_spikes(tiny_model, sample, numpy_target):
    image = small_digits(sample, 1)
    leaky = {"what": "dv/dt = listening * I / phase - v / (40 * ms) : 1"}
    network = tiny_model.brian2_network(image, equations=leaky)
    spikes, membrane = b2.SpikeMonitor(network["what"]), b2.StateMonitor(network["what"], "vm", 0)
    network.add(spikes, membrane)
    network.run(network.duration)
    expected = changed(tiny_model, leak=25.0).record(image)["what"]
    np.testing.assert_array_equal(spikes.i[:], expected.neurons)
    assert 0 < spikes.num_spikes < len(tiny_model.record(image)["what"])
    assert membrane.vm.max() > 0.5
    with pytest.raises(ValueError, match="equations must be for what, where, map, got 'wat'"):
        tiny_model.brian2_network(image, equations={"wat": ""})


@pytest.mark.slow
def test_online_where_learning_is_the_same_on_every_backend(sample):
    images, fields = sample.train_images[:3, ::4, ::4], []
    for name in ("rate", "event", "brian2-runtime"):
        model = WhatWhereSOM.from_preset(
            "stream", window=3, what_units=4, map_shape=(2, 2), backend=name, random_state=0
        )
        fields.append(model.partial_fit(images).network_["where"].fields)
    assert fields[0].count.max() > 8
    for other in fields[1:]:
        np.testing.assert_allclose(other.mean, fields[0].mean, atol=1e-9)
        np.testing.assert_allclose(other.covariance, fields[0].covariance, atol=1e-9)


@pytest.mark.slow
@needs_compiler
def test_fit_predict_fit_in_standalone_mode(builds):
    fit_predict_fit()
    assert len(builds) == 22  # ten rounds of annealing a fit, the labelling and the prediction


@pytest.mark.slow
@needs_compiler
@pytest.mark.parametrize(
    "settings",
    [{"dt": 1e-3}, {"dt": 2.5e-4}, {"coding": "poisson"}],
    ids=["1ms", "0.25ms", "poisson"],
)
def test_the_paper_model_fires_alike_in_standalone_mode(sample, settings):
    model = WhatWhereSOM.from_preset("paper", random_state=0).fit(sample.train_images)
    images = sample.test_images[: 5 if "coding" in settings else 40]
    first, second = (
        changed(model, backend=name, **settings).record(images) for name in ("event", "brian2")
    )
    assert_same_recordings(first, second)
