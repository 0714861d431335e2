"""The latency circuit against the rate model, and its two simulators against each other."""

from dataclasses import replace

import numpy as np
import pytest
from circuits import SPIKES, SPIKING, assert_same_recordings, assert_same_spikes, backend, changed
from hypothesis import given
from hypothesis import strategies as st

from snn_ww import WhatWhereEncoder, WhatWhereSOM
from snn_ww.backends.brian import race
from snn_ww.network import retina
from snn_ww.network.weights import Population
from snn_ww.recording.populations import groups_of
from snn_ww.recording.recorder import observe

two_steps = pytest.mark.parametrize("dt", [2e-3, 1e-3])
spiking = pytest.mark.parametrize("name", SPIKING)


@pytest.fixture(scope="module")
def images(sample):
    """A real digit, a blank image, one pixel, and a square whose windows repeat."""
    images = np.zeros((4, 28, 28), np.float32)
    images[0], images[2, 14, 14], images[3, 11:17, 11:17] = sample.test_images[0] / 255, 1, 1
    return images


@pytest.fixture(scope="module")
def lessons(tiny_model, sample):
    """For each layer that learns: a population, 260 real inputs, the rate and sigma."""
    windows = retina.fixate(sample.test_images[:2] / np.float32(255), 5).windows[:260]
    codes = tiny_model.transform(sample.test_images[:260])
    return {
        "what": (tiny_model.network_["what"].population, windows, 0.1, 0.0),
        "wide map": (tiny_model.map_, codes, 0.8, 2.0),
        "narrow map": (tiny_model.map_, codes, 0.1, 0.25),
    }


def learn(name, lesson, **settings):
    population, x, rate, sigma = lesson
    order = np.arange(len(x))
    learned, activity = backend(name, **settings).learn(population, x, order, rate, sigma, SPIKES)
    return learned.weights, activity


@two_steps
def test_every_layer_matches_the_rate_model_and_both_simulators_fire_alike(tiny_model, images, dt):
    network, sheet, results = tiny_model.network_, tiny_model.map_, {}
    for name in ["rate", *SPIKING]:
        simulator = backend(name, dt=dt)
        done = observe(network, simulator, images)
        codes = done["where"].values
        distances = simulator.distances(sheet, codes)
        winners = simulator.compete(sheet, codes).winners
        results[name] = done["what"].winners, codes, winners, distances, done
    what, codes, winners, distances, _ = results["rate"]
    assert (what < 0).any() and len(set(what)) > 8 and not codes[1].any() and codes[0].max() > 0.9
    for name in SPIKING:
        np.testing.assert_array_equal(results[name][0], what)
        np.testing.assert_allclose(results[name][1], codes, rtol=0, atol=1e-4)
        np.testing.assert_array_equal(results[name][2], winners)
        np.testing.assert_allclose(results[name][3], distances, rtol=0, atol=1e-3)
    groups = groups_of(network, "latency")
    assert len(groups) == 9
    for group in groups:
        event, brian = (group.spikes(network, results[name][-1]) for name in SPIKING)
        assert len(event.cell), group.label
        assert_same_spikes(event, brian)


@pytest.mark.slow
@two_steps
@pytest.mark.parametrize("lesson", ["what", "wide map", "narrow map"])
def test_learning_matches_the_rate_model_and_both_simulators_fire_alike(lessons, lesson, dt):
    expected, _ = learn("rate", lessons[lesson])
    population = lessons[lesson][0]
    assert np.abs(expected - population.weights).max() > 0.05
    spikes = []
    for name in SPIKING:
        weights, activity = learn(name, lessons[lesson], dt=dt)
        np.testing.assert_allclose(weights, expected, rtol=0, atol=1e-5)
        spikes.append(activity.spikes["cells"])
    assert_same_spikes(*spikes, within=1e-3)


@pytest.mark.slow
@two_steps
@pytest.mark.parametrize("name", ["rate", *SPIKING])
def test_ties_thresholds_and_a_unit_that_never_wins(name, dt):
    # Cells 1 and 2 are twins, 3 is their mirror image, and nothing comes near 0.
    weights = np.array([[0, 0, 0, 1.0], [2, 1, 0, 0], [2, 1, 0, 0], [1, 2, 0, 0]])
    what = Population("what", weights, (1, 4), threshold=0.6)
    along, across = weights[3] / np.sqrt(5), np.array([0, 0, 1.0, 0])
    near = [c * along + np.sqrt(1 - c * c) * across for c in (0.6 + 1e-6, 0.6 - 1e-6)]
    x = np.array([weights[1] / np.sqrt(5), [0.5**0.5, 0.5**0.5, 0, 0], *near, across], np.float32)
    simulator = backend(name, dt=dt)
    assert simulator.compete(what, x).winners.tolist() == [1, 1, 3, -1, -1]
    learned = simulator.learn(what, x, np.array([3, 4, 1]), 0.5, 0.0)[0].weights
    np.testing.assert_allclose(learned[1], (weights[1] + x[1]) / 2, atol=1e-6)
    np.testing.assert_array_equal(learned[[0, 2, 3]], weights[[0, 2, 3]])

    # Twins again, a tie between opposites, the zero vector and the greatest possible distance.
    corners = np.array([[1, 1.0], [1, 0], [0, 1], [1, 0], [1, 1], [0, 1]])
    x = np.array([[1, 0], [0.25, 0.25], [0, 0], [0.5, 0.5]], np.float32)
    sheet = Population("map", corners, (2, 3))
    assert simulator.compete(sheet, x).winners.tolist() == [1, 1, 1, 0]
    assert simulator.distances(sheet, x)[2, 0] == pytest.approx(np.sqrt(2))


@spiking
def test_a_bank_whose_what_cell_never_won_still_encodes(name, sample):
    bars = np.zeros((20, 8, 8), np.float32)
    bars[:, 3] = 1
    model = WhatWhereEncoder(window=3, what_units=30, what_windows=200, random_state=0).fit(bars)
    assert (model.network_["where"].fields.count < 1e-6).any()
    shown = sample.test_images[:1, 10:18, 10:18]
    expected = changed(model, backend="rate").transform(shown)
    np.testing.assert_allclose(changed(model, backend=name).transform(shown), expected, atol=1e-4)


def test_recordings_and_membranes_are_the_same_on_both_simulators(tiny_model, images):
    first, second = (
        changed(tiny_model, backend=name).record(images[1:3], voltages=["what", "where", "map"])
        for name in SPIKING
    )
    assert_same_recordings(first, second)


def test_cutting_the_inhibition_breaks_the_match(lessons, monkeypatch):
    intact = race._inhibition
    monkeypatch.setattr(
        race, "_inhibition", lambda *a: [s for s in intact(*a) if not s.name.endswith("_inhibit")]
    )
    what, x, rate, sigma = lessons["what"]
    lesson = what, x[:60], rate, sigma
    (weights, cut), (expected, event) = learn("brian2-runtime", lesson), learn("event", lesson)
    assert np.abs(weights - expected).max() > 0.01
    with pytest.raises(AssertionError):
        assert_same_spikes(cut.spikes["cells"], event.spikes["cells"])


def test_cutting_the_lateral_wave_breaks_the_match(lessons, monkeypatch):
    monkeypatch.setattr(race, "lateral_wave", lambda *_: [])
    sheet, x, rate, sigma = lessons["wide map"]
    lesson = sheet, x[:60], rate, sigma
    weights = learn("brian2-runtime", lesson)[0]
    assert np.abs(weights - learn("rate", lesson)[0]).max() > 0.1
    np.testing.assert_allclose(weights, learn("rate", (*lesson[:3], 0.0))[0], atol=1e-5)


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    inputs=st.integers(1, 40),
    sigma=st.sampled_from([0.0, 0.2, 0.5, 1.5, 10.0]),
    rate=st.floats(0.01, 0.5),
    threshold=st.none() | st.floats(0, 0.9),
    seed=st.integers(0, 1000),
)
def test_one_pass_of_blocks_is_one_step_at_a_time(shape, inputs, sigma, rate, threshold, seed):
    rng = np.random.default_rng(seed)
    x = rng.random((300, inputs + 2)) ** 3
    x = (x / np.linalg.norm(x, axis=1, keepdims=True)).astype(np.float32)
    population = Population("map", rng.random((shape[0] * shape[1], inputs + 2)), shape, threshold)
    # Twin cells that a wide kernel makes are told apart by rounding, so keep it off the cosine.
    lesson = population, x, rate, min(sigma, max(shape) / 3) if threshold is None else 0.0
    np.testing.assert_allclose(learn("event", lesson)[0], learn("rate", lesson)[0], atol=1e-5)
    np.testing.assert_array_equal(
        backend("event").compete(population, x).winners,
        backend("rate").compete(population, x).winners,
    )


def test_a_race_too_close_for_float32_is_settled_exactly():
    rng = np.random.default_rng(0)
    twins = rng.random(300) + 1e-8 * rng.normal(size=(40, 300))
    sheet, x = Population("map", twins, (5, 8)), rng.random((200, 300), np.float32)
    for population in (sheet, replace(sheet, threshold=0.0)):
        x = x / np.linalg.norm(x, axis=1, keepdims=True) if population.cosine else x
        expected = backend("rate").compete(population, x).winners
        assert len(set(expected)) > 5
        np.testing.assert_array_equal(backend("event").compete(population, x).winners, expected)


def test_a_small_model_stays_on_the_rate_models_path_through_a_whole_training(sample):
    params = {"what_units": 30, "what_windows": 10_000, "map_shape": (8, 8), "random_state": 0}
    rate, event = (
        WhatWhereSOM(backend=name, **params).fit(sample.train_images[:1000])
        for name in ("rate", "event")
    )
    np.testing.assert_allclose(
        event.network_["what"].weights, rate.network_["what"].weights, atol=1e-12
    )
    np.testing.assert_allclose(event.map_.weights, rate.map_.weights, atol=1e-4)


def test_a_map_of_several_tiles_learns_as_the_rate_model_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    x = (rng.random((300, 700)) < 0.3).astype(np.float32)
    for sigma in (4.0, 1.0, 0.3):
        lesson = Population("map", rng.random((600, 700)), (20, 30)), x, 0.3, sigma
        one, three = (learn("event", lesson, n_jobs=jobs)[0] for jobs in (1, 3))
        np.testing.assert_array_equal(one, three)
        np.testing.assert_allclose(one, learn("rate", lesson)[0], atol=1e-5)
