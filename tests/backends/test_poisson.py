import numpy as np
import pytest
from circuits import SPIKES, SPIKING, assert_same_recordings, assert_same_spikes, backend, changed

from snn_ww import WhatWhereSOM
from snn_ww.backends import lif
from snn_ww.network import retina
from snn_ww.network.weights import Population


@pytest.fixture(scope="module")
def inputs(tiny_model, sample):
    fixations = retina.fixate(sample.test_images[:2] / np.float32(255), 5)
    codes = tiny_model.transform(sample.test_images[:300])
    return {
        "what": (tiny_model.network_["what"].population, fixations.windows),
        "map": (tiny_model.map_, codes),
    }


def poisson(name="event", seconds=0.15, **settings):
    return backend(name, coding="poisson", fixation_time=seconds, map_time=seconds, **settings)


@pytest.mark.parametrize("dt", [1e-3, 5e-4])
def test_both_simulators_fire_alike_on_the_same_input_spikes(tiny_model, dt):
    dash = np.zeros((1, 28, 28), np.float32)
    dash[0, 14, 13:15] = 1
    settings = {"coding": "poisson", "fixation_time": 0.1, "map_time": 0.2, "dt": dt}
    model = WhatWhereSOM(what_units=8, what_windows=300, map_shape=(2, 3), random_state=0).fit(dash)
    first, second = (
        changed(model, backend=name, **settings).record(dash, voltages=["what", "where", "map"])
        for name in SPIKING
    )
    assert_same_recordings(first, second)


@pytest.mark.parametrize(("layer", "sigma"), [("what", 0.0), ("map", 0.8)])
def test_both_simulators_learn_alike(inputs, layer, sigma):
    population, x = inputs[layer]
    lesson = population, x, np.arange(100, 115), 0.3, sigma, SPIKES
    (event, brian), activities = zip(
        *(poisson(name).learn(*lesson) for name in SPIKING), strict=True
    )
    assert np.abs(event.weights - population.weights).max() > 0.05
    np.testing.assert_allclose(event.weights, brian.weights, rtol=0, atol=1e-9)
    assert_same_spikes(*(activity.spikes["cells"] for activity in activities))


@pytest.mark.parametrize("layer", ["what", "map"])
def test_winners_converge_to_the_rate_model(inputs, layer):
    population, x = inputs[layer]
    expected = backend("rate").compete(population, x).winners
    agreement = [
        (poisson(seconds=seconds).compete(population, x).winners == expected)[expected >= 0].mean()
        for seconds in (0.08, 0.4, 4.0)
    ]
    assert agreement[0] < agreement[1] < agreement[2]
    assert agreement[2] > 0.95


def test_map_rates_converge_to_the_rate_models_distances(inputs):
    sheet, x = inputs["map"]
    expected = backend("rate").distances(sheet, x[:40])
    close = expected < np.median(expected)
    errors = [
        np.abs(poisson(seconds=seconds).distances(sheet, x[:40]) - expected)[close].mean()
        for seconds in (0.1, 1.0, 10.0)
    ]
    assert errors[0] > 2 * errors[1] > 4 * errors[2]
    assert errors[2] < 0.04 * expected[close].mean()


def test_place_counts_converge_to_equation_7(tiny_model, inputs):
    what, x = inputs["what"]
    positions = np.random.default_rng(0).uniform(-0.6, 0.6, (len(x), 2))
    fields, each, errors = tiny_model.network_["where"].fields, np.arange(len(x) + 1), []
    for seconds in (0.08, 0.4, 4.0):
        simulator = poisson(seconds=seconds)
        response = simulator.compete(what, x)
        expected = backend("rate").pool(fields, response, positions, each).values
        codes = simulator.pool(fields, response, positions, each).values
        errors.append(np.abs(codes - expected).sum() / expected.sum() / 2)
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.1  # the position cells' tuning blurs the fields a little


def test_trace_stdp_takes_a_cell_to_its_input():
    x = np.array([[0.8, 0.5, 0.3, 0.1, 0.0]], np.float32)
    cell = Population("what", np.full((1, 5), 0.4), (1, 1), threshold=0.3)
    learned, _ = poisson().learn(cell, x, np.zeros(128, int), 0.1, 0.0)
    np.testing.assert_allclose(learned.weights, x, atol=0.08)


def test_the_circuit_is_physiological(tiny_model, sample):
    spikes = changed(tiny_model, coding="poisson").record(sample.test_images[:1], voltages="what")
    cycle = round(spikes.cycle / spikes.dt)
    for layer in ("what", "what_inhibition", "where"):
        own = spikes[layer]
        order = np.lexsort((own.steps, own.neurons))
        same = (np.diff(own.neurons[order]) == 0) & (np.diff(own.steps[order] // cycle) == 0)
        assert np.diff(own.steps[order])[same].min() >= 5  # 200 Hz at most
    assert np.isin(spikes["what_inhibition"].steps - 1, spikes["what"].steps).all()
    assert spikes.voltages["what"].values.min() >= lif.FLOOR - lif.RESET


def test_input_cells_fire_as_independent_poisson_processes():
    x = np.array([[1.0, 0.5, 0.05, 0.0]], np.float32).repeat(2000, axis=0)
    cell = Population("map", np.zeros((1, 4)), (1, 1))
    activity = poisson(seconds=0.1).compete(cell, x, np.array([0, len(x)]), request=SPIKES)
    counts, chance = activity.spikes["input"].counts(2000, 4), 0.2 * x[0]
    np.testing.assert_allclose(counts.mean(axis=0), 100 * chance, rtol=0.05)
    np.testing.assert_allclose(counts.var(axis=0), 100 * chance * (1 - chance), rtol=0.1)
    assert abs(np.corrcoef(counts[:, :2].T)[0, 1]) < 0.1


def test_a_model_learned_from_poisson_spikes_classifies(sample):
    model = WhatWhereSOM.from_preset(
        "poisson", what_units=40, what_windows=8000, map_shape=(9, 9), where_samples=300
    ).set_params(random_state=0)
    model.fit(sample.train_images[:600], sample.train_labels[:600])
    assert model.score(sample.test_images[:300], sample.test_labels[:300]) > 0.8
    assert model.predict(np.zeros((1, 28, 28))).tolist() == [-1]
