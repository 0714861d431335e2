"""Knowing what is new, and learning it without forgetting."""

import csv
import gc
from copy import copy
from math import prod
from unittest.mock import patch

import numpy as np
import pytest
from circuits import changed, small_digits
from commands import call, refusal, tiny_model
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs

from simulations.experiments.continual import in_sequence, joined, novelty_auroc
from simulations.experiments.figures.continual import forgetting
from snn_ww import SpikingSOM, WeightHistory, WhatWhereSOM, load, plots
from snn_ww.learning import growth
from snn_ww.network.weights import Population
from snn_ww.readout.novelty import Calibration

PAIRS = np.arange(10).reshape(5, 2)


def continual(**changes):
    small = {"what_units": 32, "place_grid": 3, "what_windows": 10_000, "random_state": 0}
    return WhatWhereSOM.from_preset("continual", **small | changes)


def growing(**changes):
    return SpikingSOM(
        **{"growth": 20, "map_shape": (30, 7), "voters": 3, "random_state": 0} | changes
    )


def blob(k, count=300, seed=0):
    return make_blobs(count, centers=[12 * np.eye(6)[k]], random_state=10 * seed + k)[0]


@given(st.integers(19, 300), st.floats(0.05, 0.9))
def test_the_threshold_keeps_to_the_rate_whichever_input_comes_next(count, rate):
    scores = np.arange(count + 1.0)
    alarms = sum(
        s > Calibration(np.delete(scores, i), "latency").threshold(rate)
        for i, s in enumerate(scores)
    )
    assert rate - 1 / len(scores) <= alarms / len(scores) <= rate + 1e-9


@pytest.mark.parametrize("voters", [1, 4])
def test_the_false_alarm_rate_holds_on_new_inputs_even_for_a_map_that_memorises(voters):
    rng = np.random.default_rng(0)
    x, fresh = rng.normal(size=(2, 4000, 20))
    model = SpikingSOM(map_shape=(30, 30), epochs=3, false_alarm=0.1, voters=voters, random_state=0)
    model.fit(x, np.where(x[:, 0] > 0, "right", "left"))
    unknown = model.predict(fresh) == ""
    assert unknown.mean() == pytest.approx(0.1, abs=0.035)
    assert (model.predict(fresh[:50] + 3) == "").all()
    assert model.novelty(fresh)[unknown].min() > model.novelty(fresh)[~unknown].max()
    assert (model.predict_proba(fresh)[unknown] == 0.5).all()
    assert (model.set_params(false_alarm=None).predict(fresh) != "").all()


def test_a_missing_stale_or_short_calibration_is_refused():
    x, model = blob(0), SpikingSOM(map_shape=(3, 3), random_state=0)
    model.fit(x, np.ones(300, int)).set_params(false_alarm=0.01)
    with pytest.raises(ValueError, match="got none: calibrate"):
        model.predict(x)
    with pytest.raises(ValueError, match="at least 99 inputs"):
        model.calibrate(x[:50])
    model.calibrate(blob(0, seed=1))
    with pytest.raises(ValueError, match="one for the latency coding"):
        changed(model, coding="poisson").predict(x)
    with pytest.raises(ValueError, match="got none"):
        model.partial_fit(x).predict(x)
    with pytest.raises(ValueError, match="at least 198 inputs"):
        model.fit(x[:100])


@pytest.mark.slow
def test_novelty_is_the_latency_of_the_first_spike_on_every_backend(sample, tiny_model):
    shown = small_digits(sample, 2)
    recording, novelty = tiny_model.record(shown), tiny_model.novelty(shown)
    share = (recording["map"].times - recording.readout_times - 0.03) / 0.01
    ramp = (tiny_model.map_.weights.shape[1] + 1) / 2 * np.linspace(0, 1, 11) ** 2
    np.testing.assert_allclose(np.sqrt(2 * np.interp(10 * share, range(11), ramp)), novelty, 1e-6)
    model = growing().fit(blob(0), np.zeros(300, int)).calibrate(blob(0, seed=1))
    x = np.vstack([blob(0, 8, seed=2), blob(1, 4)])
    for name in ("rate", "event", "brian2-runtime"):
        other = changed(model, backend=name, false_alarm=0.004)
        np.testing.assert_allclose(other.novelty(x), model.novelty(x), rtol=1e-4)
        assert other.predict(x).tolist() == [0] * 8 + [-1] * 4


def test_the_command_line_answers_unknown(tmp_path, sample):
    tiny_model(sample.train_labels[:150]).save(path := tmp_path / "m.npz")
    assert "calibrate" in refusal("predict", path, "sample", "--false-alarm", 0.1)
    np.save(tmp_path / "new.npy", sample.test_images)
    call("calibrate", path, tmp_path / "new.npy", "-q")
    assert "calibrated already" in refusal("calibrate", path, "sample")
    rows = list(
        csv.DictReader(
            call("predict", path, "sample", "--false-alarm", 0.1, "-q").stdout.splitlines()
        )
    )
    unknown = [row for row in rows if row["status"] == "unknown"]
    assert len(unknown) == 99 and {row["label"] for row in unknown} == {""}
    assert min(float(row["novelty"]) for row in unknown) >= max(
        float(row["novelty"]) for row in rows if row["status"] == "ok"
    )
    assert "unknown" not in call("predict", path, "sample", "-q").stdout


def test_a_new_class_recruits_cells_and_leaves_the_old_ones_be():
    model = growing().partial_fit(blob(0, 2000)).label(blob(0, 3), ["old"] * 3)
    old, weights = len(model.map_), model.weights_
    assert len(copy(model).partial_fit(blob(0, 500, 1)).map_) < old + 15
    model.partial_fit(blob(1, 500))
    assert len(model.map_) > old + 20 and model.winners(blob(1, seed=1)).min() >= old
    np.testing.assert_allclose(model.weights_[:old], weights, atol=1e-9)
    model.label(blob(1, 3), ["new"] * 3)
    assert set(model.cell_labels_.ravel()[:old]) == {"old"}
    assert set(model.predict(blob(1, seed=1))) == {"new"}
    assert model.label(blob(1, 3), ["only"] * 3, keep=False).classes_.tolist() == ["only"]


@pytest.mark.parametrize("voters", [1, 3])
def test_labels_may_come_with_the_stream(voters):
    model = growing(voters=voters)
    for k in range(4):
        model.partial_fit(blob(k), np.where(np.arange(300) % 5, -1, k))
    assert all(model.score(blob(k, seed=1), np.full(300, k)) > 0.95 for k in range(4))


def test_growth_stops_at_the_cap_and_at_repeats():
    model = growing(map_shape=(3, 4))
    for k in range(4):
        assert len(model.partial_fit(blob(k)).map_) <= 12
    assert len(model.map_) == prod(model.map_.shape) == 12
    assert len(model.set_params(map_shape=(9, 4)).partial_fit(blob(5)).map_) > 12
    assert len(growing().partial_fit(np.ones((500, 3))).map_) == 1
    with pytest.raises(ValueError, match="as in the training so far"):
        model.set_params(growth=None).partial_fit(blob(0))


@pytest.mark.parametrize("name", ["rate", "brian2-runtime"])
def test_every_backend_grows_the_same_map(name):
    a, b = growing(), growing(backend=name)
    for k in range(2):
        a.partial_fit(blob(k, 30)), b.partial_fit(blob(k, 30))
    assert len(a.map_) > 3
    np.testing.assert_allclose(a.weights_, b.weights_, atol=1e-4)


def test_a_stream_resumes_from_a_file_and_takes_new_labels_from_the_command_line(tmp_path, sample):
    images, labels = sample.train_images[:1200], sample.train_labels[:1200]
    first, second = labels < 2, (labels == 2) | (labels == 3)
    model = continual().partial_fit(images[first], labels[first])
    model.save(tmp_path / "half.npz")
    for name, each in (("a", model), ("b", load(tmp_path / "half.npz"))):
        each.partial_fit(images[second]).save(tmp_path / f"{name}.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    np.savez(tmp_path / "new.npz", images=images[second][:40], labels=labels[second][:40])
    call("label", tmp_path / "b.npz", tmp_path / "new.npz", "-q")
    seen = sample.test_labels < 4
    assert load(tmp_path / "b.npz").score(sample.test_images[seen], sample.test_labels[seen]) > 0.9


def test_digits_in_pairs_are_kept_where_a_plain_map_forgets(sample):
    plain = continual(growth=None, map_shape=(10, 10), stream_length=5000, map_rate=(0.5, 0.1))
    runs = {
        name: list(in_sequence(m, sample, PAIRS)) for name, m in (("a", continual()), ("b", plain))
    }
    assert runs["a"][-1].accuracy > max(0.92, runs["b"][-1].accuracy + 0.05)
    assert np.diff([moment.cells for moment in runs["a"]]).min() > 20
    assert len(forgetting(runs).axes) == 7


def test_unseen_digits_stand_out(sample):
    assert novelty_auroc(continual(), sample, [0]) > 0.98
    both = joined(sample, sample, seed=0)
    assert np.array_equal(
        np.bincount(both.test_labels), np.tile(np.bincount(sample.test_labels), 2)
    )


def test_a_sheet_with_vacancies_is_drawn(sample):
    history, shown = WeightHistory(["map"], 5), sample.train_images[:400]
    model = continual(map_shape=(20, 13)).fit(shown, sample.train_labels[:400], history=history)
    vacant = prod(model.map_.shape) - len(model.map_)
    assert vacant and np.count_nonzero(model.cell_labels_ == -1) == vacant
    assert np.ma.count_masked(plots.u_matrix(model).images[0].get_array()) == vacant
    assert plots.hit_map(model, shown).images[0].get_array().sum() == 400
    assert plots.labelled_map(model, shown).images and np.isnan(history.weights("map")[0, 1:]).all()
    assert "<img" in plots.animate_map(model, history, shown).to_jshtml()


def test_a_growing_map_leaves_no_earlier_weights_in_memory():
    def maps():
        gc.collect()
        return sum(isinstance(thing, Population) for thing in gc.get_objects())

    before, counts, fit = maps(), [], growth.grow

    def counting(*given):
        counts.append(maps() - before if len(counts) % 10 == 9 else 0)
        return fit(*given)

    with patch.object(growth, "grow", counting):
        growing(epochs=1).fit(blob(0, 2000))
    assert len(counts) == 20 and 0 < max(counts) < 4
