"""The validation part stands for every class, whatever the order of the images."""

import numpy as np
import pytest
from commands import digits, save_picture
from hypothesis import given
from hypothesis import strategies as st
from sweeps import write

from snn_ww.data import Dataset
from snn_ww.evaluation import validation_split
from snn_ww.sweep import read_sweep
from snn_ww.sweep.inputs import fingerprint, sweep_data


def split(labels):
    return validation_split(Dataset(np.arange(len(labels)), labels, np.arange(0), labels[:0]))


@given(st.lists(st.integers(1, 300), min_size=1, max_size=8), st.sampled_from([0, 0.3, 1e3]))
def test_both_parts_have_each_class_in_proportion(sizes, disorder):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    labels = labels[np.argsort(labels + np.random.default_rng(0).normal(0, disorder, len(labels)))]
    parts, sizes = split(labels), np.array(sizes)
    assert sorted([*parts.train_images, *parts.test_images]) == list(range(len(labels)))
    assert np.array_equal(parts.test_labels, labels[parts.test_images])
    assert set(parts.train_labels) == set(labels)
    counts = np.bincount(parts.test_labels, minlength=len(sizes))
    assert np.array_equal(counts > 0, sizes > 1)
    assert (abs(counts - sizes / 6) <= 2 + 4 * np.sqrt(sizes * 5 / 36)).all()


def test_shuffled_data_keeps_its_last_images():
    labels = np.random.default_rng(0).integers(10, size=70_000)
    assert np.array_equal(split(labels).test_images, np.arange(60_000, 70_000))


def test_a_last_part_with_every_class_but_in_other_numbers_is_not_taken():
    labels = np.array(["cat"] * 300 + ["dog"] * 299 + ["cat"])
    assert np.unique(split(labels).test_labels, return_counts=True)[1].tolist() == [50, 50]


def test_class_folders(tmp_path):
    for index, (image, label) in enumerate(zip(*digits(), strict=True)):
        part = "train" if index < 130 else "test"
        save_picture(tmp_path / "scans" / part / str(label) / f"{index}.png", image)
    data = sweep_data(read_sweep(write(tmp_path, 'data = "scans"')))
    assert set(data.train_labels) == set(data.test_labels) == set(range(10))


def test_one_label_a_class_leaves_none_to_validate_on(tmp_path):
    images, labels = digits()[0][:30], np.append(np.arange(3), np.full(27, -1))
    np.savez(tmp_path / "few.npz", x_train=images, y_train=labels, x_test=images, y_test=labels)
    with pytest.raises(ValueError, match="a class with two labelled images"):
        sweep_data(read_sweep(write(tmp_path, 'data = "few.npz"')))


def test_files_are_prepared_as_the_sweep_asks_wherever_they_lie(tmp_path):
    for index, (image, label) in enumerate(zip(*digits(), strict=True)):
        specked = np.where(np.eye(28, k=26), np.uint8(255), image) if index % 20 == 0 else image
        save_picture(tmp_path / "scans" / str(label) / f"{index}.png", specked)
    path = write(tmp_path, 'data = "scans"')
    cleaned, kept = (sweep_data(read_sweep(path, {"preprocess": m})) for m in ("auto", "none"))
    assert kept.train_images[:, 0].any() and not cleaned.train_images[:, 0].any()
    (tmp_path / "scans").rename(tmp_path / "moved")
    assert fingerprint(
        sweep_data(read_sweep(path, {"data": str(tmp_path / "moved")}))
    ) == fingerprint(cleaned)
    with pytest.raises(ValueError, match=r"one preprocess .* got 'auto' and 'none'"):
        sweep_data(
            read_sweep(write(tmp_path, 'data = "moved"\npreprocess = { grid = ["auto", "none"] }'))
        )
