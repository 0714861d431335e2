"""The retinotopic circuit: `event`, Brian2 and a plain simulation fire the same spikes."""

import brian2 as b2
import numpy as np
import pytest
from circuits import (
    SPIKING,
    assert_fires_as_recorded,
    assert_same_recordings,
    assert_same_spikes,
    changed,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from small_models import SMALL_CORTEX

from snn_ww import WhatWhereSOM
from snn_ww.backends import noise
from snn_ww.backends.brian import leaky as brian_leaky
from snn_ww.backends.brian import session
from snn_ww.backends.counts import Variation
from snn_ww.backends.event import leaky as event_leaky
from snn_ww.network.columns import STEP, Wiring, all_to_all, by_channel, windows
from snn_ww.network.spikes import Firing, Spikes
from snn_ww.parameters.simulation import Simulation

needs_compiler = pytest.mark.skipif(not session.has_compiler(), reason="needs make and g++")

IN_ONE_NETWORK = {"mismatch": 0.1, "weight_bits": 5, "inhibition_delay": 0.002, "dead_cells": 0.1}
DISTURBED = IN_ONE_NETWORK | {"coding": "poisson", "jitter": 0.002, "spike_loss": 0.1}
CONDITIONS = {"intact": {}, "poisson": {"coding": "poisson"}, "disturbed": DISTURBED}
conditions = pytest.mark.parametrize("condition", CONDITIONS.values(), ids=CONDITIONS)
MEMBRANES = ["what", "where", "slow", "map"]


@pytest.fixture(scope="module")
def crops(sample):
    """Digits of 10 x 12 pixels."""
    return sample.train_images[:100, 4:24:2, 2:26:2]


@pytest.fixture(scope="module")
def model(crops):
    return WhatWhereSOM.from_preset("cortex", **SMALL_CORTEX).fit(crops)


@pytest.fixture(autouse=True)
def numpy_target(monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")


def step_by_step(wiring, inputs, images, steps, variation):
    """The layer as the docstrings of `Wiring` and `Variation` state it."""
    sources, (columns, cells) = wiring.connections.sources, wiring.shape
    intact = 1.0, 1.0, True, np.ones((images, columns, steps), int), None
    pace, strength, alive, lags, current = variation or intact
    delays = np.zeros(wiring.weights.shape, int) if wiring.delays is None else wiring.delays
    x = np.zeros((images, steps, max(sources.max(), inputs.cell.max(initial=0)) + 2))
    x[inputs.cycle, inputs.time, inputs.cell] = 1
    voltage = np.zeros((images, steps, columns, cells))
    for image in range(images):
        v, due = np.zeros((columns, cells)), np.zeros((steps + 128, columns, 1))
        for step in range(steps):
            arriving = x[image, np.maximum(step - delays, 0), sources[:, None]] * (step >= delays)
            received = (arriving * wiring.weights).sum(axis=2) - due[step]
            received += 0 if current is None else current[step]
            v = (v * (1 - pace * STEP / wiring.tau) + strength * received) * alive
            voltage[image, step] = v
            for column in np.flatnonzero((v > 1).any(axis=1)):
                if wiring.inhibition and (lag := int(lags[image, column, step])):
                    due[step + lag, column] += wiring.inhibition
            v = np.where(v > 1, wiring.reset, v)
    fired = voltage > 1
    return Firing(
        listed(fired.reshape(images, steps, -1)),
        listed(fired.any(axis=3) & bool(wiring.inhibition)),
        voltage.reshape(images, steps, -1),
    )


def listed(fired):
    """The spikes in an array of (images, steps, cells)."""
    image, step, cell = (index.astype(np.int32) for index in np.nonzero(fired))
    return Spikes(image, cell, step)


@st.composite
def layers(draw):
    """A random wiring, its input spikes, the images, the steps and any variation."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape, stride = tuple(rng.integers(1, [8, 8, 4]).tolist()), int(rng.integers(1, 4))
    grid = tuple(max(side // stride, 1) for side in shape[:2])
    sheet = windows(shape, grid, int(rng.integers(1, 6)), stride)
    connections = draw(st.sampled_from([sheet, by_channel(shape), all_to_all(np.prod(shape))]))
    cells = draw(st.sampled_from([3, 1, 31, 32, 33, 70]))
    weights = rng.normal(0.15, 0.4, (cells, connections.sources.shape[1]))
    weights *= rng.random(weights.shape) < 0.8
    reset, inhibition = rng.choice([0.0, -8.0, 0.98]), rng.choice([0.0, 0.25, 0.6, 3.0])
    constants = round(rng.uniform(0.005, 0.1), 2), float(reset), float(inhibition)
    delays = rng.integers(0, 4, weights.shape, np.int8) if draw(st.booleans()) else None
    wiring = Wiring(connections, weights, *constants, delays=delays)
    images, steps = int(rng.integers(1, 4)), int(rng.integers(1, 30))
    density = rng.choice([0, 0.01, 0.1, 0.3, 1], (images, 1, 1))
    inputs = listed(rng.random((images, steps, np.prod(shape))) < density)
    inputs = inputs.take(np.lexsort((rng.random(len(inputs.cell)), inputs.cycle)))
    variation = None
    if draw(st.booleans()):
        lags = rng.integers(0, 6, (images, wiring.shape[0] * bool(inhibition), steps), np.int8)
        pace, strength, alive = rng.uniform(0.25, 4, (3, *wiring.shape))
        current = rng.normal(0, 0.3, (steps, *wiring.shape)) if draw(st.booleans()) else None
        variation = Variation(pace, strength, alive > 1, lags, current)
    return wiring, inputs, images, steps, variation


def assert_integrates_step_by_step(name, layer, trace):
    engine = (event_leaky if name == "event" else brian_leaky).Engine(Simulation(backend=name))
    found, expected = engine.integrate("layer", *layer, trace), step_by_step(*layer)
    assert_same_spikes(found.spikes, expected.spikes, within=0)
    assert_same_spikes(found.interneurons, expected.interneurons, within=0)
    assert (np.diff(found.spikes.cycle) >= 0).all()
    if trace:
        np.testing.assert_allclose(found.voltage, expected.voltage, rtol=0, atol=1e-9)
    else:
        assert found.voltage is None
    return found


@settings(max_examples=200)
@given(layers(), st.booleans())
def test_event_equals_a_plain_simulation(layer, trace):
    assert_integrates_step_by_step("event", layer, trace)


@settings(max_examples=10)
@given(layers())
def test_brian2_equals_a_plain_simulation(layer):
    assert_integrates_step_by_step("brian2-runtime", layer, True)


@pytest.mark.parametrize("trace", [False, True])
def test_event_loses_no_spike_when_its_buffer_fills(trace):
    wiring = Wiring(all_to_all(1), np.full((1001, 1), 2.0), 0.02, 0.0, 0.25)
    layer = wiring, listed(np.ones((5, 100, 1))), 5, 100, None
    assert len(assert_integrates_step_by_step("event", layer, trace).spikes.cell) == 500_500


@pytest.mark.parametrize("name", SPIKING)
def test_a_cell_exactly_at_threshold_after_inhibition_stays_silent(name):
    wiring = Wiring(all_to_all(2), np.array([[2.0, 3.0]]), 0.02, 0.0, 2.0)
    layer = wiring, listed(np.eye(2)[None]), 1, 2, None
    assert assert_integrates_step_by_step(name, layer, False).spikes.time.tolist() == [0]


@pytest.mark.parametrize("name", SPIKING)
@pytest.mark.parametrize("weight", [0.0, 2.0])
def test_a_layer_may_lack_all_weights_and_lose_all_inhibition(name, weight):
    wiring = Wiring(all_to_all(2), np.full((3, 2), weight), 0.02, 0.0, 5.0)
    lost = Variation(*np.ones((3, 1, 3)), np.zeros((1, 1, 4), np.int8))
    layer = wiring, listed(np.ones((1, 4, 2))), 1, 4, lost
    assert len(assert_integrates_step_by_step(name, layer, True).spikes.cell) == 6 * weight


@pytest.mark.parametrize("name", SPIKING)
def test_a_cell_with_a_low_threshold_stops_firing_with_its_input(name):
    wiring = Wiring(all_to_all(1), np.ones((1, 1)), 0.1, 0.98)
    low = Variation(*np.reshape([1, 1 / 0.7, 1], (3, 1, 1)), np.ones((1, 0, 9), np.int8))
    layer = wiring, listed(np.ones((1, 1, 1))), 1, 9, low
    assert assert_integrates_step_by_step(name, layer, False).spikes.time.tolist() == [0]


@pytest.mark.slow
@conditions
def test_brian2_fires_as_event_does(model, crops, condition):
    images = np.stack([crops[0], 0 * crops[0], crops[1]])
    first, second = (changed(model, backend=name, **condition) for name in SPIKING)
    assert_same_recordings(first.record(images), second.record(images))


@pytest.mark.slow
def test_brian2_has_the_potentials_of_event(model, crops):
    first, second = (
        changed(model, backend=name, **DISTURBED).record(crops[:2], voltages=MEMBRANES)
        for name in SPIKING
    )
    assert list(first.voltages) == MEMBRANES
    assert_same_recordings(first, second)


def assert_same_weights(first, second):
    for name in ("what", "what_1", "slow", "map"):
        a, b = (model.network_[name].wiring.weights for model in (first, second))
        assert a.any(), name
        np.testing.assert_array_equal(a, b, name)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "condition"), [("fit", {}), ("partial_fit", DISTURBED)])
def test_both_simulators_learn_the_same_weights(crops, method, condition):
    keywords = SMALL_CORTEX | condition | {"duration": 0.02}
    models = [WhatWhereSOM.from_preset("cortex", backend=name, **keywords) for name in SPIKING]
    assert_same_weights(*(getattr(model, method)(crops[:4]) for model in models))


@pytest.mark.parametrize("condition", [{}, IN_ONE_NETWORK | {"coding": "poisson"}])
def test_the_one_network_fires_as_recorded(model, crops, condition):
    assert_fires_as_recorded(changed(model, **condition), crops[:3])


def fired(network, *names):
    """Run a network, and return each named group's spikes as sorted pairs of step and cell."""
    network.add(monitors := [b2.SpikeMonitor(network[name]) for name in names])
    network.run(network.duration, namespace={})
    return [sorted(zip(np.rint(m.t_[:] / STEP), m.i[:], strict=True)) for m in monitors]


def test_cutting_the_inhibition_or_changing_an_equation_changes_the_spikes(model, crops):
    names, image = ("what", "what_1", "map"), crops[:1]
    intact = fired(model.brian2_network(image), *names)
    network = model.brian2_network(image)
    network["what_inhibit"].active = False
    cut = fired(network, *names)
    assert len(cut[0]) > len(intact[0]) and cut[1] == intact[1] and cut[2] != intact[2]
    leakier = fired(model.brian2_network(image, {"what_1": "dv/dt = -8 * v / tau : 1"}), *names)
    assert leakier[0] == intact[0] and len(leakier[1]) < len(intact[1])


def test_only_the_retina_is_replayed_and_no_synapse_reads_its_source(model, crops):
    network = model.brian2_network(crops[:1])
    network.run(0 * b2.ms, namespace={})  # Brian2 warns of objects that never ran
    replayed = [o.name for o in network.objects if isinstance(o, b2.SpikeGeneratorGroup)]
    assert replayed == ["retina"]
    synapses = [o for o in network.objects if isinstance(o, b2.Synapses)]
    assert len(synapses) == 13
    assert not any("_pre" in group.pre.code for group in synapses)


@pytest.mark.parametrize("perturbation", [{"jitter": 0.001}, {"spike_loss": 0.1}])
def test_the_one_network_refuses_what_acts_between_layers(model, crops, perturbation):
    with pytest.raises(ValueError, match=f"got {next(iter(perturbation))}: it changes a layer's"):
        changed(model, **perturbation).brian2_network(crops[:1])


@conditions
def test_no_result_depends_on_threads_or_batches(crops, condition, monkeypatch):
    def run(n_jobs):
        model = WhatWhereSOM.from_preset("cortex", **SMALL_CORTEX | condition | {"n_jobs": n_jobs})
        return model.fit(crops), model.record(crops[:9]), model.transform(crops)

    first = run(1)
    monkeypatch.setattr(event_leaky.Engine, "batch_values", 2 * crops[0].size)
    second = run(2)
    assert_same_weights(first[0], second[0])
    assert_same_recordings(first[1], second[1])
    np.testing.assert_array_equal(first[2], second[2])
    np.testing.assert_array_equal(first[0].transform(crops[::-1])[::-1], first[2])


KEYS = np.arange(1, 41, dtype=np.uint64)


@pytest.mark.parametrize("poisson", [False, True])
def test_trains_have_the_stated_rate_and_regularity(poisson):
    spikes = noise.trains(np.full((40, 500), 0.125, np.float32), KEYS, 100, poisson)
    counts = noise.counts(spikes, 40, 500)
    assert counts.mean() == pytest.approx(12.5, rel=0.01)
    assert counts.var() == pytest.approx(12.5 * 0.875 if poisson else 0.25, rel=0.05)
    np.testing.assert_allclose(np.bincount(spikes.time), 2500, rtol=0.1)


def test_jitter_and_loss_have_the_stated_sizes():
    fired = np.zeros((40, 100, 1000), bool)
    fired[:, 50] = True
    spikes = noise.disturbed(listed(fired), KEYS, 100, 2.0, 0.1)
    assert len(spikes.time) == pytest.approx(0.9 * 40_000, rel=0.01)
    assert spikes.time.mean() == pytest.approx(50, abs=0.05)
    assert spikes.time.var() == pytest.approx(4 + 1 / 12, rel=0.03)  # with the rounding to steps


def test_the_settings_reach_the_spikes_in_steps(model, crops):
    def retina(**condition):
        return changed(model, **condition).record(crops, ["retina"])["retina"]

    def starts(spikes):
        """The step of each cell's first spike for each image."""
        found = np.full((len(crops), spikes.size), 99)
        np.minimum.at(found, (spikes.steps // 40, spikes.neurons), spikes.steps % 40)
        return found

    intact = retina()
    assert len(retina(spike_loss=0.2)) == pytest.approx(0.8 * len(intact), rel=0.02)
    before, after = starts(intact), starts(retina(jitter=0.002))
    clear = (before >= 15) & (before < 30)  # far from the ends, and from the cell's next spike
    assert (after - before)[clear].std() == pytest.approx(2, rel=0.1)


def test_mismatch_and_late_inhibition_have_the_stated_sizes(crops):
    wide = WhatWhereSOM.from_preset("cortex", **SMALL_CORTEX | {"what_units": (200, 7)}).fit(
        crops[:20]
    )
    layer = wide.network_["what"]
    assert wide.start_run().backend.variation(layer, KEYS) is None
    backend = changed(wide, **DISTURBED).start_run().backend
    pace, strength, alive, lags, _ = backend.variation(layer, KEYS)
    assert alive.mean() == pytest.approx(0.9)
    for share in (1 / strength, 1 / pace):
        assert share.mean() == pytest.approx(1, abs=0.01)
        assert share.std() == pytest.approx(0.1, rel=0.05)
    assert (lags == 0).mean() == pytest.approx(0.1, abs=0.01)
    late = lags[lags > 0] - 3.0
    assert (late.min(), late.max()) == (0, 6)
    assert np.mean(late**2) ** 0.5 == pytest.approx(2, rel=0.05)


@pytest.mark.slow
@needs_compiler
def test_standalone_fires_as_event_does_under_all_perturbations(model, crops):
    first, second = (changed(model, backend=name, **DISTURBED) for name in ("event", "brian2"))
    assert_same_recordings(first.record(crops[:20]), second.record(crops[:20]))


@pytest.mark.slow
@needs_compiler
def test_the_full_size_network_fires_as_recorded_in_standalone_mode(sample):
    model = WhatWhereSOM.from_preset("cortex", random_state=0, n_jobs=1)
    images = sample.test_images[:10]
    recording = model.fit(sample.train_images[:300]).record(images)
    with session.session(changed(model, backend="brian2"), "cortex") as run:
        network = model.brian2_network(images)
        monitors = {name: b2.SpikeMonitor(network[name]) for name in ("slow", "map")}
        run.run([*network.objects, *monitors.values()], 100 * len(images))
        for name, monitor in monitors.items():
            assert len(recording[name]) > 0
            np.testing.assert_array_equal(monitor.i[:], recording[name].neurons)
            np.testing.assert_array_equal(np.rint(monitor.t_[:] / STEP), recording[name].steps)
