import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from circuits import changed
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from snn_ww import SpikingSOM, WeightHistory, WhatWhereEncoder, WhatWhereSOM
from snn_ww.backends.event.latency import Engine
from snn_ww.learning import mixtures, sheet
from snn_ww.network import retina

SMALL = {"what_units": 40, "what_windows": 10_000, "map_shape": (9, 10), "random_state": 0}


@pytest.fixture(scope="module")
def model(sample):
    trained = WhatWhereSOM(**SMALL).fit(sample.train_images[:1500])
    return trained.label(sample.train_images[:400], sample.train_labels[:400])


def assert_same_model(a, b):
    np.testing.assert_array_equal(a.network_["what"].weights, b.network_["what"].weights)
    np.testing.assert_array_equal(a.network_["where"].fields.mean, b.network_["where"].fields.mean)
    np.testing.assert_array_equal(a.map_.weights, b.map_.weights)


def test_it_classifies_digits_and_the_rate_model_agrees(model, sample):
    images, labels = sample.test_images, sample.test_labels
    assert model.score(images, labels) > 0.85
    np.testing.assert_array_equal(
        changed(model, backend="rate").predict(images), model.predict(images)
    )
    probabilities = model.predict_proba(images)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(
        model.classes_[probabilities.argmax(axis=1)], model.predict(images)
    )


def test_shuffled_labels_score_chance(model, sample):
    scores = [
        changed(model)
        .label(
            sample.train_images[:400],
            np.random.default_rng(seed).permutation(sample.train_labels[:400]),
        )
        .score(sample.test_images, sample.test_labels)
        for seed in range(8)
    ]
    assert np.mean(scores) == pytest.approx(0.1, abs=0.05)


def test_one_seed_gives_one_model_whatever_the_labels_threads_batches_and_history(
    model, sample, monkeypatch
):
    images, history = sample.train_images[:1500], WeightHistory(snapshots=30)
    monkeypatch.setattr(Engine, "batch_values", 7000)
    again = WhatWhereSOM(**SMALL, n_jobs=1).fit(images, sample.train_labels[:1500], history=history)
    assert_same_model(model, again)
    np.testing.assert_array_equal(history.weights("map")[-1], np.float32(model.map_.weights))
    assert 10 < len(history.steps("map")) <= 30 and history.steps("map")[-1] == 15_000
    other = WhatWhereSOM(**SMALL | {"random_state": 1}).fit(images)
    assert not np.array_equal(other.network_["what"].weights, model.network_["what"].weights)


def test_batches_threads_and_recording_change_no_answer(model, sample):
    images = sample.test_images[:200]
    codes = changed(model, n_jobs=3).transform(images)
    np.testing.assert_array_equal(np.vstack([model.transform(i) for i in images[:5]]), codes[:5])
    np.testing.assert_array_equal(changed(model, n_jobs=1).transform(images), codes)
    np.testing.assert_array_equal(model.record(images[:20]).winners, model.winners(images[:20]))


def test_labelling_is_khacefs_vote(model, sample):
    images, labels = sample.train_images[:400], sample.train_labels[:400]
    votes = np.exp(-cdist(model.transform(images), model.map_.weights))
    votes /= votes.max(axis=1, keepdims=True)
    expected = np.array([votes[labels == k].mean(axis=0) for k in range(10)]).T
    model = changed(model, labelling="paper").label(images, labels)
    np.testing.assert_allclose(
        model.readout_.cell_labels().shares, expected / expected.sum(axis=1)[:, None], 1e-5
    )
    np.testing.assert_array_equal(model.cell_labels_.ravel(), expected.argmax(axis=1))


@pytest.mark.parametrize("backend", ["event", "rate"])
@pytest.mark.parametrize(("names", "nothing"), [(np.arange(10) * 7, -1), (list("abcdefghij"), "")])
def test_a_blank_image_is_silent(model, sample, backend, names, nothing):
    images = np.concatenate([np.zeros((1, 28, 28), np.uint8), sample.train_images[:99]])
    labels = np.array(names)[np.append(0, sample.train_labels[:99])]
    named = changed(model, backend=backend).label(images, labels)
    assert named.predict(images[:2]).tolist() == [nothing, labels[1]]
    assert named.winners(images[:1]).tolist() == [-1]
    assert named.novelty(images[:1]).tolist() == [np.inf]
    np.testing.assert_allclose(named.predict_proba(images[:1]), 0.1)


def test_unlike_images_are_novel(model, sample):
    images = sample.test_images[:200]
    turned = np.median(model.novelty(images.transpose(0, 2, 1)))
    assert turned > np.percentile(model.novelty(images), 75)


def test_clone_pickle_pipeline_and_grid_search(model, sample):
    images, labels = sample.train_images[:600].reshape(600, -1), sample.train_labels[:600].copy()
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(images)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(images), model.predict(images)
    )
    labels[300:] = -1
    pipeline = make_pipeline(
        WhatWhereEncoder(what_units=30, what_windows=5000, random_state=0),
        SpikingSOM(random_state=0),
    )
    search = GridSearchCV(pipeline, {"spikingsom__map_shape": [(1, 2), (8, 8)]}, cv=2)
    assert search.fit(images, labels).best_params_ == {"spikingsom__map_shape": (8, 8)}
    # Half of the rows have no label, and count as wrong.
    assert search.best_score_ > 0.7 / 2 and -1 not in search.classes_


def test_a_square_matrix_holds_one_image_a_row(sample):
    flat = sample.train_images[:784].reshape(784, 784)
    model = WhatWhereSOM(**SMALL).fit(flat, sample.train_labels[:784])
    assert model.preprocessing_.shape == (28, 28) and len(model.predict(flat)) == 784


@pytest.mark.parametrize("epochs", [1, 2])
def test_few_epochs_still_anneal(sample, epochs):
    model = WhatWhereSOM(**SMALL, epochs=epochs).fit(
        sample.train_images[:2000], sample.train_labels[:2000]
    )
    assert model.score(sample.test_images, sample.test_labels) > 0.8


def test_codes_that_wait_on_disk_train_as_well(sample, monkeypatch):
    monkeypatch.setattr(sheet, "SHARD_VALUES", 60_000)
    by_class = np.argsort(sample.train_labels[:1500])
    model = WhatWhereSOM(**SMALL).fit(sample.train_images[by_class], sample.train_labels[by_class])
    assert model.score(sample.test_images, sample.test_labels) > 0.85


def test_the_whole_model_learns_from_a_stream(sample):
    model = WhatWhereSOM.from_preset("stream", **SMALL, stream_length=4000)
    images, labels = sample.train_images, sample.train_labels
    model.partial_fit(images[:1]).partial_fit(images[1:500], labels[1:500])
    assert len(model.partial_fit(images[500:600]).classes_) == 10
    model.partial_fit(images[600:4100]).label(images[:400], labels[:400]).partial_fit(images[4100:])
    assert model.score(sample.test_images, sample.test_labels) > 0.85


def test_em_and_online_learning_find_planted_fields():
    rng, centres = np.random.default_rng(0), np.array([[-0.5, -0.4], [0.0, 0.5], [0.5, -0.2]])
    positions = centres[rng.choice(3, 3000, p=[0.5, 0.3, 0.2])] + 0.1 * rng.normal(size=(3000, 2))
    fields = mixtures.fit_fields([positions, positions[:1], positions[:0]])
    assert np.diff(fields.starts).tolist() == [3, 1, 1]
    order = np.argsort(fields.mean[:3, 0])
    np.testing.assert_allclose(fields.mean[order], centres, atol=0.02)
    np.testing.assert_allclose(fields.prior[order], [0.5, 0.3, 0.2], atol=0.03)
    np.testing.assert_allclose(fields.covariance[order], [0.011 * np.eye(2)] * 3, atol=0.002)

    online, nearest = mixtures.ring_fields(1, 3, rng), cdist(positions, centres).argmin(axis=1)
    for batch in np.split(np.arange(3000), 30):
        online = mixtures.update_fields(online, nearest[batch], positions[batch])
    np.testing.assert_allclose(online.mean, centres, atol=0.02)


@given(arrays(np.bool_, (2, 7, 9)), st.integers(1, 6))
def test_windows_and_frames(images, window):
    fixations = retina.fixate(images.astype(np.float32), window)
    padded = np.pad(images, [(0, 0), *[(window // 2, (window - 1) // 2)] * 2])
    expected = np.lib.stride_tricks.sliding_window_view(padded, (window, window), (1, 2))
    expected = expected.reshape(-1, window**2)
    expected = expected[expected.any(axis=1)]
    np.testing.assert_allclose(
        fixations.windows, expected / np.sqrt(expected.sum(1))[:, None], 1e-6
    )
    positions = retina.object_positions(fixations, np.ones(len(expected)))
    for own in np.split(positions, fixations.starts[1:-1]):
        np.testing.assert_allclose(own.sum(axis=0), 0, atol=1e-9)
        assert np.hypot(*own.T).max(initial=0) == pytest.approx(float(len(own) > 1))


@settings(max_examples=25)
@given(st.floats(1e-6, 1e6), st.floats(-1e3, 1e3), st.sampled_from(["event", "rate"]))
def test_a_map_measures_true_distances_in_any_units_and_far_outside_them(scale, shift, backend):
    rng = np.random.default_rng(0)
    x = scale * (rng.normal(size=(60, 4)) + shift)
    som = SpikingSOM(map_shape=(3, 4), backend=backend, random_state=0).fit(x)
    shown = np.vstack([x[:5], x[5:10] + 30 * scale, x[10:12] - 1e3 * scale])
    expected = cdist(shown, som.weights_)
    np.testing.assert_allclose(som.transform(shown), expected, rtol=1e-5, atol=1e-5 * scale)
    np.testing.assert_array_equal(som.winners(shown), expected.argmin(axis=1))


def test_a_map_orders_itself_also_on_a_stream_that_widens():
    x = np.random.default_rng(0).random((4000, 1)) * 100
    streamed = SpikingSOM(map_shape=(1, 12), stream_length=4000, random_state=0).partial_fit(x[:1])
    for som in (clone(streamed).fit(x), streamed.partial_fit(x[1:])):
        steps = np.diff(som.weights_[:, 0])
        np.testing.assert_allclose(steps * np.sign(steps[0]), 100 / 12, rtol=0.35)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"threshold": 1.5}, "threshold must be less than or equal to 0.999, got 1.5"),
        ({"window": 2.5}, "window must be a valid integer, got 2.5"),
        ({"window": (3, 99)}, "window must be less than or equal to 63 in each entry"),
        ({"map_shape": 30}, "map_shape must be a pair of numbers, got 30"),
        ({"map_shape": (30,)}, "map_shape must be a pair of numbers, got .30,."),
        ({"map_shape": (3, 3, 3)}, "map_shape must have at most 2 items, got .3, 3, 3."),
        ({"map_shape": (300, 300)}, "at most 40,000 cells, got"),
        ({"backend": "nest"}, "backend must be 'event', .* or 'rate', got 'nest'"),
        ({"dt": 0.0003}, "dt must divide the phase"),
        ({"window": 60}, "what_windows x window.2 must be at most 250,000,000, got 360,000,000"),
        (
            {"image_shape": (600, 600)},
            "image_shape must be less than or equal to 512 in each entry",
        ),
        ({"window": 40, "image_shape": (512, 512)}, "windows hold at most 250,000,000 pixels"),
        ({"epochs": 0}, "epochs must be greater than or equal to 1, got 0"),
        ({"map_rate": (float("nan"), 0.1)}, "map_rate must be a finite number in each entry"),
    ],
)
def test_impossible_parameters_are_named(sample, params, message):
    with pytest.raises(ValueError, match=message):
        WhatWhereSOM(**params).fit(sample.train_images[:2])


def test_bad_input_is_refused_and_the_model_kept(model, sample):
    images, kept = sample.train_images[:5], changed(model)
    for call, message in [
        (lambda: kept.fit(np.zeros((5, 28, 28))), "only blank"),
        (lambda: kept.fit(images, [1, 2]), "expected 5 labels, one per image, got 2"),
        (lambda: kept.label(images, [-1] * 5), "at least one label"),
        (lambda: kept.label(images, [-1, 1, 1, -1, 1]), "classes other than -1"),
        (lambda: pickle.loads(pickle.dumps(kept)).map_.weights.fill(0), "read-only"),
        (lambda: kept.predict(np.full((1, 28, 28), np.nan)), "NaN"),
        (lambda: kept.predict(images[:0]), "at least one image"),
        (lambda: SpikingSOM().fit([[np.inf]]), "expected finite values"),
        (lambda: SpikingSOM().fit([[np.nan]]), "expected a value in every column"),
        (lambda: SpikingSOM(map_shape=(1, 2)).fit([[1, 2]]).winners([[1]]), "has 1 features"),
    ]:
        with pytest.raises(ValueError, match=message) as error:
            call()
        assert "\n" not in str(error.value)
    np.testing.assert_array_equal(kept.predict(images), model.predict(images))


def test_replaced_weights_take_effect(model, sample):
    images, flipped = sample.test_images[:20], changed(model)
    expected = len(model.map_) - 1 - model.winners(images)
    flipped.map_ = replace(model.map_, weights=model.map_.weights[::-1])
    np.testing.assert_array_equal(flipped.winners(images), expected)


def test_boolean_labels_are_two_classes(model, sample):
    named = changed(model).label(sample.train_images[:99], sample.train_labels[:99] == 0)
    assert named.classes_.tolist() == [0, 1]


def test_the_event_backend_never_imports_brian2():
    program = (
        "import sys, snn_ww; snn_ww.SpikingSOM(map_shape=(2, 2)).fit([[0.], [1.]]);"
        "sys.exit('brian2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
