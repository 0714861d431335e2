"""Signals go wherever images do, and the order of their events decides the answer."""

import pickle
from copy import copy

import brian2 as b2
import numpy as np
import pytest
from circuits import assert_same_recordings
from signals import SETTINGS, examples, trained, untrained

import snn_ww
from simulations.experiments.order import shuffled_events, shuffled_sounds
from snn_ww import Lesion, WhatWhereSOM, plots
from snn_ww.compare import compare
from snn_ww.learning import replay

presets = pytest.mark.parametrize("preset", SETTINGS)
encoders = pytest.mark.parametrize("preset", ["events", "speech"])


def shuffled_trials(trials, seed):
    rng = np.random.default_rng(seed)
    return [(rng.permutation(times), cells) for times, cells in trials]


@presets
def test_the_order_decides_and_a_shuffled_control_is_at_chance(preset):
    shuffled = {"events": shuffled_events, "speech": shuffled_sounds}.get(preset, shuffled_trials)
    (train, labels), (tests, truth) = examples(preset), examples(preset, 1, 100)
    assert trained(preset).score(tests, truth) >= 0.95
    control = untrained(preset).fit(shuffled(train, 0), labels)
    assert 0.35 < control.score(shuffled(tests, 1), truth) < 0.65


@encoders
def test_brian2_fires_the_spikes_of_event(preset, monkeypatch):
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    model, signals = trained(preset), examples(preset, 1, 2)[0]
    recording = model.record(signals)
    assert all(len(spikes) for spikes in recording.values())
    assert_same_recordings(
        recording, copy(model).set_params(backend="brian2-runtime").record(signals)
    )
    (network := model.brian2_network(signals)).run(network.duration)
    assert model.read_out(network).winners.tolist() == recording.winners.tolist()


@presets
def test_the_rate_twin_answers_alike(preset):
    result = compare(
        trained(preset), *examples(preset, 1, 20)[:1], labels=examples(preset, 1, 20)[1]
    )
    assert min(side["accuracy"] for side in result["sides"]) >= 0.9


def test_the_what_layer_hears_the_events_at_their_times():
    bar = examples("events")[0][0].copy()
    bar["t"] = (bar["t"] - bar["t"][0]) * 60_000 // np.ptp(bar["t"])
    recording = trained("events").record(bar)
    columns = recording["events"].neurons // 8 % 12
    starts = [recording["events"].steps[columns == x].min() for x in range(12)]
    assert starts == [bar["t"][bar["x"] == x].min() // 1000 for x in range(12)]
    what = recording["what"]
    assert np.corrcoef(what.times, what.neurons // 12 % 4)[0, 1] > 0.8  # the activity moves along
    blind = copy(trained("events")).set_params(interventions=[Lesion("events")])
    assert blind.predict(bar).tolist() == [-1]


@presets
def test_a_model_saves_resumes_and_knows_what_it_has_learned(preset, tmp_path):
    model, (signals, labels), tests = trained(preset), examples(preset), examples(preset, 1, 10)[0]
    model.save(tmp_path / "model.npz")
    for _ in range(2):
        resumed = untrained(preset).fit(signals, labels, checkpoint=tmp_path / "checkpoint.npz")
    for twin in (snn_ww.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model)), resumed):
        np.testing.assert_array_equal(twin.predict_proba(tests), model.predict_proba(tests))
    assert model.has_learned([*signals[:3], *tests[:3]]).tolist() == [True] * 3 + [False] * 3


@pytest.mark.parametrize("settings", [{"jitter": 0.002}, {"backend": "rate"}], ids=str)
def test_keeping_the_spikes_of_a_small_set_changes_no_weight(settings, monkeypatch):
    kept = untrained("events", **settings).fit(signals := examples("events")[0][:30])
    monkeypatch.setattr(replay, "MOST_VALUES", 0)
    assert untrained("events", **settings).fit(signals).network_ == kept.network_


@presets
def test_an_answer_depends_on_no_other_signal(preset):
    model, signals = trained(preset), examples(preset, 1, 6)[0]
    alone = np.vstack([model.transform(each) for each in signals])
    np.testing.assert_array_equal(alone, model.transform(signals))
    sensed = model.preprocessing_.apply(signals)
    np.testing.assert_array_equal(alone[::-2], model.transform(sensed[::-2]))


@presets
def test_a_model_learns_from_batches(preset):
    model, (signals, labels) = untrained(preset, stream_length=240), examples(preset)
    for _ in range(4):
        model.partial_fit(signals)
    assert model.label(signals, labels).score(*examples(preset, 1, 20)) >= 0.9


@encoders
def test_the_latency_circuit_takes_signals_too(preset):
    sizes = {"window": 5, "what_units": 12, "place_grid": 2, "what_windows": 3000}
    sizes |= {"slow_features": 4, "map_shape": (4, 4), "random_state": 0}
    model = WhatWhereSOM.from_preset("divergent", **sizes).fit(*examples(preset))
    assert model.score(*examples(preset, 1, 20)) >= 0.9
    plots.raster(model.record(examples(preset)[0][0]), fixation=5)


@pytest.mark.parametrize(
    ("preset", "title"), zip(SETTINGS, ["recording", "sound", "trial"], strict=True)
)
def test_a_raster_shows_each_signal_above_its_spikes(preset, title):
    figure = plots.raster(trained(preset).record(examples(preset)[0][:2]))
    insets = figure.axes[0].child_axes
    assert [ax.get_title() for ax in insets] == [f"{title} 0", f"{title} 1"]
    first, second = (ax.images[0].get_array() for ax in insets)
    assert np.abs(first - second).mean() > 0.05


def test_inputs_of_another_sense_are_refused(tiny_model, sample):
    events, sounds, trials = (examples(preset)[0] for preset in SETTINGS)
    for work, message in [
        (lambda: tiny_model.predict(events), "expected images, got event recordings"),
        (lambda: tiny_model.stream(), "got one of images"),
        (lambda: trained("events").predict(sounds), "expected event recordings .*, got sounds"),
        (lambda: trained("events").predict([events[0], sounds[0]]), "recording 1: .*got sounds"),
        (lambda: trained("speech").predict(sample.test_images), "expected sounds .*, got images"),
        (lambda: untrained("events").fit(sample.test_images), "expected event recordings"),
        (lambda: WhatWhereSOM.from_preset("cortex").fit(trials), "no encoder"),
        (lambda: WhatWhereSOM(time_bins=2).fit(sounds), "time_bins has no effect on sounds"),
        (lambda: untrained("events", coding="poisson").fit(events), "their own times"),
    ]:
        with pytest.raises(ValueError, match=message):
            work()
