"""Which images keep their colour, and what becomes of images with other channels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from PIL import Image

from snn_ww.data import Preprocessing, load_dataset, read_images
from snn_ww.data.channels import negative
from snn_ww.data.fingerprints import fingerprints

DIGITS = load_dataset("sample").train_images[:60]
RED, GREEN, BLUE, BLACK = (255, 0, 0), (0, 130, 0), (25, 40, 160), (20, 20, 20)
WHITE, YELLOWISH = (255, 255, 255), (245, 235, 190)


def painted(masks, inks, paper):
    """Bytes in RGB. The inks take turns."""
    inks = np.resize(inks, (len(masks), 3))[:, None, None]
    return np.rint(paper + masks[..., None] * (inks - paper)).astype(np.uint8)


def discs(count, side=20, paper=(0, 0, 0)):
    """Red and green discs of one luminance, and their classes."""
    rng = np.random.default_rng(0)
    centres, radii = rng.uniform(0.4, 0.6, (count, 2, 1, 1)), rng.uniform(0.17, 0.27, (count, 1, 1))
    masks = np.linalg.norm((np.indices((side, side)) + 0.5) / side - centres, axis=1) < radii
    return painted(masks, [RED, GREEN], paper), np.arange(count) % 2


def noisy(images):
    return (images + np.random.default_rng(0).normal(0, 6, images.shape)).clip(0, 255)


SETS = {
    "grey as RGB": (1, lambda: np.stack([DIGITS] * 3, -1)),
    "grey with a camera's noise": (1, lambda: noisy(np.stack([DIGITS] * 3, -1))),
    "blue on yellowish": (1, lambda: painted(DIGITS / 255, [BLUE], YELLOWISH)),
    "in uneven light": (
        1,
        lambda: painted(DIGITS / 255, [BLUE], YELLOWISH) * np.linspace(0.6, 1, 28)[:, None],
    ),
    "blue and black pens": (1, lambda: painted(DIGITS / 255, [BLUE, BLACK], YELLOWISH)),
    "RGBA": (1, lambda: np.stack([0 * DIGITS, 0 * DIGITS, 0 * DIGITS + 200, DIGITS], -1)),
    "red and green pens": (3, lambda: painted(DIGITS / 255, [RED, GREEN], WHITE)),
    "discs": (3, lambda: discs(60)[0]),
    "signed discs": (3, lambda: discs(60)[0] / 128 - 1),
    "discs on their own grey": (3, lambda: discs(60, paper=(76, 76, 76))[0]),
    "discs, channels first": (3, lambda: np.moveaxis(discs(60)[0], 3, 1)),
    "four bands": (4, lambda: np.random.default_rng(0).random((9, 12, 12, 4))),
    "seven bands, first": (7, lambda: np.random.default_rng(0).random((9, 7, 12, 12))),
}


@pytest.mark.parametrize("name", SETS)
def test_colour_is_kept_where_it_varies_beyond_ink_and_paper(name):
    channels, images = SETS[name]
    assert Preprocessing.learn(images(), mode="none").channels == channels


def test_either_can_be_forced():
    assert Preprocessing.learn(DIGITS, channels=3).apply(DIGITS).shape == (60, 28, 28, 3)
    assert Preprocessing.learn(discs(9)[0], channels=1).apply(discs(9)[0]).shape == (9, 20, 20)
    with pytest.raises(ValueError, match="5 channels, got 3"):
        Preprocessing.learn(discs(9)[0], channels=5)


def test_axes_that_could_be_read_in_two_ways_are_refused():
    with pytest.raises(ValueError, match="first or last"):
        read_images(bands := np.zeros((2, 6, 8, 10)))
    assert read_images(bands, image_shape=(8, 10)).images.shape == (2, 8, 10, 6)


@pytest.mark.parametrize("paper", [(0, 0, 0), WHITE, YELLOWISH, (0, 0, 255)])
def test_discs_keep_their_hue_on_any_background_and_at_any_size(paper):
    images, classes = discs(40, paper=paper)
    learned = Preprocessing.learn(images)
    large = [Image.fromarray(image) for image in discs(40, 90, paper)[0]]
    for source in (images, large):
        shown = learned.apply(source)
        np.testing.assert_array_equal(shown[:, 10, 10, :2].argmax(axis=1), classes)
        assert shown[:, 0, 0].any() == (paper == (0, 0, 255))


def test_a_clean_file_reaches_the_network_as_its_array_does():
    learned = Preprocessing.learn(images := discs(20)[0])
    files = [Image.fromarray(image) for image in images]
    np.testing.assert_allclose(learned.apply(files), learned.apply(images), atol=1e-3)


def test_a_grey_model_reads_a_file_in_colour_as_its_grey_copy():
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8))
    grey = Preprocessing((9, 9))
    np.testing.assert_array_equal(grey.apply([photo]), grey.apply([photo.convert("L")]))
    (veiled := photo.copy()).putalpha(100)
    mixture = read_images([photo, photo.convert("L"), veiled]).images
    assert np.asarray(mixture).shape == (3, 9, 9, 3)


def test_fingerprints_follow_hue_and_shape():
    mask = DIGITS[:2, ..., None] / 1020
    reddish = [mask[index] + hue for index in (0, 1) for hue in ([0.7, 0.4, 0], [0.4, 0.7, 0])]
    assert len(set(fingerprints(np.array(reddish)))) == 4


@given(arrays(np.uint8, (4, 3)))
def test_the_negative_keeps_hues_and_undoes_itself(colours):
    unit = colours / np.float32(255)
    np.testing.assert_allclose(np.diff(negative(unit)), np.diff(unit), atol=1e-4)
    np.testing.assert_allclose(negative(negative(unit)), unit, atol=1e-4)
