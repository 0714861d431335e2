"""The retinotopic network learns, and works wherever the other presets do."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import zoom

from snn_ww import WeightHistory, WhatWhereEncoder, WhatWhereSOM, export, load, plots
from snn_ww.compare import compare
from snn_ww.learning import hebbian, retinotopic
from snn_ww.network import Network, leaky, preset, views
from snn_ww.plasticity import learning_cycle
from snn_ww.plots.comparison import comparison
from snn_ww.report import write_report
from snn_ww.support import limits
from snn_ww.topology import map_errors

SIZES = {"what_units": (6, 8), "slow_features": 8}
RUN = {"random_state": 0, "n_jobs": 1}
BLANK = np.zeros((3, 28, 28), np.uint8)
LAYERS = ["retina", "what", "what_inhibition", "where", "slow", "map", "map_inhibition"]


def tiny(**changes):
    return WhatWhereSOM.from_preset("cortex", **SIZES | RUN | {"map_shape": (5, 5)} | changes)


def changed(model, **changes):
    return copy(model).set_params(**changes)


def reloaded(model, folder):
    model.save(folder / "model.npz", overwrite=True)
    return load(folder / "model.npz")


def values(model, images, *names):
    x = model.preprocessing_.apply(images)
    return model.network_.values(model.start_run().backend, x, names)


@pytest.fixture(scope="module")
def train(sample):
    return sample.train_images[:300], sample.train_labels[:300]


@pytest.fixture(scope="module")
def test(sample):
    return sample.test_images[:200], sample.test_labels[:200]


@pytest.fixture(scope="module")
def model(train):
    return tiny().fit(*train)


def test_learned_slow_weights_beat_their_random_start(model, train, test, monkeypatch):
    learn = hebbian.slow_step
    monkeypatch.setattr(
        hebbian, "slow_step", lambda old, *rest: replace(learn(old, *rest), weights=old.weights)
    )
    assert model.score(*test) > tiny().fit(*train).score(*test) + 0.1


def test_what_cells_come_to_fit_their_windows_better(train, test):
    history = WeightHistory(["what"], snapshots=3)
    encoder = WhatWhereEncoder.from_preset("cortex", **SIZES, **RUN)
    layer = encoder.fit(train[0][:100], history=history).network_["what"]
    rates = np.pad(values(encoder, test[0], "retina"), ((0, 0), (0, 1)))
    first, *_, last = history.weights("what")
    before, after = ((rates[:, layer.connections.sources] @ w.T).max(axis=2) for w in (first, last))
    np.testing.assert_array_equal(last, layer.weights)
    assert after.mean() > 1.05 * before.mean()


def test_slow_cells_change_less_with_the_eye_than_their_input(model, test):
    layer, images = model.network_["slow"], model.preprocessing_.apply(test[0])
    rngs = [np.random.default_rng(seed) for seed in range(len(images))]
    moved = views.move_eyes(images, layer.eye_movement, rngs, layer.drift, layer.flicker)

    def change(*names):
        a, b = (model.network_.values(model.start_run().backend, x, names) for x in (images, moved))
        return np.square(a - b).mean() / (2 * a.var(axis=0).mean())

    assert change("slow") < 0.7 * change(*layer.inputs)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [20.0, 80.0])
def test_homeostasis_holds_the_slow_cells_at_their_rate(sample, test, rate):
    """The gain lags behind the growing weights for the first few dozen mini-batches."""
    *before, slow, _ = preset("cortex", **SIZES)
    network = Network([*before, replace(slow, rate=rate)])
    encoder = WhatWhereEncoder(network=network, coding="regular", **RUN)
    encoder.fit(sample.train_images[:800])
    assert 1000 * encoder.transform(test[0]).mean() == pytest.approx(rate, rel=0.2)


def test_labels_never_reach_learning(model, train):
    unlabelled = tiny().fit(train[0])
    assert unlabelled.network_ == model.network_
    assert unlabelled.readout_.links == model.readout_.links
    streams = [tiny().partial_fit(train[0][:50], y) for y in (None, train[1][:50])]
    assert len({s.partial_fit(train[0][50:100]).map_.weights.tobytes() for s in streams}) == 1


def test_the_counts_approach_the_rate_twin_as_the_duration_grows(model, test):
    errors = []
    for duration in (0.03, 0.1, 1.0):
        layers = compare(changed(model, duration=duration), test[0][:10])["layers"]
        errors.append([layers[name]["code_error"] for name in ("retina", "what", "where", "slow")])
    assert (np.diff(errors, axis=0) < 0).all()


def test_a_stream_learns_and_settles_within_its_length(sample, test):
    model = tiny(what_units=(12, 16), slow_features=16, map_shape=(10, 10), stream_length=2000)
    for part in np.split(sample.train_images[:2000], 8):
        model.partial_fit(part)
    model.label(sample.train_images[:600], sample.train_labels[:600])
    assert model.score(*test) > 0.8 and len(set(model.winners(test[0]))) > 50
    later = copy(model).partial_fit(sample.train_images[2000:2050]).network_
    assert later.layers[:-1] == model.network_.layers[:-1] and later.last != model.network_.last


@pytest.mark.parametrize("size", [1, 10])
def test_a_saved_stream_goes_on_as_it_would_have_and_skips_blanks(train, tmp_path, size):
    parts = np.split(train[0][: 4 * size], 4)
    whole = tiny().partial_fit(parts[0]).partial_fit(parts[1])
    resumed = reloaded(whole, tmp_path).partial_fit(BLANK)
    for part in parts[2:]:
        whole.partial_fit(part)
        resumed.partial_fit(part)
    assert resumed.network_ == whole.network_ and resumed.readout_ == whole.readout_


def test_an_interrupted_fit_resumes_from_its_checkpoint(model, train, tmp_path, monkeypatch):
    epochs, path = retinotopic.map_epochs, tmp_path / "checkpoint.npz"

    def interrupted(*arguments):
        yield next(epochs(*arguments))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(retinotopic, "map_epochs", interrupted)
        tiny().fit(*train, checkpoint=path)
    monkeypatch.delattr(hebbian, "column_step")
    resumed = tiny().fit(*train, checkpoint=path)
    assert resumed.network_ == model.network_ and resumed.readout_ == model.readout_


@pytest.mark.parametrize("how", [{}, {"backend": "rate"}, {"coding": "poisson", "jitter": 0.002}])
def test_blank_images_are_silent(model, how):
    model = changed(model, **how)
    assert not model.transform(BLANK).any() and np.isinf(model.novelty(BLANK)).all()
    assert list(model.predict(BLANK)) == [-1] * 3
    np.testing.assert_allclose(model.predict_proba(BLANK), 0.1)


@pytest.mark.parametrize(
    "how",
    [
        {"duration": 0.05},
        {"coding": "poisson"},
        {"backend": "rate"},
        {"jitter": 0.002},
        {"inhibition_delay": 0.002},
        {"spike_loss": 0.1},
        {"dead_cells": 0.1},
        {"weight_bits": 6},
        {"mismatch": 0.1},
    ],
    ids=str,
)
def test_each_way_of_running_changes_the_code_and_still_classifies(model, test, how):
    other = changed(model, **how)
    assert (other.transform(test[0][:5]) != model.transform(test[0][:5])).any()
    assert other.score(*test) > 0.4


def test_it_learns_under_noise(model, train, test):
    noisy = tiny(jitter=0.002, spike_loss=0.1, mismatch=0.1, weight_bits=6).fit(*train)
    assert noisy.network_["what"] != model.network_["what"] and noisy.score(*test) > 0.35


def test_the_read_out_works_with_and_without_links(model, train, test):
    single = tiny(voters=1).fit(*train)
    assert single.readout_.links is None and single.score(*test) > 0.45
    assert single.record(test[0][:3]).voters.T.tolist() == [list(single.winners(test[0][:3]))]
    assert single.link(train[0]).label(*train).score(*test) > 0.45
    assert len(set(model.suggest(train[0], 10))) == 10
    assert 0 < map_errors(model, test[0])[0] < 1


@pytest.mark.parametrize("backend", ["event", "rate"])
def test_the_false_alarm_rate_is_kept(model, sample, test, backend):
    wary = changed(model, false_alarm=0.2).calibrate(test[0]).set_params(backend=backend)
    assert 0.1 < np.mean(wary.predict(sample.train_images[1000:1200]) == -1) < 0.3


def test_a_network_of_leaky_layers_can_be_composed(model, train, test, tmp_path):
    network = preset("cortex", **SIZES, map_shape=(5, 5))
    same = WhatWhereSOM(network=network, coding="regular", **RUN).fit(train[0])
    assert same.network_ == model.network_
    stack = [
        leaky.Retina("retina"),
        leaky.Columns("what", "retina", 8),
        leaky.Columns("parts", "what", 12, 3, 1, gain=1.0),
        leaky.Places("where", "parts", 3),
        leaky.SlowCells("slow", "where", 8),
        leaky.SpikingMap("top", "slow", (5, 5), 2),
    ]
    deep = WhatWhereSOM(network=Network(stack), coding="regular", **RUN).fit(*train)
    assert reloaded(deep, tmp_path).score(*test) > 0.4
    assert plots.raster(deep.record(test[0][:1])).axes[-1].get_label() == "voters"
    plots.place_fields(deep)


@pytest.mark.parametrize(("shape", "count"), [((8, 8), 60), ((28, 17), 60), ((128, 128), 8)])
def test_images_of_other_shapes(train, tmp_path, shape, count):
    images = zoom(train[0][:count], (1, shape[0] / 28, shape[1] / 28), order=1)
    model = reloaded(tiny().fit(images, train[1][:count]), tmp_path)
    assert model.record(images[:1])["retina"].size == 2 * images[0].size
    assert model.score(images, train[1][:count]) > 0.3


def test_a_retina_refuses_images_of_another_shape(model, train):
    with pytest.raises(ValueError, match="the retina's shape"):
        WhatWhereSOM(network=model.network_, coding="regular").partial_fit(train[0][:5, 2:, 2:])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"duration": 0.0505}, "duration must be whole milliseconds"),
        ({"coding": "poisson", "inhibition_delay": 0.0015}, "whole milliseconds"),
        ({"duration": 60}, "duration must be at most 3.188 s"),
        ({"coding": "latency"}, "'regular' or 'poisson'"),
        ({"leak": 5}, "leak has no effect"),
        ({"growth": 5}, "growth has no effect"),
        ({"threshold": 0.1}, "threshold has no effect"),
        ({"backend": "rate", "mismatch": 0.1}, "needs a spiking backend"),
        ({"what_units": (6, 5000), "stride": 1}, "'what_1' may have at most 500,000 cells"),
        ({"window": 63}, "at most 500,000 inputs to its columns"),
        ({"what_units": 400, "place_grid": 16}, "'where' may have at most 100,000 cells"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_learns(train, monkeypatch, changes, message):
    monkeypatch.delattr(hebbian, "imprinted")
    for learn in (WhatWhereSOM.fit, WhatWhereSOM.partial_fit):
        with pytest.raises(ValueError, match=message):
            learn(tiny(**changes), train[0][:5])


def test_what_cannot_be_observed_is_refused(model, test, monkeypatch):
    with pytest.raises(ValueError, match="got a retinotopic one"):
        learning_cycle(model, test[0][0])
    monkeypatch.setattr(limits, "RECORDED_VALUES", 20_000)
    with pytest.raises(ValueError, match="a shorter duration"):
        model.record(test[0][:1], ["map"], ["what"], {"what": [0]})


def test_a_recording_has_the_spikes_that_decide(model, test, tmp_path):
    images = np.concatenate([test[0][:2], BLANK[:1]])
    recording = model.record(images, voltages=["slow", "map"])
    assert list(recording) == LAYERS and recording.duration == pytest.approx(0.3)
    assert list(recording.answers) == list(model.predict(images))
    assert list(recording.voters[:, 0]) == list(model.winners(images))
    spikes, trace = recording["map"], recording.voltages["map"]
    counts = np.bincount(spikes.neurons[spikes.between(0, 0.1)])
    voters = recording.voters[0][recording.voters[0] >= 0]
    assert list(counts[voters]) == sorted(counts, reverse=True)[: len(voters)]
    assert np.argwhere(trace.values > 1).tolist() == np.c_[spikes.steps, spikes.neurons].tolist()

    panel = plots.raster(recording).axes[-1]
    winners = next(line for line in panel.lines if line.get_gid() == "winners")
    own = spikes.neurons == recording.winners[spikes.steps // 100]
    np.testing.assert_allclose(winners.get_xdata(), spikes.steps[own])
    named = f"winner: cell {recording.winners[0]}\nanswer: {recording.answers[0]}"
    assert [text.get_text() for text in panel.texts][:3:2] == [named, "silent"]
    assert panel.get_xlabel() == "time (ms)"

    for suffix in ("npz", "csv"):
        export.write(recording, tmp_path / f"spikes.{suffix}")
    with np.load(tmp_path / "spikes.npz") as file:
        np.testing.assert_array_equal(file["voters"], recording.voters)
    rows = (tmp_path / "spikes.csv").read_text().splitlines()
    assert len(rows) == 1 + sum(map(len, recording.values()))


@pytest.mark.parametrize("stride", [(2, 3), 16])
def test_a_comparison_counts_every_spike_and_synapse(train, stride):
    model, image = tiny(stride=stride).fit(train[0][:50]), train[0][:1]
    recording, result = model.record(image), compare(model, image)
    layers = result["sides"][1]["layers"]
    counted = {n: c for each in layers.values() for n, c in each["spikes_by_population"].items()}
    assert counted == {name: len(spikes) for name, spikes in recording.items()}
    heard = np.append(np.bincount(recording["retina"].neurons, minlength=2 * 784), 0)
    columns = [model.network_[name] for name in ("what", "what_1")]
    expected = {
        "retina": sum(each.cells * heard[each.connections.sources].sum() for each in columns),
        "where": 16 * counted["where"],
        "slow": 25 * counted["slow"],
        "map": counted["map"] + 25 * counted["map_inhibition"],
    }
    assert {name: layers[name]["synaptic_events_per_image"] for name in expected} == expected
    comparison(result)


def test_the_plots_draw_its_weights(model, train, tmp_path):
    assert "14 what features, up to 11 x 11" in plots.what_features(model).get_title()
    fields = plots.place_fields(model, [0]).collections[0].get_offsets()
    np.testing.assert_allclose(np.unique(fields), np.array([-4.5, -1.5, 1.5, 4.5]) / 7)
    drawn = plots.winner_image(model, train[0][:10], train[0]).axes
    shown, winners = (np.array([ax.images[0].get_array() for ax in drawn[i::2]]) for i in (0, 1))
    assert np.corrcoef(shown.ravel(), winners.ravel())[0, 1] > 0.5
    plots.competition(model.record(train[0][:1], voltages=["map"]), "map")
    history = WeightHistory(["map"], snapshots=3)
    film = plots.animate_map(tiny().fit(train[0][:50], history=history), history, train[0][:50])
    plots.save(film, tmp_path / "map.gif")


def test_the_report_has_every_picture(model, test, tmp_path):
    noisy, (images, labels) = changed(model, coding="poisson", mismatch=0.1), test
    write_report(tmp_path / "report.html", noisy, images, labels, noisy.predict(images), {})
    page = (tmp_path / "report.html").read_text()
    for words in ("Spikes of every layer", "Learned features", "Place fields", "regular coding"):
        assert words in page
