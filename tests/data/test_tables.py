"""Labels, and tables as spreadsheets save them."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from snn_ww.data import as_images, as_labels, is_labelled, load_dataset, read_images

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
    "units": text([["label", *HEADINGS], ["", *["grey"] * 784], *LABELLED]),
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
        (text([LABELLED[0], ["Total", *PIXELS[0]]]), "line 2: .* got a row 'Total'"),
    ],
    ids=["empty", "truncated", "empty cell", "NaN", "totals"],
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
        ("id,label\n2.0,1\n1.0,3\n", [3, 1, -1]),
        (",id,label\n0,2,1\n1,1,3\n", [3, 1, -1]),
        ("file,y,x,label_name,label\n2.png,5,6,one,1\n", [-1, 1, -1]),
        ("1.png,y\n2.png,#N/A\n3.png,digit\n", ["y", "", "digit"]),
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
        (b"1.png,a,b\n", "got column 2 and column 3"),
        (b"cat\ndog\ncat\n", "expected a column of image names"),
        (b"", "an empty file"),
        ("1.png,cão\n".encode("utf-16-le"), "save it as CSV UTF-8"),
        (b"file,class,label\n1.png,a,b\n", "got column 'class' and column 'label'"),
        (b"file,y_true,y_pred\n1.png,a,b\n", "got column 'y_true' and column 'y_pred'"),
        (b"file,x,y\n1.png,3,4\n", "got column 'x' and column 'y'"),
        (b"id,image,label\n1,2,a\n2,1,b\n", "got column 'id' and column 'image'"),
        (b"1.png,1\n2.png,-1.0\n", "got -1, which could be a class"),
        (b"1.png,cat\n2.png,NA\n", "got NA, which could be a class"),
    ],
)
def test_bad_table_of_labels(folder, content, message):
    (folder / "labels.csv").write_bytes(content)
    with pytest.raises(ValueError, match=rf"labels\.csv.*{message}"):
        read_images(folder)


@pytest.mark.parametrize(
    "content",
    [
        "5\n6\n7\n8\n",
        "Title\nlabel\n5\n6\n7\n8\n",
        "tipo\n5\n6\n7\n8\n",
        "2,6\n1,5\n3,7\n4,8\n",
        "1 6\n0 5\n2 7\n3 8\n",
        "label,ImageId\n6,2\n5,1\n7,3\n8,4\n",
        "id,label\n9,5\n10,6\n11,7\n40,8\n",
        ",0\n0,5\n1,6\n2,7\n3,8\n",
        ",target\n70,5\n3,6\n12,7\n9,8\n",
    ],
)
def test_table_of_labels_for_an_array(tmp_path, content):
    (tmp_path / "y.csv").write_text(content)
    assert read_images(X, tmp_path / "y.csv").labels.tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize("classes", [[0, 7, 3], ["cat", "dog", "cat"]])
def test_minus_one_is_no_label_where_it_is_unlike_a_class(tmp_path, classes):
    (tmp_path / "y.csv").write_text("\n".join(map(str, ["label", *classes, -1])))
    with pytest.warns(UserWarning, match="-1 is read as no label"):
        labels = read_images(X, tmp_path / "y.csv").labels
    assert labels[is_labelled(labels)].tolist() == classes


def test_a_table_that_lists_the_images_needs_no_header(folder):
    (folder / "classes.csv").write_text("2.png,cat\n1.png,dog\n")
    assert read_images(folder).labels.tolist() == ["dog", "cat", ""]


def test_header_does_not_stand_in_for_a_missing_label(tmp_path):
    (tmp_path / "y.csv").write_text("label\na\nb\nc\n")
    with pytest.raises(ValueError, match=r"expected 4 labels.*got 3"):
        read_images(X, tmp_path / "y.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\n70,5\n3,6\n12,7\n9,8\n", "'70' before '3', but the images have no ids"),
        ("file,label\nb.png,5\na.png,6\nc.png,7\nd.png,8\n", "the images have no ids"),
        (",0\n1,5\n0,6\n2,7\n3,8\n", "the images have no ids"),
        ("id,label\n1,5\n1,6\n2,7\n3,8\n", "'1' before '1'"),
        ("id,label\n1,5\n2,6\n", "expected 4 labels.*got 2.*headed 'image'"),
        ("id\n1\n2\n3\n4\n", "one column of labels, got none"),
    ],
)
def test_ids_that_an_array_cannot_match_are_refused(tmp_path, content, message):
    (tmp_path / "y.csv").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_images(X, tmp_path / "y.csv")


@settings(deadline=None, derandomize=True, max_examples=25)
@given(st.lists(st.integers(0, 12), min_size=4, max_size=4, unique=True), st.permutations(range(4)))
def test_the_order_of_rows_with_ids_does_not_matter(tmp_path_factory, ids, order):
    folder = tmp_path_factory.mktemp("ids")
    pixels = pd.DataFrame(X[:, 12:15, 12:15].reshape(4, 9), index=ids).add_prefix("pixel")
    labels = pd.Series([3, 0, 1, 3], index=ids, name="label").iloc[order]
    pixels.to_csv(folder / "x.csv", index_label="id")
    labels.to_csv(folder / "y.csv", index_label="id")
    assert read_images(folder / "x.csv", folder / "y.csv").labels.tolist() == [3, 0, 1, 3]
    assert read_images(pixels, labels).labels.tolist() == [3, 0, 1, 3]


def test_a_series_is_joined_by_its_index(folder):
    by_name = pd.Series({"3.png": "c", "1.png": "a"})
    assert read_images(folder, by_name).labels.tolist() == ["a", "", "c"]
    assert read_images(folder, pd.Series({2: 7, 1: 8})).labels.tolist() == [8, 7, -1]
    with pytest.raises(ValueError, match=r"'9.png', which matches none.*to_numpy"):
        read_images(folder, pd.Series({"9.png": "a"}))
    with pytest.raises(ValueError, match="the images have no ids"):
        read_images(X, pd.Series([9, 8, 7, 6]).sort_values())


def test_columns_of_one_shuffled_frame_stay_together(folder):
    paths = [str(folder / "img" / name) for name in ("1.png", "2.png")]
    frame = pd.DataFrame({"path": paths, "label": ["a", "b"]}, index=[2, 1])
    assert read_images(frame["path"], frame["label"]).labels.tolist() == ["a", "b"]
    assert read_images(X[:2], pd.Series([5, 6], index=[40, 7])).labels.tolist() == [5, 6]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", ["é", "Ä", "œuf", "€5", "año"])
def test_encodings_of_a_tiny_table(folder, encoding, name):
    (folder / "labels.csv").write_bytes(f"2.png\t{name}\r\n".encode(encoding))
    assert read_images(folder).labels.tolist() == ["", name, ""]


def test_workbooks(folder):
    table, path = pd.DataFrame({"id": [3, 1], "class": [0, 7.0]}), folder / "classes.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Scanned in May"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, index=False, startrow=2, startcol=1)
    assert read_images(folder).labels.tolist() == [7, -1, 0]
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, sheet_name="Ana")
        table.to_excel(book, sheet_name="Rui")
    with pytest.raises(ValueError, match="got 'Ana' and 'Rui'"):
        read_images(folder, path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match=r"classes\.xlsx cannot be read as XLSX"):
        read_images(folder, path)


@pytest.mark.parametrize("name", ["digits.csv.gz", "zip.test.gz"])
def test_gzipped_rows(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(TABLES["savetxt"].encode()))
    found = read_images(tmp_path / name)
    np.testing.assert_array_equal(found.images, X)
    assert found.labels.tolist() == Y.tolist()


def test_the_label_is_at_the_end_that_is_no_pixel(tmp_path):
    rows = np.array([[0, 0, 9, 1, 5], [0, 1, 9, 0, 7], [0, 1, 8, 0, 0]]).astype(str)
    for table in (rows, rows[:, ::-1]):
        assert read(tmp_path, text(table)).labels.tolist() == [5, 7, 0]
    assert read(tmp_path, "3,0,9,0,0\n4,0,9,0,0\n2,0,9,0,8\n").labels.tolist() == [3, 4, 2]
    with pytest.raises(ValueError, match="either the first column or the last"):
        read(tmp_path, "3,0,9,0,5\n4,0,9,0,2\n")


@pytest.mark.parametrize("headings", [["label", "class"], ["writer", "kind"]])
def test_two_columns_beside_the_pixels_are_refused(tmp_path, headings):
    with pytest.raises(ValueError, match="got column '{}' and column '{}'".format(*headings)):
        read(tmp_path, text([[*headings, *HEADINGS], ["1", *LABELLED[0]]]))


def test_a_class_named_minus_one_stops_only_those_who_need_labels(tmp_path):
    with pytest.raises(ValueError, match="got -1, which could be a class"):
        read(tmp_path, text([["-1", *PIXELS[0]], ["1", *PIXELS[1]]]))
    assert len(as_images(tmp_path / "digits.csv")) == 2
