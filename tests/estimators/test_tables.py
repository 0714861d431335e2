"""`SpikingSOM` on tables, as a user of scikit-learn expects it to behave."""

from copy import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, recall_score
from sklearn.utils import estimator_checks, shuffle

from snn_ww import SpikingSOM, WhatWhereSOM, load

FLOWERS, SPECIES = shuffle(*load_iris(return_X_y=True), random_state=0)
PIXELS, DIGITS = shuffle(*load_digits(return_X_y=True), random_state=0)


def som(**changes):
    return SpikingSOM(**{"map_shape": (6, 6), "random_state": 0} | changes)


def reopened(model, folder):
    model.save(folder / "model.npz", overwrite=True)
    return load(folder / "model.npz")


@estimator_checks.parametrize_with_checks(
    [som(epochs=2)],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "-1 means no label"},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_of_data_frames(check):
    getattr(estimator_checks, check)("SpikingSOM", som(epochs=2))


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_feature_names_are_saved_and_checked_until_the_next_fit(tmp_path, learn):
    table, y = load_iris(return_X_y=True, as_frame=True)
    model = reopened(getattr(som(), learn)(table, y), tmp_path)
    assert model.feature_names_in_.tolist() == list(table)
    for method in (model.label, model.partial_fit, model.score):
        with pytest.raises(ValueError, match="feature names should match"):
            method(table.iloc[:, ::-1], y)
    assert not hasattr(model.fit(table.to_numpy()), "feature_names_in_")


def test_a_random_state_object_seeds_a_model_that_can_be_saved(tmp_path):
    a, b, other = (
        som(random_state=np.random.RandomState(seed)).fit(FLOWERS, checkpoint=tmp_path / name)
        for name, seed in (("a", 1), ("b", 1), ("other", 2))
    )
    assert np.array_equal(a.weights_, b.weights_) and not np.array_equal(a.weights_, other.weights_)
    np.testing.assert_array_equal(b.fit(FLOWERS, checkpoint=tmp_path / "b").weights_, a.weights_)
    noisy = a.set_params(jitter=1e-4).transform(FLOWERS)
    np.testing.assert_array_equal(a.transform(FLOWERS), noisy)
    np.testing.assert_array_equal(reopened(a, tmp_path).transform(FLOWERS), noisy)


@settings(max_examples=12)
@given(st.integers(-20, 20), st.sampled_from([1, 4]), st.sampled_from(["fit", "partial_fit"]))
def test_labels_do_not_depend_on_the_unit(power, voters, learn):
    x, y = PIXELS[:300], DIGITS[:300]
    plain, scaled = (
        getattr(som(voters=voters), learn)(unit * x, y).predict_proba(unit * x)
        for unit in (1, 2.0**power)
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-5)


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
@pytest.mark.parametrize("changes", [{}, {"voters": 4}, {"growth": 60, "map_shape": (20, 10)}])
def test_a_rare_class_stays_rare_and_is_found(changes, learn):
    model, rare = som(**{"map_shape": (10, 10)} | changes), DIGITS == 8
    for rows in np.split(np.arange(1200), 1 if learn == "fit" else 6):
        getattr(model, learn)(PIXELS[rows], rare[rows])
    answers = model.predict(PIXELS[1200:])
    assert accuracy_score(rare[1200:], answers) > 0.94
    protects_early_names = model.growth and learn == "partial_fit"
    assert recall_score(rare[1200:], answers) > (0.3 if protects_early_names else 0.6)


def test_a_rare_class_of_images_stays_rare_outside_the_papers_presets(sample):
    images, rare = sample.train_images[:1000], sample.train_labels[:1000] == 0
    model = WhatWhereSOM(what_units=30, what_windows=5000, map_shape=(8, 8), random_state=0)
    assert model.fit(images, rare).score(sample.test_images, sample.test_labels == 0) > 0.96
    for name in ("paper", "paper-fashion"):
        assert WhatWhereSOM.from_preset(name).labelling == "paper"
        assert SpikingSOM.from_preset(name).labelling == "paper"


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["event", "rate"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wild", [1e3, -1e7, 1e30])
@pytest.mark.parametrize("place", ["fit", 0, 40, 149])
def test_one_outlier_leaves_the_map_as_good(place, wild, dtype, backend):
    x, model = FLOWERS.astype(dtype), som(backend=backend)
    x[0 if place == "fit" else place, 1] = wild
    if place == "fit":
        model.fit(x, SPECIES)
    else:
        for rows in np.split(np.tile(np.arange(150), 3), 45):
            model.partial_fit(x[rows], SPECIES[rows])
    assert model.score(FLOWERS, SPECIES) > 0.9 and len(set(model.winners(FLOWERS))) > 18


def test_a_far_class_in_a_stream_is_no_outlier():
    x, y = make_blobs([300, 300], centers=[[0, 0], [500, 0]], shuffle=False, random_state=0)
    model = som(growth=10).partial_fit(x[:300], y[:300]).partial_fit(x[300:], y[300:])
    assert model.score(x, y) == 1 and np.median(model.novelty(x)) < 1


@pytest.mark.parametrize("voters", [1, 4])
@pytest.mark.parametrize("batch", [10, 200])
def test_the_usual_loop_keeps_its_classes_and_scores_well(tmp_path, batch, voters):
    model, names = som(map_shape=(10, 10), voters=voters), np.array(list("abcdefghijk"))
    model.partial_fit(PIXELS[:2], names[DIGITS[:2]], classes=names)
    assert model.predict_proba(PIXELS[:1]).shape == (1, 11)
    for rows in np.split(np.arange(1200), 1200 // batch):
        model.partial_fit(PIXELS[rows], names[DIGITS[rows]])
    model = reopened(model, tmp_path).partial_fit(PIXELS[:1], names[DIGITS[:1]])
    assert model.partial_fit(PIXELS[:500]).classes_.tolist() == names.tolist()
    assert model.score(PIXELS[1200:], names[DIGITS[1200:]]) > 0.88


def test_labels_outlast_the_annealing_and_its_return():
    model = som(stream_length=450).partial_fit(FLOWERS).label(FLOWERS[:60], SPECIES[:60])
    for length in (450, 450, 450, 1000, 1000):
        model.set_params(stream_length=length).partial_fit(FLOWERS)
        assert model.score(FLOWERS, SPECIES) > 0.85


@pytest.mark.parametrize("names", [np.array([-1, 0, 1]), np.array(["", "b", "c"])])
def test_score_counts_rows_without_a_label(names):
    y, weights = names[SPECIES], np.arange(150)
    model = som().fit(FLOWERS, y)
    expected = accuracy_score(y, model.predict(FLOWERS), sample_weight=weights)
    assert model.score(FLOWERS, y, weights) == pytest.approx(expected) and expected < 0.7


def test_a_lone_class_does_not_push_the_others_out():
    model = som().fit(FLOWERS, SPECIES)
    with pytest.raises(ValueError, match="got only 7: add it with keep=True"):
        model.label(FLOWERS[:3], [7] * 3)
    assert model.label(FLOWERS[:3], [7] * 3, keep=True).classes_.tolist() == [0, 1, 2, 7]
    with pytest.raises(ValueError, match="-1 means no label"):
        som().fit(FLOWERS, -np.sign(SPECIES))
    with pytest.raises(ValueError, match="classes other than -1"):
        som().partial_fit(FLOWERS, SPECIES - 1, classes=[-1, 0, 1])


def test_links_that_come_after_the_labels_are_not_passed_over(tmp_path):
    x, y = make_moons(600, noise=0.05, random_state=0)
    plain = som(map_shape=(8, 8)).fit(x)
    late = reopened(copy(plain).label(x[:9], y[:9]).link(x), tmp_path)
    with pytest.raises(NotFittedError, match="label the model again"):
        late.predict(x)
    expected = copy(plain).link(x).label(x[:9], y[:9]).predict_proba(x)
    np.testing.assert_array_equal(late.label(x[:9], y[:9]).predict_proba(x), expected)
    relinked = plain.link(x[:30]).label(x[:9], y[:9]).link(x)
    np.testing.assert_allclose(relinked.predict_proba(x), expected)
