"""Plots of what a model has learned and predicts, and saving them."""

import subprocess
import sys
from copy import copy

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from snn_ww import SpikingSOM, WeightHistory, WhatWhereSOM, load_dataset, plots
from snn_ww.plots.drawing import painter

NAMES = np.array(["$5 or $6", "<b>", r"$\nonsense$", "_hidden"])


@pytest.fixture(scope="module")
def digits():
    return load_dataset("sample").train_images[:300, :, 3:25]


@pytest.fixture(scope="module")
def trained(digits):
    small = {"what_units": 28, "what_windows": 5000, "where_samples": 300, "epochs": 3}
    history = WeightHistory(["map"], snapshots=4)
    model = WhatWhereSOM(map_shape=(4, 6), map_sigma=(2, 0.1), random_state=0, **small)
    return model.fit(digits, history=history), history


@pytest.fixture
def model(trained):
    return copy(trained[0])


@pytest.fixture
def ax():
    return Figure().add_subplot()


def texts(labels):
    return [label.get_text() for label in labels]


def test_what_features_are_the_weights_in_reading_order(model, ax):
    picture = plots.what_features(model, ax).images[0].get_array()
    assert picture.shape == (3 * 12, 10 * 12)
    weights = model.network_["what"].weights[13].reshape(5, 5)
    np.testing.assert_allclose(picture[13:23:2, 37:47:2], weights / weights.max())
    assert picture[24:, 96:].mask.all()


def test_place_fields_have_their_means_and_covariances(model, ax):
    fields = model.network_["where"].fields
    own = fields.bank == 5
    (ellipses,) = plots.place_fields(model, [5], ax).collections
    np.testing.assert_allclose(ellipses.get_offsets(), fields.mean[own, ::-1])
    angles = np.radians(ellipses.get_angles())
    along = np.column_stack([np.sin(angles), np.cos(angles)]) * ellipses.get_widths()[:, None]
    across = np.column_stack([np.cos(angles), -np.sin(angles)]) * ellipses.get_heights()[:, None]
    covariance = sum(axis[:, :, None] * axis[:, None] for axis in (along, across)) / 4
    np.testing.assert_allclose(covariance, fields.covariance[own], atol=1e-9)
    with pytest.raises(ValueError, match="from 0 to 27, got 28"):
        plots.place_fields(model, [28])


def test_unlabelled_map_shows_each_cells_nearest_image(model, digits, ax):
    picture = plots.labelled_map(model, digits[:40], ax).images[0].get_array()
    nearest = np.linalg.norm(model.transform(digits[:40]) - model.map_.weights[16], axis=1).argmin()
    tile = picture[2 * 28 : 3 * 28, 4 * 22 : 5 * 22, 0]
    np.testing.assert_allclose(1 - tile / tile.max(), digits[nearest] / 255, atol=1e-6)
    assert ax.get_legend() is None


def test_labelled_map_has_the_legends_colours_and_names_stay_text(model, digits, ax):
    model.label(digits[:8], NAMES[np.arange(8) % 4])
    picture, legend = plots.labelled_map(model, ax=ax).images[0].get_array(), ax.get_legend()
    assert texts(legend.get_texts()) == sorted(NAMES)
    for name, patch in zip(sorted(NAMES), legend.get_patches(), strict=True):
        painted = np.isclose(picture, patch.get_facecolor()[:3]).all(axis=2)
        np.testing.assert_array_equal(painted, model.cell_labels_ == name)
    ax.figure.draw_without_rendering()


def test_many_classes(model, digits, ax):
    labels = np.arange(300) % 120
    picture = plots.labelled_map(model.label(digits, labels), ax=ax).images[0].get_array()
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) == len(np.unique(model.cell_labels_))
    matrix = plots.confusion_matrix(labels, labels, Figure().add_subplot())
    assert np.trace(matrix.images[0].get_array()) == 300
    assert texts(matrix.get_yticklabels()) == [str(name) for name in range(0, 120, 3)]


def test_confusion_counts_silence_and_leaves_out_the_unlabelled(ax):
    plots.confusion_matrix([7, 7, 7, 3, -1], [7, 9, -1, 3, 3], ax)
    assert ax.images[0].get_array().tolist() == [[1, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]]
    assert texts(ax.get_xticklabels()) == ["3", "7", "9", "(silent)"]
    assert ax.get_title() == "2 of 4 right, 1 silent"
    with pytest.raises(ValueError, match="expected 3 labels"):
        plots.confusion_matrix([1, 2], [1, 2, 3])


def test_confusion_names_stay_text(ax):
    plots.confusion_matrix(NAMES, ["", *NAMES[1:]], ax).figure.draw_without_rendering()
    assert texts(ax.get_yticklabels()) == sorted(NAMES)
    assert ax.images[0].get_array()[:, -1].tolist() == [1, 0, 0, 0]


def test_long_names_stay_apart(ax):
    names = [f"photographs of {animal} in the garden" for animal in ("cats", "dogs")]
    shown = texts(plots.confusion_matrix(names, names, ax).get_yticklabels())
    assert shown == ["photograph…he garden (0)", "photograph…he garden (1)"]


def test_u_matrix_is_in_the_inputs_units(ax):
    som = SpikingSOM(map_shape=(2, 3), random_state=0).fit(np.arange(40.0).reshape(20, 2) ** 2)
    shown, weights = plots.u_matrix(som, ax).images[0].get_array(), som.weights_
    for cell, neighbours in ((0, [1, 3]), (4, [1, 3, 5])):
        expected = np.linalg.norm(weights[neighbours] - weights[cell], axis=1).mean()
        assert shown[divmod(cell, 3)] == pytest.approx(expected)
    with pytest.raises(ValueError, match="with what and where layers, got SpikingSOM"):
        plots.what_features(som)


def test_hit_map(model, digits, ax):
    images = np.stack([digits[0], digits[0], 0 * digits[0]])
    hits = plots.hit_map(model, images, ax).images[0].get_array()
    assert hits.shape == (4, 6) and hits.sum() == hits.flat[model.winners(digits[0])[0]] == 2
    assert "1 silent" in ax.get_title()


def test_a_code_is_painted_more_like_its_own_image_than_like_others(model, digits):
    painted = painter(model, digits[20:])(model.transform(digits[:20])).reshape(20, -1)
    likeness = np.corrcoef(painted, digits[:20].reshape(20, -1))[:20, 20:]
    assert likeness.diagonal().mean() > likeness.mean() + 0.1


def test_winners_are_drawn_under_their_images(model, digits):
    images = np.concatenate([digits[:11], 0 * digits[:1]])
    axes = {ax.get_label(): ax for ax in plots.winner_image(model, images, digits, Figure()).axes}
    drawn = np.array([axes[f"winner {index}"].images[0].get_array() for index in range(12)])
    expected = painter(model, digits)(model.map_.weights[model.winners(digits[:11])])
    np.testing.assert_allclose(drawn[:11], expected, atol=1e-6)
    np.testing.assert_allclose(axes["image 10"].images[0].get_array(), digits[10] / 255)
    assert not drawn[11].any() and axes["winner 11"].get_xlabel() == "silent"


def test_animation_ends_on_the_trained_map(trained, digits, ax, tmp_path):
    model, history = trained
    figure = Figure(figsize=(5, 3))
    plots.save(plots.animate_map(model, history, digits, figure), tmp_path / "map.gif")
    with Image.open(tmp_path / "map.gif") as film:
        assert film.n_frames == len(history.steps("map")) > 2
    assert "after 900 inputs" in figure.get_suptitle()
    assert figure.axes[0].images[0].get_array().shape == (4 * 28, 6 * 22)
    final = plots.u_matrix(model, ax).images[0].get_array()
    np.testing.assert_allclose(figure.axes[1].images[0].get_array(), final, atol=1e-5)
    with pytest.raises(ValueError, match="snapshots of the map, got none"):
        plots.animate_map(model, WeightHistory())


def test_save_follows_the_suffix_and_keeps_earlier_files(ax, tmp_path):
    for name, start in (("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.svg", b"<?xml")):
        plots.save(ax, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
    with pytest.raises(FileExistsError):
        plots.save(ax.figure, tmp_path / "a.pdf")
    with pytest.raises(ValueError, match=r"ending in \.png.* got .*a\.gif"):
        plots.save(ax, tmp_path / "a.gif")
    assert len(list(tmp_path.iterdir())) == 3


def test_no_display_is_needed_even_if_a_window_backend_is_set(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.setenv("MPLBACKEND", "QtAgg")
    program = (
        "import matplotlib; from snn_ww import plots; "
        "plots.save(plots.confusion_matrix([0, 1], [0, 0]), 'a.png'); "
        "assert matplotlib.get_backend() == 'QtAgg'"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert (tmp_path / "a.png").stat().st_size > 5000
