"""Labels, and CSV files as spreadsheets save them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from snn_ww.data import as_labels, is_labelled, load_dataset, read_images

SAMPLE = load_dataset("sample")
X, Y = SAMPLE.test_images[:4], SAMPLE.test_labels[:4]
PIXELS = [list(map(str, image.ravel())) for image in X]
HEADINGS = [f"pixel{i}" for i in range(784)]
LABELLED = [[str(label), *row] for label, row in zip(Y, PIXELS, strict=True)]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([3, -1, None], [3, -1, -1]),
        (np.array([3.0, np.nan, -2.0]), [3, -1, -2]),
        (np.array([[1], [2], [3]], np.uint8), [1, 2, 3]),
        (["007", "7", "-1"], ["007", "7", ""]),
        (["cat", float("nan"), -1], ["cat", "", ""]),
        (np.array([b"a", b"", b"c"]), ["a", "", "c"]),
    ],
)
def test_labels_are_normalised(y, expected):
    labels = as_labels(y, 3)
    assert labels.tolist() == expected
    assert is_labelled(labels).tolist() == [label not in (-1, "") for label in expected]


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, 2], "expected 3 labels.*got 2"), ([1, 2, 0.5], "got 0.5"), (np.eye(3), r"\(3, 3\)")],
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        as_labels(y, 3)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.none() | st.integers(-9, 2**62) | st.text("ab07-1 é")))
def test_normalising_twice_changes_nothing(y):
    once = as_labels(y, len(y))
    assert once.dtype == np.int64 or once.dtype.kind == "U"
    assert as_labels(once, len(y)).tolist() == once.tolist()


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(row) + end for row in rows)


def read(tmp_path, content, **options):
    (tmp_path / "digits.csv").write_bytes(content.encode())
    return read_images(tmp_path / "digits.csv", **options)


TABLES = {
    "plain": text(LABELLED),
    "header": text([["label", *HEADINGS], *LABELLED]),
    "numbers as header": text([list(map(str, range(785))), *LABELLED]),
    "spreadsheet": "\ufeff"
    + text([["Digits, 2024", ""], [], ["Label", *HEADINGS], *LABELLED, [""] * 785], ";", "\r\n"),
    "savetxt": text(([f"{int(value):.18e}" for value in row] for row in LABELLED), " "),
    "columns in reverse": text(row[::-1] for row in [["label", *HEADINGS], *LABELLED]),
    "notes": text([["label", *HEADINGS, "note"], [*LABELLED[0], "checked"], *LABELLED[1:]]),
    "tabs": text(LABELLED, "\t"),
    "label last": text([*row[1:], row[0]] for row in LABELLED),
    "index column": text(
        [["", "label", *HEADINGS], *([str(i), *row] for i, row in enumerate(LABELLED))]
    ),
    "decimal commas": text(
        ([row[0], *(f"{int(v) / 255:.9f}".replace(".", ",") for v in row[1:])] for row in LABELLED),
        ";",
    ),
}


@pytest.mark.parametrize("form", TABLES)
def test_table_of_pixels(tmp_path, form):
    found = read(tmp_path, TABLES[form])
    np.testing.assert_allclose(found.images / found.images.max(), X / 255, atol=1e-6)
    assert found.labels.tolist() == Y.tolist()


def test_table_of_pixels_without_labels(tmp_path):
    found = read(tmp_path, text([HEADINGS, *PIXELS]))
    np.testing.assert_array_equal(found.images, X)
    assert found.labels is None


def test_table_of_pixels_that_are_not_square(tmp_path):
    content = text(row[: 1 + 20 * 28] for row in LABELLED)
    with pytest.raises(ValueError, match=r"got 561 cells.*image_shape"):
        read(tmp_path, content)
    np.testing.assert_array_equal(read(tmp_path, content, image_shape=(20, 28)).images, X[:, :20])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "got none"),
        (text(LABELLED)[:-101], "line 4: expected 785 cells, got 735"),
        (text([LABELLED[0], ["1", "", *PIXELS[1][1:]]]), "line 2: expected a pixel value, got ''"),
        (text([["1", "NaN", *PIXELS[1][1:]]]), "line 1: .* got 'NaN'"),
    ],
    ids=["empty", "truncated", "empty cell", "NaN"],
)
def test_bad_table_of_pixels(tmp_path, content, message):
    with pytest.raises(ValueError, match=rf"digits\.csv.*{message}"):
        read(tmp_path, content)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "img").mkdir()
    for name, image in zip(("1.png", "2.png", "3.PNG"), X, strict=False):
        Image.fromarray(image).save(tmp_path / "img" / name)
    return tmp_path


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("2.png,1\n1.png,3\n", [3, 1, -1]),
        ("label,file\n1,img/2.png\n3,img\\1.png\n,3.png\n", [3, 1, -1]),
        ("id,label\n2,1\n1,3\n", [3, 1, -1]),
        ("file,who,class\n1.png,Ana,3.0\n2.png,Rui,1.0\n3.png,Rui,NaN\n", [3, 1, -1]),
        ("\ufeffMy set;\r\n;\r\nFicheiro;Tipo\r\n1.png;007\r\n\r\n2.png; 7\r\n", ["007", "7", ""]),
        ('1.png,"cão; big, old"\n2.png,None\n', ["cão; big, old", "None", ""]),
    ],
)
def test_table_of_labels_in_a_folder(folder, content, expected):
    (folder / "labels.csv").write_bytes(content.encode())
    assert read_images(folder).labels.tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"9.png,1\n1.png,2\n", "line 1: .*'9.png', which matches none"),
        (b"1.png,1\n1.png,2\n", "line 2: .*got '1' and '2'"),
        (b"1.png,a,b\n", "one headed 'label', got 2"),
        (b"cat\ndog\ncat\n", "expected a column of image names"),
        (b"", "an empty file"),
        ("1.png,cão\n".encode("cp1252"), "save the file as CSV UTF-8"),
    ],
)
def test_bad_table_of_labels(folder, content, message):
    (folder / "labels.csv").write_bytes(content)
    with pytest.raises(ValueError, match=rf"labels\.csv.*{message}"):
        read_images(folder)


@pytest.mark.parametrize(
    "content",
    ["5\n6\n7\n8\n", "Title\nlabel\n5\n6\n7\n8\n", "tipo\n5\n6\n7\n8\n", "2,6\n1,5\n3,7\n4,8\n"],
)
def test_table_of_labels_for_an_array(tmp_path, content):
    (tmp_path / "y.csv").write_text(content)
    assert read_images(X, tmp_path / "y.csv").labels.tolist() == [5, 6, 7, 8]


def test_header_does_not_stand_in_for_a_missing_label(tmp_path):
    (tmp_path / "y.csv").write_text("label\na\nb\nc\n")
    with pytest.raises(ValueError, match=r"expected 4 labels.*got 3"):
        read_images(X, tmp_path / "y.csv")
