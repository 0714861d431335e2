"""A digit from a paint program or a scanner comes out as its MNIST twin."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from snn_ww import WhatWhereSOM
from snn_ww.data import Preprocessing, load_dataset
from snn_ww.data.geometry import bounds

SAMPLE = load_dataset("sample")
DIGITS = SAMPLE.test_images


def jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def enlarged(digit, rng):
    """Return the digit's ink in 0..1, large and anywhere on a page."""
    side = int(rng.integers(90, 180))
    page = np.zeros((200, 260))
    top, left = rng.integers(0, np.array(page.shape) - side)
    ink = Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC)
    page[top : top + side, left : left + side] = np.asarray(ink) / 255
    return page


def soft_brush(digit, rng):
    return (255 - 255 * enlarged(digit, rng)).astype(np.uint8)


def hard_brush(digit, rng):
    blue, white = np.uint8([20, 40, 200]), np.uint8([255, 255, 255])
    return np.where(enlarged(digit, rng)[..., None] > 0.45, blue, white)


def transparent(digit, rng):
    alpha = (255 * enlarged(digit, rng)).astype(np.uint8)
    return np.dstack([np.zeros((*alpha.shape, 3), np.uint8), alpha])


def chalk(digit, rng):
    return (40 + 190 * enlarged(digit, rng)).astype(np.uint8)


def scanned_page(ink, rng):
    """Pencil on unevenly lit grey paper, with grain, specks and the shadow of the lid."""
    light = np.linspace(190, 225, ink.shape[1]) + np.linspace(-8, 8, ink.shape[0])[:, None]
    page = light * (1 - 0.65 * ink) + rng.normal(0, 5, ink.shape)
    for top, left in rng.integers(0, np.array(ink.shape) - 2, (6, 2)):
        page[top : top + 2, left : left + 2] = 20
    page[:, :3] = 60
    return jpeg(page.clip(0, 255), 60)


def scan(digit, rng):
    return scanned_page(enlarged(digit, rng), rng)


def small_jpeg(digit, rng):
    return jpeg(digit, 75)


def small_on_grey(digit, rng):
    return (210 - 0.7 * digit + rng.normal(0, 3, digit.shape)).astype(np.uint8)


def ten_bits(digit, rng):
    return 4 * soft_brush(digit, rng).astype(np.uint16)


def dithered(digit, rng):
    return Image.fromarray(soft_brush(digit, rng)).convert("1")


def boxed(digit, rng):
    return 255 - np.pad(np.pad(np.pad(255 - soft_brush(digit, rng), 12), 2, constant_values=255), 5)


def sheet_on_transparent(digit, rng):
    page = soft_brush(digit, rng)
    return np.pad(np.dstack([page, np.full_like(page, 255)]), [(20, 150), (150, 20), (0, 0)])


def filling_the_frame(digit, rng):
    box = Image.fromarray(digit).getbbox()
    ink = ImageOps.pad(Image.fromarray(digit).crop(box), (28, 28), Image.Resampling.BILINEAR)
    return 255 - np.asarray(ink)


def ruling(shape, rng, squared):
    """Return the ink of ruled or squared paper, from faint to as dark as a pen."""
    gap, width = int(rng.integers(25, 70)), int(rng.integers(1, 3))
    rows, columns = ((np.arange(side) + rng.integers(gap)) % gap < width for side in shape)
    return rng.uniform(0.2, 1) * (rows[:, None] | (columns & squared))


def on_paper(*inks):
    return (255 - 255 * np.maximum(*inks)).astype(np.uint8)


def ruled(digit, rng):
    return on_paper(enlarged(digit, rng), ruling((200, 260), rng, squared=False))


def squared(digit, rng):
    return on_paper(enlarged(digit, rng), ruling((200, 260), rng, squared=True))


def squared_scan_askew(digit, rng):
    lines = ndimage.rotate(
        ruling((240, 300), rng, True), rng.uniform(-4, 4), reshape=False, order=1
    )
    return scanned_page(np.maximum(enlarged(digit, rng), lines[20:-20, 20:-20]), rng)


def in_a_box(digit, rng):
    """A box of any size and line, at the very edge or well inside the page."""
    side = int(rng.choice([26, 40, 60, 120]))
    ink = np.asarray(Image.fromarray(digit).resize((side, side), Image.Resampling.BICUBIC))
    box = np.pad(ink, int(rng.integers(1, 2 + side // 30)), constant_values=255)
    return 255 - np.pad(box, int(rng.choice([0, side // 4])))


def specked(digit, rng):
    page = soft_brush(digit, rng)
    return np.where(rng.random(page.shape) < 0.02, np.uint8(0), page)


def small_specked(digit, rng):
    return np.where(rng.random(digit.shape) < 0.02, np.uint8(255), digit)


def cropped(digit, rng):
    page = soft_brush(digit, rng)
    return page[bounds(page < rng.integers(100, 240))]


def cropped_hard(digit, rng):
    page = hard_brush(digit, rng)
    return page[bounds(page[..., 0] < 255)]


STYLES = [soft_brush, hard_brush, transparent, chalk, scan, small_jpeg, small_on_grey]
STYLES += [ten_bits, boxed, sheet_on_transparent, filling_the_frame]
STYLES += [ruled, squared, squared_scan_askew, in_a_box, specked, cropped, cropped_hard]


def drawings(style, digits):
    rng = np.random.default_rng(0)
    return [style(digit, rng) for digit in digits]


def pictures(style, digits):
    """Return drawings as Pillow images, which are cleaned as files are, whatever their size."""
    pages = drawings(style, digits)
    return [Image.fromarray(page) if isinstance(page, np.ndarray) else page for page in pages]


def likeness(image, twin):
    """The cosine of two images at their best shift: MNIST is centred to a whole pixel only."""
    fine, twin = (np.kron(pixels, np.ones((2, 2))) for pixels in (image, twin))
    shifts = [(down, right) for down in range(-2, 3) for right in range(-2, 3)]
    best = max(np.vdot(np.roll(fine, shift, (0, 1)), twin) for shift in shifts)
    return best / np.linalg.norm(fine) / np.linalg.norm(twin)


@pytest.fixture(scope="module")
def mnist():
    return Preprocessing.learn(SAMPLE.train_images)


@pytest.mark.parametrize("style", STYLES)
def test_drawing_looks_like_its_twin(mnist, style):
    twins = DIGITS[:30]
    result = mnist.apply(mnist.open(pictures(style, twins)))
    assert min(map(likeness, result, twins)) > 0.85
    assert np.median(list(map(likeness, result, twins))) > 0.95
    assert (result > 0).sum() < 1.3 * (twins > 0).sum()


def test_jpeg_ringing_around_thick_strokes_is_removed(mnist):
    thick = DIGITS[np.argsort(DIGITS.sum(axis=(1, 2)))[-20:]]
    result = mnist.apply(pictures(small_jpeg, thick))
    assert (result > 0).sum() < 1.1 * (thick > 0).sum()


def test_thin_pen_is_thickened_to_the_strokes_of_the_training_set(mnist):
    page = Image.new("L", (900, 600), 255)
    ImageDraw.Draw(page).line([(500, 100), (750, 100), (600, 500)], fill=0, width=2)
    seven = mnist.apply(mnist.open(page))[0]
    sevens = DIGITS[SAMPLE.test_labels == 7] / 255
    assert 0.7 < seven.sum() / sevens.sum(axis=(1, 2)).mean() < 1.3
    assert max(likeness(seven, twin) for twin in sevens[:40]) > 0.8


def test_detached_stroke_is_kept(mnist):
    page = Image.new("L", (300, 300), 255)
    ImageDraw.Draw(page).line([(100, 110), (100, 250)], fill=0, width=16)
    ImageDraw.Draw(page).ellipse([(92, 70), (108, 86)], fill=0)
    rows = mnist.apply(mnist.open(page))[0].max(axis=1) > 0.5
    assert np.count_nonzero(np.diff(rows.astype(int)) == 1) == 2


def test_tightly_cropped_digit_is_given_its_margin(mnist):
    twins = DIGITS[SAMPLE.test_labels != 1][:20]
    large = [Image.fromarray(twin).resize((140, 140), Image.Resampling.BILINEAR) for twin in twins]
    crops = [255 - np.asarray(image.crop(image.getbbox())) for image in large]
    assert min(map(likeness, mnist.apply(mnist.open(crops)), twins)) > 0.85


def test_scan_of_an_empty_page_is_blank(mnist):
    rng = np.random.default_rng(0)
    pages = [scanned_page(np.zeros((200, 260)), rng) for _ in range(5)]
    assert not mnist.apply(mnist.open(pages)).any()


def test_training_on_scans_of_mixed_sizes_takes_the_form_of_mnist():
    scans = [page[i % 7 :, : 260 - i % 5] for i, page in enumerate(drawings(scan, DIGITS[:24]))]
    learned = Preprocessing.learn(scans)
    assert (learned.shape, learned.framing) == ((28, 28), "margin")
    assert np.median(list(map(likeness, learned.apply(learned.open(scans)), DIGITS))) > 0.95


def test_training_on_pages_of_one_size_crops_them_unless_their_shape_is_given():
    pages = np.array(drawings(soft_brush, DIGITS[:20]))
    kept = Preprocessing.learn(pages, image_shape=pages.shape[1:])
    np.testing.assert_array_equal(kept.apply(pages), (255 - pages) / np.float32(255))
    small = Preprocessing.learn(pages)
    assert np.median(list(map(likeness, small.apply(pages), DIGITS))) > 0.95
    squares = np.pad(pages, [(0, 0), (0, 60), (0, 0)], constant_values=255)
    flat = small.open(squares.reshape(20, -1))
    np.testing.assert_array_equal(small.apply(flat), small.apply(squares))


def test_small_digit_in_a_frame_of_the_working_size_is_enlarged(mnist):
    small = [Image.fromarray(digit).resize((19, 19)) for digit in DIGITS[:30]]
    frames = np.pad(np.array(small), [(0, 0), (0, 9), (9, 0)])
    result = mnist.apply([Image.fromarray(frame) for frame in frames])
    assert np.median(list(map(likeness, result, DIGITS))) > 0.93


@pytest.mark.parametrize("style", [ruled, squared, squared_scan_askew, in_a_box, specked])
def test_empty_paper_is_blank(mnist, style):
    assert not mnist.apply(pictures(style, np.zeros((8, 28, 28), np.uint8))).any()


@pytest.mark.parametrize(
    "points",
    [
        [(0, 0), (99, 0), (30, 149)],
        [(0, 0), (99, 0), (0, 149), (99, 149)],
        [(70, 149), (70, 0), (0, 100), (99, 100)],
    ],
    ids="724",
)
def test_straight_strokes_of_a_cropped_figure_are_no_ruling(mnist, points):
    page = Image.new("L", (100, 150), 255)
    ImageDraw.Draw(page).line(points, fill=0, width=3)
    assert mnist.apply_with_notes([page])[1] == ["inverted; cleaned; centred"]


def test_a_model_that_learned_from_boxes_keeps_them():
    pages = [Image.new("L", (90 + i, 100), 255) for i in range(10)]
    for i, page in enumerate(pages):
        pen = ImageDraw.Draw(page)
        (pen.rectangle if i % 2 else pen.ellipse)([10 + i, 12, 75, 80], outline=0, width=2)
    assert Preprocessing.learn(pages).apply(pages).any(axis=(1, 2)).all()


def number(*digits):
    """Return digits side by side, a fifth of their height apart."""
    columns = [np.pad(digit[:, bounds(digit > 0)[1]], [(0, 0), (2, 2)]) for digit in digits]
    return 255 - np.hstack(columns).repeat(3, 0).repeat(3, 1)


def test_digits_side_by_side_are_reported(mnist):
    numbers = [number(*DIGITS[i : i + 2 + i % 2]) for i in range(100)]
    pixels, notes = mnist.apply_with_notes(numbers)
    several = np.array(notes) == "several figures"
    assert several.mean() >= 0.95 and not pixels[several].any()


def test_one_digit_is_not_several_even_if_it_is_broken(mnist):
    broken = DIGITS[:100].repeat(3, 1).repeat(3, 2)
    broken[:50, :, 41:44] = broken[50:, 41:44] = 0
    assert "several figures" not in mnist.apply_with_notes(broken)[1]
    assert "several figures" not in mnist.apply_with_notes(list(map(Image.fromarray, DIGITS)))[1]


def test_a_model_that_learned_from_numbers_reads_them():
    numbers = [number(*DIGITS[i : i + 2]) for i in range(20)]
    assert Preprocessing.learn(numbers).apply(numbers).any(axis=(1, 2)).all()


@pytest.mark.parametrize("name", ["moving.gif", "moving.png", "moving.webp"])
def test_animation_is_refused(mnist, tmp_path, name):
    first, *others = map(Image.fromarray, DIGITS[:3])
    first.save(tmp_path / name, save_all=True, append_images=others)
    with pytest.raises(ValueError, match=rf"{name}.*expected one page, got 3"):
        mnist.apply(mnist.open(tmp_path / name))


@pytest.fixture(scope="module")
def model():
    X, y = SAMPLE.train_images[:2000], SAMPLE.train_labels[:2000]
    small = WhatWhereSOM.from_preset("paper", map_shape=(16, 16), epochs=5, random_state=0)
    return small.fit(X).label(X, y)


@pytest.mark.parametrize("style", [*STYLES, dithered, small_specked])
def test_drawing_is_classified_as_its_twin(model, style):
    twins = DIGITS[:200]
    assert np.mean(model.predict(pictures(style, twins)) == model.predict(twins)) >= 0.95


def test_several_digits_get_no_class(model):
    with pytest.warns(UserWarning, match="several figures side by side"):
        answers = model.predict([number(*DIGITS[:3]), DIGITS[0]])
    assert answers.tolist() == [-1, model.predict(DIGITS[:1])[0]]
