"""Arrays, array files, image files and folders."""

import gzip
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from snn_ww.data import Preprocessing, as_images, load_dataset, read_images

SAMPLE = load_dataset("sample")
X, Y = SAMPLE.test_images[:10], SAMPLE.test_labels[:10]
MNIST = Preprocessing((28, 28), "margin", 20 / 28, 0.12)


def idx(array):
    header = struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape)
    return header + array.astype(np.uint8).tobytes()


def save(folder, *names):
    for name, image in zip(names, X, strict=False):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)
    return folder


def assert_same(images, expected):
    np.testing.assert_array_equal(MNIST.apply(images), expected / np.float32(255))


def test_sample_is_balanced_and_shuffled():
    assert (SAMPLE.train_images.shape, SAMPLE.train_images.dtype) == ((5000, 28, 28), np.uint8)
    assert np.bincount(SAMPLE.train_labels).tolist() == [500] * 10
    assert np.bincount(SAMPLE.test_labels).tolist() == [100] * 10
    assert len(set(SAMPLE.train_labels[:100])) == 10
    assert not set(map(bytes, SAMPLE.train_images)) & set(map(bytes, SAMPLE.test_images))


def test_import_is_light():
    code = "import sys, snn_ww.data; print({'pooch', 'PIL', 'brian2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_arrays_are_not_copied():
    assert np.shares_memory(read_images(X.reshape(10, -1)).images, X)


def test_npy_is_memory_mapped(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y.astype(str))
    found = read_images(tmp_path / "x.npy", tmp_path / "y.npy")
    assert_same(found.images, X)
    assert found.labels.tolist() == list(map(str, Y))
    assert not found.images.flags.writeable


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "at least one image"),
        (np.zeros((0, 28, 28)), r"empty array of shape \(0, 28, 28\)"),
        (np.where(X == 255, np.nan, X), "got NaN at index"),
        (np.full((2, 5, 5), np.inf), "got inf"),
        ([X[0], X[1] * np.nan], "image 1: .*NaN"),
        (np.zeros((600, 672)), r"got shape \(600, 672\).*image_shape"),
        (np.zeros((2, 7, 8, 9)), r"got shape \(2, 7, 8, 9\)"),
        (np.zeros((2, 4, 4), complex), "got type complex128"),
        ([[1, 2, 3, 4], [1, 2]], "one length"),
        (None, "got NoneType"),
    ],
)
def test_bad_arrays_are_refused_in_one_line(source, message):
    with pytest.raises(ValueError, match=message) as error:
        as_images(source)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["{}-{}-idx{}-ubyte", "{}-{}.idx{}-ubyte", "{}-{}-idx{}-ubyte.gz"])
def test_idx_folder(tmp_path, name):
    pack = gzip.compress if name.endswith(".gz") else bytes
    for part, rows in (("train", slice(7)), ("t10k", slice(7, None))):
        (tmp_path / name.format(part, "images", 3)).write_bytes(pack(idx(X[rows])))
        (tmp_path / name.format(part, "labels", 1)).write_bytes(pack(idx(Y[rows])))
    data = load_dataset(tmp_path)
    assert_same(data.train_images, X[:7])
    assert (data.test_labels.tolist(), data.test_labels.dtype) == (Y[7:].tolist(), np.int64)
    with pytest.raises(ValueError, match="a training and a test part"):
        read_images(tmp_path)
    for role, rank in (("labels", 1), ("images", 3)):
        (tmp_path / name.format("train", role, rank)).rename(tmp_path / "elsewhere")
        with pytest.raises(FileNotFoundError, match=f"train-{role}-idx{rank}-ubyte"):
            load_dataset(tmp_path)
        (tmp_path / "elsewhere").rename(tmp_path / name.format("train", role, rank))


def test_label_file_of_the_wrong_length(tmp_path):
    (tmp_path / "y-idx1-ubyte").write_bytes(idx(Y[:9]))
    with pytest.raises(ValueError, match=r"y-idx1-ubyte: expected 10 labels.*got 9"):
        read_images(X, tmp_path / "y-idx1-ubyte")


@pytest.mark.parametrize("kept", [0, 0.002, 0.5])
@pytest.mark.parametrize("name", ["x-idx3-ubyte", "x.gz", "x.npy", "x.npz", "x.png", "x.jpg"])
def test_truncated_file_is_named(tmp_path, name, kept):
    np.save(tmp_path / "x.npy", X)
    np.savez(tmp_path / "x.npz", X)
    (tmp_path / "x-idx3-ubyte").write_bytes(idx(X))
    (tmp_path / "x.gz").write_bytes(gzip.compress(idx(X)))
    path = save(tmp_path, "x.png", "x.jpg") / name
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ValueError, match=name) as error:
        MNIST.apply(read_images(path).images)
    assert "\n" not in str(error.value)


def test_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "x.npz", images=np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="plain arrays"):
        read_images(tmp_path / "x.npz")


def test_unknown_name_lists_the_known_ones():
    with pytest.raises(FileNotFoundError, match=r"fashion-mnist.*got 'minst'"):
        load_dataset("minst")


@pytest.mark.parametrize(
    "keys", ["x_train y_train x_test y_test", "train_images train_labels test_images test_labels"]
)
def test_npz_with_two_parts(tmp_path, keys):
    arrays = dict(zip(keys.split(), (X[:7], Y[:7], X[7:], Y[7:]), strict=True))
    np.savez(tmp_path / "set.npz", **arrays)
    data = load_dataset(tmp_path / "set.npz")
    assert_same(data.test_images, X[7:])
    assert data.train_labels.tolist() == Y[:7].tolist()


@pytest.mark.parametrize("largest_copy", [0, 10**6])
def test_a_fifth_is_held_out_the_same_each_time(tmp_path, monkeypatch, largest_copy):
    monkeypatch.setattr("snn_ww.data.datasets._LARGEST_COPY", largest_copy)
    np.savez(tmp_path / "set.npz", X=X, y=np.arange(10))
    data = load_dataset(tmp_path / "set.npz")
    assert data.test_labels.tolist() == [2, 8]
    assert sorted([*data.train_labels, 2, 8]) == list(range(10))
    assert_same(data.train_images, X[data.train_labels])


def palette(image):
    indexed = Image.fromarray(255 - image)
    indexed.putpalette([255 - i for i in range(256) for _ in "rgb"])
    return indexed


MODES = {
    "grey.bmp": Image.fromarray,
    "rgb.TIF": lambda x: Image.fromarray(x).convert("RGB"),
    "cmyk.tiff": lambda x: Image.fromarray(x).convert("CMYK"),
    "float.tiff": lambda x: Image.fromarray(x / np.float32(255)),
    "16bit.png": lambda x: Image.fromarray(x.astype(np.uint16) * 257),
    "palette.png": palette,
    "opaque.png": lambda x: Image.fromarray(255 - x).convert("RGBA"),
    "transparent.png": lambda x: Image.fromarray(np.dstack([0 * x] * 3 + [x])),
}


@pytest.mark.parametrize("name", MODES)
def test_image_mode_changes_nothing(tmp_path, name):
    MODES[name](X[0]).save(tmp_path / name)
    assert_same(read_images(tmp_path / name).images, X[:1])


@pytest.mark.parametrize("name", ["turned.png", "turned.tif", "turned.jpg"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(X[0])).save(tmp_path / name, exif=exif)
    np.testing.assert_allclose(read_images(tmp_path / name).images[0], X[0] / 255, atol=0.2)


def test_tiff_of_many_pages_is_refused(tmp_path):
    first, *others = map(Image.fromarray, X)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=others)
    with pytest.raises(ValueError, match="expected one page, got 10"):
        read_images(tmp_path / "stack.tif").images[0]


def test_class_folders_with_stray_files(tmp_path):
    save(tmp_path, "007/2.png", "007/10.PNG", "7/deep/a.bmp", "loose.png", ".trash/a.png")
    for stray in (".DS_Store", "7/Thumbs.db", "7/._a.png", "notes.txt", "costs.csv"):
        (tmp_path / stray).write_text("stray")
    found = read_images(tmp_path)
    assert found.names == ["007/2.png", "007/10.PNG", "7/deep/a.bmp", "loose.png"]
    assert found.labels.tolist() == ["007", "007", "7", ""]
    assert_same(found.images[np.array([3, 0])], X[[3, 0]])


def test_folder_is_decoded_lazily(tmp_path):
    (save(tmp_path, "a.png", "b.png") / "c.png").write_text("not an image")
    found = read_images(tmp_path)
    assert (len(found.images), found.labels) == (3, None)
    assert_same(found.images[:2], X[:2])
    with pytest.raises(ValueError, match=r"c\.png: expected a PNG"):
        MNIST.apply(found.images[2:])


def test_empty_folder(tmp_path):
    with pytest.raises(ValueError, match="found none"):
        read_images(tmp_path)


def test_train_and_test_folders_share_one_type_of_label(tmp_path):
    data = load_dataset(save(tmp_path, "train/1/a.png", "train/x/b.png", "Test/1/c.png"))
    assert (data.train_labels.tolist(), data.test_labels.tolist()) == (["1", "x"], ["1"])
    assert_same(data.test_images, X[2:3])


def test_train_and_test_folders_with_one_table(tmp_path):
    save(tmp_path, "train/a.png", "train/b.png", "test/a.png")
    (tmp_path / "labels.csv").write_text("train/a.png,4\ntrain/b.png,5\ntest/a.png,6\n")
    data = load_dataset(tmp_path)
    assert (data.train_labels.tolist(), data.test_labels.tolist()) == ([4, 5], [6])


@pytest.mark.parametrize("level", ["", "set/", "set/v1/"])
@pytest.mark.parametrize("part", ["val", "Valid", "validation"])
def test_a_validation_folder_is_the_test_part_unless_there_is_one(tmp_path, level, part):
    save(tmp_path / level, "train/a/1.png", "train/b/2.png", f"{part}/b/3.png")
    data = load_dataset(tmp_path)
    assert (data.train_labels.tolist(), data.test_labels.tolist()) == (["a", "b"], ["b"])
    data = load_dataset(save(tmp_path, f"{level}test/a/4.png"))
    assert (data.train_labels.tolist(), data.test_labels.tolist()) == (["a", "b"], ["a"])


def test_npz_with_a_validation_part(tmp_path):
    np.savez(tmp_path / "set.npz", x_train=X[:7], y_train=Y[:7], x_val=X[7:], y_val=Y[7:])
    assert load_dataset(tmp_path / "set.npz").test_labels.tolist() == Y[7:].tolist()


def test_npz_with_two_arrays_of_labels(tmp_path):
    np.savez(tmp_path / "set.npz", images=X, labels=Y, y=Y[::-1])
    with pytest.raises(ValueError, match="got labels and y"):
        read_images(tmp_path / "set.npz")


@pytest.mark.parametrize("level", ["digits", "train", "export/digits"])
def test_extra_levels_are_not_classes(tmp_path, level):
    save(tmp_path, f"{level}/3/a.png", f"{level}/4/a.png", "preview.png")
    found = read_images(tmp_path)
    assert dict(zip(found.names, found.labels.tolist(), strict=True)) == {
        f"{level}/3/a.png": 3,
        f"{level}/4/a.png": 4,
        "preview.png": -1,
    }


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        ("ana/0 ana/1 rui/0 rui/1", "both ana, rui and, inside them, 0, 1"),
        ("train/0 train/1 extra", "both extra, train and, inside them, 0, 1"),
        ("val test", "the parts test and val"),
        ("train val valid", "got val and valid"),
        ("-1 1", "got -1, which could be a class"),
        ("-1 cat", "got -1, which could be a class"),
    ],
)
def test_folders_that_could_be_read_in_two_ways_are_refused(tmp_path, folders, message):
    save(tmp_path, *(f"{folder}/a.png" for folder in folders.split()))
    with pytest.raises(ValueError, match=message):
        load_dataset(tmp_path)


@pytest.mark.parametrize("name", ["labels.csv", "results.csv"])
def test_predictions_are_labels_only_if_they_are_passed(tmp_path, name):
    save(tmp_path, "a.png")
    (tmp_path / name).write_text("image,label,confidence,winner,status\na.png,7,0.5,3,ok\n")
    assert read_images(tmp_path).labels is None
    assert read_images(tmp_path, tmp_path / name).labels.tolist() == [7]


@pytest.mark.parametrize("part", ["", "train/"])
def test_a_table_beside_class_folders_must_agree_with_them(tmp_path, part):
    save(tmp_path, f"{part}a/1.png", f"{part}b/2.png", *["test/3.png"] * bool(part))
    table = tmp_path / "notes.csv"
    for labels in (("a", "b"), ("", "")):
        table.write_text("file,label\n1.png,{}\n2.png,{}\n".format(*labels))
        assert set(load_dataset(tmp_path).train_labels) <= {"a", "b"}
    table.write_text("file,label\n1.png,c\n2.png,c\n")
    with pytest.raises(ValueError, match=r"the subfolders of .* and column 'label' of .*notes"):
        load_dataset(tmp_path)
    assert set(load_dataset(tmp_path, table).train_labels) == {"c"}


def test_a_table_must_say_that_it_holds_labels_and_be_the_only_one(tmp_path):
    (save(tmp_path, "a.png") / "widths.csv").write_text("file,width\na.png,28\n")
    with pytest.raises(ValueError, match=r"widths\.csv lists the images, but has no column"):
        read_images(tmp_path)
    for name in ("labels.csv", "widths.csv"):
        (tmp_path / name).write_text("file,label\na.png,2\n")
    with pytest.raises(ValueError, match=r"labels\.csv and .*widths\.csv"):
        read_images(tmp_path)


def test_labels_without_names_need_a_folder_with_one_order(tmp_path):
    assert read_images(save(tmp_path, "1.png", "2.png"), [5, 6]).labels.tolist() == [5, 6]
    with pytest.raises(ValueError, match=r"2\.png may come before or after 10\.png"):
        read_images(save(tmp_path, "10.png"), [5, 6, 7])
    assert read_images(read_images(tmp_path), [5, 6, 7]).labels.tolist() == [5, 6, 7]


def test_a_photo_that_cannot_be_read_does_not_vanish(tmp_path):
    (save(tmp_path, "a.png") / "b.HEIC").touch()
    with pytest.raises(ValueError, match=r"b\.HEIC: cannot read this format"):
        read_images(tmp_path)
    assert read_images(save(tmp_path, "b.jpg")).names == ["a.png", "b.jpg"]
