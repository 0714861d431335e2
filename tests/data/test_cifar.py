"""CIFAR-10's binary version, from small batches that are written here byte by byte."""

import io
import tarfile

import numpy as np
import pytest

from snn_ww.data import load_dataset, read_images

NAMES = [f"data_batch_{n}.bin" for n in range(1, 6)] + ["test_batch.bin"]


def record(label):
    """Red is the row, green is the column, and blue is the class."""
    red = [row for row in range(32) for _ in range(32)]
    return bytes([label, *red, *list(range(32)) * 32, *[label] * 1024])


def batches():
    return {name: record(index) + record(9) for index, name in enumerate(NAMES)}


def archive_of(files, path):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in reversed(files.items()):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def folder_of(files, path):
    (folder := path / "cifar-10-batches-bin").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


FORMS = {
    "archive": lambda files, path: archive_of(files, path / "cifar.tar.gz"),
    "folder": folder_of,
    "parent": lambda files, path: folder_of(files, path).parent,
}


@pytest.mark.parametrize("form", FORMS)
def test_batches_are_read_in_order(form, tmp_path):
    data = load_dataset(FORMS[form](batches() | {"readme.html": b"<p>"}, tmp_path))
    assert data.train_labels[::2].tolist() == ["airplane", "automobile", "bird", "cat", "deer"]
    assert data.test_labels.tolist() == ["dog", "truck"]
    pixels = np.dstack([*np.indices((32, 32)), np.full((32, 32), 5)]).astype(np.uint8)
    np.testing.assert_array_equal(data.test_images[0], read_images([pixels]).images[0])


def test_one_batch(tmp_path):
    found = read_images(folder_of(batches(), tmp_path) / "data_batch_3.bin")
    assert found.labels.tolist() == ["bird", "truck"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({name[:-4]: b"\x80\x02}" for name in NAMES}, "got the python version.*cifar-10-binary"),
        ({name[:-3] + "mat": b"MATLAB" for name in NAMES}, "got the Matlab version"),
        (dict(list(batches().items())[1:]), "expected data_batch_1.bin, found none"),
        (batches() | {NAMES[2]: record(1)[:-1]}, "data_batch_3.bin is truncated"),
        (batches() | {NAMES[2]: record(10)}, "expected classes from 0 to 9, got 10"),
    ],
)
def test_other_versions_and_damage_get_one_line(form, files, message, tmp_path):
    with pytest.raises((ValueError, OSError), match=message) as error:
        load_dataset(FORMS[form](files, tmp_path))
    assert "\n" not in str(error.value)


def test_an_archive_that_is_cut_or_holds_something_else(tmp_path):
    path = archive_of(batches(), tmp_path / "cifar.tar.gz")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match="truncated or damaged"):
        load_dataset(path)
    with pytest.raises(ValueError, match="unpack the archive"):
        load_dataset(archive_of({"a.png": b""}, path))
