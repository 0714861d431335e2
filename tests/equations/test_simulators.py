"""A user's neuron fires the same spikes on `event` and Brian2, and a rule learns the same."""

from dataclasses import replace

import numpy as np
import pytest
from circuits import SPIKING, assert_same_spikes

from snn_ww import Neuron, Rule
from snn_ww.backends.brian import leaky as brian
from snn_ww.backends.brian import session
from snn_ww.backends.counts import Variation
from snn_ww.backends.event import leaky as event
from snn_ww.backends.mean_field import mean_rates
from snn_ww.network import neurons, rules
from snn_ww.network.columns import Pairings, Wiring, all_to_all, windows
from snn_ww.network.spikes import Spikes
from snn_ww.parameters.simulation import Simulation
from snn_ww.plasticity import pairing_window

IMAGES, STEPS = 2, 40
needs_compiler = pytest.mark.skipif(not session.has_compiler(), reason="needs make and g++")

OWN_NEURONS = {
    "passive": Neuron("dv/dt = (-60*mV - v) / (10*ms) : volt", "v > -50*mV", "v -= 5*mV"),
    "refractory": Neuron(
        """dv/dt = (I - v) / (10*ms) : 1 (unless refractory)
        dI/dt = (v - I) / (30*ms) - I / (5*ms) : 1""",
        refractory=0.003,
        method="rk4",
    ),
    "tonic and refractory": Neuron(
        "dv/dt = (exp(1) / 2 - v * int(v > -9)) / (10*ms) : 1 (unless refractory)",
        refractory="5*ms",
    ),
    "tonic": Neuron(
        """dv/dt = (1.3 - v + 0.1 * f) / (10*ms) : 1
        f = tanh(v) * cos(v) + sin(v) + sqrt(abs(v)) + log(2 + v**2) * sign(v) + floor(v) : 1""",
        "v > 1 and not (v > 100 or int(v) == 7)",
    ),
}
NEURONS = {name: make() for name, make in neurons.NEURONS.items() if name != "leaky"} | OWN_NEURONS

OWN_RULES = {
    "without post": Rule(
        "dy/dt = (0.2 - y) / (10*ms) : 1 (event-driven)", "w += rate * (y - 0.3)", "y += 1"
    ),
    "subexpression": Rule(
        "dx/dt = -x / (9*ms) : 1 (event-driven)\ny = 2 * x : 1", "x += 1", "w += y"
    ),
    "clock-driven": Rule(
        "dw/dt = h * x * y / (50*ms) : 1\ndx/dt = -x / (9*ms) : 1\ndy/dt = -y**2 / (9*ms) : 1",
        "x = 1",
        "y = 1; w = clip(w + exp(-x) / 100, 0, 0.3)",
    ),
}
RULES = {name: rules.RULES[name]() for name in ("pair_stdp", "triplet_stdp", "oja")} | OWN_RULES


def engine(name):
    return (event if name == "event" else brian).Engine(Simulation(backend=name))


def layer(neuron=None, delayed=False):
    """Four columns of 35 cells with 36 synapses of either sign, and their input."""
    rng = np.random.default_rng(0)
    weights = rng.normal(0.08, 0.2, (35, 36))
    delays = rng.integers(0, 4, weights.shape, np.int8) if delayed else None
    connections = windows((4, 4, 4), (2, 2), 3, 2)
    fired = rng.random((IMAGES, STEPS, 64)) < np.reshape([0.02, 0.12], (-1, 1, 1))
    image, step, cell = (index.astype(np.int32) for index in np.nonzero(fired))
    wiring = Wiring(connections, weights, 0.02, 0.0, 0.4, neuron, 1.1, delays=delays)
    return wiring, Spikes(image, cell, step)


def variation(wiring):
    rng, shape = np.random.default_rng(1), wiring.shape
    lags = rng.integers(0, 4, (IMAGES, shape[0], STEPS), np.int8)
    current = rng.normal(0, 0.05, (STEPS, *shape))
    return Variation(*rng.uniform(0.7, 1.3, (2, *shape)), rng.random(shape) > 0.2, lags, current)


def assert_fires_alike(name, other, varied):
    wiring, inputs = layer(NEURONS[name], delayed=varied)
    shown = "layer", wiring, inputs, IMAGES, STEPS, variation(wiring) if varied else None
    found, expected = (engine(each).integrate(*shown, True) for each in ("event", other))
    assert 50 < len(expected.spikes.cell) < expected.voltage.size / 4
    for each in (found, engine("event").integrate(*shown, False)):
        assert_same_spikes(each.spikes, expected.spikes, within=0)
        assert_same_spikes(each.interneurons, expected.interneurons, within=0)
    np.testing.assert_allclose(found.voltage, expected.voltage, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("name", NEURONS)
def test_a_neuron_fires_alike_on_both_simulators(name):
    assert_fires_alike(name, "brian2-runtime", varied=False)


@pytest.mark.parametrize("name", ["adaptive_exponential", "conductance_lif", "refractory"])
def test_it_does_so_with_delays_mismatch_lesions_and_currents(name):
    assert_fires_alike(name, "brian2-runtime", varied=True)


@pytest.mark.parametrize("name", ["adaptive_exponential", "izhikevich"])
def test_a_dead_cell_stays_at_rest_although_nothing_resets_it(name):
    wiring, inputs = layer(NEURONS[name])
    varied, cell = variation(wiring), wiring.cell
    firing = engine("event").integrate("layer", wiring, inputs, IMAGES, STEPS, varied, True)
    assert (firing.voltage[..., ~varied.alive.ravel()] == cell.rest[cell.potential]).all()


@pytest.mark.slow
@needs_compiler
@pytest.mark.parametrize("name", NEURONS)
def test_it_does_so_in_standalone_mode(name):
    assert_fires_alike(name, "brian2", varied=True)


@pytest.mark.parametrize("name", SPIKING)
def test_a_membrane_that_only_input_drives_away_is_reported(name):
    unstable = Neuron("dv/dt = -v / (20*ms) + clip(v + 0.5, -inf, 0) / (0.2*ms) : 1")
    wiring, inputs = layer(unstable)
    with pytest.raises(ValueError, match=r"^layer 'deep': its membrane diverges"):
        engine(name).integrate("deep", wiring, inputs, IMAGES, STEPS, None, False)


@pytest.mark.parametrize("name", ["conductance_lif", "izhikevich"])
def test_the_rate_twin_of_a_neuron_follows_its_spikes(name):
    rng, steps = np.random.default_rng(0), 300
    weights = np.geomspace(0.001, 0.02, 32)[:, None] * np.ones(100)
    wiring = Wiring(all_to_all(100), weights, 0.02, neuron=NEURONS[name])
    step, cell = (index.astype(np.int32) for index in np.nonzero(rng.random((steps, 100)) < 0.1))
    fired = engine("event").integrate("x", wiring, Spikes(0 * cell, cell, step), 1, steps, None, 0)
    counts = fired.spikes.counts(1, 32)
    assert counts.min() == 0 and counts.max() > 20
    twin = steps * mean_rates(wiring, np.full((1, 100), 0.1), steps)
    np.testing.assert_allclose(twin, counts, rtol=0.1, atol=2)


def assert_learns_alike(name, other, delayed):
    (wiring, inputs), rng = layer(delayed=delayed), np.random.default_rng(2)
    image, column, cell = np.nonzero(rng.random((IMAGES, *wiring.shape)) < 0.2)
    own = image, column, cell, rng.random(len(cell)), rng.random((len(cell), STEPS)) < 0.1
    pairings = Pairings(wiring.connections, np.abs(wiring.weights), wiring.delays, inputs, *own)
    found, expected = (engine(e).adapt("x", RULES[name], pairings, 0.5) for e in ("event", other))
    assert np.count_nonzero(expected) > expected.size / 4
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", RULES)
def test_a_rule_changes_weights_alike_on_both_simulators(name):
    assert_learns_alike(name, "brian2-runtime", delayed=name != "oja")


@pytest.mark.slow
@needs_compiler
def test_a_rule_does_so_in_standalone_mode():
    assert_learns_alike("triplet_stdp", "brian2", delayed=True)


def test_only_a_rule_that_needs_it_simulates_silent_cells():
    acts = {
        name: rule.acts_without_post(np.array([0, 0.3]), 0.1, 50) for name, rule in RULES.items()
    }
    assert [name for name in acts if acts[name]] == ["without post"]


def test_the_measured_window_of_pair_stdp_is_two_exponentials():
    lags = np.arange(-50, 51) / 1000
    rule = rules.pair_stdp(A_plus=0.3, A_minus=0.2, tau_plus="10*ms", tau_minus="30*ms")
    expected = np.where(lags >= 0, 0.3 * np.exp(-lags / 0.01), -0.2 * np.exp(lags / 0.03))
    np.testing.assert_allclose(pairing_window(rule, lags, rate=1), expected, atol=1e-12)
    flat = pairing_window(rules.competitive(), lags)
    assert np.ptp(flat) == 0 and flat[0] != 0
    both = replace(rule, on_batch="w += 1")
    np.testing.assert_allclose(pairing_window(both, lags, rate=1), expected + 1, atol=1e-12)
