"""The preset `colour`: learned whitening, push-pull synapses and a second stage."""

from dataclasses import replace

import numpy as np
import pytest
from circuits import (
    SPIKING,
    assert_fires_as_recorded,
    assert_same_recordings,
    backend,
    changed,
    gather,
    stage_inputs,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.ndimage import gaussian_filter

from snn_ww import WhatWhereEncoder, WhatWhereSOM, export, load, plots
from snn_ww.compare import compare
from snn_ww.network import Network, layers, preset, sensors, views
from snn_ww.report import write_report

TINY = {
    "window": 3,
    "what_units": 12,
    "place_grid": 3,
    "second_stage": (6, 10, 2),
    "what_windows": 1000,
    "slow_features": 6,
    "map_shape": (5, 5),
    "epochs": 2,
    "voters": 4,
    "random_state": 0,
}


def textures(count, side=8):
    """Stripes in any colour, which lie across in class 0 and upright in class 1."""
    rng, labels = np.random.default_rng(0), np.arange(count) % 2
    noise = rng.normal(size=(count, side, side, 3))
    x = gaussian_filter(noise[..., :1] + 0.3 * noise, (0, 0.6, 3, 0))
    x[labels == 1] = x[labels == 1].transpose(0, 2, 1, 3)
    return np.clip(0.6 * x + rng.uniform(0.3, 0.7, (count, 1, 1, 3)), 0, 1).astype("f4"), labels


X, Y = textures(300)
FEW = np.stack([X[200], np.full_like(X[0], 0.5), X[201]])


def tiny(**changes):
    return WhatWhereSOM.from_preset("colour", **TINY | changes)


@pytest.fixture(scope="module")
def model():
    return tiny().fit(X[:200], Y[:200])


def test_it_tells_textures_apart_whatever_their_colour(model):
    assert model.preprocessing_.channels == 3
    assert model.score(X[200:], Y[200:]) > 0.9


def test_learned_whitening_evens_out_the_variances_of_windows():
    def spread(eye):
        seen = eye.fixate(X)
        signed = np.subtract(*np.hsplit(seen.windows, 2)) * seen.contrast[:, None]
        variances = np.linalg.eigvalsh(signed.T @ signed)
        return variances[-1] / variances[-6]

    eye = sensors.WhitenedWindows("pixels", 3, channels=3)
    assert spread(eye.adapted_to(X)) < 2 < 10 < spread(replace(eye, weights=np.eye(27)))


def test_a_flat_window_is_silent_only_if_it_is_grey(model):
    flat = (
        np.ones((2, 8, 8, 1), "f4") * np.float32([[0.4, 0.4, 0.4], [0.8, 0.2, 0.2]])[:, None, None]
    )
    assert model.transform(flat).any(axis=1).tolist() == [False, True]


@given(st.integers(0, 10_000), st.floats(0.01, 1))
def test_push_pull_cells_answer_to_the_signed_cosine(seed, margin):
    what, x, position, starts = stage_inputs(seed)
    what = replace(what, push_pull=True, threshold=0.05)
    signed, w = (np.subtract(*np.hsplit(v, 2)) for v in (x, what.weights))
    cosines = signed @ w.T / np.linalg.norm(w, axis=1) / 2**0.5
    leads = np.maximum(cosines - np.maximum(cosines.max(axis=1)[:, None] - margin, 0.05), 0)
    charges = (position[:5].T @ leads[:5]).ravel()
    for name in ("event", "rate"):
        code = gather(backend(name), what, x, position, starts, margin, 1.0)[0]
        np.testing.assert_allclose(code**2 * charges.sum(), charges, atol=2e-5)


def test_no_push_pull_cell_wins_if_all_cosines_are_negative():
    what = layers.Competition("what", "pixels", 2, 0.1, push_pull=True, weights=np.eye(2, 4) + 0.1)
    x = np.float32([[0, 0, 0.6, 0.8], [0, 1, 0, 0]])
    for name in ("event", "rate"):
        assert backend(name).compete(what.population, x).winners.tolist() == [-1, 1]


def test_a_fine_grid_on_event_equals_the_rate_model():
    encoder = WhatWhereEncoder(
        window=3, what_units=9, place_grid=7, threshold=0.2, what_windows=300, random_state=0
    ).fit(X[:20])
    rate = changed(encoder, backend="rate").transform(X[:20])
    np.testing.assert_allclose(encoder.transform(X[:20]) ** 2, rate**2, atol=1e-6)


def test_rate_and_event_learn_and_answer_alike(model):
    twin = tiny(backend="rate").fit(X[:200], Y[:200])
    np.testing.assert_allclose(twin.transform(X[200:]), model.transform(X[200:]), atol=5e-3)
    np.testing.assert_array_equal(twin.predict(X[200:]), model.predict(X[200:]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "damage", [{}, {"leak": 5, "dead_cells": 0.2, "weight_bits": 4}], ids=["intact", "damaged"]
)
def test_brian2_and_event_fire_the_same_spikes(model, damage):
    a, b = (changed(model, backend=name, **damage).record(FEW) for name in SPIKING)
    assert {"scan", "local", "what2", "where2"} < set(a)
    assert_same_recordings(a, b, within=1e-6)
    assert (a.winners >= 0).tolist() == [True, False, True]


def test_each_layer_fires_after_the_one_that_it_listens_to(model):
    recording = model.record(FEW[:1])
    order = ["what", "where", "scan", "local", "what2", "where2", "slow", "map"]
    for edge in (np.min, np.max):
        assert (np.diff([edge(recording[name].times) for name in order]) > 0).all()
    assert recording["where"].times.max() < recording["scan"].times.min()
    assert recording["what2"].times.max() < recording["where2"].times.min()


def test_one_brian2_network_holds_both_stages(model):
    assert_fires_as_recorded(model, FEW)


@pytest.mark.slow
def test_brian2_learns_the_same_model():
    small = {"what_windows": 300, "views": 20, "map_shape": (3, 3), "map_sigma": (1, 0.5)}
    a, b = (tiny(backend=name, epochs=1, **small).fit(X[:30]) for name in ("event", "brian2"))
    for name in ("what", "what2", "map"):
        np.testing.assert_allclose(a.network_[name].weights, b.network_[name].weights, atol=2e-3)


def test_features_of_places_change_less_with_colour_than_their_input(model):
    other = views.recoloured(X, 0.8, [np.random.default_rng(i) for i in range(len(X))])

    def change(name):
        a, b = (model.network_.values(backend("event"), x, [name]) for x in (X, other))
        return np.square(a - b).mean() / a.var(axis=0).mean()

    assert 0 < change("local") < 0.8 * change("scan")


def test_new_colours_keep_the_brightness_and_some_are_grey():
    pale = 0.4 + 0.2 * X
    other = views.recoloured(pale, 0.8, [np.random.default_rng(i) for i in range(len(X))])
    np.testing.assert_allclose(other.mean(axis=3), pale.mean(axis=3), atol=1e-5)
    assert 0.2 < np.mean(np.ptp(other, axis=3).max(axis=(1, 2)) < 1e-6) < 0.4


def test_views_are_crops_and_half_of_them_are_mirrored():
    ramp = np.tile(np.linspace(0, 1, 21, dtype="f4"), (400, 21, 1))
    rngs = [np.random.default_rng(i) for i in range(400)]
    moved = views.move_eyes(ramp, 0, rngs, drift=0, flicker=0, zoom=0.4, mirror=True)
    spans = moved[:, 10, -1] - moved[:, 10, 0]
    assert 0.4 < np.mean(spans < 0) < 0.6
    assert 0.6 - 1e-5 < np.abs(spans).min() < 0.62 and 0.98 < np.abs(spans).max() < 1 + 1e-5


def test_it_is_saved_whole_and_goes_on_learning(model, tmp_path):
    model.save(tmp_path / "a.npz")
    loaded = load(tmp_path / "a.npz")
    np.testing.assert_array_equal(loaded.predict_proba(X[200:]), model.predict_proba(X[200:]))
    assert loaded.partial_fit(X[200:230]).score(X[230:], Y[230:]) > 0.9
    np.testing.assert_array_equal(tiny(n_jobs=1).fit(X[:200]).map_.weights, model.map_.weights)


@pytest.mark.parametrize("key", ["pixels/weights", "local/weights", "what2/weights"])
def test_parts_that_do_not_fit_are_refused(model, tmp_path, key):
    model.save(tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz") as file:
        np.savez(tmp_path / "b.npz", **dict(file) | {key: file[key][:, 1:]})
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "b.npz")


def test_comparison_report_plots_and_export_take_it(model, tmp_path):
    result = compare(model, X[:6], labels=Y[:6])
    assert list(result["layers"]) == ["what", "where", "local", "what2", "where2", "slow", "map"]
    assert all(layer["code_error"] < 1e-3 for layer in result["layers"].values())
    write_report(tmp_path / "r.html", model, X[:6], Y[:6], model.predict(X[:6]), {})
    assert (
        "108 place cells, 12 local cells, 10 second what cells" in (tmp_path / "r.html").read_text()
    )
    assert "12 what features" in plots.what_features(model).get_title()
    recording = model.record(X[:1], voltages=["what", "what2"])
    assert plots.competition(recording, "what", 4).lines
    assert plots.competition(recording, "what2").lines
    export.write(recording, tmp_path / "spikes.npz")
    with np.load(tmp_path / "spikes.npz") as file:
        assert len(file["spikes/local/times"]) == 9 * 6


@pytest.mark.parametrize("shape", [(2, 8, 8, 3), (5, 6, 20), (30, 2, 2, 5)])
def test_few_grey_and_odd_images_give_unit_codes(shape):
    shown = np.random.default_rng(0).random(shape)
    sizes = {"what_units": 5, "second_stage": (8, 7, 2), "what_windows": 200, "random_state": 0}
    codes = WhatWhereEncoder.from_preset("colour", **sizes).fit_transform(shown)
    np.testing.assert_allclose(np.linalg.norm(codes, axis=1), 1, atol=1e-5)


@pytest.mark.slow
def test_each_branch_gets_a_second_stage():
    model = tiny(window=(2, 4), place_grid=(3, 2)).fit(X[:200], Y[:200])
    assert model.network_["slow"].inputs != ("where2",)
    assert model.score(X[200:], Y[200:]) > 0.9
    assert_fires_as_recorded(model, FEW[:1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"coding": "poisson"}, "coding must be 'latency'"),
        ({"whitening": "zca"}, "whitening must be"),
        ({"second_stage": (6, 10)}, "second_stage must be three numbers"),
        ({"second_stage": None, "second_threshold": 0.3}, "no effect without a second_stage"),
        ({"slow_features": None, "zoom": 0.5}, "zoom has no effect without slow_features"),
        ({"second_stage": (6, 5000, 9)}, "at most 100,000"),
    ],
)
def test_impossible_designs_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        tiny(**changes).fit(X[:5])


def test_layers_on_the_wrong_input_are_refused():
    eye, what, where = preset("colour").layers[:3]
    for wrong, message in [
        ([sensors.Windows("pixels"), what], "ON and OFF cells for push_pull"),
        ([eye, what, sensors.PlaceScan("scan", "what")], "a GridPool"),
        ([eye, what, where, layers.SlowPlaces("local", "where")], "a PlaceScan"),
    ]:
        with pytest.raises(ValueError, match=message):
            Network(wrong)


def test_blank_images_and_a_stream_cannot_start_it():
    with pytest.raises(ValueError, match="only blank"):
        tiny().fit(np.zeros((5, 8, 8)))
    with pytest.raises(ValueError, match="fit before partial_fit"):
        tiny().partial_fit(X[:5])


def test_photographs_on_a_white_table_are_only_scaled_down(tmp_path):
    for index, (texture, label) in enumerate(zip(X[:60], Y[:60], strict=True)):
        photo = Image.new("RGB", (200 + index, 100), "white")
        photo.paste(Image.fromarray(np.uint8(255 * texture)).resize((50, 50)), (index, 25))
        (tmp_path / str(label)).mkdir(exist_ok=True)
        photo.save(tmp_path / str(label) / f"{index}.jpg")
    form = tiny(photo_side=24).fit(tmp_path).preprocessing_
    assert (form.input_shape, form.framing, form.dark_ink) == ((10, 24, 3), "full", False)
    assert tiny(photo_side=None).fit(tmp_path).preprocessing_.framing == "margin"
    assert tiny(photo_side=24).fit(X[:20]).preprocessing_.shape == (8, 8)
