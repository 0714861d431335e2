"""Files that earlier releases saved open whole, and answer as they did. Never regenerate them."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from snn_ww import load

FIXTURES, MODELS = Path(__file__).parents[1] / "fixtures", Path(__file__).parents[2] / "models"


@pytest.fixture(scope="module")
def answers():
    with np.load(FIXTURES / "version-1-answers.npz") as file:
        return dict(file)


def test_a_version_1_image_model(answers):
    model, images = load(FIXTURES / "version-1-images.npz"), answers["images"]
    assert (model.map_shape, model.saccades, model.random_state) == ((4, 5), 100, 1)
    np.testing.assert_allclose(model.transform(images), answers["codes"], atol=1e-6)
    np.testing.assert_array_equal(model.predict(images), answers["image_classes"])
    np.testing.assert_array_equal(model.predict_proba(images), answers["shares"])
    assert model.partial_fit(images).network_.last.seen == 60_012


def test_a_version_1_vector_model(answers):
    model = load(FIXTURES / "version-1-vectors.npz")
    np.testing.assert_allclose(model.transform(answers["vectors"]), answers["distances"], atol=1e-5)
    np.testing.assert_array_equal(model.predict(answers["vectors"]), answers["vector_classes"])


@pytest.mark.parametrize(
    ("name", "least"), [("mnist-cortex", 0.97), ("mnist", 0.96), ("sample-brian2", 0.9)]
)
def test_the_shipped_models_classify(sample, name, least):
    assert load(MODELS / f"{name}.npz").score(sample.test_images, sample.test_labels) > least


def test_the_shipped_model_reads_a_drawing():
    drawing = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(drawing).line([(350, 60), (520, 60), (420, 330)], fill="navy", width=14)
    for name in ("mnist.npz", "mnist-cortex.npz"):
        assert load(MODELS / name).predict(drawing).tolist() == [7]


@pytest.mark.parametrize("name", ["divergent", "continual"])
def test_a_version_2_model(answers, name):
    model, images = load(FIXTURES / f"version-2-{name}.npz"), answers["images"]
    with np.load(FIXTURES / "version-2-answers.npz") as file:
        np.testing.assert_allclose(model.predict_proba(images), file[f"{name}_shares"], atol=1e-3)
        np.testing.assert_allclose(model.novelty(images), file[f"{name}_novelty"], atol=1e-4)
    assert model.false_alarm == 0.2 and model.partial_fit(images).network_.last.seen == 60_012


@pytest.mark.parametrize(
    "name", ["paper", "divergent", "growing", "narrowed", "encoder", "divergent-encoder", "vectors"]
)
def test_a_version_2_model_whose_parameters_were_changed_after_training(answers, name, tmp_path):
    """That release saved such parameters, and answered by what it had learned."""
    x = answers["images"][:, 10:18:2, 14] if name == "vectors" else answers["images"]
    (opened := load(FIXTURES / "changed" / f"{name}.npz")).save(tmp_path / "again.npz")
    with np.load(FIXTURES / "changed" / "answers.npz") as file:
        for model in (opened, load(tmp_path / "again.npz")):
            found = model.transform(x) if "encoder" in name else model.predict_proba(x)
            np.testing.assert_allclose(found, file[name], atol=1e-6)
    opened.partial_fit(x).save(tmp_path / "further.npz")
    assert load(tmp_path / "further.npz").network_ == opened.network_


@pytest.mark.parametrize("name", ["cortex", "divergent", "stream"])
def test_a_version_3_model(answers, sample, name):
    model, images = load(FIXTURES / f"version-3-{name}.npz"), answers["images"]
    with np.load(FIXTURES / "version-3-answers.npz") as file:
        np.testing.assert_allclose(model.predict_proba(images), file[f"{name}_shares"], atol=1e-3)
        assert model.partial_fit(images).network_.last.seen == file[f"{name}_seen"] + len(images)
    assert model.has_learned(sample.train_images[[0, 4000]]).tolist() == [True, False]


@pytest.mark.parametrize("preset", ["events", "speech", "trains"])
def test_a_version_4_model_of_signals(preset):
    model, signals = load(FIXTURES / f"version-4-{preset}.npz"), FIXTURES / "signals" / preset
    with np.load(FIXTURES / "version-4-signals.npz") as file:
        np.testing.assert_allclose(model.preprocessing_.apply(signals), file[preset], atol=1e-4)
        np.testing.assert_allclose(
            model.predict_proba(signals), file[f"{preset}_shares"], atol=0.05
        )
    seen = model.network_.last.seen
    assert model.partial_fit(signals).network_.last.seen == seen + 2


@pytest.mark.parametrize("name", ["equations", "scanning", "colour"])
def test_a_version_4_model(name):
    """All are in colour. They have neurons, rules and a lesion; a scan path; a second stage."""
    model = load(FIXTURES / f"version-4-{name}.npz")
    with np.load(FIXTURES / "version-4-answers.npz") as file:
        images, expected = file["images"], file[name]
        if name == "colour":
            np.testing.assert_allclose(
                model.predict_proba(images), file["colour_shares"], atol=1e-4
            )
    np.testing.assert_allclose(model.transform(images), expected, atol=1e-5)
    seen, heard = model.network_.last.seen, expected.any(axis=1).sum()
    assert heard >= 9 and model.partial_fit(images).network_.last.seen == seen + heard
