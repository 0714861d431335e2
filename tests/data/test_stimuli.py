"""Arrays reach the network as they are, on the scale and in the polarity of the training set."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy import ndimage

from snn_ww import WhatWhereEncoder, load
from snn_ww.data import Preprocessing, load_dataset

quiet = pytest.mark.filterwarnings("error::UserWarning")

DIGITS = load_dataset("sample").train_images[:40]
UNIT = DIGITS / np.float32(255)
MNIST = Preprocessing((28, 28), "margin", 20 / 28, 0.12)
SETS = {
    "bytes": DIGITS,
    "floats to 255": DIGITS.astype(float),
    "12 bits": DIGITS * (4095 / 255),
    "16 bits": DIGITS.astype(np.uint16) * 257,
    "signed": 2 * UNIT - 1,
    "signed bytes": (DIGITS.astype(int) - 128).astype(np.int8),
    "centred": UNIT - UNIT.mean(),
    "standardised": (UNIT - UNIT.mean()) / UNIT.std(),
    "dark ink": 255 - DIGITS,
    "dark ink, signed": 1 - 2 * UNIT,
    "dark ink on grey": 0.8 * (1 - UNIT),
}


@quiet
def test_stimuli_are_left_alone():
    rng = np.random.default_rng(0)
    stimuli = [
        np.tile(np.arange(28) % 4 < 2, (28, 1)),
        np.pad(UNIT[0, ::2, ::2], (0, 14)),
        np.maximum(UNIT[0], rng.random((28, 28)) < 0.05),
        0.02 * UNIT[0],
        0.3 + 0.4 * UNIT[0],
        np.full((28, 28), 0.4),
    ]
    for source in stimuli, np.array(stimuli):
        pixels, notes = MNIST.apply_with_notes(source)
        np.testing.assert_array_equal(pixels, np.float32(stimuli))
        assert set(notes) == {"none"}


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("container", [np.array, list])
@quiet
def test_a_training_set_gives_one_scale_and_one_polarity(name, container):
    preprocessing = Preprocessing.learn(container(SETS[name]))
    assert Preprocessing(**json.loads(json.dumps(asdict(preprocessing)))) == preprocessing
    np.testing.assert_allclose(preprocessing.apply(container(SETS[name])), UNIT, atol=1e-4)
    np.testing.assert_array_equal(preprocessing.apply([Image.fromarray(DIGITS[0])]), UNIT[:1])


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("mode", ["auto", "none", "drawing"])
@quiet
def test_what_has_been_prepared_is_not_prepared_again(name, mode):
    preprocessing = Preprocessing.learn(SETS[name], mode=mode)
    once = preprocessing.apply(SETS[name][:4])
    for again in once, once[np.arange(4)], list(once), once.reshape(4, -1):
        np.testing.assert_array_equal(preprocessing.apply(preprocessing.open(again)[:]), once)


def test_a_dim_image_stays_dim_on_the_scale_of_its_training_set():
    preprocessing = Preprocessing.learn(SETS["16 bits"])
    np.testing.assert_allclose(preprocessing.apply(SETS["16 bits"] // 257), UNIT / 257, atol=1e-6)


@pytest.mark.parametrize("white", [1, 255])
def test_overshoot_is_clipped(white):
    turned = ndimage.rotate(UNIT, 10, axes=(1, 2), reshape=False)
    assert turned.min() < 0 < 1 < turned.max()
    for preprocessing in MNIST, Preprocessing.learn(white * turned):
        np.testing.assert_allclose(
            preprocessing.apply(white * turned), turned.clip(0, 1), atol=1e-6
        )


@pytest.mark.parametrize(
    ("trained", "shown"),
    [
        ("bytes", "signed"),
        ("bytes", "standardised"),
        ("floats to 255", "standardised"),
        ("signed", "floats to 255"),
        ("standardised", "signed"),
    ],
)
def test_another_scale_is_refused(trained, shown):
    with pytest.raises(ValueError, match=r"expected pixel values in .* got an image with values"):
        Preprocessing.learn(SETS[trained]).apply(SETS[shown])


def test_floats_that_fit_two_scales_are_refused():
    with pytest.raises(ValueError, match="from 0 to 3: scale or clip"):
        MNIST.apply(3 * UNIT[:1] / UNIT[0].max())


def test_a_signed_model_warns_of_images_in_0_to_1():
    with pytest.warns(UserWarning, match="where 0 is grey"):
        Preprocessing.learn(SETS["signed"]).apply(UNIT)


@pytest.mark.parametrize(("trained", "found"), [(DIGITS, "light"), (255 - DIGITS, "dark")])
@quiet
def test_the_opposite_background_is_warned_of_unless_a_mode_is_chosen(trained, found):
    preprocessing = Preprocessing.learn(trained)
    with pytest.warns(UserWarning, match=f"has a {found} background"):
        np.testing.assert_allclose(preprocessing.apply(255 - trained), 1 - UNIT, atol=1e-6)
    np.testing.assert_allclose(
        replace(preprocessing, mode="none").apply(255 - trained), 1 - UNIT, atol=1e-6
    )
    np.testing.assert_array_equal(
        replace(preprocessing, mode="drawing").apply(255 - trained[:9]), UNIT[:9]
    )


@quiet
@pytest.mark.parametrize(("paper", "ink"), [(0.8, -0.6), (1, -0.8), (0.2, 0.7)])
def test_the_grain_of_paper_lies_below_the_one_black_level(paper, ink):
    scans = (paper + ink * UNIT + np.random.default_rng(0).normal(0, 0.02, UNIT.shape)).clip(0, 1)
    shown = Preprocessing.learn(scans).apply(scans)
    assert np.mean(shown[UNIT == 0] > 0) < 0.005 and shown[UNIT > 0.3].all()
    assert np.mean(Preprocessing.learn(scans, mode="drawing").apply(scans) > 0) < 0.2
    assert np.mean(Preprocessing.learn(scans, mode="none").apply(scans)[UNIT == 0] > 0) > 0.4


def test_training_on_noise_on_black_keeps_it_with_a_warning():
    noisy = (UNIT + np.random.default_rng(0).normal(0, 0.02, UNIT.shape)).clip(0, 1)
    with pytest.warns(UserWarning, match="grainy or uneven background"):
        np.testing.assert_allclose(Preprocessing.learn(noisy).apply(noisy), noisy, atol=1e-3)


def test_without_preprocessing_a_picture_is_only_resized():
    page = Image.fromarray(np.pad(DIGITS[0], (0, 28)))
    pixels, notes = replace(MNIST, mode="none").apply_with_notes([page])
    assert notes == ["resized"] and pixels[0, :14, :14].any() and not pixels[0, 15:].any()


@pytest.mark.parametrize("shape", [(3, 2, 34, 34), (3, 34, 34, 2), (34, 34, 2)])
def test_a_grey_model_refuses_two_channels(shape):
    for source in np.zeros(shape), [np.zeros((34, 34, 2))]:
        with pytest.raises(ValueError, match="choose one channel"):
            MNIST.apply(source)


@quiet
def test_the_parameter_takes_effect_on_a_trained_model(tmp_path):
    model = WhatWhereEncoder(what_units=8, what_windows=500, random_state=0).fit(255 - DIGITS)
    codes = model.transform(255 - DIGITS[:9])
    np.testing.assert_array_equal(model.transform(model.record(255 - DIGITS[:9]).images), codes)
    model.set_params(preprocess="drawing").save(tmp_path / "model.npz")
    np.testing.assert_array_equal(load(tmp_path / "model.npz").transform(DIGITS[:9]), codes)


PREPROCESSINGS = st.builds(
    Preprocessing,
    shape=st.just((8, 8)),
    framing=st.sampled_from(["margin", "edge", "full"]),
    box=st.just(0.7),
    stroke=st.sampled_from([None, 0.12]),
    levels=st.sampled_from([None, (0, 255), (0, 4095), (-1, 1)]),
    dark_ink=st.booleans(),
    mode=st.sampled_from(["auto", "none", "drawing"]),
)


def images_of(dtype, shape):
    """Images whose brightest pixels are on very different scales."""
    whites = st.sampled_from([1, 1.2, 3, 255] + [1023, 65535] * (dtype != np.uint8))
    levels = arrays(np.uint8, shape)
    return st.builds(lambda pixels, white: (pixels / 255 * white).astype(dtype), levels, whites)


def answers(preprocessing, source):
    """Return each image's pixels and note, or None if any of the images is refused."""
    try:
        pixels, notes = preprocessing.apply_with_notes(preprocessing.open(source))
    except ValueError:
        return None
    return [(image.tobytes(), note) for image, note in zip(pixels, notes, strict=True)]


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.data(), PREPROCESSINGS, st.sampled_from(["array", "list", "files"]))
def test_an_answer_never_depends_on_the_other_images(tmp_path_factory, data, preprocessing, kind):
    dtypes = st.sampled_from([np.uint8, np.uint16, np.float32])
    shapes = st.sampled_from([(8, 8), (11, 14)] + [(8, 8, 3), (8, 8, 4)] * (kind != "files"))
    alike = images_of(data.draw(dtypes), data.draw(shapes))
    mixed = st.tuples(dtypes, shapes).flatmap(lambda choice: images_of(*choice))
    images = data.draw(
        st.lists(alike if kind == "array" else alike | mixed, min_size=2, max_size=4)
    )
    if kind == "files":
        folder = tmp_path_factory.mktemp("companions")
        for index, image in enumerate(images):
            images[index] = folder / f"{index}.tif"
            Image.fromarray(image).save(images[index])
    alone = [answers(preprocessing, [image]) for image in images]
    together = answers(preprocessing, np.array(images) if kind == "array" else images)
    assert together == (None if None in alone else [each[0] for each in alone])
