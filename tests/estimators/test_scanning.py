"""Scan paths, and answers from what has been seen so far."""

import csv
import re
from copy import copy
from dataclasses import replace
from pathlib import Path

import brian2 as b2
import numpy as np
import pytest
from circuits import assert_fires_as_recorded, assert_same_recordings, changed
from hypothesis import given, settings
from hypothesis import strategies as st
from scripts import run_script

from snn_ww import WhatWhereSOM, load
from snn_ww.backends.event.latency import Engine
from snn_ww.evaluation import speed_accuracy
from snn_ww.network import Network, layers, retina, sensors

ROOT = Path(__file__).parents[2]
SMALL = {"what_windows": 2000, "map_shape": (5, 5), "random_state": 0}
PATH = [(14, 14), (0, 0), (20, 12), (8, 15), (14, 14), (12, 5), (10, 10), (17, 17)]

paths = st.lists(st.tuples(st.integers(0, 27), st.integers(0, 27)), max_size=30)


@pytest.fixture(scope="module")
def models(sample, tiny_model):
    sizes = {"what_units": 10, "place_grid": 2, "slow_features": 8}
    divergent = WhatWhereSOM.from_preset("divergent", **sizes, **SMALL)
    stack = [
        sensors.Windows("pixels"),
        layers.Competition("what", "pixels", 8, steps=1000),
        sensors.Patches("patches", "what"),
        layers.Competition("parts", "patches", 12, 0.3, steps=1000),
        layers.KohonenMap("map", "parts", (4, 4)),
    ]
    composed = WhatWhereSOM(network=Network(stack), random_state=0)
    data = sample.train_images[:120], sample.train_labels[:120]
    return {
        "paper": tiny_model,
        "poisson": changed(tiny_model, coding="poisson"),
        "divergent": divergent.fit(*data),
        "composed": composed.fit(*data),
    }


@pytest.fixture(scope="module")
def cortex():
    return load(ROOT / "models/mnist-cortex.npz")


@pytest.fixture(scope="module")
def x(sample):
    return sample.test_images[:20]


def looked_at(model, images):
    recording = model.record(images, layers=["map"])
    return [recording.fixation_pixels[recording.fixation_images == i] for i in range(len(images))]


@pytest.mark.parametrize("name", ["paper", "poisson", "divergent", "composed"])
def test_reading_order_is_the_default_and_the_model_stays_as_it_was(models, name, x):
    model = models[name]
    before = model.transform(x[:3])
    np.testing.assert_array_equal(model.with_scan_path("reading").transform(x[:3]), before)
    assert (model.with_scan_path(PATH).transform(x[:3]) != before).any()
    np.testing.assert_array_equal(model.transform(x[:3]), before)


@pytest.mark.parametrize("name", ["paper", "divergent", "composed"])
def test_the_order_of_a_whole_scan_does_not_change_the_code(models, name, x):
    for order in ("random", "contrast"):
        codes = models[name].with_scan_path(order).transform(x[:3])
        np.testing.assert_allclose(codes, models[name].transform(x[:3]), atol=1e-3)


def test_named_orders(tiny_model, x):
    def order(*arguments, images=x[:2], **options):
        return looked_at(tiny_model.with_scan_path(*arguments, **options), images)[-1].tolist()

    assert sorted(order("random")) == sorted(order("contrast")) == order("reading")
    assert order("random", seed=1) != order("random") == order("random", images=x[1:2])
    assert order("random", fixations=7) == order("random")[:7]
    padded = np.pad(x[1] / 255, 2)
    contrast = [
        padded[row : row + 5, column : column + 5].std() for row, column in order("contrast")
    ]
    assert np.diff(contrast).max() < 1e-6 < contrast[0] - contrast[-1]


@settings(max_examples=15)
@given(st.lists(paths, min_size=3, max_size=3))
def test_each_image_follows_its_own_path_in_any_batch(tiny_model, x, own):
    model, images = tiny_model.with_scan_path(own), x[[0, 1, 0]]
    alone = [tiny_model.with_scan_path([p]).transform(images[[i]]) for i, p in enumerate(own)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Engine, "batch_values", 2 * 28 * 28)
        np.testing.assert_array_equal(model.transform(images), np.vstack(alone))
        np.testing.assert_array_equal(model.record(images).winners, model.winners(images))
        assert [list(map(tuple, pixels)) for pixels in looked_at(model, images)] == own


def test_every_trial_of_an_image_follows_its_path(tiny_model, x):
    recording = tiny_model.with_scan_path([PATH[:2], PATH[2:5]]).record(x[:2], trials=2)
    assert list(map(tuple, recording.fixation_pixels)) == 2 * PATH[:2] + 2 * PATH[2:5]


def test_spikes_come_at_their_fixations_and_a_blank_one_takes_its_time(tiny_model, x):
    recording = tiny_model.with_scan_path(PATH).record(x[:1])
    np.testing.assert_allclose(recording.fixation_times, 0.02 * np.arange(len(PATH)))
    seen, spikes = retina.fixate(recording.images, 5), recording["pixels"]
    windows = dict(zip(map(tuple, seen.pixels), seen.windows, strict=True))
    assert (0, 0) not in windows and (14, 14) in windows
    for turn, pixel in enumerate(PATH):
        fired = np.sort(spikes.neurons[spikes.steps // 20 == turn])
        np.testing.assert_array_equal(fired, np.flatnonzero(windows.get(pixel, [])))


@pytest.mark.parametrize(
    "name", ["paper", "poisson", pytest.param("divergent", marks=pytest.mark.slow)]
)
def test_every_backend_follows_the_path(models, name, x):
    model, images = models[name].with_scan_path([PATH, PATH[3::-1]]), x[:2]
    on_brian2 = changed(model, backend="brian2-runtime")
    if name != "poisson":
        codes = changed(model, backend="rate").transform(images)
        np.testing.assert_allclose(codes, model.transform(images), atol=1e-3)
        assert_fires_as_recorded(model, images)
    kept = ["pixels", "what", "where"]
    assert_same_recordings(model.record(images, kept), on_brian2.record(images, kept), 1e-6)


def test_a_path_is_saved(tiny_model, x, tmp_path):
    (model := tiny_model.with_scan_path([PATH, PATH[:3]])).save(tmp_path / "model.npz")
    np.testing.assert_array_equal(
        load(tmp_path / "model.npz").transform(x[:2]), model.transform(x[:2])
    )


@pytest.mark.parametrize("name", ["paper", "poisson", "divergent", "composed"])
def test_nothing_of_later_fixations_reaches_an_answer(models, name, x):
    """The first fixations lie in the upper half, and the lower half is swapped for another."""
    grid = [(row, column) for row in range(4, 26, 2) for column in range(6, 22, 2)]
    model, swapped, early = models[name].with_scan_path(grid), x.copy(), 5 * 8
    swapped[:, 17:] = x[::-1, 17:]
    own, other = (model.predict_over_time(i, fixations=[early, len(grid)]) for i in (x, swapped))
    assert len(set(own[:, 0])) > 1
    np.testing.assert_array_equal(own[:, 0], other[:, 0])
    np.testing.assert_array_equal(own[:, 0], model.with_scan_path(grid[:early]).predict(x))
    assert (own[:, 1] != other[:, 1]).any()


@pytest.mark.parametrize(("name", "cycle"), [("divergent", 0.02), ("poisson", 0.12)])
def test_seconds_count_finished_fixations(models, name, cycle, x):
    model = models[name].with_scan_path("random", fixations=30)
    answers = model.predict_over_time(x, cycle * np.array([0.9, 29, 7.9, 1000]))
    expected = model.predict_over_time(x, fixations=[0, 29, 7, 30])
    np.testing.assert_array_equal(answers, expected)
    assert (answers[:, 0] == -1).all()
    np.testing.assert_array_equal(answers[:, -1], model.predict(x))


@pytest.mark.parametrize("how", [{}, {"coding": "poisson"}, {"backend": "rate"}])
def test_a_retinotopic_answer_is_that_of_a_showing_as_long(cortex, how, x):
    model, times = changed(cortex, **how), [0.01, 0.02, 0.1, 0.12]
    answers = model.predict_over_time(blends := np.maximum(x[:8], x[8:16]), times)
    for time, column in zip(times, answers.T, strict=True):
        np.testing.assert_array_equal(column, changed(model, duration=time).predict(blends))
    assert (answers[:, 0] != answers[:, -1]).any()


def test_accuracy_grows_with_time(cortex, tiny_model, sample):
    shown = sample.test_images[:60], sample.test_labels[:60]
    for model, times in ((cortex, [0, 0.015, 0.1]), (tiny_model, [0, 1, 60])):
        curve = speed_accuracy(model, *shown, times)
        assert 0 == curve[0] < curve[1] < curve[2] == model.score(*shown)


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("spiral", {}, "one of reading, random, contrast, got 'spiral'"),
        ([], {}, "a list of \\(row, column\\) pairs"),
        ((3, 4), {}, "a list of \\(row, column\\) pairs"),
        (None, {}, "got None"),
        ([(1, 2, 3)], {}, "shape \\(fixations, 2\\), got shape \\(1, 3\\)"),
        ([(1, 2.5)], {}, "whole rows and columns, counted from 0, got 2.5"),
        ([(1, -1)], {}, "got -1"),
        ([(1, np.nan)], {}, "got nan"),
        ([("a", "b")], {}, "numbers"),
        ([(3, 28)], {}, "28 x 28 pixels, got \\(3, 28\\)"),
        (PATH, {"seed": 1}, "seed only for a random order"),
        ("random", {"fixations": 0}, "fixations must be an integer >= 1"),
    ],
)
def test_a_bad_path_is_refused(tiny_model, path, options, message):
    with pytest.raises(ValueError, match=message):
        tiny_model.with_scan_path(path, **options)


def test_what_cannot_follow_a_path_or_a_time_is_refused(models, cortex, x):
    model, two = models["paper"], models["paper"].with_scan_path([PATH, PATH])
    mixed = copy(models["divergent"])
    eye = replace(mixed.network_["pixels"], path=sensors.ScanPath.of(PATH))
    mixed.network_ = mixed.network_.with_layers(eye)
    for message, call in {
        "one image for each of the 2 scan paths, got 20": lambda: two.predict(x),
        "one scan path for all images to learn": lambda: two.partial_fit(x[:2]),
        "one scan path for all windows": lambda: mixed.predict(x),
        "a model that scans": lambda: cortex.with_scan_path(PATH),
        "times for a retinotopic model": lambda: cortex.predict_over_time(x, fixations=[1]),
        "either times or fixations": lambda: model.predict_over_time(x),
        "times must be a number >= 0, got -1": lambda: model.predict_over_time(x, [-1]),
        "fixations must be an integer": lambda: model.predict_over_time(x, fixations=[0.5]),
        "times of shape": lambda: model.predict_over_time(x, []),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.slow
def test_the_page_on_scanning_does_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(b2.prefs, "codegen.target", "numpy")
    names, page = {}, (ROOT / "docs/scanning.md").read_text("utf-8")
    for block in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(block, names)
    assert names["recording"].fixation_pixels.tolist() == list(map(list, names["path"]))
    assert names["answers"].shape == (100, 3) and Path("path.png").exists()
    assert names["curve"][0] < 0.6 and names["curve"][-1] > 0.8


@pytest.mark.slow
def test_the_script_tables_every_model_and_order(tmp_path):
    assert run_script("speed_accuracy", "--quick", "--seeds", 1, "--out", tmp_path) == 0
    rows = list(csv.DictReader((tmp_path / "speed_accuracy.csv").read_text("utf-8").splitlines()))
    series = {(row["panel"], row["series"]): float(row["mean"]) for row in rows}
    assert len(series) == 8 and min(series.values()) > 50
