"""The divergent model: its stages agree on all backends, and it works wherever `paper` does."""

import brian2 as b2
import numpy as np
import pytest
from circuits import (
    SPIKES,
    SPIKING,
    assert_same_recordings,
    backend,
    changed,
    gather,
    small_digits,
    stage_inputs,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles

from snn_ww import WhatWhereEncoder, WhatWhereSOM, export, load, plots, slowness
from snn_ww.compare import compare
from snn_ww.network import layers, views
from snn_ww.report import write_report

TINY = {
    "window": (3, 5),
    "what_units": (6, 10),
    "place_grid": (3, 2),
    "what_windows": 2000,
    "slow_features": 12,
    "map_shape": (6, 6),
    "epochs": 3,
    "random_state": 0,
}


def tiny(**changes):
    return WhatWhereSOM.from_preset("divergent", **TINY | changes)


@pytest.fixture(scope="module")
def model(sample):
    return tiny().fit(sample.train_images[:400], sample.train_labels[:400])


@pytest.fixture(scope="module")
def images(sample):
    """A digit, a blank, and a corner of a digit: few enough fixations for Brian2's runtime."""
    shown = np.zeros((3, 28, 28), np.uint8)
    shown[0, 10:14, 10:14] = sample.test_images[0, 6:22:4, 6:22:4]
    shown[2, :3, :3] = [[0, 255, 90], [255, 200, 0], [40, 0, 0]]
    return shown


@given(st.integers(0, 10_000), st.floats(0.01, 1), st.sampled_from([1e-3, 2.5e-4]))
def test_place_cells_on_event_equal_the_rate_model(seed, margin, dt):
    inputs = *stage_inputs(seed), margin, 0.5
    codes = gather(backend("event", dt=dt), *inputs)
    np.testing.assert_allclose(codes**2, gather(backend("rate"), *inputs) ** 2, atol=2e-5)
    assert np.allclose(np.linalg.norm(codes, axis=1), [0.5, 0, 0.5], atol=1e-5)


def test_both_simulators_meet_the_same_noise():
    inputs = *stage_inputs(1), 0.15, 1.0
    a, b = (gather(backend(name, jitter=5e-4, spike_loss=0.1), *inputs) for name in SPIKING)
    np.testing.assert_allclose(a, b, atol=1e-4)
    assert np.abs(a - gather(backend("event"), *inputs)).max() > 0.02


@pytest.mark.parametrize("dt", [1e-3, 5e-4])
@pytest.mark.parametrize("name", SPIKING)
def test_each_stage_equals_its_rate_twin(name, dt):
    rng, inputs = np.random.default_rng(0), (*stage_inputs(1), 0.15, 1.0)
    codes = gather(backend("rate"), *inputs)
    np.testing.assert_allclose(gather(backend(name, dt=dt), *inputs), codes, atol=1e-4)
    slow = layers.Linear("slow", "where", weights=rng.normal(size=(5, 28)), rest=rng.normal(size=5))
    features = backend(name, dt=dt).transmit(slow, codes).values
    np.testing.assert_allclose(features, backend("rate").transmit(slow, codes).values, atol=1e-5)
    assert features.any(axis=1).tolist() == [True, False, True]


def test_the_code_is_the_leads_of_the_listed_spikes():
    what, x, position, starts = stage_inputs(2)
    event = backend("event")
    code = gather(event, what, x, position, starts, 0.14, 1.0)[0]
    spikes, charges = (
        event.compete(what.population, x, starts, 0.14, SPIKES).spikes["cells"],
        np.zeros((4, 7)),
    )
    for cycle, cell, time in zip(*spikes.take(spikes.cycle < 5), strict=True):
        closes = min(spikes.time[spikes.cycle == cycle].min() + 2, 10)
        charges[:, cell] += position[cycle] * max(closes - time, 0)
    assert np.bincount(spikes.cycle).max() > 1
    np.testing.assert_allclose(code**2, charges.ravel() / charges.sum(), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage",
    [
        {},
        {"leak": 5, "inhibition_delay": 1e-3, "dead_cells": 0.2, "weight_bits": 4},
    ],
    ids=["intact", "damaged"],
)
def test_brian2_and_event_fire_the_same_spikes(model, images, damage):
    a, b = (
        changed(model, backend=name, **damage).record(images, voltages=["map"]) for name in SPIKING
    )
    assert list(a)[:6] == ["pixels", "what", "what_inhibition", "position", "where", "slow"]
    assert_same_recordings(a, b, within=1e-6)
    assert (a.winners >= 0).tolist() == [True, False, True]
    times, intact = a["slow"].times, model.record(images)["slow"].times
    assert (len(times) == len(intact) and np.allclose(times, intact, 0, 1e-6)) == (not damage)


@pytest.mark.parametrize("slow_features", [12, None])
def test_one_brian2_network_holds_every_stage(sample, images, monkeypatch, slow_features):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    model = tiny(slow_features=slow_features, epochs=1).fit(sample.train_images[:100])
    network, recording = model.brian2_network(images), model.record(images)
    monitors = {name: b2.SpikeMonitor(network[name]) for name in ("what_1", "where", "map")}
    network.add(*monitors.values())
    network.run(network.duration, namespace={})
    assert float(network.duration) == pytest.approx(recording.duration)
    for name, (first, last) in {"what_1": (6, 16), "where": (0, 54), "map": (0, 36)}.items():
        spikes, monitor = recording[name.removesuffix("_1")], monitors[name]
        own = (spikes.neurons >= first) & (spikes.neurons < last)
        expected = sorted(zip(spikes.steps[own], spikes.neurons[own] - first, strict=True))
        steps = np.rint(monitor.t_[:] / model.dt)
        assert expected and sorted(zip(steps, monitor.i[:], strict=True)) == expected


def test_rate_and_event_learn_and_answer_alike(sample, model):
    twin = tiny(backend="rate").fit(sample.train_images[:400], sample.train_labels[:400])
    shown = sample.test_images[:200]
    np.testing.assert_allclose(twin.transform(shown), model.transform(shown), atol=5e-3)
    assert (twin.predict(shown) == model.predict(shown)).mean() >= 0.99
    assert model.score(shown, sample.test_labels[:200]) > 0.75


def test_the_local_rule_approaches_the_batch_solution():
    rng = np.random.default_rng(0)
    mixing, steps = np.linalg.qr(rng.normal(size=(8, 8)))[0], 30_000
    # The slowest sources are not the strongest, so principal components would fail.
    strength, speed = np.linspace(0.7, 1.4, 8), np.array([0.3, 0.4, 0.5, 1, 1.1, 1.2, 1.3, 1.4])
    codes, changes = (rng.normal(size=(steps, 8)) * strength * s @ mixing for s in (1, speed))
    batch = slowness.solve(np.cov(codes.T), np.cov(changes.T), 3)
    start = rng.normal(0, 0.3, (3, 8))
    errors = []
    for count in (1000, steps):
        rates = np.geomspace(1e-3, 1e-4, count)
        local = slowness.learn(start, codes[:count], changes[:count], rates)
        # Equal up to a rotation among the features, and so with equal distances between codes.
        errors.append(np.linalg.norm(local.T @ local - batch.T @ batch))
    assert errors[1] < 0.05 * np.linalg.norm(batch.T @ batch) < errors[0]
    assert subspace_angles(batch.T, mixing[:3].T).max() < 0.05


def test_slow_features_change_less_with_the_eye_than_their_input(sample, model):
    shown = sample.test_images[:200] / np.float32(255)
    moved = views.move_eyes(shown, 0.1, [np.random.default_rng(i) for i in range(200)])

    def change(names):
        a, b = (model.network_.values(backend("event"), x, names) for x in (shown, moved))
        return np.square(a - b).mean() / a.var(axis=0).mean()

    assert 0 < change(["slow"]) < 0.8 * change(["where", "where_1"])


def test_no_result_depends_on_threads_labels_or_an_interruption(sample, model, tmp_path):
    alone = tiny(n_jobs=1).fit(sample.train_images[:400], checkpoint=tmp_path / "c.npz")
    resumed = tiny().fit(sample.train_images[:400], checkpoint=tmp_path / "c.npz")
    for other in (alone, resumed):
        np.testing.assert_array_equal(other.map_.weights, model.map_.weights)
        np.testing.assert_array_equal(other.readout_.links.strength, model.readout_.links.strength)


def test_it_is_saved_whole(sample, model, tmp_path):
    model.save(tmp_path / "a.npz")
    (loaded := load(tmp_path / "a.npz")).save(tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    shown = sample.test_images[:30]
    np.testing.assert_array_equal(loaded.predict_proba(shown), model.predict_proba(shown))
    assert loaded.partial_fit(shown).network_.last.seen == model.network_.last.seen + 30


@pytest.mark.parametrize("key", ["slow/rest", "what_1/weights", "readout/links/pairs"])
def test_parts_that_do_not_fit_are_refused(model, tmp_path, key):
    model.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as file:
        np.savez(tmp_path / "b.npz", **dict(file) | {key: file[key][1:]})
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "b.npz")


def test_comparison_report_plots_and_export_take_it(sample, model, tmp_path):
    shown, labels = small_digits(sample, 6), sample.test_labels[:6]
    result = compare(model, shown, labels=labels)
    assert list(result["layers"]) == ["what", "where", "slow", "map"]
    assert all(layer["code_error"] < 1e-3 for layer in result["layers"].values())
    assert result["sides"][1]["accuracy"] == model.score(shown, labels)
    assert all(v["synaptic_events_per_image"] > 0 for v in result["sides"][1]["layers"].values())
    write_report(tmp_path / "r.html", model, shown, labels, model.predict(shown), {})
    assert "16 what cells, 94 place cells, 24 slow cells" in (tmp_path / "r.html").read_text()
    recording = model.record(shown[:1], voltages=["what"])
    assert plots.competition(recording, "what", 40).lines
    export.write(recording, tmp_path / "spikes.npz")
    with np.load(tmp_path / "spikes.npz") as file:
        assert len(file["spikes/slow/times"]) == 12


@pytest.mark.parametrize("shape", [(2, 8, 8), (5, 6, 20), (30, 2, 2)])
def test_few_and_odd_images_give_unit_codes(shape):
    shown = np.random.default_rng(0).random(shape)
    encoder = WhatWhereEncoder.from_preset("divergent", what_units=5, what_windows=200)
    lengths = np.linalg.norm(encoder.set_params(random_state=0).fit_transform(shown), axis=1)
    np.testing.assert_allclose(lengths, 1, atol=1e-5)


def test_the_map_is_sized_to_the_set(sample):
    assert tiny(map_shape=None, epochs=1).fit(sample.train_images[:100]).map_.shape == (5, 5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"coding": "poisson"}, "coding must be 'latency' for the layer 'what'"),
        ({"place_grid": None}, "slow_features has no effect without a place_grid"),
        ({"place_grid": None, "slow_features": None}, "need a place_grid"),
        ({"window": (3, 5, 7)}, "as many branches"),
        ({"window": (1, 3)}, "at least 2"),
        ({"what_units": 5000, "place_grid": 9}, "at most 100,000"),
    ],
)
def test_impossible_designs_are_refused(sample, changes, message):
    with pytest.raises(ValueError, match=message):
        tiny(**changes).fit(sample.train_images[:5])


def test_slow_features_cannot_start_from_a_stream(sample):
    with pytest.raises(ValueError, match="fit before partial_fit"):
        tiny().partial_fit(sample.train_images[:5])


@pytest.mark.parametrize("name", ["rate", pytest.param("brian2", marks=pytest.mark.slow)])
def test_other_backends_learn_the_same_model_from_few_images(sample, name):
    small = {"window": 3, "what_units": 10, "place_grid": 3, "what_windows": 500}
    small |= {"slow_features": 6, "map_shape": (3, 3), "map_sigma": (1, 0.5), "epochs": 1}
    a, b = (tiny(backend=each, **small).fit(small_digits(sample, 40)) for each in ("event", name))
    first, second = (each.network_["what"].weights for each in (a, b))
    np.testing.assert_allclose(first, second, atol=1e-5)
    np.testing.assert_allclose(a.map_.weights, b.map_.weights, atol=1e-3)
    np.testing.assert_array_equal(a.readout_.links.pairs, b.readout_.links.pairs)


@pytest.mark.slow
def test_at_full_size_it_beats_the_paper_and_brian2_agrees(sample):
    labelled = sample.train_images[:600], sample.train_labels[:600]
    divergent, paper = (
        WhatWhereSOM.from_preset(name, random_state=0, **size)
        .fit(sample.train_images)
        .label(*labelled)
        for name, size in (("divergent", {"map_shape": (64, 64), "epochs": 2}), ("paper", {}))
    )
    test = sample.test_images, sample.test_labels
    assert 1 - divergent.score(*test) < (1 - paper.score(*test)) / 2
    shown = sample.test_images[:100]
    brian2 = changed(divergent, backend="brian2").predict_proba(shown)
    np.testing.assert_allclose(brian2, divergent.predict_proba(shown), atol=1e-3)
    np.testing.assert_array_equal(brian2.argmax(axis=1), divergent.predict(shown))
