"""The answer of a Brian2 network that has been changed and run."""

import subprocess
import sys
from copy import copy
from dataclasses import replace
from pathlib import Path

import brian2 as b2
import numpy as np
import pytest
from circuits import changed

from snn_ww import SpikingSOM, WhatWhereSOM, load_dataset
from snn_ww.backends.brian import session
from snn_ww.network.weights import PlaceFields

SMALL = {"what_windows": 1000, "map_shape": (4, 4), "random_state": 0}
DIVERGENT = {"window": (3, 5), "what_units": 6, "place_grid": 2, "slow_features": 6, "voters": 3}
FACTORS = 3 / (1 + np.arange(16)[:, None] % 5)


@pytest.fixture(autouse=True)
def numpy_target(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")


def digits():
    data = load_dataset("sample")
    return data.train_images[:150, 2::3, 2::3], data.train_labels[:150]


def scanning(preset, **sizes):
    """A model of small images, whose eye stops early."""
    model = WhatWhereSOM.from_preset(preset, **SMALL, **sizes).fit(*digits())
    return model.with_scan_path("random", fixations=6)


@pytest.fixture(scope="module")
def x():
    return digits()[0][:4] * np.array([1, 0, 1, 1], np.uint8)[:, None, None]


@pytest.fixture(scope="module")
def paper():
    return scanning("paper", window=3, what_units=6)


@pytest.fixture(scope="module")
def divergent():
    return scanning("divergent", **DIVERGENT)


@pytest.fixture(scope="module")
def table():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    return rows, (rows[:, 0] > 0).astype(int)


def with_weights(model, name, change):
    model, layer = copy(model), model.network_[name]
    model.network_ = model.network_.with_layers(replace(layer, weights=change(layer.weights)))
    return model


def ran(network):
    network.run(network.duration, namespace={})
    return network


def assert_answers_as(expected, model, network, x):
    classes, winners = model.read_out(network)
    np.testing.assert_array_equal(classes, expected.predict(x))
    np.testing.assert_array_equal(winners, expected.answers(x).winners)
    assert winners.max() >= 0


def assert_same_times(monitor, recorded, dt=1e-3):
    np.testing.assert_array_equal(np.sort(monitor.i[:]), np.sort(recorded.neurons))
    times = monitor.t_[:] + dt * monitor.offset[:]
    np.testing.assert_allclose(np.sort(times), np.sort(recorded.times), rtol=0, atol=1e-7)


@pytest.mark.parametrize("name", ["paper", "divergent"])
def test_a_latency_network_answers_as_the_model_with_its_weights(request, name, x):
    model = request.getfixturevalue(name)
    network = model.brian2_network(x)
    network.add(spikes := b2.SpikeMonitor(network["map"], "offset"))
    network.store()
    assert_answers_as(model, model, ran(network), x)
    assert model.read_out(network).classes[1] == -1

    network.restore()
    network["what_inputs"].w *= 0.5
    network["map_inputs"].w = "w * 3 / (1 + j % 5)"
    expected = with_weights(model, "what", lambda w: w / 2)
    expected = with_weights(expected, "map", lambda w: w * FACTORS)
    assert (expected.winners(x) != model.winners(x)).any()
    assert_answers_as(expected, model, ran(network), x)
    assert_same_times(spikes, expected.record(x)["map"])
    heard = network.map_activity(model.map_, model.readout_.request(1.0), True).matches
    wanted = expected.best_matches(x, heard.cells.shape[1])
    np.testing.assert_array_equal(heard.cells, wanted.cells)
    np.testing.assert_allclose(heard.distances, wanted.distances, atol=1e-5)


def test_the_place_cells_ramp_follows_their_weights(paper, x):
    """Three times the log density is that of narrower fields with other priors."""
    where, expected = paper.network_["where"], copy(paper)
    fields, spread = where.fields, np.linalg.det(where.fields.covariance)
    narrow = PlaceFields(fields.bank, fields.count**3 / spread, fields.mean, fields.covariance / 3)
    expected.network_ = paper.network_.with_layers(replace(where, fields=narrow))
    network = paper.brian2_network(x[:1])
    network.add(spikes := b2.SpikeMonitor(network["where"], "offset"))
    network["where_inputs"].w *= 3
    assert_answers_as(expected, paper, ran(network), x[:1])
    assert_same_times(spikes, expected.record(x[:1])["where"])


def test_norms_can_be_held_so_that_weaker_synapses_silence_a_layer(paper, x):
    network = paper.brian2_network(x[:1])
    network["what_inputs"].w *= 0.5
    network["what_norms"].active = False
    assert list(map(list, paper.read_out(ran(network)))) == [[-1], [-1]]


@pytest.mark.parametrize("coding", ["latency", "poisson"])
def test_a_map_of_vectors_answers_as_the_model_with_its_weights(table, coding):
    model = SpikingSOM(map_shape=(3, 3), random_state=0).fit(*table).set_params(coding=coding)
    network, expected = model.brian2_network(x := table[0][:4]), with_weights(model, "map", np.sqrt)
    network["map_inputs"].w = "sqrt(w)"
    assert (expected.winners(x) != model.winners(x)).any()
    assert_answers_as(expected, model, ran(network), x)


def test_novelty_is_in_the_unit_of_the_table(table):
    rows, labels = 10 * table[0], table[1]
    model = SpikingSOM(map_shape=(3, 3), false_alarm=0.2, random_state=0).fit(rows, labels)
    x = np.vstack([rows[:30], [[200, 0, 0]]])
    assert 1 < (model.predict(x) == -1).sum() < 15
    assert_answers_as(model, model, ran(model.brian2_network(x)), x)


def test_a_map_that_cannot_fire_has_no_votes(table):
    model = SpikingSOM(map_shape=(3, 3), voters=3, random_state=0).fit(*table)
    network = model.brian2_network(table[0][:3])
    network["map"].thresholder["spike"].active = False
    assert list(model.read_out(ran(network)).classes) == [-1] * 3


def test_a_poisson_network_answers_unless_a_change_cannot_reach_its_map(paper, x):
    model, x = changed(paper, coding="poisson", fixation_time=0.1), x[:2]
    model = model.with_scan_path("contrast", fixations=20)
    network = model.brian2_network(x)
    network.store()
    network["what_inputs"].w *= 0.5  # the gain makes up for it
    assert_answers_as(model, model, ran(network), x)
    network.restore()
    network["where_inputs"].w *= 0.5
    with pytest.raises(ValueError, match="changes to the map alone, got other spikes in 'where'"):
        model.read_out(ran(network))
    with pytest.raises(ValueError, match="second run without inhibition"):
        copy(model).link(digits()[0][:20]).label(*digits()).read_out(network)


def test_a_retinotopic_network_answers_as_the_model_with_its_weights(sample):
    sizes = {"window": 7, "stride": 4, "what_units": 12, "what_gain": 0.3, "place_grid": 3}
    model = WhatWhereSOM.from_preset(
        "cortex", slow_features=8, map_shape=(4, 4), random_state=0, **sizes
    )
    model, x = (
        model.fit(sample.train_images[:200], sample.train_labels[:200]),
        sample.test_images[:3],
    )
    network = model.brian2_network(x)
    network.store()
    assert_answers_as(model, model, ran(network), x)
    network.restore()
    winner = model.winners(x)[0]
    network["map_inputs"].w[f"j == {winner}"] = "w / 2"
    halved = with_weights(model, "map", lambda w: w / (1 + (np.arange(16) == winner))[:, None])
    assert halved.winners(x)[0] != winner
    assert_answers_as(halved, model, ran(network), x)
    wary = changed(model, false_alarm=0.2).calibrate(sample.test_images[:20])
    with pytest.raises(ValueError, match="no false_alarm once the map's weights are changed"):
        wary.read_out(network)


def test_only_a_finished_network_of_the_same_model_is_read(table, paper):
    model = SpikingSOM(map_shape=(3, 3), random_state=0).fit(*table)
    network = model.brian2_network(x := table[0][:2])
    network.run(network.duration / 2, namespace={})
    with pytest.raises(ValueError, match=r"duration of 0.04 s, got one at 0.02 s"):
        model.read_out(network)
    assert_answers_as(model, model, ran(network), x)
    with pytest.raises(ValueError, match="this model's brian2_network"):
        paper.read_out(network)
    with pytest.raises(ValueError, match="a network from brian2_network, got a ndarray"):
        model.read_out(x)


def check_standalone(folder):
    model, x = scanning("divergent", **DIVERGENT), digits()[0][:8]
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs["devices.cpp_standalone.extra_make_args_unix"] = ["-j1"]
    b2.prefs["codegen.cpp.extra_compile_args_gcc"] = ["-w", "-O0", "-std=c++11"]
    network = model.brian2_network(x)
    network["what_inputs"].w = "w / 2"
    ran(network)
    with pytest.raises(ValueError, match=r"call device\.build"):
        model.read_out(network)
    b2.device.build(directory=folder, with_output=False)
    assert_answers_as(model, model, network, x)
    expected = with_weights(model, "map", lambda w: w * FACTORS)
    b2.device.run(run_args={network["map_inputs"].w: expected.map_.weights.T.ravel()})
    assert (expected.winners(x) != model.winners(x)).any()
    assert_answers_as(expected, model, network, x)


@pytest.mark.slow
@pytest.mark.skipif(not session.has_compiler(), reason="needs make and g++")
def test_norms_follow_the_weights_in_standalone_mode(tmp_path):
    """In a process of its own, since a standalone device stays for good."""
    tests = Path(__file__).parents[1]
    program = f"""
import runpy, sys
sys.path[:0] = {[str(tests), str(tests.parent)]!r}
runpy.run_path({__file__!r})["check_standalone"]({str(tmp_path)!r})
"""
    subprocess.run([sys.executable, "-c", program], check=True)
