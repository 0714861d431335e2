"""Nothing is scored or calibrated on images that the model has learned from."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import TINY, call, digits, refusal, save_digits, save_picture, tiny_model

from snn_ww import WhatWhereSOM, load
from snn_ww.compare import compare
from snn_ww.data import fingerprints

OLDER = Path(__file__).parents[1] / "fixtures" / "version-1-images.npz"


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_model(digits()[1]).save("model.npz")
    save_digits("learned.npz")


def comparison(*arguments, model="model.npz"):
    table = call("compare", model, *arguments, "--out", ".", "--overwrite", "-q").stdout
    return json.loads(Path("comparison.json").read_text()), table


def test_a_fingerprint_is_the_same_everywhere():
    image = np.array([[[0, 9], [9, 4]]], np.uint8)
    for form in (image, image / 127.5 - 1, image.astype(">u2") * 257):
        assert fingerprints.fingerprints(form).tolist() == [0x5D0E1B97C01B1886]


def test_a_saved_model_knows_its_images_in_any_form(sample):
    model, images = load("model.npz"), sample.train_images[145:155]
    for index, image in enumerate(images):
        save_picture(Path("scans", f"{index}.png"), image)
    for form in (images, images / 255, "scans"):
        assert model.has_learned(form).tolist() == [True] * 5 + [False] * 5


def test_streams_and_labels_count_and_a_new_fit_starts_afresh(sample):
    images, labels = sample.train_images[:400], sample.train_labels[:400]
    model = WhatWhereSOM(**TINY, random_state=0).partial_fit(images[:100])
    model.partial_fit(images[100:200]).label(images[200:300], labels[200:300])
    assert np.array_equal(model.has_learned(images), np.arange(400) < 300)
    assert (
        len(model.calibrate(images).readout_.calibration.novelties) == 200
    )  # labels move no weight
    assert np.array_equal(model.fit(images[300:]).has_learned(images), np.arange(400) >= 300)


def test_a_full_record_never_takes_a_learned_image_for_new(sample, monkeypatch):
    monkeypatch.setattr(fingerprints, "MOST", 200)
    model = tiny_model().partial_fit(sample.train_images[150:400])
    assert model.learned_.learned_images.size == 200
    assert model.has_learned(sample.train_images[:400]).all()
    assert 0.4 < model.has_learned(sample.test_images).mean() < 0.6


def test_calibrate_takes_the_new_images_of_the_training_part(sample):
    assert "new to the model, got 0 of 150" in refusal("calibrate", "model.npz", "learned.npz")
    parts = {"x_train": sample.train_images[:200], "x_test": sample.test_images[:70]}
    np.savez("parts.npz", **parts)
    command = ["calibrate", "model.npz", "parts.npz", "-q", "--false-alarm"]
    assert "at least 99 of the images" in refusal(*command, 0.01)
    assert "50 images of 200" in call(*command, 0.1).stdout
    model = load("model.npz")
    assert model.false_alarm == 0.1 and not model.verbose
    expected = np.sort(model.novelty(sample.train_images[150:200]))
    np.testing.assert_allclose(model.readout_.calibration.novelties, expected, rtol=1e-5)


def test_fit_calibrates_on_what_it_set_aside_even_if_images_repeat():
    model = WhatWhereSOM(**TINY, false_alarm=0.1, random_state=0)
    assert len(model.fit(np.tile(digits()[0][:40], (5, 1, 1))).readout_.calibration.novelties) == 20


def test_compare_scores_new_images_only(sample):
    model, images, labels = load("model.npz"), sample.train_images, sample.train_labels
    result = compare(model, images[140:170], labels=labels[140:170])
    assert result["n_withheld"] == 10
    assert result["sides"][0]["accuracy"] == model.score(images[150:170], labels[150:170])
    result, table = comparison("learned.npz", "--images", 5)
    assert result["sides"][0]["accuracy"] is None and "No accuracy for 5 images" in table


def test_compare_draws_new_images_from_every_class(sample, monkeypatch):
    order = np.argsort(sample.train_labels[:400], kind="stable")
    np.savez("sorted.npz", images=sample.train_images[order], labels=sample.train_labels[order])
    shown = []

    def watched(model, images, a, b, labels, unseen):
        shown.extend(labels)
        return compare(model, images, a, b, labels, unseen)

    monkeypatch.setattr("snn_ww.compare.compare", watched)
    result, _ = comparison("sorted.npz", "--images", 40)
    assert (result["n_images"], result["n_withheld"]) == (40, 0) and set(shown) == set(range(10))


def test_a_model_without_a_record_needs_the_users_word():
    model = load(OLDER)
    assert model.partial_fit(digits()[0][:10]).has_learned(digits()[0]).all()
    command = ["calibrate", OLDER, "learned.npz", "--out", "calibrated.npz", "-q"]
    assert "--unseen" in refusal(*command)
    call(*command, "--unseen")
    for vouched in ([], ["--unseen"]):
        result, _ = comparison("learned.npz", "--images", 3, *vouched, model=OLDER)
        assert (result["sides"][0]["accuracy"] is not None) == bool(vouched)
