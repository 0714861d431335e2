"""What `Preprocessing` learns, and what it must leave alone."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage

from snn_ww.data import Preprocessing, load_dataset, read_images

DIGITS = load_dataset("sample").train_images
PREPROCESSINGS = [
    Preprocessing((12, 12), "margin", 0.7, 0.12),
    Preprocessing((12, 9), "margin"),
    Preprocessing((12, 12), "edge", 1.0),
    Preprocessing((12, 12), "full"),
]


def unit(images):
    return images / np.float32(255)


def garments(n):
    """Textured shapes that reach the top and bottom of the frame, as Fashion-MNIST's do."""
    rng = np.random.default_rng(0)
    images = np.zeros((n, 28, 28), np.uint8)
    for image, margin in zip(images, rng.integers(4, 10, n), strict=True):
        image[:, margin:-margin] = rng.integers(100, 256, (28, 28 - 2 * margin))
    return images


def photos(n, shape=(32, 40)):
    noise = np.random.default_rng(0).normal(size=(n, *shape))
    smooth = ndimage.gaussian_filter(noise, (0, 2, 2))
    return (128 + 60 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def stripes(n):
    y, x = np.mgrid[:32, :32]
    angles = np.linspace(0, np.pi, n)
    return np.array([255 * (np.sin(y * np.sin(a) + x * np.cos(a) + a) > 0) for a in angles], "u1")


@pytest.fixture(scope="module")
def mnist():
    return Preprocessing.learn(DIGITS)


def test_mnist_is_framed_in_a_box_of_20_pixels(mnist):
    assert (mnist.shape, mnist.framing) == ((28, 28), "margin")
    assert mnist.box == pytest.approx(20 / 28, abs=1e-3)


def test_fields_survive_json(mnist):
    assert Preprocessing(**json.loads(json.dumps(asdict(mnist)))) == mnist


def test_mnist_passes_unchanged_and_so_do_pictures_of_its_inverse(mnist):
    assert mnist.apply(DIGITS).dtype == np.float32
    np.testing.assert_array_equal(mnist.apply(DIGITS), unit(DIGITS))
    for digits in DIGITS[:1000], 255 - DIGITS[:1000]:
        pictures = list(map(Image.fromarray, digits))
        np.testing.assert_array_equal(mnist.apply(pictures), unit(DIGITS[:1000]))


ENCODINGS = {
    "0..1": lambda x: x / 255,
    "float32 0..255": lambda x: x.astype(np.float32),
    "int64": lambda x: x.astype(np.int64),
    "16 bit": lambda x: x.astype(np.uint16) * 257,
    "flat": lambda x: x.reshape(len(x), -1),
    "flat lists": lambda x: x.reshape(len(x), -1).tolist(),
    "one channel": lambda x: x[..., None],
    "RGB": lambda x: np.stack([x] * 3, axis=-1),
    "channels first": lambda x: np.stack([x] * 3, axis=1),
    "white on transparent": lambda x: np.stack([0 * x + 255] * 3 + [x], axis=-1),
    "list of floats": lambda x: list(x / 255),
    "Pillow": lambda x: [Image.fromarray(image) for image in x],
}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_encoding_changes_nothing(mnist, encoding):
    encoded = ENCODINGS[encoding](DIGITS[:9])
    np.testing.assert_array_equal(mnist.apply(mnist.open(encoded)), unit(DIGITS[:9]))
    learned = Preprocessing.learn(encoded)
    np.testing.assert_array_equal(learned.apply(learned.open(encoded)), unit(DIGITS[:9]))
    assert replace(learned, levels=None) == Preprocessing.learn(DIGITS[:9])


@pytest.mark.parametrize("dtype", [bool, np.uint8, int])
def test_binary_images(mnist, dtype):
    binary = DIGITS[:5] > 127
    np.testing.assert_array_equal(mnist.apply(mnist.open(binary.astype(dtype))), binary)


@pytest.mark.parametrize("one", [DIGITS[0], DIGITS[0].ravel(), np.dstack([DIGITS[0]] * 3)])
def test_single_image(mnist, one):
    np.testing.assert_array_equal(mnist.apply(mnist.open(one)), unit(DIGITS[:1]))


def test_one_pixel_stays_where_it_is(mnist):
    image = np.zeros((1, 28, 28), np.uint8)
    image[0, 0, 3] = 255
    np.testing.assert_array_equal(mnist.apply(image), unit(image))


@pytest.mark.parametrize("preprocessing", PREPROCESSINGS)
@pytest.mark.parametrize("level", [0, 130, 255])
def test_blank_picture_is_all_zeros(preprocessing, level):
    blanks = [Image.new("L", preprocessing.shape[::-1], level), np.full((50, 70), level, np.uint8)]
    assert not preprocessing.apply(preprocessing.open(blanks)).any()


def test_objects_that_reach_the_frame_pass_unchanged():
    images = garments(40)
    learned = Preprocessing.learn(images)
    assert learned.framing == "edge"
    np.testing.assert_array_equal(learned.apply(images), unit(images))
    negatives = [Image.fromarray(255 - image) for image in images]
    np.testing.assert_array_equal(learned.apply(negatives), unit(images))


def test_large_object_on_white_is_scaled_to_the_frame():
    images = garments(10)
    pages = np.pad(images.repeat(4, 1).repeat(4, 2), [(0, 0), (9, 40), (60, 9)])
    result = Preprocessing.learn(images).apply(255 - pages)
    assert np.abs(result - unit(images)).mean() < 0.03


@pytest.mark.parametrize("images", [photos(40), stripes(40), photos(6, (128, 128))])
def test_pictures_that_fill_the_frame_are_neither_inverted_nor_cropped(images):
    learned = Preprocessing.learn(images)
    assert learned == Preprocessing(images.shape[1:], "full")
    np.testing.assert_array_equal(learned.apply(images), unit(images))
    np.testing.assert_array_equal(learned.apply(255 - images), unit(255 - images))
    assert np.abs(learned.apply(images.repeat(3, 1).repeat(3, 2)) - unit(images)).mean() < 0.06


def test_photos_of_mixed_sizes_are_scaled_to_64_pixels():
    mixed = [photos(1, (90 + 3 * i, 180 + 6 * i))[0] for i in range(8)]
    assert Preprocessing.learn(mixed) == Preprocessing((32, 64), "full")


def test_flat_images_that_are_not_square_need_their_shape():
    flat = DIGITS[:600, :, 2:26].reshape(600, -1)
    with pytest.raises(ValueError, match=r"got shape \(600, 672\).*image_shape"):
        Preprocessing.learn(flat)
    learned = Preprocessing.learn(flat, image_shape=(28, 24))
    np.testing.assert_array_equal(learned.apply(learned.open(flat)), unit(DIGITS[:600, :, 2:26]))


def test_as_many_flat_lists_as_pixels_are_not_one_picture():
    rows = DIGITS[:784].reshape(784, -1).tolist()
    assert replace(Preprocessing.learn(rows), levels=None) == Preprocessing.learn(DIGITS[:784])


def test_column_of_a_data_frame_lists_images_and_labels():
    class Series:
        ndim = 1

        def __iter__(self):
            return iter(DIGITS[:2])

        def __array__(self, dtype=None, copy=None):
            return np.fromiter(self, object)

    class NAType:
        pass

    found = read_images(Series(), labels=["seven", NAType()])
    np.testing.assert_array_equal(found.images, DIGITS[:2])
    assert found.labels.tolist() == ["seven", ""]


@pytest.mark.parametrize("shape", [(10, 783), (600, 785), (3, 100), (600, 1024), (600, 560)])
def test_rows_of_the_wrong_length_are_refused(mnist, shape):
    with pytest.raises(ValueError, match=rf"784 pixels.*got shape \({shape[0]}, {shape[1]}\)"):
        mnist.open(np.zeros(shape))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            {"shape": (28, 9000)},
            r"shape must be less than or equal to 512 in each entry, got \(28, 9000\)",
        ),
        (
            {"shape": (0, 28)},
            r"shape must be greater than or equal to 1 in each entry, got \(0, 28\)",
        ),
        ({"shape": 28}, "got 28"),
        ({"shape": (28, 28), "framing": "round"}, "got 'round'"),
        ({"shape": (28, 28), "mode": "raw"}, "got 'raw'"),
        ({"shape": (28, 28), "levels": (1, 1)}, "black below white"),
        ({"shape": (28, 28), "box": 0}, "box.*got 0"),
    ],
)
def test_impossible_fields_are_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        Preprocessing(**fields)


SHAPES = st.just((12, 12)) | array_shapes(min_dims=2, max_dims=2, max_side=40)
ANY_IMAGES = st.lists(arrays(np.uint8, SHAPES), min_size=1, max_size=4)


@pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")
@settings(max_examples=120, deadline=None, derandomize=True)
@given(ANY_IMAGES, st.sampled_from([*PREPROCESSINGS, None]))
def test_any_image_comes_out_in_range_whatever_its_chunk(images, preprocessing):
    preprocessing = preprocessing or Preprocessing.learn(images)
    opened = preprocessing.open(images)
    result = preprocessing.apply(opened)
    assert (result.shape, result.dtype) == ((len(images), *preprocessing.shape), np.float32)
    assert result.min() >= 0 and result.max() <= 1
    for index in range(len(images)):
        np.testing.assert_array_equal(
            preprocessing.apply(opened[index : index + 1])[0], result[index]
        )
